// Data on its way through shared memory: cuda::barrier, cuda::pipeline, ldmatrix and mma.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda_fp16.h>
#include <cuda/barrier>
#include <cuda/pipeline>
#include "corpus.h"
namespace cg = cooperative_groups;
#pragma nv_diag_suppress static_var_with_dynamic_init

using Barrier = cuda::barrier<cuda::thread_scope_block>;

__global__ void wait_for_phases(const uint32_t* in, uint32_t* out) {
  __shared__ Barrier barrier;
  __shared__ uint32_t s[2][128];
  if (threadIdx.x == 0) init(&barrier, blockDim.x);
  __syncthreads();
  uint32_t x = in[thread_id()];
  for (int round = 0; round < 4; round++) {
    s[round % 2][threadIdx.x] = x;
    if (round == 2 && threadIdx.x >= 100) {
      barrier.arrive_and_drop();
      break;
    }
    auto token = barrier.arrive();
    while (x % 3) x = scramble(x);
    barrier.wait(std::move(token));
    x += s[round % 2][(threadIdx.x + 37) % 100];
  }
  out[thread_id()] = x;
}

__global__ void wait_for_copy(const uint32_t* in, uint32_t* out) {
  __shared__ Barrier barrier;
  __shared__ __align__(16) uint32_t s[256];
  auto block = cg::this_thread_block();
  if (threadIdx.x == 0) init(&barrier, blockDim.x);
  block.sync();
  cuda::memcpy_async(block, s, in + 1 + blockIdx.x, 400, barrier);
  cuda::memcpy_async(block, s + 128, in + 128 * blockIdx.x, cuda::aligned_size_t<16>(512), barrier);
  barrier.arrive_and_wait();
  out[thread_id()] = s[threadIdx.x % 100] + s[255 - threadIdx.x];
}

__global__ void wait_for_stages(const uint32_t* in, uint32_t* out) {
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  __shared__ uint32_t s[2][128];
  auto block = cg::this_thread_block();
  auto pipeline = cuda::make_pipeline(block, &state);
  uint32_t x = 0;
  for (int next = 0, stage = 0; stage < 4; stage++) {
    for (; next < 4 && next < stage + 2; next++) {
      pipeline.producer_acquire();
      cuda::memcpy_async(block, s[next % 2], in + 128 * next, 512, pipeline);
      pipeline.producer_commit();
    }
    pipeline.consumer_wait();
    x = scramble(x + s[stage % 2][127 - threadIdx.x]);
    pipeline.consumer_release();
  }
  out[thread_id()] = x;
}

__global__ void own_pipeline(const uint32_t* in, uint32_t* out) {
  __shared__ uint4 s[128];
  __shared__ uint32_t tail[70];
  auto pipeline = cuda::make_pipeline();
  pipeline.producer_acquire();
  cuda::memcpy_async(s + threadIdx.x, (const uint4*)in + in[thread_id()] % 128, sizeof(uint4), pipeline);
  pipeline.producer_commit();
  pipeline.consumer_wait();
  cg::memcpy_async(cg::this_thread_block(), tail, in + 3, sizeof tail);
  cg::wait(cg::this_thread_block());
  out[thread_id()] = s[threadIdx.x ^ 77].z + tail[threadIdx.x % 70];
}

__global__ void fragments(const uint32_t* in, uint32_t* out) {
  __shared__ __align__(16) half s[32][16];
  for (int k = threadIdx.x; k < 512; k += blockDim.x) s[k / 16][k % 16] = int(in[k] % 9) - 4;
  __syncthreads();
  uint32_t lane = threadIdx.x % 32, a[4], b[2];
  float sum[4] = {};
  for (uint32_t k = 0; k <= in[thread_id() / 32] % 3; k++) {
    uint32_t rows = __cvta_generic_to_shared(&s[lane % 16 + 8 * k][lane / 16 * 8]);
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];" : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3]) : "r"(rows));
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0,%1}, [%2];" : "=r"(b[0]), "=r"(b[1]) : "r"(rows));
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                 : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
  }
  out[thread_id()] = int(sum[0] + 3 * sum[1] + 5 * sum[2] + 7 * sum[3]);
}

__constant__ uint32_t primes[4] = {2, 3, 5, 7};
__device__ __noinline__ uint32_t space_of(const uint32_t* p) {
  return *p * 16 + __isGlobal(p) + 2 * __isShared(p) + 4 * __isLocal(p) + 8 * __isConstant(p);
}
__global__ void generic_pointers(const uint32_t* in, uint32_t* out) {
  __shared__ uint32_t s[128];
  uint32_t x = in[thread_id()], own = x / 3;
  s[threadIdx.x] = x / 5;
  const uint32_t* pointers[] = {in + thread_id(), s + threadIdx.x, &own, primes + x / 4 % 4};
  out[thread_id()] = space_of(pointers[x % 4]);
}

#define RUN(kernel) { Buffer<uint32_t> out(256); kernel<<<2, 128>>>(in, out); show(#kernel, out); }

int main() {
  Buffer<uint32_t> in(512, scramble);
  RUN(own_pipeline) RUN(fragments) RUN(generic_pointers) RUN(wait_for_phases) RUN(wait_for_copy) RUN(wait_for_stages)
}
