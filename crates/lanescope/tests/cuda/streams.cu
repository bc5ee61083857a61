// What is queued, what waits for it, and what may run beside it.
#include <cuda.h>
#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>
#include <vector>
#include "show.h"

__global__ void await(volatile int* flag, int value) { while (*flag != value) {} }
__global__ void set(volatile int* flag, int value) { *flag = value; }
__global__ void crash() { __trap(); }
// Never reads the same state twice, so it does not look like waiting.
__global__ void count_until(volatile int* flag, volatile int* count) { while (!*flag) *count += 1; }
__global__ void write_when_told(volatile int* started, int* volatile* mailbox) {
  *started = 1;
  __threadfence_system();
  while (!*mailbox) {}
  **mailbox = 9;
}
__global__ void take_turns(volatile int* turn, int first) {
  for (int mine = first; mine < 20; mine += 2) {
    while (*turn != mine) {}
    *turn = mine + 1;
  }
}

volatile int* gate;
int *device, *pinned, *managed, pageable[4];
cudaStream_t blocking, other, apart;
cudaEvent_t before, after;

// Holds `held` back with a kernel, and says whether the call returned before another thread let it go.
template <class Call> void probe(const char* text, cudaStream_t held, int milliseconds, Call call) {
  *gate = 0;
  await<<<1, 1, 0, held>>>(gate, 1);
  std::atomic<bool> has_returned{false};
  std::thread opener([&] {
    for (int i = 0; i < milliseconds && !has_returned; i++)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    *gate = 1;
  });
  int status = call(), has_waited = *gate;
  has_returned = true;
  opener.join();
  MUST(cudaDeviceSynchronize());
  printf("%s: %d, %s\n", text, status, has_waited ? "waited" : "at once");
}
// The times only keep the test quick and steady: either macro prints what happened.
#define AT_ONCE(held, ...) probe(#held " held, " #__VA_ARGS__, held, 3000, [&] { return (int)(__VA_ARGS__); })
#define WAITS(held, ...) probe(#held " held, " #__VA_ARGS__, held, 60, [&] { return (int)(__VA_ARGS__); })

int run_in(cudaStream_t stream) {
  set<<<1, 1, 0, stream>>>(device, 1);
  return cudaStreamSynchronize(stream);
}

void queries() {
  float time;
  AT_ONCE(blocking, cudaStreamQuery(blocking));
  AT_ONCE(blocking, cudaStreamQuery(other));
  AT_ONCE(blocking, cudaStreamQuery(0));
  AT_ONCE(apart, cudaStreamQuery(0));
  AT_ONCE(0, cudaStreamQuery(blocking));
  AT_ONCE(0, cudaStreamQuery(apart));
  AT_ONCE(blocking, cudaStreamQuery(blocking), cudaGetLastError());
  AT_ONCE(blocking, cudaEventRecord(after, blocking), cudaEventQuery(after));
  AT_ONCE(blocking, cudaEventRecord(after, blocking), cudaEventElapsedTime(&time, before, after));
  AT_ONCE(blocking, cudaEventRecord(after, blocking), cudaEventRecord(after, apart), cudaEventSynchronize(after));
  MUST(cudaEventRecord(before, blocking));
  WAITS(blocking, cudaEventRecord(after, blocking), cudaEventSynchronize(after));
  MUST(cudaEventElapsedTime(&time, before, after));
  VALUE(time >= 50);
}

void default_streams() {
  AT_ONCE(blocking, run_in(other));
  WAITS(blocking, run_in(0));
  WAITS(blocking, cudaStreamSynchronize(0));
  WAITS(0, run_in(blocking));
  AT_ONCE(0, cudaStreamSynchronize(blocking));
  AT_ONCE(0, run_in(apart));
  AT_ONCE(apart, run_in(0));
  WAITS(0, run_in(cudaStreamPerThread));
  WAITS(cudaStreamPerThread, run_in(0));
  AT_ONCE(blocking, run_in(cudaStreamPerThread));
  WAITS(apart, cudaDeviceSynchronize());
  WAITS(blocking, cudaEventRecord(after, blocking), cudaStreamWaitEvent(apart, after), run_in(apart));
  CUcontext context;
  MUST(cuCtxGetCurrent(&context));
  VALUE(cuCtxRecordEvent(nullptr, after)), VALUE(cuCtxWaitEvent(nullptr, after));
  WAITS(blocking, cudaEventRecord(after, blocking), cuCtxWaitEvent(context, after), run_in(apart));
  WAITS(apart, cuCtxRecordEvent(context, after), cudaEventSynchronize(after));
  cudaStream_t brief;
  MUST(cudaStreamCreate(&brief));
  AT_ONCE(brief, cudaStreamDestroy(brief));
  MUST(cudaStreamCreate(&brief));
  WAITS(brief, cudaStreamDestroy(brief), run_in(0));
}

