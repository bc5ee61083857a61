// Kernels named `racy_` have a race between the lines marked `race`. The others have none.
#include <cooperative_groups.h>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda_pipeline.h>
#include <mma.h>

namespace cg = cooperative_groups;
#define T threadIdx.x

__global__ void racy_neighbour(int* x) {
  __shared__ int s[128];
  s[T] = x[T];            // race
  x[T] = s[127 - T];      // race
}

__device__ int block_sum(int v) {
  __shared__ int partial[4];
  for (int d = 16; d; d /= 2) v += __shfl_down_sync(~0u, v, d);
  if (T % 32 == 0) partial[T / 32] = v;  // race
  __syncthreads();
  return partial[0] + partial[1] + partial[2] + partial[3];  // race
}
__global__ void racy_late_reader(int* x) {
  int first = block_sum(T);
  x[T] = first + block_sum(3 * T);
}

__global__ void racy_lanes(int* x) {
  __shared__ volatile int s[256];
  s[T] = s[T + 128] = x[T];
  __syncthreads();
  if (T < 16) {
    s[T] += s[T + 16];  // race
    x[T] = s[T + 8];    // race
  }
}

__global__ void racy_one_place(int* x) {
  __shared__ int winner;
  if (T % 32 == 0) winner = T;  // race
  __syncthreads();
  x[T] = winner;
}

__global__ void racy_histogram(int* x) {
  __shared__ int bins[128];
  bins[T] = 0;                    // race
  atomicAdd(&bins[127 - T], T);   // race
  __syncthreads();
  x[T] = bins[T];
}

__global__ void racy_named_barrier(int* x) {
  __shared__ int s[128];
  s[T] = x[T];  // race
  asm volatile("bar.sync %0, 64;" ::"r"(1 + T / 64) : "memory");
  x[T] = s[T ^ 64];  // race
}

__global__ void racy_after_arriving(int* x) {
  __shared__ int s[64];
  if (T < 64) {
    asm volatile("bar.arrive 1, 128;" ::: "memory");
    s[T] = x[T];  // race
  } else {
    asm volatile("bar.sync 1, 128;" ::: "memory");
    x[T] = s[T - 64];  // race
  }
}

__global__ void racy_copy(int* x) {
  __shared__ int s[256];
  __pipeline_memcpy_async(s + T, x + T, 4);
  __pipeline_commit();
  __pipeline_memcpy_async(s + 128 + T, x + T, 4);  // race
  __pipeline_commit();
  __pipeline_wait_prior(1);
  __syncthreads();
  x[T + 128] = s[T ^ 32];
  x[T + 256] = s[128 + (T ^ 32)];  // race
  __pipeline_wait_prior(0);
}

__global__ void racy_after_a_long_loop(int* x) {
  __shared__ int s[128], last[128];
  int sum = 0;
#pragma unroll 1
  for (int i = 0; i < 300; i++) {
    s[T] = sum + i;
    __syncthreads();
    sum += s[127 - T];
    __syncthreads();
  }
  last[T] = sum;        // race
  x[T] = last[T ^ 32];  // race
}

__global__ void warp_reduction(int* x) {
  __shared__ int s[128];
  int v = s[T] = x[T];
  __syncthreads();
  if (T >= 32) return;
  for (int d = 32; d; d /= 2) {
    v += s[T + d];
    __syncwarp();
    s[T] = v;
    __syncwarp();
  }
  x[T] = s[0];
}

__global__ void tiles_apart(int* x) {
  __shared__ int s[128];
  auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  for (int i = 0; i <= T / 8 % 3; i++) {
    s[T] = x[T] + i;
    tile.sync();
    x[T] = s[T ^ 7];
    tile.sync();
  }
}

__global__ void wide_tiles(int* x) {
  __shared__ int s[128];
  auto tile = cg::tiled_partition<64>(cg::this_thread_block());
  s[T] = x[T];
  tile.sync();
  x[T] = s[T ^ 32];
}

__global__ void same_value(volatile int* x) {
  __shared__ volatile int scale;
  __shared__ int found;
  scale = blockIdx.x + 7;
  if (T % 3 == 0) found = 1;
  x[T] = scale;
  __syncthreads();
  x[T] = found;
}

