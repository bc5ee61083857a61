// A race, which is a warning, and then a fault.
__global__ void races(int* v) {
  __shared__ int tile[64];
  tile[threadIdx.x] = threadIdx.x;
  v[threadIdx.x] = tile[63 - threadIdx.x];
}
__global__ void strays(int* v) { v[1 << 28] = 1; }
int main() {
  int* v;
  cudaMalloc(&v, 256);
  races<<<1, 64>>>(v);
  strays<<<1, 1>>>(v);
  cudaDeviceSynchronize();
}
