// The same work three ways. Whether a branch costs anything depends on which threads disagree.
//
//     lanescope run examples/divergence.cu
#include <cstdio>

__device__ float brighten(float x) {
#pragma unroll
  for (int i = 0; i < 32; i++) x = x * 0.9f + 0.1f;
  return x;
}

__device__ float darken(float x) {
#pragma unroll
  for (int i = 0; i < 32; i++) x = x * x * 0.5f + 0.05f;
  return x;
}

// Neighbours disagree, so every warp runs both sides with half of its lanes idle.
__global__ void by_thread(float* pixels) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i % 2 == 0) pixels[i] = brighten(pixels[i]);
  else pixels[i] = darken(pixels[i]);
}

// All 32 threads of a warp agree, so each warp runs one side.
__global__ void by_warp(float* pixels) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i / 32 % 2 == 0) pixels[i] = brighten(pixels[i]);
  else pixels[i] = darken(pixels[i]);
}

// Threads disagree, but the sides are so short that the compiler leaves no branch.
__global__ void clamp_dark(float* pixels) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  pixels[i] = pixels[i] < 0.5f ? 0.0f : pixels[i];
}

int main() {
  const int count = 4096, block = 256;
  float* pixels;
  cudaMallocManaged(&pixels, count * sizeof(float));
  for (int i = 0; i < count; i++) pixels[i] = float(i) / count;

  by_thread<<<count / block, block>>>(pixels);
  clamp_dark<<<count / block, block>>>(pixels);
  by_warp<<<count / block, block>>>(pixels);
  if (cudaError_t status = cudaDeviceSynchronize()) {
    fprintf(stderr, "%s\n", cudaGetErrorString(status));
    return 1;
  }

  double sum = 0;
  for (int i = 0; i < count; i++) sum += pixels[i];
  printf("mean brightness %.4f\n", sum / count);
  cudaFree(pixels);
}
