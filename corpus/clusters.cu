// Clusters of blocks: their special registers, their barrier, and distributed shared memory.
#include <cooperative_groups.h>

#include "corpus.h"

namespace cg = cooperative_groups;

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 grid, dim3 cluster, int threads, int shared, Arguments&&... arguments) {
  cudaLaunchAttribute size = {cudaLaunchAttributeClusterDimension};
  size.val.clusterDim = {cluster.x, cluster.y, cluster.z};
  cudaLaunchConfig_t config = {grid, dim3(threads), size_t(shared), 0, &size, 1};
  CHECK(cudaLaunchKernelEx(&config, kernel, Parameters(arguments)...));
}

__device__ unsigned shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

__device__ unsigned in_block(const void* pointer, unsigned rank) {
  unsigned address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared_address(pointer)), "r"(rank));
  return address;
}

// The clusters meet first, so that the wait succeeds at once and its count repeats.
__device__ bool has_completed(uint64_t* barrier) {
  unsigned done;
  cg::this_cluster().sync();
  do
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                 : "=r"(done) : "r"(shared_address(barrier)) : "memory");
  while (!done);
  return done;
}

__global__ void places(unsigned* out) {
  auto grid = cg::this_grid();
  auto cluster = cg::this_cluster();
  unsigned* row = out + 16 * grid.block_rank();
  for (dim3 size : {cluster.block_index(), cluster.dim_blocks(), grid.cluster_index(), grid.dim_clusters()})
    *row++ = size.x, *row++ = size.y, *row++ = size.z;
  *row++ = cluster.block_rank(), *row++ = cluster.num_blocks(), *row++ = __clusterDimIsSpecified();
  cluster.sync();
}

__global__ void __cluster_dims__(4) ring(int* out, int rounds) {
  __shared__ int values[96];
  auto cluster = cg::this_cluster();
  int* next = cluster.map_shared_rank(values, (cluster.block_rank() + 1) % 4);
  int value = thread_id();
  cluster.sync();
  for (int round = 0; round < rounds; round++) {
    next[(threadIdx.x + 5) % 96] = value;
    cluster.sync();
    value = values[threadIdx.x] % 3 ? scramble(values[threadIdx.x]) >> 4 : next[95 - threadIdx.x] + 1;
    cluster.sync();
  }
  out[thread_id()] = value;
}

__global__ void histogram(int* bins, int per_block, const int* input, int n) {
  extern __shared__ int part[];
  auto cluster = cg::this_cluster();
  for (int i = threadIdx.x; i < per_block; i += blockDim.x) part[i] = 0;
  cluster.sync();
  for (int i = thread_id(); i < n; i += blockDim.x * gridDim.x) {
    int bin = input[i] % (per_block * cluster.num_blocks());
    atomicAdd(cluster.map_shared_rank(part, bin / per_block) + bin % per_block, 1);
  }
  cluster.sync();
  for (int i = threadIdx.x; i < per_block; i += blockDim.x) atomicAdd(bins + cluster.block_rank() * per_block + i, part[i]);
}

// Lanes arrive from both sides of a branch. Warps and a whole block that have exited are not waited for.
__global__ void __cluster_dims__(3) arrive_and_wait(int* out, const int* input) {
  __shared__ int values[128];
  auto cluster = cg::this_cluster();
  if (cluster.block_rank() == 2 || threadIdx.x >= 80 + 16 * cluster.block_rank()) return;
  int value = input[thread_id()];
  if (value & 1) {
    values[threadIdx.x] = value / 7;
    cluster.barrier_arrive();
  } else {
    values[threadIdx.x] = -value;
    cluster.barrier_arrive();
    value = scramble(value);
  }
  cluster.barrier_wait();
  out[thread_id()] = value + *cluster.map_shared_rank(values + threadIdx.x % 80, cluster.block_rank() ^ 1);
  cluster.sync();
}

__global__ void __cluster_dims__(2) spaces(unsigned* out, volatile int* zero) {
  __shared__ int value;
  auto cluster = cg::this_cluster();
  int* pointer = cluster.map_shared_rank(&value, threadIdx.x % 2) + *zero;
  if (threadIdx.x == 2) pointer = (int*)zero;
  asm volatile("" : "+l"(pointer));
  unsigned inside;
  asm("{ .reg .pred p; isspacep.shared::cluster p, %1; selp.u32 %0, 1, 0, p; }" : "=r"(inside) : "l"(pointer));
  out[thread_id()] = __isShared(pointer) | inside << 1 | __isGlobal(pointer) << 2 | (inside ? cluster.query_shared_rank(pointer) : 9) << 4;
}

// Which block each lane reaches: its own, another, its own or another by lane, and every one.
__device__ unsigned target(int way) {
  unsigned rank = cg::this_cluster().block_rank();
  return way == 0 ? rank : way == 1 ? rank ^ 1 : way == 2 ? rank ^ threadIdx.x % 2 : rank ^ threadIdx.x / 8;
}

