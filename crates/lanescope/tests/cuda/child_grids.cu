// Kernels that launch kernels. It needs -rdc=true.
#include "show.h"

__managed__ int order[32], length, sums[64], copy[64], *from_heap;

struct Large { char tag; double values[40]; };

__global__ void append(int value) { order[atomicAdd(&length, 1)] = value; }

__global__ void append_through_children(int value) {
  append<<<1, 1, 0, cudaStreamTailLaunch>>>(value + 2);
  append<<<1, 1>>>(value + 1);
}

__global__ void in_order() {
  cudaStream_t first, second;
  cudaEvent_t done;
  append_through_children<<<1, 1, 0, cudaStreamTailLaunch>>>(30);
  append<<<1, 1, 0, cudaStreamTailLaunch>>>(40);
  cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
  cudaEventCreateWithFlags(&done, cudaEventDisableTiming);
  append_through_children<<<1, 1, 0, first>>>(10);
  cudaEventRecord(done, first);
  cudaStreamWaitEvent(second, done, 0);
  append<<<1, 1, 0, second>>>(20);
  cudaStreamDestroy(first), cudaStreamDestroy(second), cudaEventDestroy(done);
}

__global__ void add(char sign, int* into, Large large) {
  extern __shared__ int staged[];
  staged[threadIdx.x] = large.values[threadIdx.x] + large.tag;
  __syncthreads();
  atomicAdd(into, sign * staged[blockDim.x - 1 - threadIdx.x] * (blockIdx.y + 1));
}

__global__ void from_each_thread() {
  Large large = {char(threadIdx.x)};
  for (int i = 0; i < 40; i++) large.values[i] = i * blockIdx.x;
  if (threadIdx.x % 3)
    add<<<dim3(1, 2), threadIdx.x + 1, 160, cudaStreamFireAndForget>>>(-1, sums + 8 * blockIdx.x + threadIdx.x, large);
}

__global__ void descend(int depth) {
  sums[0]++;
  if (depth) descend<<<1, 1>>>(depth - 1);
}

__global__ void read_heap() { sums[1] = 10 * from_heap[1] + from_heap[2], cudaFree(from_heap); }

__global__ void copies() {
  cudaMalloc(&from_heap, 16);
  from_heap[1] = 5, from_heap[2] = 6;
  cudaMemsetAsync(from_heap, 0, 8);
  read_heap<<<1, 1>>>();
  cudaMemcpyAsync(copy, order, 8, cudaMemcpyDeviceToDevice);
  cudaMemcpy2DAsync(copy + 2, 8, order, 12, 4, 2, cudaMemcpyDeviceToDevice);
  for (int i = 6; i < 10; i++) copy[i] = 257;
  cudaMemset2DAsync(copy + 6, 8, 0, 1, 2);
}

__global__ void by_pointer(void (*kernel)(int)) { kernel<<<1, 1>>>(7); }
__device__ void (*appender)(int) = append;
__global__ void through_pointer() { by_pointer<<<1, 1>>>(appender); }

#define SAY(...) printf("%s: %s\n", #__VA_ARGS__, cudaGetErrorName((__VA_ARGS__))), cudaGetLastError()
#define SAY_OF_LAUNCH(...) __VA_ARGS__; printf("%s: %s\n", #__VA_ARGS__, cudaGetErrorName(cudaGetLastError()))

__global__ void __launch_bounds__(64) bounded() {}

__global__ void mistakes() {
  SAY_OF_LAUNCH(bounded<<<0, 1>>>());
  SAY_OF_LAUNCH(bounded<<<1, 0>>>());
  SAY_OF_LAUNCH(append<<<1, 1025>>>(0));
  SAY_OF_LAUNCH(append<<<dim3(1, 70000), 1>>>(0));
  SAY_OF_LAUNCH(bounded<<<1, 1, 1 << 20>>>());
  SAY_OF_LAUNCH(bounded<<<1, 64>>>());
  cudaStream_t stream;
  cudaEvent_t event;
  void* pointer;
  int value;
  SAY(cudaStreamCreateWithFlags(&stream, 0));
  SAY(cudaStreamCreateWithFlags(&stream, 8));
  SAY(cudaEventCreateWithFlags(&event, 0));
  SAY(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  SAY(cudaEventRecord(event, cudaStreamTailLaunch));
  SAY(cudaStreamWaitEvent(cudaStreamFireAndForget, event, 0));
  SAY(cudaMalloc(&pointer, 1ull << 40));
  SAY(cudaMalloc(&pointer, 0));
  SAY(cudaFree(nullptr));
  SAY(cudaMemcpyAsync(copy, order, 4, cudaMemcpyHostToDevice));
  SAY(cudaMemcpyAsync(copy, order, 0, cudaMemcpyDefault));
  SAY(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 3));
  SAY(cudaDeviceGetAttribute(&value, cudaDeviceAttr(9999), 0));
}

__global__ void errors_are_each_threads_own() {
  if (threadIdx.x == 1) bounded<<<0, 1>>>();
  __syncthreads();
  sums[threadIdx.x] = cudaPeekAtLastError();
  sums[2 + threadIdx.x] = cudaGetLastError();
  sums[4 + threadIdx.x] = cudaGetLastError();
}

__global__ void queries() {
  int device = -1, count, multiprocessors, blocks, version;
  size_t pending, heap;
  cudaFuncAttributes attributes;
  cudaGetDevice(&device), cudaGetDeviceCount(&count), cudaRuntimeGetVersion(&version);
  cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device);
  cudaDeviceGetLimit(&pending, cudaLimitDevRuntimePendingLaunchCount), cudaDeviceGetLimit(&heap, cudaLimitMallocHeapSize);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, (void*)append, 256, 0);
  cudaFuncGetAttributes(&attributes, (void*)bounded);
  printf("device %d of %d, %d multiprocessors, %d blocks each, %d pending, heap %d, version %d\n", device, count,
         multiprocessors, blocks, int(pending), int(heap), version);
  printf("%d threads, PTX %d, binary %d: %s\n", attributes.maxThreadsPerBlock, attributes.ptxVersion, attributes.binaryVersion,
         cudaGetErrorString(cudaGetLastError()));
}

// A grid is pending until its children have ended.
__global__ void too_deep(int depth) {
  if (depth) too_deep<<<1, 1>>>(depth - 1);
  if (auto error = cudaGetLastError()) printf("too deep: %s\n", cudaGetErrorName(error));
}

#define RUN(...) __VA_ARGS__; MUST(cudaDeviceSynchronize())

int main() {
  RUN(in_order<<<1, 1>>>());
  RUN(through_pointer<<<1, 1>>>());
  show("order", order, length);
  RUN(from_each_thread<<<3, 8>>>());
  show("sums", sums, 24);
  RUN(descend<<<1, 1>>>(100));
  RUN(copies<<<1, 1>>>());
  show("depth and heap", sums, 2);
  show("copies", copy, 10);
  RUN(mistakes<<<1, 1>>>());
  RUN(errors_are_each_threads_own<<<1, 2>>>());
  show("errors", sums, 6);
  RUN(queries<<<1, 1>>>());
  fflush(stdout);
  RUN(too_deep<<<1, 1>>>(5000));
}
