// Odd and even lanes take different sides.
//
//     lanescope run -o together.json together.cu

__device__ float for_odd(float x) {
#pragma unroll
  for (int i = 0; i < 40; i++) x = x * 0.75f + 0.3f;
  return x;
}

__device__ float for_even(float x) {
#pragma unroll
  for (int i = 0; i < 24; i++) x = x * x * 0.25f + 0.1f;
  return x;
}

__global__ void split_by_lane(float* v) {
  int i = threadIdx.x;
  float x = v[i];
  if (i % 2) x = for_odd(x);
  else x = for_even(x);
  v[i] = x;
}

int main() {
  float* v;
  cudaMalloc(&v, 32 * sizeof(float));
  cudaMemset(v, 0, 32 * sizeof(float));
  split_by_lane<<<1, 32>>>(v);
  return cudaDeviceSynchronize();
}
