// Each remark gives the first fate among the line's own conditionals, or what they lie inside.
#include <cstdint>
#include <initializer_list>

__device__ inline int thread_id() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <int Steps> __device__ __forceinline__ float heavy(float x, float a) {
#pragma unroll
  for (int i = 0; i < Steps; i++) x = x * x * a + 0.1f;  // is removed
  return x;
}

__device__ __forceinline__ bool is_large(float x) { return x > 0.7f; }

template <int N> __global__ void constants(float* v) {
  const int half = N / 2;
  int i = thread_id();
  float x = v[i];
  if (N > 4) x += 1.0f;  // is removed
  if (half > 100) {      // is removed
    if (x > 3.0f) x = heavy<20>(x, 0.3f);
  }
#pragma unroll
  for (int k = 0; k < N; k++)  // is removed
    x = k % 2 ? x * 0.5f : x + 0.25f;  // is removed
#if 0
  if (x > 1.0f) x = 0.0f;
#endif
  v[i] = x;
}

__global__ void clamp_and_abs(float* v, int* n) {
  int i = thread_id();
  int k = n[i];
  if (k > 9) k = 9;   // is select or unknown
  if (k < 0) k = -k;  // is select or unknown
  n[i] = k * 3;
}

__global__ void through_a_function(float* v) {
  int i = thread_id();
  float x = v[i];
  if (is_large(x)) x = heavy<30>(x, 0.2f);  // is branch
  v[i] = x;
}

__global__ void through_a_variable(float* v) {
  int i = thread_id();
  float x = v[i];
  bool small = x < 0.3f;
  x += 0.125f;
  if (small)  // is branch
    x = heavy<30>(x, 0.2f);
  v[i] = x;
}

__global__ void long_condition(float* v, int* n) {
  int i = thread_id();
  float x = v[i];
  if (x > 0.1f &&  // is branch
      x < 0.9f &&
      n[i] != 3) {
    x = heavy<30>(x, 0.2f);
  }
  v[i] = x;
}

__global__ void folded_ifs(float* v) {
  int i = thread_id();
  float x = v[i];
  if (x > 0.1f) {  // is branch
    if (i % 4 != 0) {  // is branch
      x = heavy<30>(x, 0.2f);
    }
  }
  v[i] = x;
}

__global__ void chain(float* v, int* n) {
  int i = thread_id();
  float x = v[i];
  if (x < 0.3f) {  // is branch
    x = heavy<20>(x, 0.2f);
  } else if (x < 5.0f) {  // is branch
    x = heavy<30>(x + 1.0f, -0.1f) + x;
  } else {
    n[i] = 1;
    x = heavy<11>(x - 1.0f, 0.7f) * x;
  }
  v[i] = x;
}

__global__ void choices(float* v, int* n) {
  int i = thread_id();
  float x = v[i];
  switch (n[i] & 3) {  // is branch
    case 0: x = heavy<20>(x, 0.2f); break;
    case 1: x = heavy<9>(x + 2.0f, 0.01f) * x; break;
    case 2: n[i] = 77; break;
  }
  n[i] += x > 0.2f ? i : 1000;  // is select
  v[i] = x;
}

__global__ void loops(float* v, int* n) {
  int i = thread_id();
  float x = v[i];
  int k = n[i];
  while (k > 0) {  // is branch
    x = x * 0.9f + 0.2f;
    k -= 1 + (k & 1);
  }
  do {
    x *= 0.7f;
  } while (x > 0.05f);  // is branch
  v[i] = x;
}

__global__ void arithmetic(float* v, int* n) {
  int i = thread_id();
  float x = v[i];
  float quotient = 1e-37f * x / (x * 1e-38f);  // is inside division
  int rest = i % (n[i] + 9);                   // is inside division
  float root = sqrtf(x - 0.5f);                // is inside the math library
  float sine = sinf(x * 2e5f);                 // is inside the math library
  if (i % (n[i] + 20) == 1) n[i] = rest;       // is predicated and inside division
  v[i] = quotient + root + sine;
}

__global__ void leaves(float* v, int* n) {
  int i = thread_id();
  if (v[i] > 2.0f) return;  // is exit
  v[i] = heavy<30>(v[i], 0.1f);
}

__global__ void fill(float* v, int* n) {
  uint32_t x = (thread_id() + 1) * 0x9e3779b9u;
  x = (x ^ (x >> 15)) * 0x2c1b3c6du;
  v[thread_id()] = (x >> 8) * 0x1p-24f;
  n[thread_id()] = int(x >> 27) - 8;
}

int main() {
  float* v;
  int* n;
  cudaMalloc(&v, 512 * sizeof *v);
  cudaMalloc(&n, 512 * sizeof *n);
  for (auto kernel : {constants<8>, through_a_function, through_a_variable, folded_ifs}) {
    fill<<<4, 128>>>(v, n);
    kernel<<<4, 128>>>(v);
  }
  for (auto kernel : {clamp_and_abs, long_condition, chain, choices, loops, arithmetic, leaves}) {
    fill<<<4, 128>>>(v, n);
    kernel<<<4, 128>>>(v, n);
  }
  return cudaDeviceSynchronize();
}