__global__ void neighbouring_bytes(int* x) {
  __shared__ volatile char s[128];
  s[T % 4 * 32 + T / 4] = T;
  x[T] = s[T % 4 * 32 + T / 4];
}

__global__ void unread_slot(int* x) {
  __shared__ int s[65];
  s[T % 2 ? 64 : T / 2] = T;
  __syncthreads();
  x[T] = s[T / 2];
}

__global__ void atomics(int* x) {
  __shared__ int count, list[128];
  __shared__ float sum;
  if (T == 0) count = 0, sum = 0;
  __syncthreads();
  list[atomicAdd(&count, 1)] = T;
  atomicAdd(&sum, T);
  __syncthreads();
  x[T] = list[T] + sum;
}

__global__ void producer_and_consumer(int* x) {
  __shared__ int s[64];
  for (int i = 0; i < 4; i++) {
    if (T < 64) {
      if (i) asm volatile("bar.sync 2, 128;" ::: "memory");
      s[T] = T + i;
      asm volatile("bar.arrive 1, 128;" ::: "memory");
    } else {
      asm volatile("bar.sync 1, 128;" ::: "memory");
      x[T] += s[T - 64];
      if (i < 3) asm volatile("bar.arrive 2, 128;" ::: "memory");
    }
  }
}

__global__ void volatile_flag(int* x) {
  __shared__ volatile int ready;
  __shared__ int value;
  if (T == 0) ready = 0;
  __syncthreads();
  if (T == 64) {
    value = x[0];
    __threadfence_block();
    ready = 1;
  } else if (T % 32 == 0) {
    while (!ready) {}
    __threadfence_block();
    x[T + 1] = value;
  }
}

__global__ void lock(int* x) {
  __shared__ int is_taken, sum;
  if (T == 0) is_taken = sum = 0;
  __syncthreads();
  cuda::atomic_ref<int, cuda::thread_scope_block> mutex(is_taken);
  if (T % 32 == 0) {
    while (mutex.exchange(1, cuda::memory_order_acquire)) {}
    sum += T;
    mutex.store(0, cuda::memory_order_release);
  }
  __syncthreads();
  x[T] = sum;
}

__global__ void mbarrier(int* x) {
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  __shared__ int s[128];
  if (T == 0) init(&barrier, 128);
  __syncthreads();
  for (int i = 0; i < 3; i++) {
    cuda::memcpy_async(s + T, x + T + i, 4, barrier);
    barrier.arrive_and_wait();
    x[256 + T] += s[127 - T];
    barrier.arrive_and_wait();
  }
}

__global__ void matrices(int* x) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) half in[4][256];
  __shared__ __align__(32) float out[4][256];
  for (int i = T % 32; i < 256; i += 32) in[T / 32][i] = i;
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  fragment<matrix_b, 16, 16, 16, half, col_major> b;
  fragment<accumulator, 16, 16, 16, float> c;
  fill_fragment(c, 0);
  __syncwarp();
  load_matrix_sync(a, in[T / 32], 16);
  load_matrix_sync(b, in[T / 32], 16);
  mma_sync(c, a, b, c);
  store_matrix_sync(out[T / 32], c, 16, mem_row_major);
  __syncthreads();
  x[T] = out[3 - T / 32][T];
}

int main() {
  int* x;
  cudaMalloc(&x, 4096), cudaMemset(x, 0, 4096);
  for (auto kernel : {racy_neighbour, racy_late_reader, racy_lanes, racy_one_place, racy_histogram,
                      racy_named_barrier, racy_after_arriving, racy_copy, racy_after_a_long_loop,
                      warp_reduction, tiles_apart, wide_tiles, neighbouring_bytes, unread_slot,
                      atomics, producer_and_consumer, volatile_flag, lock, mbarrier, matrices})
    for (int launch = 0; launch < 2; launch++) kernel<<<1, 128>>>(x);
  same_value<<<1, 128>>>(x);
  return cudaDeviceSynchronize();
}