// Each access is an instruction of its own, with its own traffic.
template <class T> __global__ void __cluster_dims__(4) patterns(unsigned* out, volatile int* zero) {
  __shared__ T cells[1024];
  auto cluster = cg::this_cluster();
  for (int i = threadIdx.x; i < sizeof cells / 4; i += 32) ((unsigned*)cells)[i] = scramble(i + blockIdx.x);
  unsigned sum = 0;
#pragma unroll
  for (int way = 0; way < 4; way++) {
#pragma unroll
    for (int stride : {0, 1, 2, 32}) {
      T* cell = cluster.map_shared_rank(cells + stride * threadIdx.x + *zero, target(way));
      cluster.sync();
      T value = *cell;
      cluster.sync();
      if (stride) cell[stride > 1] = value;
      unsigned words[(sizeof(T) + 3) / 4] = {};
      memcpy(words, &value, sizeof(T));
      for (unsigned word : words) sum = 3 * sum + word;
    }
  }
  cluster.sync();
  out[thread_id()] = sum;
}

// One block of each cluster does the work, and each lane has a bank to itself, so no loop repeats.
template <class T, class Update> __global__ void __cluster_dims__(4) atomics(T* out, volatile int* zero, Update update) {
  __shared__ T cells[32];
  auto cluster = cg::this_cluster();
  cells[threadIdx.x] = T(threadIdx.x % 5 + 1);
  cluster.sync();
  T sum = 0;
  if (cluster.block_rank() == 1) {
#pragma unroll
    for (int way = 0; way < 4; way++)
      sum += update(cluster.map_shared_rank(cells + threadIdx.x + *zero, target(way)), T(threadIdx.x % 7 + way));
  }
  cluster.sync();
  out[2 * thread_id()] = sum, out[2 * thread_id() + 1] = cells[threadIdx.x];
}

struct Add { template <class T> __device__ T operator()(T* at, T value) { return atomicAdd(at, value); } };
struct Max { template <class T> __device__ T operator()(T* at, T value) { return atomicMax(at, value); } };
struct Xor { template <class T> __device__ T operator()(T* at, T value) { return atomicXor(at, value); } };
struct Swap { template <class T> __device__ T operator()(T* at, T value) { return atomicCAS(at, 2, value) + atomicExch(at, value + 1); } };

template <class T, class Update> void run_atomics(const char* name, int* zero) {
  Buffer<T> out(256);
  atomics<<<4, 32>>>(out.data, zero, Update());
  show(name, out);
}

// The same through a generic pointer to a block's own memory, in a launch with no clusters.
__global__ void wide_atomics(unsigned long long* out) {
  __shared__ unsigned long long cells[32];
  unsigned long long* cell = cells + threadIdx.x;
  *cell = threadIdx.x % 5;
  asm volatile("" : "+l"(cell)::"memory");
  auto sum = atomicAdd(cell, 7);
  sum += atomicMin(cell, 9), sum += atomicAnd(cell, 13), sum += atomicOr(cell, 16), sum += atomicXor(cell, 3);
  out[threadIdx.x] = sum + *cell;
}

__global__ void __cluster_dims__(4) conflicts(int* out, volatile int* zero) {
  __shared__ int cells[1024];
  auto cluster = cg::this_cluster();
  for (int i = threadIdx.x; i < 1024; i += 32) cells[i] = 0;
  cluster.sync();
#pragma unroll
  for (int way = 0; way < 4; way++) {
#pragma unroll
    for (int stride : {0, 1, 32})
      atomicAdd(cluster.map_shared_rank(cells + stride * threadIdx.x + zero[threadIdx.x], target(way)), threadIdx.x);
  }
  cluster.sync();
  out[thread_id()] = cells[threadIdx.x] + cells[32 * threadIdx.x];
}

