// Work that the model was not fitted to: other sides, and whole kernels of common kinds.
#include "three_ways.h"

STEP(Modulo, x % (x >> 20 | 3) + x * 5);
STEP(Bits, __popc(x) + __brev(x));
STEP(HighProduct, __umulhi(x, 0x9e3779b9u) + x + 9);
STEP(Bounded, min(x * 3 + 1, 0x7fffffffu) ^ 0x55);
STEP(LongHash, (x ^ (x >> 31)) * 0xbf58476d1ce4e5b9ull + 1);
STEP(LongShift, x ^ (x << 13) ^ (x >> 7));
STEP(Sine, sinf(x) + 0.5f);
STEP(Logarithm, logf(x + 1.5f));
STEP(Sigmoid, 1.0f / (1.0f + expf(-x)));
STEP(Tangent, tanhf(x) + 0.1f);
STEP(Reciprocal, rsqrtf(x + 1.0f));
STEP(Clamp, fminf(fmaxf(x * 1.1f - 0.05f, 0.1f), 0.9f));
STEP(DoubleRoot, sqrt(x + 0.5));
STEP(DoubleQuotient, 1.5 / (x + 1.0));
STEP(DoubleExponential, exp(-x));
STEP(DoubleCubic, (x * 0.3 + 0.2) * x * x + 0.1);

__device__ uint32_t random_bits(uint32_t seed) { return HashA::step(HashB::step(HashA::step(seed + 1))); }
__device__ float unit(uint32_t seed) { return (random_bits(seed) >> 8) * 0x1p-24f; }

template <class T> __global__ void mandelbrot(uint32_t* values, float, int) {
  T re = unit(thread_id()) * 3 - 2, im = unit(~thread_id()) * 2 - 1, x = 0, y = 0;
  int steps = 0;
  for (; steps < 200 && x * x + y * y < 4; steps++) {
    T next = x * x - y * y + re;
    y = 2 * x * y + im;
    x = next;
  }
  values[thread_id()] = steps;
}

__global__ void collatz(uint32_t* values, float, int) {
  int steps = 0;
  for (uint64_t n = random_bits(thread_id()) % 100000 + 1; n != 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
  values[thread_id()] = steps;
}

__global__ void euclid(uint32_t* values, float, int) {
  uint32_t a = random_bits(thread_id()), b = random_bits(~thread_id());
  while (b != 0) {
    uint32_t rest = a % b;
    a = b;
    b = rest;
  }
  values[thread_id()] = a;
}

__global__ void gravity(uint32_t* values, float, int) {
  __shared__ float4 bodies[threads];
  float4 own = {unit(thread_id()), unit(~thread_id()), unit(thread_id() * 3), 1};
  bodies[threadIdx.x] = own;
  __syncthreads();
  float ax = 0, ay = 0, az = 0;
  for (float4 other : bodies) {
    float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
    float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f), pull = other.w * inverse * inverse * inverse;
    ax += dx * pull, ay += dy * pull, az += dz * pull;
  }
  values[thread_id()] = __float_as_uint(ax + ay + az);
}

__global__ void march(uint32_t* values, float, int) {
  float dx = unit(thread_id()) - 0.5f, dy = unit(~thread_id()) - 0.5f, travelled = 0;
  for (int step = 0; step < 64; step++) {
    float x = dx * travelled, y = dy * travelled, z = travelled - 3;
    float distance = fminf(sqrtf(x * x + y * y + z * z) - 1, y + 1 + 0.1f * __sinf(4 * x));
    if (distance < 1e-3f || travelled > 20) break;
    travelled += distance;
  }
  values[thread_id()] = __float_as_uint(travelled);
}

__global__ void bitonic(uint32_t* values, float, int) {
  __shared__ uint32_t keys[threads];
  unsigned own = threadIdx.x;
  keys[own] = random_bits(thread_id());
  for (int size = 2; size <= threads; size *= 2)
    for (int stride = size / 2; stride > 0; stride /= 2) {
      __syncthreads();
      unsigned other = own ^ stride;
      if (other > own) {
        uint32_t a = keys[own], b = keys[other];
        if ((a > b) == ((own & size) == 0)) keys[own] = b, keys[other] = a;
      }
    }
  __syncthreads();
  values[thread_id()] = keys[own];
}

__global__ void interpreter(uint32_t* values, float, int) {
  uint32_t x = random_bits(thread_id());
#pragma unroll 1
  for (int round = 0; round < rounds; round++) switch (x >> 29) {
      case 0: x = HashA::step(x + round); break;
      case 1: x = Bits::step(x); break;
      case 2: x = random_bits(x); break;
      case 3: x = HighProduct::step(x) << 3; break;
      case 4: x = x * x + round; break;
      default: x = HashB::step(x);
    }
  values[thread_id()] = x;
}

template <class T, class A, class B> void add(const char* kind) {
  add_size<T, A, 1, B, 1>(kind);
  add_size<T, A, 5, B, 2>(kind);
}

int main(int argc, char** argv) {
  add<uint32_t, Modulo, Bits>("modulo_bits");
  add<uint32_t, HighProduct, Bounded>("product_bounded");
  add<uint64_t, LongHash, LongShift>("long");
  add<float, Sine, Logarithm>("sine_logarithm");
  add<float, Sigmoid, Tangent>("sigmoid_tangent");
  add<float, Reciprocal, Clamp>("reciprocal_clamp");
  add<double, DoubleRoot, DoubleQuotient>("double_root_quotient");
  add<double, DoubleExponential, DoubleCubic>("double_exponential_cubic");
  jobs.insert(jobs.end(), {{"mandelbrot", mandelbrot<float>}, {"mandelbrot_double", mandelbrot<double>},
                           {"collatz", collatz}, {"euclid", euclid}, {"gravity", gravity},
                           {"march", march}, {"bitonic", bitonic}, {"interpreter", interpreter}});
  return run(argc, argv, jobs);
}
