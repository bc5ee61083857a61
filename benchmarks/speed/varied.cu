// Kinds of work that speed.cu and everyday.cu lack, printed in the same way.
//   varied [JOB]
#include <thrust/execution_policy.h>
#include <thrust/sort.h>
#include <cstring>
#include "race.h"

struct Waves {
  __host__ __device__ uint32_t operator()(int i) const {
    float sum = 0;
    for (int k = 0; k < 8; k++) {
      float x = 10 * unit(8 * i + k);
      sum += sinf(x) * expf(-0.1f * x) + logf(x + 1) / sqrtf(x + 2) + 1;
    }
    return sum;
  }
};

// Each thread sorts an array of its own, which lives in local memory.
struct Median {
  __host__ __device__ uint32_t operator()(int i) const {
    uint32_t sorted[15];
#pragma unroll 1
    for (int n = 0; n < 15; n++) {
      uint32_t next = scramble(15 * i + n);
      int at = n;
      for (; at > 0 && sorted[at - 1] > next; at--) sorted[at] = sorted[at - 1];
      sorted[at] = next;
    }
    return sorted[7];
  }
};

// Thrust sorts by merging when it does not know the order.
struct Less {
  __device__ bool operator()(uint32_t a, uint32_t b) const { return a < b; }
};

__global__ void scan(const uint32_t* in, uint32_t* out) {
  __shared__ uint32_t sums[256];
  sums[threadIdx.x] = in[thread_id()];
  for (int step = 1; step < 256; step *= 2) {
    __syncthreads();
    uint32_t before = threadIdx.x >= step ? sums[threadIdx.x - step] : 0;
    __syncthreads();
    sums[threadIdx.x] += before;
  }
  out[thread_id()] = sums[threadIdx.x];
}

int main(int argc, char** argv) {
  const int n = 1 << 20;
  auto wanted = [&](const char* name) { return argc < 2 || !strcmp(argv[1], name); };
  Buffer<uint32_t> numbers(n, scramble);
  const auto host_numbers = numbers.download();

  if (wanted("functions")) race("functions", n / 4, Waves{}, Waves{});
  if (wanted("local")) race("local", n / 8, Median{}, Median{});

  uint32_t sum = 0;
  if (wanted("barriers"))
    race("barriers", n, [&](int i) { return sum = (i % 256 ? sum : 0) + host_numbers[i]; },
         [&](uint32_t* out) { scan<<<n / 256, 256>>>(numbers, out); });

  auto race_sort = [&](const char* name, auto less) {
    auto sort = [&](uint32_t* out) { std::sort(out, std::copy(host_numbers.begin(), host_numbers.end(), out)); };
    race_whole(name, n, sort, [&](uint32_t* out) {
      CHECK(cudaMemcpy(out, numbers, n * sizeof(uint32_t), cudaMemcpyDeviceToDevice));
      thrust::sort(thrust::device, out, out + n, less);
    });
  };
  if (wanted("radix")) race_sort("radix", thrust::less<uint32_t>());
  if (wanted("merge")) race_sort("merge", Less());
}
