// Far too long to finish.
__global__ void spin(float* v) {
  float x = threadIdx.x;
  for (int i = 0; i < 200 + threadIdx.x; i++) x = x * x + 0.1f;
  v[threadIdx.x] = x;
}
int main() {
  float* v;
  cudaMalloc(&v, 128);
  spin<<<1 << 30, 32>>>(v);
  cudaDeviceSynchronize();
}