void copies() {
  WAITS(0, cudaMemcpy(device, pageable, 4, cudaMemcpyDefault));
  WAITS(0, cudaMemcpy(device, pinned, 4, cudaMemcpyDefault));
  WAITS(0, cudaMemcpy(pinned, device, 4, cudaMemcpyDefault));
  WAITS(0, cudaMemcpy(managed, device, 4, cudaMemcpyDefault));
  AT_ONCE(0, cudaMemcpy(device, device + 1, 4, cudaMemcpyDefault));
  AT_ONCE(apart, cudaMemcpy(pageable, device, 4, cudaMemcpyDefault));
  AT_ONCE(0, cudaMemcpyAsync(device, pinned, 4, cudaMemcpyDefault));
  AT_ONCE(0, cudaMemcpyAsync(pinned, device, 4, cudaMemcpyDefault));
  AT_ONCE(0, cudaMemcpyAsync(managed, device, 4, cudaMemcpyDefault));
  WAITS(0, cudaMemcpyAsync(pageable, device, 4, cudaMemcpyDefault));
  WAITS(0, cudaMemcpyAsync(pinned, pageable, 4, cudaMemcpyDefault));
  WAITS(0, cudaMemcpyAsync(pinned, pinned + 1, 4, cudaMemcpyDefault));
  AT_ONCE(0, cudaMemset(device, 0, 4));
  WAITS(0, cudaMemset(pinned, 0, 4));
  WAITS(0, cudaMemset(managed, 0, 4));
  AT_ONCE(0, cudaMemsetAsync(pinned, 0, 4));

  // Pageable memory is read during the call, and pinned memory when the copy's turn comes.
  pageable[0] = pinned[0] = 5;
  AT_ONCE(0, cudaMemcpyAsync(device, pageable, 4, cudaMemcpyDefault),
          cudaMemcpyAsync(device + 1, pinned, 4, cudaMemcpyDefault), pageable[0] = pinned[0] = 6, 0);
  MUST(cudaMemcpy(pageable, device, 8, cudaMemcpyDefault));
  show("copied", pageable, 2);
}

void allocation() {
  int* memory;
  AT_ONCE(apart, cudaMalloc(&memory, 4));
  WAITS(apart, cudaFree(memory));
  AT_ONCE(apart, cudaFree(nullptr));
  AT_ONCE(apart, cudaMallocHost(&memory, 4));
  WAITS(apart, cudaFreeHost(memory));
  MUST(cudaHostRegister(pageable, 16, 0));
  WAITS(apart, cudaHostUnregister(pageable));
  MUST(cudaMallocAsync(&memory, 4, apart));
  AT_ONCE(apart, set<<<1, 1, 0, apart>>>(memory, 8), cudaMemcpyAsync(pinned, memory, 4, cudaMemcpyDefault, apart),
          cudaFreeAsync(memory, apart));
  VALUE(*pinned);
  MUST(cudaMallocAsync(&memory, 4, apart));
  MUST(cudaStreamSynchronize(apart));
  AT_ONCE(other, cudaFree(memory));

  // A running kernel can use memory that is allocated after its launch.
  int* volatile* mailbox;
  MUST(cudaMallocHost((void**)&mailbox, 8));
  *gate = 0, *mailbox = nullptr;
  write_when_told<<<1, 1, 0, apart>>>(gate, mailbox);
  while (!*gate) std::this_thread::yield();
  MUST(cudaMalloc(&memory, 4 << 20));
  *mailbox = memory;
  STATUS(cudaStreamSynchronize(apart));
  MUST(cudaMemcpy(pinned, memory, 4, cudaMemcpyDefault));
  VALUE(*pinned);
}

void host_functions() {
  static std::mutex lock;
  static std::vector<long> order;
  auto note = [](void* number) {
    std::lock_guard<std::mutex> hold(lock);
    order.push_back((long)number);
  };
  lock.lock();
  for (long number : {1, 2, 3}) MUST(cudaLaunchHostFunc(blocking, note, (void*)number));
  STATUS(cudaStreamQuery(blocking));
  VALUE(run_in(apart));
  lock.unlock();
  MUST(cudaStreamSynchronize(blocking));
  show("order", order.data(), order.size());
  MUST(cudaLaunchHostFunc(blocking, [](void*) { pageable[0] = cudaStreamSynchronize(blocking); }, nullptr));
  MUST(cudaStreamSynchronize(blocking));
  VALUE(pageable[0]);
}

