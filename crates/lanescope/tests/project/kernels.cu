__device__ int halve_if_even(int n);

__global__ void halve_evens(int* out) { out[threadIdx.x] = halve_if_even(threadIdx.x); }

void launch(int* out, int threads) { halve_evens<<<1, threads>>>(out); }
