// The first blocks wait for the last, in each way that programs do. All are resident on a GPU.
#include <cuda/atomic>

#include "show.h"

constexpr int BLOCKS = 40;

__device__ int flags[BLOCKS];
__managed__ int released;

__device__ long long now() {
  long long time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

// The last block works for a while first.
template <class Wait> __global__ void await_last(Wait wait) {
  volatile int* flag = flags + BLOCKS - 1;
  if (blockIdx.x < BLOCKS - 1) {
    flags[blockIdx.x] = 1;
    __threadfence();
    if (wait(flag) && threadIdx.x == 0) atomicAdd(&released, 1);
  } else if (threadIdx.x == 0) {
    unsigned state = blockIdx.x;
    for (int i = 0; i < 5000; i++) state = (state ^ state >> 13) * 0x2c1b3c6d + 1;
    *flag = state | 1;
  }
}

template <class Wait> void run(const char* name) {
  int zeros[BLOCKS] = {};
  MUST(cudaMemcpyToSymbol(flags, zeros, sizeof zeros));
  released = 0;
  await_last<<<BLOCKS, 64>>>(Wait());
  MUST(cudaDeviceSynchronize());
  printf("%s: %d released\n", name, released);
}

#define WAIT(name, ...) struct name { __device__ bool operator()(volatile int* flag) { __VA_ARGS__; return *flag; } };

WAIT(Forever, while (!*flag) {})
WAIT(Cycles, for (long long start = clock64(); !*flag && clock64() - start < 400000;) {})
WAIT(Nanoseconds, for (long long start = now(); !*flag && now() - start < 300000;) __nanosleep(20))
WAIT(Tries, for (int tries = 0; tries < 2000 && !*flag; tries++) {})
WAIT(BackOff, for (unsigned sleep = 8, tries = 0; !atomicAdd((int*)flag, 0) && tries < 1000; tries++) __nanosleep(sleep = min(2 * sleep, 256)))
WAIT(OneLane, if (threadIdx.x == 0) for (long long start = clock64(); !*flag && clock64() - start < 400000;) {} __syncthreads())
WAIT(AtBarrier, for (long long start = clock64(); __syncthreads_and(threadIdx.x || !*flag && clock64() - start < 400000);) {})
WAIT(Fenced, while (!*(int*)flag) __threadfence())
WAIT(Library, cuda::atomic_ref<int, cuda::thread_scope_device>(*(int*)flag).wait(0))
WAIT(EveryFlag, for (int set = 0; set < BLOCKS;) {
  set = 0;
  _Pragma("unroll 1") for (int i = 0; i < BLOCKS; i++) set += flag[-i] != 0;
})

__global__ void delay(long long cycles) {
  for (long long start = clock64(); clock64() - start < cycles;) {}
  for (int i = 0; i < 100; i++) __nanosleep(1000);
}

__global__ void time_out(volatile int* flag) {
  for (long long start = clock64(); !*flag && clock64() - start < 10000000;) {}
  released = -1;
}

#define RUN(name) run<name>(#name)

int main() {
  RUN(Forever), RUN(Cycles), RUN(Nanoseconds), RUN(Tries), RUN(BackOff), RUN(OneLane), RUN(AtBarrier);
  RUN(Fenced), RUN(Library), RUN(EveryFlag);
  released = 0;
  delay<<<2, 64>>>(100000000);
  time_out<<<1, 1>>>(&released);
  MUST(cudaDeviceSynchronize());
  VALUE(released);
}