void kernels_that_wait() {
  auto finish = [](const char* what) {
    printf("%s: %s\n", what, cudaGetErrorName(cudaDeviceSynchronize()));
    MUST(cudaMemset(device, 0, 16));
    MUST(cudaDeviceSynchronize());
  };
  finish("nothing");
  await<<<1, 1, 0, blocking>>>(device, 1), set<<<1, 1, 0, other>>>(device, 1);
  finish("a later kernel");
  *pinned = 2;
  await<<<1, 1, 0, blocking>>>(device, 2), cudaMemcpyAsync(device, pinned, 4, cudaMemcpyDefault, other);
  finish("a copy");
  count_until<<<1, 1, 0, blocking>>>(device, device + 1), set<<<1, 1, 0, other>>>(device, 1);
  finish("a later kernel, while counting");
  take_turns<<<1, 1, 0, blocking>>>(device, 0), take_turns<<<1, 1, 0, other>>>(device, 1);
  finish("one another");

  cudaGraph_t graph;
  cudaGraphExec_t instance;
  MUST(cudaStreamBeginCapture(blocking, cudaStreamCaptureModeGlobal));
  cudaEventRecord(before, blocking), cudaStreamWaitEvent(other, before);
  await<<<1, 1, 0, blocking>>>(device, 3), set<<<1, 1, 0, other>>>(device, 3);
  cudaEventRecord(after, other), cudaStreamWaitEvent(blocking, after);
  MUST(cudaStreamEndCapture(blocking, &graph));
  MUST(cudaGraphInstantiate(&instance, graph));
  MUST(cudaGraphLaunch(instance, apart));
  finish("another branch");
  AT_ONCE(apart, cudaGraphLaunch(instance, apart));
  WAITS(apart, cudaGraphLaunch(instance, apart), cudaGraphLaunch(instance, other), cudaStreamSynchronize(other));
  AT_ONCE(apart, cudaGraphLaunch(instance, apart), cudaGraphExecDestroy(instance));
}

void values() {
  int has_64_bits, has_nor;
  cuDeviceGetAttribute(&has_64_bits, CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS, 0);
  cuDeviceGetAttribute(&has_nor, CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR, 0);
  VALUE(has_64_bits), VALUE(has_nor);
  CUdeviceptr word = (CUdeviceptr)device, flag = (CUdeviceptr)gate;
  WAITS(apart, cuStreamWaitValue32(other, flag, 1, CU_STREAM_WAIT_VALUE_EQ), run_in(other));
  WAITS(apart, cuStreamWaitValue32(other, flag, 3, CU_STREAM_WAIT_VALUE_AND), run_in(other));
  AT_ONCE(apart, cuStreamWaitValue32(other, flag, -5u, CU_STREAM_WAIT_VALUE_GEQ), run_in(other));
  AT_ONCE(apart, cuStreamWaitValue32(other, flag, 1, CU_STREAM_WAIT_VALUE_NOR), run_in(other));
  STATUS((cudaError_t)cuStreamWaitValue64(blocking, word + 8, 1ull << 40, CU_STREAM_WAIT_VALUE_GEQ));
  STATUS(cudaStreamQuery(blocking));
  CUstreamBatchMemOpParams batch[2] = {};
  batch[0].writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, word, {77}};
  batch[1].writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_64, word + 8};
  batch[1].writeValue.value64 = 1ull << 41;
  VALUE(cuStreamBatchMemOp(other, 2, batch, 0));
  MUST(cudaMemcpy(pageable, device, 16, cudaMemcpyDefault));
  show("written", pageable, 4);
  VALUE(cuStreamWriteValue32(other, word + 2, 0, 0));
  VALUE(cuStreamWriteValue32(other, word, 0, 2));
  VALUE(cuStreamWaitValue32(other, word, 0, 4));
  VALUE(cuStreamWaitValue32(other, word, 0, CU_STREAM_WAIT_VALUE_FLUSH));
  VALUE(cuStreamBatchMemOp(other, 0, batch, 0));
}

void a_late_error() {
  *gate = *pinned = 0;
  await<<<1, 1, 0, blocking>>>(gate, 1), crash<<<1, 1, 0, blocking>>>();
  set<<<1, 1, 0, blocking>>>(pinned, 1);
  STATUS(cudaGetLastError());
  *gate = 1;
  STATUS(cudaStreamSynchronize(blocking));
  STATUS(cudaStreamQuery(apart));
  VALUE(*pinned);
}

int main() {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  cudaMallocHost(&gate, 4), cudaMallocHost(&pinned, 16), cudaMalloc(&device, 16), cudaMallocManaged(&managed, 16);
  cudaStreamCreate(&blocking), cudaStreamCreate(&other), cudaStreamCreateWithFlags(&apart, cudaStreamNonBlocking);
  cudaEventCreate(&before), cudaEventCreate(&after), cudaEventRecord(before);
  // A GPU loads a kernel at its first use, and may wait for running ones to do so.
  cudaFuncAttributes unused;
  for (void* kernel : {(void*)await, (void*)set, (void*)crash, (void*)count_until, (void*)take_turns,
                       (void*)write_when_told})
    MUST(cudaFuncGetAttributes(&unused, kernel));
  MUST(cudaMemset(device, 0, 16));
  MUST(run_in(cudaStreamPerThread));
  queries(), default_streams(), copies(), allocation(), values(), host_functions(), kernels_that_wait(), a_late_error();
}
