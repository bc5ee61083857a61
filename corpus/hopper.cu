// Matrix products as they are written for sm_90a: tensor maps, wgmma, and warps with different jobs.
#include <cuda.h>
#include <cuda_fp16.h>
#include "corpus.h"

const int M = 200, N = 512, K = 160, TILE_M = 64, TILE_N = 256, TILE_K = 64, STAGES = 2;

struct Stage {
  half a[TILE_M * TILE_K], b[TILE_N * TILE_K];
};

__device__ uint32_t in_shared(const void* pointer) { return __cvta_generic_to_shared(pointer); }

__device__ bool is_elected() {
  uint32_t elected;
  asm volatile("{.reg .pred p; elect.sync _|p, ~0; selp.b32 %0, 1, 0, p;}" : "=r"(elected));
  return elected;
}

struct Barrier {
  uint64_t word;

  __device__ void start(int arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1; fence.proxy.async;" ::"r"(in_shared(this)), "r"(arrivals) : "memory");
  }
  __device__ void arrive(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(in_shared(this)), "r"(bytes) : "memory");
  }
  __device__ void wait(int phase) {
    asm volatile("{.reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra again;}"
                 ::"r"(in_shared(this)), "r"(phase & 1) : "memory");
  }
};

__device__ void load_tile(void* tile, const CUtensorMap& map, int column, int row, Barrier& barrier) {
  asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1,{%2,%3}], [%4];"
               ::"r"(in_shared(tile)), "l"(&map), "r"(column), "r"(row), "r"(in_shared(&barrier)) : "memory");
}

// Rows of 128 bytes, swizzled.
__device__ uint64_t descriptor(const half* tile) { return in_shared(tile) / 16 | 64ull << 32 | 1ull << 62; }

#define TEN(n) "%" #n "0,%" #n "1,%" #n "2,%" #n "3,%" #n "4,%" #n "5,%" #n "6,%" #n "7,%" #n "8,%" #n "9,"
#define FOUR(n) "+f"(d[n]), "+f"(d[n + 1]), "+f"(d[n + 2]), "+f"(d[n + 3])
#define SIXTEEN(n) FOUR(n), FOUR(n + 4), FOUR(n + 8), FOUR(n + 12)

__device__ void multiply(float (&d)[128], const Stage& stage, bool adds) {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  for (int k = 0; k < TILE_K; k += 16)
    asm volatile("{.reg .pred p; setp.ne.b32 p, %130, 0; wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16 {"
                 TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) TEN(6) TEN(7) TEN(8) TEN(9) TEN(10) TEN(11)
                 "%120,%121,%122,%123,%124,%125,%126,%127}, %128, %129, p, 1, 1, 0, 0;}"
                 : SIXTEEN(0), SIXTEEN(16), SIXTEEN(32), SIXTEEN(48), SIXTEEN(64), SIXTEEN(80), SIXTEEN(96), SIXTEEN(112)
                 : "l"(descriptor(stage.a + k)), "l"(descriptor(stage.b + k)), "r"(int(adds || k)));
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
}

__device__ void store_sums(const float (&d)[128], float* out) {
  int thread = threadIdx.x % 128, top = blockIdx.y * TILE_M + thread / 32 * 16 + thread % 32 / 4;
#pragma unroll
  for (int n = 0; n < 128; n += 2)
    if (int row = top + n % 4 * 4; row < M)
      *reinterpret_cast<float2*>(&out[row * N + blockIdx.x * TILE_N + n / 4 * 8 + thread % 4 * 2]) = {d[n], d[n + 1]};
}

extern __shared__ __align__(1024) Stage stages[];

// The threads swizzle the tiles themselves, and wait for nothing but one another.
__global__ void __launch_bounds__(128) product_by_hand(const half* a, const half* b, float* out) {
  float d[128];
  for (int k = 0; k < K; k += TILE_K) {
    for (int at = threadIdx.x; at < (TILE_M + TILE_N) * 8; at += 128) {
      int row = at / 8, column = k + at % 8 * 8;
      const half* from = row < TILE_M ? a + (blockIdx.y * TILE_M + row) * K : b + (blockIdx.x * TILE_N + row - TILE_M) * K;
      uint4 piece = {};
      if (column < K && (row >= TILE_M || blockIdx.y * TILE_M + row < M)) piece = *reinterpret_cast<const uint4*>(from + column);
      reinterpret_cast<uint4*>(stages)[at ^ row % 8] = piece;
    }
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    multiply(d, stages[0], k);
    __syncthreads();
  }
  store_sums(d, out);
}

