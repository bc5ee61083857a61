// Atomics of every type, and lanes that collide. Only the lanes of one warp contend for an order,
// so results and counts repeat.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda/atomic>
#include "corpus.h"

using u64 = unsigned long long;

__device__ uint32_t integer_atomics(uint32_t* cells, uint32_t x) {
  uint32_t seen = atomicAdd(cells + x % 3, x);
  seen = seen * 3 + atomicExch(cells + 3 + x % 2, x);
  seen = seen * 3 + atomicMin((int*)cells + 5, int(x));
  seen = seen * 3 + atomicInc(cells + 6, 9) + atomicDec(cells + 7, 5);
  if (x & 1) seen = seen * 3 + atomicOr(cells + 8, 1 << x % 32) + atomicXor(cells + 9, x);
  else seen = seen * 3 + atomicCAS(cells + 10 + x % 3, 0, x) + atomicSub(cells + 13, 1);
  u64* wide = (u64*)(cells + 16);
  seen = seen * 3 + atomicAdd(wide + x % 2, u64(x) << 9) + atomicMax((long long*)wide + 2, (long long)int(x));
  return seen * 3 + atomicExch(wide + 3, x) + atomicCAS(wide + 4, 0, x) + atomicAnd(wide + 3, ~u64(x));
}

__device__ uint32_t float_atomics(uint32_t* cells, uint32_t x) {
  float seen = atomicAdd((float*)cells + x % 5, unit(x));
  seen += atomicAdd((double*)(cells + 8) + x % 3, double(unit(x)) / 3);
  if (x & 2) seen += float(atomicAdd((half*)(cells + 16) + x % 3, half(unit(x))));
  seen += float(atomicAdd((half2*)(cells + 20) + x % 2, half2(unit(x), 1)).x);
  seen += float(atomicAdd((nv_bfloat16*)(cells + 24) + x % 4, nv_bfloat16(unit(x))));
  return __float_as_uint(seen);
}

template <uint32_t (*atomics)(uint32_t*, uint32_t)> __global__ void in_global(const uint32_t* in, uint32_t* out) {
  out[thread_id()] = atomics(out + 128 + 32 * blockIdx.x, in[thread_id()]);
}

template <uint32_t (*atomics)(uint32_t*, uint32_t)> __global__ void in_shared(const uint32_t* in, uint32_t* out) {
  __shared__ __align__(16) uint32_t cells[32];
  cells[threadIdx.x] = 0;
  __syncthreads();
  out[thread_id()] = atomics(cells, in[thread_id()]);
  __syncthreads();
  out[128 + thread_id()] = cells[threadIdx.x];
}

__global__ void float_maximum(const uint32_t* in, uint32_t* out) {
  float x = unit(in[thread_id()]);
  uint32_t *cell = out + 128 + 4 * blockIdx.x + threadIdx.x % 3, seen = *cell, expected, tries = 0;
  do {
    expected = seen, tries++;
    if (__uint_as_float(expected) >= x) break;
    seen = atomicCAS(cell, expected, __float_as_uint(x));
  } while (seen != expected);
  out[thread_id()] = tries;
}

__global__ void hash_table(const uint32_t* in, uint32_t* out) {
  uint32_t* table = out + 128 + 32 * blockIdx.x;
  uint32_t key = in[thread_id()] % 40 + 1;
  for (uint32_t slot = scramble(key) % 32;; slot = (slot + 1) % 32) {
    uint32_t held = atomicCAS(table + slot, 0, key);
    if (held == 0 || held == key) {
      out[thread_id()] = slot;
      return;
    }
  }
}

