// Warp intrinsics with partial masks, cooperative groups and named barriers.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include "corpus.h"
namespace cg = cooperative_groups;

__global__ void shrinking_mask(const uint32_t* in, uint32_t* out) {
  uint32_t x = in[thread_id()], mask = ~0u;
  for (;;) {
    bool stays = x % 5 != 0;
    mask = __ballot_sync(mask, stays);
    if (!stays) break;
    x = scramble(x + __shfl_sync(mask, x, 31 - __clz(mask))) + __reduce_add_sync(mask, x % 7);
  }
  out[thread_id()] = x;
}

__global__ void peers(const uint32_t* in, uint32_t* out) {
  uint32_t x = in[thread_id()], same = __match_any_sync(~0u, x % 5);
  int agreed;
  uint32_t least = __reduce_min_sync(same, x), first = __shfl_sync(same, x, __ffs(same) - 1);
  if (x % 5 < 2) least += __match_all_sync(same, uint64_t(x % 10) << 33, &agreed) + agreed;
  else first ^= __reduce_xor_sync(same, x) + __reduce_and_sync(same, x) + __uni_sync(same, x & 64);
  __syncwarp(same);
  out[thread_id()] = least + first + __reduce_max_sync(~0u, int(x));
}

__global__ void half_warps(const uint32_t* in, uint32_t* out) {
  __shared__ uint32_t s[128];
  uint32_t t = threadIdx.x, mask = 0xffffu << (t & 16), x = in[thread_id()];
  for (uint32_t round = 0; round < in[thread_id() / 16] % 4 + 1; round++) {
    s[t] = x;
    __syncwarp(mask);
    if (x & 1) x += scramble(s[t ^ 5]) / (t + 1);
    __syncwarp(mask);
    x += __shfl_up_sync(mask, x, 1, 16);
  }
  out[thread_id()] = x + __shfl_xor_sync(~0u, double(x), 16);
}

__global__ void sync_in_both_arms(const uint32_t* in, uint32_t* out) {
  __shared__ uint32_t s[128];
  uint32_t t = threadIdx.x, x = in[thread_id()];
  if (x % 3) {
    s[t] = scramble(x);
    __syncwarp();
    x = s[t ^ 1] / (t + 1) + __ballot_sync(~0u, x & 4);
  } else {
    s[t] = in[x % 512];
    __syncwarp();
    x = scramble(s[t ^ 2]) ^ __ballot_sync(~0u, x & 8);
  }
  out[thread_id()] = x;
}

__global__ void tiles(const uint32_t* in, uint32_t* out) {
  auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  auto quad = cg::tiled_partition<4>(warp);
  uint32_t x = in[thread_id()] % 1000;
  while (quad.any(x > 300)) x = cg::reduce(quad, x, cg::less<uint32_t>()) / 2 + quad.thread_rank();
  x += cg::inclusive_scan(warp, x);
  if (quad.meta_group_rank() % 3) x += cg::exclusive_scan(quad, x) + quad.ballot(x & 1);
  out[thread_id()] = x + cg::reduce(warp, float(x % 64), cg::plus<float>());
}

__global__ void partitions(const uint32_t* in, uint32_t* out) {
  auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  uint32_t x = in[thread_id()];
  auto label = cg::labeled_partition(warp, x % 3);
  x += cg::reduce(label, x % 100, cg::plus<uint32_t>()) + label.shfl_down(x, 1);
  auto side = cg::binary_partition(warp, x & 2);
  x ^= cg::inclusive_scan(side, x % 10);
  if (x % 4) {
    auto active = cg::coalesced_threads();
    x += cg::reduce(active, uint64_t(x), cg::greater<uint64_t>()) + cg::exclusive_scan(active, 2);
  }
  out[thread_id()] = x;
}

__global__ void wait_for_wide_tile(const uint32_t* in, uint32_t* out) {
  auto pair = cg::tiled_partition<64>(cg::this_thread_block());
  out[thread_id()] = cg::reduce(pair, in[thread_id()], cg::bit_xor<uint32_t>()) + pair.shfl(thread_id(), 40);
}

