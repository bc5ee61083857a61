// Kernels whose what-ifs are known. Those that can be regrouped run twice: as the data comes, and
// with it sorted.
#include <algorithm>
#include <cstdint>
#include <vector>

__device__ inline int thread_id() { return blockIdx.x * blockDim.x + threadIdx.x; }

__host__ __device__ inline uint32_t scramble(uint32_t x) {
  x = (x ^ (x >> 15)) * 0x2c1b3c6du + 0x9e3779b9u;
  x = (x ^ (x >> 12)) * 0x297a2d39u;
  return x ^ (x >> 15);
}

__device__ __forceinline__ uint32_t heavy(uint32_t x) { return scramble(scramble(scramble(scramble(x)))); }

__global__ void across_a_store(const uint32_t* in, uint32_t* out) {
  int i = thread_id();
  uint32_t x = in[i];
  if (x & 1) out[i ^ 1] = x = heavy(x);
  out[i] += x;
}

__global__ void across_a_load(const uint32_t* in, uint32_t* out) {
  uint32_t x = in[thread_id()];
  if (x < 30) x = heavy(in[x]);
  out[thread_id()] = x;
}

__global__ void across_an_atomic(const uint32_t* in, uint32_t* out) {
  uint32_t x = in[thread_id()];
  if (x & 1) x = atomicMax(&out[x], heavy(x));
  out[thread_id() + 64] = x & 0;
}

__global__ void across_a_loop(const uint32_t* in, uint32_t* out) {
  uint32_t x = in[thread_id()];
  if (x & 1) {
    while (x % 8 != 0) x = scramble(x);
  }
  out[thread_id()] = x;
}

__global__ void across_arithmetic(const uint32_t* in, uint32_t* out) {
  uint32_t x = in[thread_id()];
  if (x & 1) x = heavy(x);
  out[thread_id()] = x;
}

__global__ void trip_counts(const uint32_t* in, uint32_t* out) {
  uint32_t x = thread_id();
  for (uint32_t k = in[x]; k > 0; k--) x = scramble(x);
  out[thread_id()] = x;
}

// Each thread's path is random in every round, so no order of the threads helps much.
__global__ void random_rounds(const uint32_t* in, uint32_t* out) {
  uint32_t x = in[thread_id()], state = thread_id();
#pragma unroll 1
  for (int round = 0; round < 40; round++) {
    state = scramble(state);
    if (state & 1) x = heavy(x);
  }
  out[thread_id()] = x;
}

__global__ void fixed_rounds(const uint32_t* in, uint32_t* out) {
  uint32_t x = thread_id(), phase = in[x] / 16;
#pragma unroll 1
  for (int round = 0; round < 40; round++)
    if (round % 4 == phase) x = heavy(x);
  out[thread_id()] = x;
}

__global__ void with_a_shuffle(const uint32_t* in, uint32_t* out) {
  uint32_t x = in[thread_id()];
  if (threadIdx.y % 2) x = heavy(x);
  out[thread_id()] = __shfl_xor_sync(~0u, x, 1);
}

__global__ void stripes(const uint32_t* in, uint32_t* out) {
  int x = thread_id(), y = blockIdx.y * blockDim.y + threadIdx.y;
  uint32_t value = y;
  if (x / 8 % 2) value = heavy(heavy(in[x] + y));
  out[y * 64 + x] = value;
}

int main() {
  const int n = 1 << 14;
  std::vector<uint32_t> shuffled(n);
  for (int i = 0; i < n; i++) shuffled[i] = scramble(i) % 64;
  std::vector<uint32_t> sorted = shuffled;
  std::sort(sorted.begin(), sorted.end());
  uint32_t *in, *out;
  cudaMalloc(&in, n * sizeof *in);
  cudaMalloc(&out, n * sizeof *out);
  auto upload = [&](auto& values) { cudaMemcpy(in, values.data(), n * sizeof *in, cudaMemcpyHostToDevice); };

  upload(shuffled);
  for (auto kernel : {across_a_store, across_a_load, across_an_atomic, across_a_loop, across_arithmetic})
    kernel<<<2, 128>>>(in, out);
  with_a_shuffle<<<1, dim3(16, 16)>>>(in, out);
  stripes<<<dim3(2, 8), dim3(32, 8)>>>(in, out);
  stripes<<<dim3(8, 2), dim3(8, 32)>>>(in, out);
  for (auto kernel : {trip_counts, random_rounds, fixed_rounds}) {
    upload(shuffled);
    kernel<<<n / 256, 256>>>(in, out);
    upload(sorted);
    kernel<<<n / 256, 256>>>(in, out);
  }
  return cudaDeviceSynchronize();
}