__global__ void colliding_stores(const uint32_t* in, uint32_t* out) {
  __shared__ uint32_t words[8];
  __shared__ u64 wide[4];
  __shared__ uint8_t bytes[4];
  uint32_t x = in[thread_id()], *own = out + 128 + 32 * blockIdx.x, t = threadIdx.x;
  if (t < 8) words[t] = wide[t % 4] = bytes[t % 4] = 0;
  __syncwarp();
  words[x % 8] = t, wide[x % 3] = t, bytes[x % 4] = t;
  own[x % 8] = t, ((u64*)own)[4 + x % 3] = t, ((uint8_t*)own)[64 + x % 4] = t, own[20] = t;
  ((uint4*)own)[6 + x % 2] = {t, t, t, t};
  __syncwarp();
  out[thread_id()] = t < 8 ? words[t] : t < 12 ? wide[t - 8] : bytes[t % 4];
}

__global__ void append(const uint32_t* in, uint32_t* out) {
  __shared__ uint32_t count;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  for (uint32_t x = in[thread_id()]; x % 3; x = scramble(x))
    if (x & 8) out[32 * blockIdx.x + atomicAdd(&count, 1) % 32] += atomicAdd(out + 128 + blockIdx.x, 2);
}

__global__ void atomic_refs(const uint32_t* in, uint32_t* out) {
  uint32_t x = in[thread_id()], *own = out + 128 + 32 * blockIdx.x;
  cuda::atomic_ref<uint32_t, cuda::thread_scope_device> sum(own[x % 2]);
  cuda::atomic_ref<float, cuda::thread_scope_block> most(((float*)own)[2]);
  cuda::atomic_ref<uint8_t, cuda::thread_scope_system> byte(((uint8_t*)own)[16 + x % 6]);
  uint32_t seen = sum.fetch_add(x, cuda::memory_order_relaxed) + byte.fetch_add(3);
  most.fetch_max(unit(x));
  seen += atomicCAS((unsigned short*)(own + 8) + x % 3, (unsigned short)0, (unsigned short)x);
  atomicAdd((float2*)(own + 12), float2{1, float(x % 8)});
  out[thread_id()] = seen + sum.load(cuda::memory_order_acquire);
}

__global__ void float_histogram(const uint32_t* in, uint32_t* out) {
  __shared__ float bins[100];
  for (int k = threadIdx.x; k < 100; k += 32) bins[k] = 0;
  __syncthreads();
  for (int k = thread_id(); k < 512; k += 128)
    if (in[k] % 5) atomicAdd(&bins[in[k] / 8 % 100], float(in[k] % 16));
  __syncthreads();
  for (int k = threadIdx.x; k < 100; k += 32) atomicAdd((float*)out + k, bins[k]);
}

// Shared memory adds floats by a loop, in which lanes that meet in a bank take turns.
template <class T> __global__ void bank_conflicts(const uint32_t* in, uint32_t* out) {
  __shared__ T cells[1024];
  uint32_t t = threadIdx.x, x = in[thread_id()];
  for (int k = t; k < 1024; k += 32) cells[k] = 0;
  __syncthreads();
  const uint32_t places[] = {t, 2 * t, 16 * t, 32 * t, t / 2, t % 16, t % 8, t / 16 * 32 + t % 16, t % 2 * 16 + t / 2,
                             x % 32, x % 64, x % 1024, t / 16, t % 4 * 32};
  uint32_t seen = 0;
#pragma unroll
  for (uint32_t place : places) seen = seen * 33 + uint32_t(atomicAdd(cells + place, T(1)));
  out[thread_id()] = seen;
}

#define RUN(kernel) { Buffer<uint32_t> out(256); kernel<<<4, 32>>>(in, out); show(#kernel, out); }

int main() {
  Buffer<uint32_t> in(512, scramble);
  RUN(in_global<integer_atomics>) RUN(in_shared<integer_atomics>)
  RUN(in_global<float_atomics>) RUN(in_shared<float_atomics>)
  RUN(float_maximum) RUN(hash_table) RUN(colliding_stores) RUN(append) RUN(atomic_refs) RUN(float_histogram)
  RUN(bank_conflicts<float>) RUN(bank_conflicts<double>)
}