__global__ void named_barriers(const uint32_t* in, uint32_t* out) {
  __shared__ uint32_t s[64];
  uint32_t t = threadIdx.x % 64, x = in[thread_id()];
  for (int round = 0; round < 4; round++) {
    if (threadIdx.x < 64) {
      if (round) asm volatile("bar.sync 2, 128;" ::: "memory");
      do x = scramble(x); while (x % 3);
      s[t] = x;
      asm volatile("bar.arrive 1, 128;" ::: "memory");
    } else {
      asm volatile("bar.sync 1, 128;" ::: "memory");
      if (s[63 - t] & 1) x += scramble(s[t]) % (t + 1);
      if (round < 3) asm volatile("bar.arrive 2, 128;" ::: "memory");
    }
  }
  asm volatile("bar.sync %0, 64;" ::"r"(3 + threadIdx.x / 64) : "memory");
  out[thread_id()] = x + __syncthreads_and(x != 5);
}

__global__ void barrier_in_both_arms(const uint32_t* in, uint32_t* out) {
  __shared__ uint32_t s[128];
  uint32_t t = threadIdx.x, x = in[thread_id()];
  if (x & 4) {
    s[t] = scramble(x);
    __barrier_sync(0);
    x = s[127 - t] % (t + 3);
  } else {
    s[t] = in[x % 512];
    __barrier_sync(0);
    x = scramble(s[t ^ 33]);
  }
  out[thread_id()] = x;
}

__device__ __noinline__ uint32_t warp_sum(uint32_t mask, uint32_t x) {
  uint32_t sum = 0;
  for (uint32_t left = mask; left; left &= left - 1) sum += __shfl_sync(mask, x, __ffs(left) - 1);
  return sum;
}
__global__ void shuffle_in_callee(const uint32_t* in, uint32_t* out) {
  uint32_t x = in[thread_id()], odd = __ballot_sync(~0u, x & 1);
  out[thread_id()] = x & 1 ? warp_sum(odd, x) : scramble(warp_sum(~odd, x >> 3));
}

// The masks name lanes that have exited, and fewer lanes than arrive together.
__global__ void after_exits(const uint32_t* in, uint32_t* out) {
  uint32_t x = in[thread_id()], side = 0xffffu << (threadIdx.x & 16);
  if (x % 4 == 0) return;
  for (uint32_t round = 0; round < in[thread_id() / 32] % 3 + 1; round++) x += __popc(__ballot_sync(~0u, x & 2));
  if (in[thread_id() / 16] & 1) x = scramble(x) + __any_sync(side, x & 8);
  for (uint32_t round = 0; round < in[thread_id() / 32] % 2 + 1; round++) x += __ballot_sync(side, x & 4);
  out[thread_id()] = x + __ballot_sync(__activemask(), x & 1);
}

__global__ void barriers_by_register(const uint32_t* in, uint32_t* out) {
  uint32_t group = threadIdx.x >= 32, threads = group ? blockDim.x - 32 : 32, count;
  asm volatile("bar.sync %0, %1;" ::"r"(1 + group), "r"(threads) : "memory");
  asm volatile("{.reg .pred p; setp.lt.s32 p, %3, 0; bar.red.popc.u32 %0, %1, %2, p;}"
               : "=r"(count) : "r"(5 + group), "r"(threads), "r"(in[thread_id()]) : "memory");
  asm volatile("bar.sync 9, %0;" ::"r"(blockDim.x) : "memory");
  out[thread_id()] = count;
}

#define RUN(kernel) { Buffer<uint32_t> out(256); kernel<<<2, 128>>>(in, out); show(#kernel, out); }

int main() {
  Buffer<uint32_t> in(512, scramble);
  RUN(shrinking_mask) RUN(peers) RUN(half_warps) RUN(sync_in_both_arms) RUN(tiles) RUN(partitions)
  RUN(wait_for_wide_tile) RUN(named_barriers) RUN(barrier_in_both_arms) RUN(shuffle_in_callee)
  RUN(after_exits) RUN(barriers_by_register)
}