// Each block sends to the next by stores and reductions that count on the receiver's barrier.
__global__ void __cluster_dims__(4) messages(unsigned* out) {
  __shared__ uint64_t barrier, pairs[32];
  __shared__ unsigned words[32], least[32];
  __shared__ uint4 quads[32];
  auto cluster = cg::this_cluster();
  unsigned lane = threadIdx.x, next = (cluster.block_rank() + 1) % 4, value = scramble(thread_id());
  least[lane] = 1u << 30, pairs[lane] = 0;
  if (lane == 0) asm volatile("mbarrier.init.shared::cta.b64 [%0], 33;" ::"r"(shared_address(&barrier)));
  cluster.sync();
  unsigned theirs = in_block(&barrier, next);
  if (lane == 0) asm volatile("mbarrier.arrive.expect_tx.release.cluster.shared::cluster.b64 _, [%0], 1408;" ::"r"(theirs));
#define ASYNC(operation, type) operation ".shared::cluster.mbarrier::complete_tx::bytes." type
  asm volatile(ASYNC("st.async.weak", "u32") " [%0], %1, [%2];" ::"r"(in_block(words + lane, next)), "r"(value), "r"(theirs));
  asm volatile(ASYNC("st.async.weak", "v4.u32") " [%0], {%1, %3, %1, %3}, [%2];" ::"r"(in_block(quads + lane, next)), "r"(value), "r"(theirs), "r"(lane));
  asm volatile(ASYNC("red.async.relaxed.cluster", "min.s32") " [%0], %1, [%2];" ::"r"(in_block(least + lane / 2, next)), "r"(value), "r"(theirs));
  asm volatile(ASYNC("red.async.relaxed.cluster", "add.u32") " [%0], %1, [%2];" ::"r"(in_block(least + 16 + lane % 8, next)), "r"(value), "r"(theirs));
  asm volatile(ASYNC("red.async.relaxed.cluster", "add.u64") " [%0], %1, [%2];" ::"r"(in_block(pairs + lane % 16, next)), "l"(uint64_t(value) << 9), "r"(theirs));
  if (lane >= 16)
    asm volatile(ASYNC("st.async.weak", "u64") " [%0], %1, [%2];" ::"r"(in_block(pairs + lane, next)), "l"(uint64_t(value) << 7), "r"(theirs));
  asm volatile(ASYNC("red.async.relaxed.cluster", "xor.b32") " [%0], %1, [%2];" ::"r"(in_block(least + 24 + lane % 4, next)), "r"(value), "r"(theirs));
  asm volatile("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];" ::"r"(theirs));
  if (has_completed(&barrier))
    out[thread_id()] = words[lane] + 3 * least[lane] + 5 * quads[lane].z + 7 * quads[lane].w + pairs[lane] % 1000003;
  cluster.sync();
}

__global__ void __cluster_dims__(2) bulk_copy(unsigned* out) {
  __shared__ uint64_t barrier;
  __shared__ alignas(16) unsigned sent[32], received[32];
  auto cluster = cg::this_cluster();
  sent[threadIdx.x] = scramble(thread_id());
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(shared_address(&barrier)));
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], 128;" ::"r"(shared_address(&barrier)));
  }
  asm volatile("fence.proxy.async;" ::: "memory");
  cluster.sync();
  unsigned other = cluster.block_rank() ^ 1;
  if (threadIdx.x == 0)
    asm volatile("cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%0], [%1], 128, [%2];"
                 ::"r"(in_block(received, other)), "r"(shared_address(sent)), "r"(in_block(&barrier, other)) : "memory");
  if (has_completed(&barrier)) out[thread_id()] = received[threadIdx.x];
  cluster.sync();
}

template <class T> void run_patterns(const char* name, int* zero) {
  Buffer<unsigned> out(128);
  patterns<T><<<4, 32>>>(out, zero);
  show(name, out);
}

int main() {
  Buffer<int> zero(32), input(4096, [](uint32_t i) { return int(scramble(i) >> 4); });
  {
    Buffer<unsigned> out(16 * 168);
    launch(places, {6, 4, 4}, {3, 1, 2}, 1, 0, out);
    show("places in 3x1x2", out);
    launch(places, {4, 42, 1}, {1, 7, 1}, 1, 0, out);
    show("places in 1x7x1", out);
    launch(places, {4, 6, 4}, {2, 2, 2}, 1, 0, out);
    show("places in 2x2x2", out);
    places<<<dim3(3, 2), 1>>>(out);
    show("places with no cluster", out);
  }
  {
    Buffer<int> out(96 * 12), bins(512);
    ring<<<12, 96>>>(out, 5);
    show("ring", out);
    launch(histogram, 16, 8, 64, 256, bins, 64, input, 4096);
    show("histogram", bins);
    arrive_and_wait<<<6, 128>>>(out, input);
    show("arrive and wait", out);
    conflicts<<<4, 32>>>(out, zero);
    show("conflicts", out);
  }
  run_patterns<unsigned>("patterns of 4 bytes", zero);
  run_patterns<uint2>("patterns of 8 bytes", zero);
  run_patterns<uint4>("patterns of 16 bytes", zero);
  run_atomics<int, Max>("int max", zero);
  run_atomics<unsigned, Swap>("unsigned swap", zero);
  run_atomics<float, Add>("float add", zero);
  run_atomics<double, Add>("double add", zero);
  run_atomics<unsigned long long, Add>("long add", zero);
  run_atomics<long long, Max>("long max", zero);
  run_atomics<unsigned long long, Swap>("long swap", zero);
  run_atomics<unsigned long long, Xor>("long xor", zero);
  Buffer<unsigned long long> wide(32);
  wide_atomics<<<1, 32>>>(wide);
  show("wide atomics", wide);
  Buffer<unsigned> out(256);
  spaces<<<2, 3>>>(out, zero);
  show("spaces", out);
  messages<<<8, 32>>>(out);
  show("messages", out);
  bulk_copy<<<4, 32>>>(out);
  show("bulk copy", out);
}
