// Kinds of work that speed.cu lacks, printed in the same way.
//   varied [JOB]
#include <thrust/execution_policy.h>
#include <thrust/sort.h>
#include <cstring>
#include "race.h"

struct Gravity {
  const double* places;
  int n;
  __host__ __device__ uint32_t operator()(int i) const {
    double pull = 0;
    for (int other = 0; other < n; other++) {
      double dx = places[2 * other] - places[2 * i], dy = places[2 * other + 1] - places[2 * i + 1];
      pull += 1 / sqrt(dx * dx + dy * dy + 0.01);
    }
    return pull;
  }
};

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

struct Stencil {
  const float* cells;
  int width, n;
  __host__ __device__ uint32_t operator()(int i) const {
    if (i < width || i >= n - width) return 0;
    return cells[i - width] + cells[i - 1] + cells[i] + cells[i + 1] + cells[i + width];
  }
};

struct Words {
  const char* text;
  __host__ __device__ uint32_t operator()(int i) const {
    uint32_t hash = 0;
    for (const char* at = text + 8 * i; *at != ' '; at++) hash = hash * 31 + *at;
    return hash;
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

__global__ void histogram(const uint32_t* in, int n, uint32_t* bins) {
  __shared__ uint32_t own[256];
  own[threadIdx.x] = 0;
  __syncthreads();
  for (int i = thread_id(); i < n; i += gridDim.x * blockDim.x) atomicAdd(&own[in[i] % 256], 1);
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}

int main(int argc, char** argv) {
  const int n = 1 << 20, bodies = 2048;
  auto wanted = [&](const char* name) { return argc < 2 || !strcmp(argv[1], name); };
  Buffer<uint32_t> numbers(n, scramble);
  Buffer<double> places(2 * bodies, unit);
  Buffer<float> cells(n, [](uint32_t i) { return float(scramble(i) % 100); });
  Buffer<char> text(8 * n + 8, [](uint32_t i) { return i >= 8 * n || scramble(i) % 12 == 0 ? ' ' : 'a' + i % 26; });
  const auto host_numbers = numbers.download();
  const auto host_places = places.download();
  const auto host_cells = cells.download();
  const auto host_text = text.download();

  if (wanted("doubles")) race("doubles", bodies, Gravity{host_places.data(), bodies}, Gravity{places, bodies});
  if (wanted("functions")) race("functions", n / 4, Waves{}, Waves{});
  if (wanted("stencil")) race("stencil", n, Stencil{host_cells.data(), 1024, n}, Stencil{cells, 1024, n});
  if (wanted("bytes")) race("bytes", n, Words{host_text.data()}, Words{text});
  if (wanted("local")) race("local", n / 8, Median{}, Median{});

  uint32_t sum = 0;
  if (wanted("barriers"))
    race("barriers", n, [&](int i) { return sum = (i % 256 ? sum : 0) + host_numbers[i]; },
         [&](uint32_t* out) { scan<<<n / 256, 256>>>(numbers, out); });

  // The host does each of these jobs whole when it is asked for the first result.
  std::vector<uint32_t> whole;
  auto count = [&] {
    whole.assign(256, 0);
    for (uint32_t number : host_numbers) whole[number % 256]++;
  };
  if (wanted("atomics"))
    race("atomics", 256, [&](int i) { return i ? void() : count(), whole[i]; }, [&](uint32_t* out) {
      CHECK(cudaMemset(out, 0, 256 * sizeof(uint32_t)));
      histogram<<<32, 256>>>(numbers, n, out);
    });
  auto sort = [&] {
    whole = host_numbers;
    std::sort(whole.begin(), whole.end());
  };
  auto race_sort = [&](const char* name, auto less) {
    race(name, n, [&](int i) { return i ? void() : sort(), whole[i]; }, [&](uint32_t* out) {
      CHECK(cudaMemcpy(out, numbers, n * sizeof(uint32_t), cudaMemcpyDeviceToDevice));
      thrust::sort(thrust::device, out, out + n, less);
    });
  };
  if (wanted("radix")) race_sort("radix", thrust::less<uint32_t>());
  if (wanted("merge")) race_sort("merge", Less());
}
