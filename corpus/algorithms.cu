// More of CUB and Thrust: collectives of a warp and of a block, and searches, sets and histograms.
#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <thrust/binary_search.h>
#include <thrust/execution_policy.h>
#include <thrust/extrema.h>
#include <thrust/merge.h>
#include <thrust/sort.h>
#include "corpus.h"

struct Less { __device__ bool operator()(uint32_t a, uint32_t b) const { return a < b; } };
struct Differ { __device__ bool operator()(uint32_t a, uint32_t b) const { return a != b; } };

__global__ void block_collectives(const uint32_t* in, uint32_t* out) {
  using Sort = cub::BlockMergeSort<uint32_t, 128, 3>;
  using Edges = cub::BlockDiscontinuity<uint32_t, 128>;
  using Scan = cub::BlockScan<uint32_t, 128>;
  using Histogram = cub::BlockHistogram<uint32_t, 128, 3, 50>;
  __shared__ Sort::TempStorage sort;
  __shared__ Edges::TempStorage edges;
  __shared__ Scan::TempStorage scan;
  __shared__ Histogram::TempStorage histogram;
  __shared__ uint32_t bins[50];
  uint32_t keys[3], heads[3];
  for (int k = 0; k < 3; k++) keys[k] = in[3 * thread_id() + k] % 50;
  Sort(sort).Sort(keys, Less());
  Edges(edges).FlagHeads(heads, keys, Differ());
  Scan(scan).InclusiveSum(heads, heads);
  Histogram(histogram).Histogram(keys, bins);
  __syncthreads();
  out[thread_id()] = heads[2] * 1000 + bins[threadIdx.x % 50];
}

__global__ void warp_collectives(const uint32_t* in, uint32_t* out) {
  using Whole = cub::WarpReduce<double>;
  using Seven = cub::WarpReduce<uint32_t, 7>;
  __shared__ Whole::TempStorage whole[4];
  __shared__ Seven::TempStorage seven[4];
  uint32_t x = in[thread_id()], warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  double sum = Whole(whole[warp]).HeadSegmentedSum(double(x % 100), x % 5 == 0);
  if (x % 5 == 0) out[thread_id()] = sum;
  if (lane < 7) x = Seven(seven[warp]).Sum(x);
  if (lane == 0) out[thread_id()] = x;
}

__global__ void sequential_sort(const uint32_t* in, uint32_t* out) {
  uint32_t items[12], n = in[thread_id()] % 12 + 1;
  thrust::copy(thrust::seq, in + thread_id(), in + thread_id() + n, items);
  thrust::sort(thrust::seq, items, items + n, Less());
  out[thread_id()] = items[n / 2] + thrust::binary_search(thrust::seq, items, items + n, in[thread_id() + 4]);
}

#define RUN(kernel) { Buffer<uint32_t> out(256); kernel<<<2, 128>>>(in, out); show(#kernel, out); }

int main() {
  const int n = 3000;
  Buffer<uint32_t> in(n, scramble);
  RUN(block_collectives) RUN(warp_collectives) RUN(sequential_sort)

  Buffer<uint32_t> squares(n, [](uint32_t i) { return i * i; }), steps(n, [](uint32_t i) { return i * 2500; }), out(2 * n);
  thrust::merge(thrust::device, squares.data, squares.data + n, steps.data, steps.data + n, out.data);
  show("merge", out);
  thrust::lower_bound(thrust::device, squares.data, squares.data + n, steps.data, steps.data + n, out.data);
  show("lower_bound", out);
  printf("max_element %d\n", int(thrust::max_element(thrust::device, in.data, in.data + n) - in.data));

  Buffer<char> scratch(1 << 20);
  size_t bytes = scratch.size;
  CHECK(cub::DeviceSegmentedReduce::Sum(scratch.data, bytes, in.data, out.data, 50, squares.data, squares.data + 1));
  show("segmented_sum", out);
  bytes = scratch.size;
  CHECK(cub::DeviceHistogram::HistogramEven(scratch.data, bytes, steps.data, out.data, 41, 0u, 5000000u, n));
  show("histogram", out);
}
