// Graphs, trees and tables, whose loops hold atomics and volatile accesses. The compiler lets such
// loops yield, so these show in which order a warp's lanes run. One warp owns each problem.
#include "corpus.h"

constexpr uint32_t NODES = 96;

__device__ uint32_t degree(uint32_t node) { return scramble(node + blockIdx.x) % 6; }
__device__ uint32_t neighbour(uint32_t node, uint32_t k) { return scramble(node * 8 + k + blockIdx.x) % NODES; }
__device__ uint32_t* own(uint32_t* out) { return out + 256 * blockIdx.x; }

__global__ void frontier_search(const uint32_t*, uint32_t* out) {
  __shared__ uint32_t queue[NODES], tail;
  uint32_t* level = own(out);
  if (threadIdx.x < 4) queue[threadIdx.x] = threadIdx.x, level[threadIdx.x] = 1, tail = 4;
  __syncthreads();
  for (uint32_t head = 0, end = 4, depth = 2; head < end; depth++) {
    for (uint32_t at = head + threadIdx.x; at < end; at += 32)
      for (uint32_t node = queue[at], k = 0; k < degree(node); k++)
        if (atomicCAS(level + neighbour(node, k), 0, depth) == 0) queue[atomicAdd(&tail, 1)] = neighbour(node, k);
    __syncthreads();
    head = end, end = tail;
    __syncthreads();
  }
}

__global__ void shortest_paths(const uint32_t*, uint32_t* out) {
  uint32_t* distance = own(out);
  for (uint32_t node = threadIdx.x; node < NODES; node += 32) distance[node] = node < 3 ? 0 : 9999;
  __syncthreads();
  for (bool changed = true; __syncthreads_or(changed);) {
    changed = false;
    for (uint32_t node = threadIdx.x; node < NODES; node += 32) {
      uint32_t here = __ldcg(distance + node);
      if (here == 9999) continue;
      for (uint32_t k = 0; k < degree(node); k++)
        if (atomicMin(distance + neighbour(node, k), here + k + 1) > here + k + 1) changed = true;
    }
  }
}

__device__ uint32_t root_of(volatile uint32_t* parent, uint32_t node) {
  while (parent[node] != node) node = parent[node];
  return node;
}
__global__ void union_find(const uint32_t* in, uint32_t* out) {
  uint32_t* parent = own(out);
  for (uint32_t node = threadIdx.x; node < NODES; node += 32) parent[node] = node;
  __syncthreads();
  for (uint32_t edge = threadIdx.x; edge < 70; edge += 32) {
    uint32_t a = in[edge + blockIdx.x] % NODES, b = in[edge + 100] % NODES;
    while ((a = root_of(parent, a)) != (b = root_of(parent, b)))
      if (atomicCAS(parent + max(a, b), max(a, b), min(a, b)) == max(a, b)) break;
  }
  __syncthreads();
  parent[128 + threadIdx.x] = root_of(parent, 3 * threadIdx.x);
}

__global__ void climb_tree(const uint32_t* in, uint32_t* out) {
  uint32_t *sums = own(out), *visits = sums + 128, node = 32 + threadIdx.x;
  sums[node] = in[thread_id()] % 100;
  while (node /= 2) {
    __threadfence();
    if (atomicAdd(visits + node, 1) == 0) return;
    sums[node] = __ldcg(sums + 2 * node) + __ldcg(sums + 2 * node + 1);
  }
}

__global__ void take_work(const uint32_t* in, uint32_t* out) {
  uint32_t* next = own(out) + 255;
  for (uint32_t job; (job = atomicAdd(next, 1)) < 150;) {
    uint32_t steps = 0;
    for (uint32_t n = in[job] % 40 + 1; n != 1; steps++) n = n & 1 ? 3 * n + 1 : n / 2;
    own(out)[job] = steps;
  }
}

__global__ void scatter_counts(const uint32_t* in, uint32_t* out) {
  __shared__ uint32_t bins[16];
  bins[threadIdx.x % 16] = 0;
  __syncthreads();
  for (uint32_t k = threadIdx.x; k < 300 + blockIdx.x; k += 32) {
    uint32_t x = in[k];
    if (x % 3 == 0) continue;
    if (x & 16) atomicAdd(bins + x / 32 % 16, 1);
    else
      for (uint32_t j = 0; j < x % 4; j++) atomicAdd((float*)own(out) + scramble(x + j) % 64, 1.0f);
  }
  __syncthreads();
  if (threadIdx.x < 16 && bins[threadIdx.x] > 4) atomicMax(own(out) + 64, bins[threadIdx.x]);
}

__global__ void count_triangles(const uint32_t*, uint32_t* out) {
  for (uint32_t a = threadIdx.x; a < NODES; a += 32)
    for (uint32_t i = 0; i < degree(a); i++)
      for (uint32_t b = neighbour(a, i), j = 0; j < degree(b); j++)
        for (uint32_t k = 0; k < degree(a); k++)
          if (neighbour(a, k) % 24 == neighbour(b, j) % 24) {
            own(out)[1 + a] += atomicAdd(own(out), 1) != ~0u;
            break;
          }
}

__global__ void chained_buckets(const uint32_t* in, uint32_t* out) {
  uint32_t *heads = own(out), *links = heads + 16, found = 0;
  for (uint32_t item = threadIdx.x + 1; item < 80; item += 32) links[item] = atomicExch(heads + in[item] % 16, item);
  __syncthreads();
  for (uint32_t item = heads[in[thread_id()] % 16]; item; item = links[item])
    if (in[item] % 5 == threadIdx.x % 5) found += item;
  heads[128 + threadIdx.x] = found;
}

__global__ void volatile_reduction(const uint32_t* in, uint32_t* out) {
  __shared__ volatile uint32_t s[64];
  uint32_t t = threadIdx.x;
  s[t] = in[thread_id()], s[32 + t] = 0;
  for (uint32_t step = 16; step; step /= 2)
    if (t < step) s[t] += s[t + step];
  for (uint32_t k = 0; k < in[t] % 5; k++)
    if (s[k] & 1) s[32 + t] += scramble(s[k + 1]) / (t + 1);
  own(out)[t] = s[0] + s[32 + t];
}

__global__ void last_block_sums(const uint32_t* in, uint32_t* out) {
  uint32_t x = in[thread_id()] % 100;
  for (int step = 16; step; step /= 2) x += __shfl_down_sync(~0u, x, step);
  if (threadIdx.x == 0) {
    out[1 + blockIdx.x] = x;
    __threadfence();
    if (atomicInc(out, gridDim.x) == gridDim.x - 1)
      for (uint32_t block = 0; block < gridDim.x; block++) out[9] += ((volatile uint32_t*)out)[1 + block];
  }
}

#define RUN(kernel) { Buffer<uint32_t> out(1024); kernel<<<4, 32>>>(in, out); show(#kernel, out); }

int main() {
  Buffer<uint32_t> in(512, scramble);
  RUN(frontier_search) RUN(shortest_paths) RUN(union_find) RUN(climb_tree) RUN(take_work) RUN(scatter_counts)
  RUN(count_triangles) RUN(chained_buckets) RUN(volatile_reduction) RUN(last_block_sums)
}
