// The branches inside the math library, long division and cuRAND.
#include <cuComplex.h>
#include <curand_kernel.h>
#include "corpus.h"

// Of either sign, from tiny to huge.
template <class T> __device__ T spread(uint32_t seed) {
  return ldexp(T(unit(seed)) - T(0.4), seed % 4 ? seed / 4 % 8 : int(seed / 4 % 280) - 150);
}

template <class T> __device__ uint64_t mix(uint64_t hash, T value) {
  return hash * 31 + (isnan(value) ? 1 : __double_as_longlong(value));
}

template <class T> __global__ void elementary(const uint32_t* in, uint64_t* out) {
  T x = spread<T>(in[thread_id()]), y = spread<T>(in[thread_id() + 1]);
  uint64_t hash = 0;
  for (T value : {sin(x), tan(y), exp(x), log(y), pow(x, y), atan2(x, y), asin(x), tanh(y), fmod(x, y), cbrt(x), x / y, sqrt(y)})
    hash = mix(hash, value);
  out[thread_id()] = hash;
}

template <class T> __global__ void special(const uint32_t* in, uint64_t* out) {
  T x = spread<T>(in[thread_id()]);
  switch (in[thread_id()] / 64 % 6) {
    case 0: x = lgamma(x); break;
    case 1: x = tgamma(x); break;
    case 2: x = erfc(x) + erfinv(x / 64); break;
    case 3: x = j1(x); break;
    case 4: x = remainder(x, T(0.7)) + hypot(x, T(3)); break;
    default: x = log1p(x) * cospi(x);
  }
  out[thread_id()] = mix(0, x);
}

__global__ void long_division(const uint32_t* in, uint64_t* out) {
  int i = thread_id();
  int64_t a = int64_t(uint64_t(in[i]) << 32 | in[i + 1]) >> in[i] % 50, b = int(in[i + 2]) >> i % 30 | 1;
  unsigned __int128 wide = (unsigned __int128)(a) * in[i + 3];
  out[i] = a / b + a % (b * 3) + uint64_t(a) / uint64_t(b) + uint64_t(wide % uint64_t(b)) + uint64_t(double(wide) / 1e25);
}

__global__ void newton_fractal(const uint32_t* in, uint64_t* out) {
  cuDoubleComplex z = {unit(in[thread_id()]) * 4 - 2.0, unit(thread_id()) * 4 - 2.0};
  int steps = 0;
  for (; steps < 30; steps++) {
    cuDoubleComplex square = cuCmul(z, z), miss = cuCsub(cuCmul(square, z), {1, 0});
    if (cuCabs(miss) < 1e-9) break;
    z = cuCsub(z, cuCdiv(miss, cuCmul(square, {3, 0})));
  }
  out[thread_id()] = mix(steps, z.y);
}

template <class State> __global__ void sample(const uint32_t*, uint64_t* out) {
  State state;
  curand_init(1234, thread_id(), thread_id() % 3, &state);
  uint64_t hash = curand(&state);
  while (curand_uniform(&state) < 0.7f) hash = mix(hash, curand_normal(&state));
  hash = mix(hash, curand_log_normal_double(&state, 0, 1));
  out[thread_id()] = hash + curand_poisson(&state, thread_id() % 2 ? 4 : 90);
}

#define RUN(kernel) { Buffer<uint64_t> out(128); kernel<<<2, 64>>>(in, out); show(#kernel, out); }

int main() {
  Buffer<uint32_t> in(512, scramble);
  RUN(elementary<float>) RUN(elementary<double>) RUN(special<float>) RUN(special<double>)
  RUN(long_division) RUN(newton_fractal) RUN(sample<curandState>) RUN(sample<curandStatePhilox4_32_10>)
}
