// One side is cheap and one is costly. A quarter of the items need the costly one.
//
//     lanescope run costly_side.cu shuffled
//     lanescope run costly_side.cu sorted
#include <algorithm>
#include <cstring>

__device__ float cheap(float x) { return x * 0.5f + 0.25f; }

__device__ float costly(float x) {
#pragma unroll
  for (int i = 0; i < 48; i++) x = x * 0.75f + 0.3f;
  return x;
}

__global__ void shade(float* v, const int* is_hard) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float x = v[i];
#pragma unroll 1
  for (int round = 0; round < 64; round++) {
    if (is_hard[i]) x = costly(x);
    else x = cheap(x);
    asm volatile("" : "+f"(x));  // Stands for other work, which keeps the `if` in the loop.
  }
  v[i] = x;
}

int main(int argc, char** argv) {
  const int count = 4096;
  float* v;
  int* is_hard;
  cudaMallocManaged(&v, count * sizeof(float));
  cudaMallocManaged(&is_hard, count * sizeof(int));
  for (unsigned i = 0; i < count; i++) {
    v[i] = 1.0f;
    is_hard[i] = i * 2654435761u >> 30 == 0;
  }
  if (argc > 1 && !strcmp(argv[1], "sorted")) std::sort(is_hard, is_hard + count);
  shade<<<count / 256, 256>>>(v, is_hard);
  return cudaDeviceSynchronize();
}
