#include <cooperative_groups.h>
#include "show.h"

__constant__ int weights[10];
__device__ int total = 5;
struct Large { int words[2000]; };

__global__ void plain() {}
__global__ void __launch_bounds__(128) bounded() {}
__global__ void add(char small, double real, Large large) { total += small + real + large.words[1999]; }
__global__ void sharing(int* out) {
  __shared__ int fixed[1000];
  extern __shared__ int more[];
  fixed[threadIdx.x] = more[20000 + threadIdx.x] = weights[threadIdx.x % 10] + threadIdx.x;
  __syncthreads();
  total = fixed[1] + more[20002];
}
__global__ void many_barriers() { asm volatile("bar.sync 7;"); }
__global__ void many_registers(float* data) {
  float kept[100];
  for (int i = 0; i < 100; i++) kept[i] = data[i];
  for (int round = 0; round < data[0]; round++)
    for (int i = 0; i < 100; i++) kept[i] = kept[i] * kept[(i + 7) % 100] + 1;
  for (int i = 0; i < 100; i++) data[i] = kept[i];
}
__global__ void with_frame(int* data) {
  int local[50];
  for (int i = 0; i < 50; i++) local[i] = data[i];
  data[0] = local[data[1]];
}
__global__ void together() {
  atomicAdd(&total, 1);
  cooperative_groups::this_grid().sync();
  if (blockIdx.x + threadIdx.x == 0) total *= 2;
}

#define LAUNCH(...) (__VA_ARGS__, printf("%s: %s\n", #__VA_ARGS__, cudaGetErrorName(cudaGetLastError())))

int read_total() {
  int value;
  MUST(cudaMemcpyFromSymbol(&value, total, 4));
  return value;
}

void describe(const char* name, const void* kernel) {
  cudaFuncAttributes is;
  MUST(cudaFuncGetAttributes(&is, kernel));
  printf("%s: shared %zu+%d, constant %zu, local %zu, threads %d, registers %d, ptx %d, sm %d, carveout %d\n ",
         name, is.sharedSizeBytes, is.maxDynamicSharedSizeBytes, is.constSizeBytes, is.localSizeBytes,
         is.maxThreadsPerBlock, is.numRegs, is.ptxVersion, is.binaryVersion, is.preferredShmemCarveout);
  for (int threads : {1, 96, 257, 640, 1024, 1025})
    for (int shared : {0, 9000, 45100, 100000}) {
      int blocks = -1;
      MUST(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared));
      printf(" %d", blocks);
    }
  int grid, block;
  size_t available;
  MUST(cudaOccupancyMaxPotentialBlockSize(&grid, &block, kernel));
  MUST(cudaOccupancyAvailableDynamicSMemPerBlock(&available, kernel, 7, 32));
  printf("; best %d x %d; available %zu\n", grid, block, available);
}
#define DESCRIBE(kernel) describe(#kernel, (const void*)kernel)

void device() {
  cudaDeviceProp is;
  int value;
  size_t limit;
  MUST(cudaGetDeviceProperties(&is, 0));
  printf("sm_%d%d, %d multiprocessors, warp %d, shared %zu %zu %zu %zu, grid %d, 3D %d, cooperative %d, clusters %d\n",
         is.major, is.minor, is.multiProcessorCount, is.warpSize, is.sharedMemPerBlock,
         is.sharedMemPerBlockOptin, is.sharedMemPerMultiprocessor, is.reservedSharedMemPerBlock,
         is.maxGridSize[1], is.maxTexture3DAlt[2], is.cooperativeLaunch, is.clusterLaunch);
  STATUS(cudaSetDevice(1));
  STATUS(cudaGetDeviceProperties(&is, 1));
  STATUS(cudaDeviceGetAttribute(&value, cudaDeviceAttr(9999), 0));
  for (int which = 0; which < 7; which++) {
    cudaError_t status = cudaDeviceGetLimit(&(limit = 0), cudaLimit(which));
    printf("limit %d: %s %zu\n", which, cudaGetErrorName(status), limit);
  }
  cudaSetDevice(1);
  cudaSetDevice(0);
  VALUE(cudaPeekAtLastError());
  VALUE(cudaGetLastError());
  VALUE(cudaGetLastError());
  printf("%s; %s\n", cudaGetErrorString(cudaErrorIllegalAddress), cudaGetErrorName(cudaError_t(12345)));
}

int main() {
  device();
  DESCRIBE(plain), DESCRIBE(bounded), DESCRIBE(sharing), DESCRIBE(many_barriers);
  DESCRIBE(many_registers), DESCRIBE(with_frame);
  LAUNCH(plain<<<0, 32>>>());
  LAUNCH(plain<<<1, 0>>>());
  LAUNCH(plain<<<1, 1025>>>());
  LAUNCH(plain<<<1, dim3(1, 1, 65)>>>());
  LAUNCH(plain<<<1, dim3(32, 32, 2)>>>());
  LAUNCH(plain<<<dim3(1, 65536), 1>>>());
  LAUNCH(plain<<<1, 1, 49152>>>());
  LAUNCH(plain<<<1, 1, 49153>>>());
  LAUNCH(bounded<<<1, 129>>>());
  LAUNCH(many_registers<<<1, 1024>>>(nullptr));
  STATUS(cudaLaunchKernel((void*)read_total, 1, 1, nullptr, 0, 0));
  STATUS(cudaFuncSetAttribute(sharing, cudaFuncAttributeMaxDynamicSharedMemorySize, 230000));
  STATUS(cudaFuncSetAttribute(sharing, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000));
  DESCRIBE(sharing);
  MUST(cudaFuncSetAttribute(plain, cudaFuncAttributePreferredSharedMemoryCarveout, 20));
  MUST(cudaFuncSetCacheConfig(with_frame, cudaFuncCachePreferL1));
  DESCRIBE(plain), DESCRIBE(with_frame);

  LAUNCH(sharing<<<1, 32, 100000>>>(nullptr));
  VALUE(read_total());
  static Large large;
  large.words[1999] = 300;
  cudaLaunchConfig_t configuration = {1, 1};
  STATUS(cudaLaunchKernelEx(&configuration, add, 1, 20.5, large));
  VALUE(read_total());
  STATUS(cudaLaunchCooperativeKernel((void*)together, 132 * 2 + 1, 1024, nullptr));
  STATUS(cudaLaunchCooperativeKernel((void*)together, 10, 64, nullptr));
  VALUE(read_total());
  MUST(cudaDeviceReset());
  VALUE(read_total());
}
