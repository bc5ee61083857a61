// Kernels whose waste is where a fixed sample would miss it.
__device__ float grind(float x, int rounds) {
#pragma unroll 1
  for (int i = 0; i < rounds; i++) x = x * x * 0.1f + 0.2f;
  return x;
}

// Many selects split before the one branch that matters.
__global__ void crowded(const float* in, float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float s = 0;
#pragma unroll
  for (int j = 0; j < 90; j++) s += in[i + j] > 0.5f ? in[i + j] : 0.1f * s;
  if (i % 128 == 0) s = grind(s, 2000);
  out[i] = s;
}

// Each launch is longer than the last, and from the seventh on some lanes do more.
__global__ void growing(float* out, int step) {
  float x = grind(threadIdx.x, 10 + step);
  if (step >= 6 && threadIdx.x % 32 == 3) x = grind(x, 300);
  out[threadIdx.x] = x;
}

__global__ void disc(float* out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x - 320, y = blockIdx.y * blockDim.y + threadIdx.y - 240;
  if (x * x + y * y < 200 * 200) out[threadIdx.x] = grind(x, 5);
}

__global__ void twice(float* out) {
  float x = threadIdx.x;
  if (threadIdx.x % 2) x = grind(x, 20); if (threadIdx.x % 8 == 0) x = grind(x + 7, 4000);
  out[threadIdx.x] = x;
}

int main() {
  float *in, *out;
  cudaMallocManaged(&in, 8192);
  cudaMallocManaged(&out, 8192);
  for (int i = 0; i < 2048; i++) in[i] = i * 37 % 100 / 100.f;
  for (int step = 0; step < 30; step++) growing<<<4, 64>>>(out, step);
  crowded<<<8, 128>>>(in, out);
  disc<<<dim3(40, 30), dim3(16, 16)>>>(out);
  twice<<<64, 64>>>(out);
  cudaDeviceSynchronize();
}
