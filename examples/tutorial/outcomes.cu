// What taken, not taken and diverged count.
//
//     lanescope run outcomes.cu

__device__ float polish(float x) {
#pragma unroll
  for (int i = 0; i < 24; i++) x = x * x * 0.25f + 0.1f;
  return x;
}

// Of three warps, one is wholly inside the `if`, one is half inside and one is outside.
__global__ void first_48(float* v) {
  float x = v[threadIdx.x];
  if (threadIdx.x < 48) x = polish(x);
  v[threadIdx.x] = x;
}

// One lane of each warp disagrees.
__global__ void last_lane_differs(float* v) {
  int tid = threadIdx.x;
  if (tid % 32 != 31) v[tid] = 1.0f;
  else v[tid] = 2.0f;
}

int main() {
  float* v;
  cudaMalloc(&v, 96 * sizeof(float));
  cudaMemset(v, 0, 96 * sizeof(float));
  first_48<<<1, 96>>>(v);
  last_lane_differs<<<1, 96>>>(v);
  return cudaDeviceSynchronize();
}