// One warpgroup loads tiles, and gives its registers to the other, which multiplies them.
__global__ void __launch_bounds__(384, 1)
    product_in_stages(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b, float* out) {
  __shared__ Barrier full[STAGES], empty[STAGES];
  if (threadIdx.x < STAGES) full[threadIdx.x].start(1), empty[threadIdx.x].start(128);
  __syncthreads();
  if (threadIdx.x < 128) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    if (threadIdx.x < 32 && is_elected())
      for (int step = 0; step * TILE_K < K; step++) {
        int slot = step % STAGES;
        empty[slot].wait(step / STAGES + 1);
        full[slot].arrive(sizeof(Stage));
        load_tile(stages[slot].a, a, step * TILE_K, blockIdx.y * TILE_M, full[slot]);
        load_tile(stages[slot].b, b, step * TILE_K, blockIdx.x * TILE_N, full[slot]);
      }
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    float d[128];
    for (int step = 0; step * TILE_K < K; step++) {
      full[step % STAGES].wait(step / STAGES);
      multiply(d, stages[step % STAGES], step);
      empty[step % STAGES].arrive(0);
    }
    store_sums(d, out);
  }
}

// Each block fills a tile, and one thread stores it or adds it to what is there.
__global__ void write_tiles(const __grid_constant__ CUtensorMap map, bool adds) {
  __shared__ __align__(1024) half tile[TILE_M * TILE_K];
  for (int at = threadIdx.x; at < TILE_M * TILE_K; at += blockDim.x) tile[at] = unit(at + blockIdx.y);
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  if (threadIdx.x >= 32 || !is_elected()) return;
  asm volatile("{.reg .pred p; setp.ne.b32 p, %4, 0; prefetch.tensormap [%0];"
               "@p cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.bulk_group [%0,{%1,%2}], [%3];"
               "@!p cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0,{%1,%2}], [%3];"
               "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;}"
               ::"l"(&map), "r"(blockIdx.x * TILE_K), "r"(blockIdx.y * TILE_M), "r"(in_shared(tile)), "r"(int(adds)) : "memory");
}

CUtensorMap map_of(half* data, cuuint64_t rows, cuuint32_t tile_rows) {
  decltype(cuTensorMapEncodeTiled)* encode;
  CHECK(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void**)&encode, 12000, cudaEnableDefault));
  cuuint64_t sizes[] = {K, rows}, stride = K * sizeof(half);
  cuuint32_t box[] = {TILE_K, tile_rows}, steps[] = {1, 1};
  CUtensorMap map;
  CHECK(cudaError_t(encode(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, data, sizes, &stride, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                           CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE)));
  return map;
}

int main() {
  Buffer<half> a(M * K), b(N * K, [](uint32_t i) { return half(unit(i) - 0.5f); });
  Buffer<float> by_hand(M * N), in_stages(M * N);
  const int rows = (M + TILE_M - 1) / TILE_M;
  for (bool adds : {false, true}) write_tiles<<<dim3((K + TILE_K - 1) / TILE_K, rows), 96>>>(map_of(a, M, TILE_M), adds);
  show("write_tiles", a);
  product_by_hand<<<dim3(N / TILE_N, rows), 128, sizeof(Stage)>>>(a, b, by_hand);
  show("product_by_hand", by_hand);
  CHECK(cudaFuncSetAttribute(product_in_stages, cudaFuncAttributeMaxDynamicSharedMemorySize, STAGES * sizeof(Stage)));
  product_in_stages<<<dim3(N / TILE_N, rows), 256, STAGES * sizeof(Stage)>>>(map_of(a, M, TILE_M), map_of(b, N, TILE_N), in_stages);
  show("product_in_stages", in_stages);
}
