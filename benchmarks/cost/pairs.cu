// Branch, select or arithmetic mix? Each case is one single-precision job written all three ways.
#include "harness.h"

__device__ inline uint32_t scramble(uint32_t x) {
  x = (x ^ (x >> 15)) * 0x2c1b3c6du + 0x9e3779b9u;
  x = (x ^ (x >> 12)) * 0x297a2d39u;
  return x ^ (x >> 15);
}

template <int Steps> __device__ __forceinline__ float side(float x, float a, float b) {
#pragma unroll
  for (int i = 0; i < Steps; i++) x = x * a + b;
  return x;
}

__device__ __forceinline__ bool decide(uint32_t& state, float share) {
  state = state * 747796405u + 12345u;
  return state < uint32_t(share * 4294967040.0f);
}

template <int First, int Second> __global__ void with_branch(uint32_t* v, float share, int shift) {
  float x = __uint_as_float(v[thread_id()]);
  uint32_t state = scramble(thread_id() >> shift);
#pragma unroll 1
  for (int r = 0; r < rounds; r++) {
    if (decide(state, share)) x = side<First>(x, 0.75f, 0.3f);
    else x = side<Second>(x, -0.5f, 0.7f);
  }
  v[thread_id()] = __float_as_uint(x);
}

template <int First, int Second> __global__ void with_select(uint32_t* v, float share, int shift) {
  float x = __uint_as_float(v[thread_id()]);
  uint32_t state = scramble(thread_id() >> shift);
#pragma unroll 1
  for (int r = 0; r < rounds; r++) {
    float first = side<First>(x, 0.75f, 0.3f), second = side<Second>(x, -0.5f, 0.7f);
    // In PTX, so that the compiler does not turn it back into a branch.
    asm("slct.f32.s32 %0, %1, %2, %3;" : "=f"(x) : "f"(first), "f"(second), "r"(decide(state, share) ? 0 : -1));
  }
  v[thread_id()] = __float_as_uint(x);
}

template <int First, int Second> __global__ void with_mix(uint32_t* v, float share, int shift) {
  float x = __uint_as_float(v[thread_id()]);
  uint32_t state = scramble(thread_id() >> shift);
#pragma unroll 1
  for (int r = 0; r < rounds; r++) {
    float keep = decide(state, share);
    x = keep * side<First>(x, 0.75f, 0.3f) + (1.0f - keep) * side<Second>(x, -0.5f, 0.7f);
  }
  v[thread_id()] = __float_as_uint(x);
}

struct Case { std::string name; Kernel branch, select, mix; float share; int shift; };
#define CASE(name, first, second, share, shift) \
  {name, with_branch<first, second>, with_select<first, second>, with_mix<first, second>, share, shift}
const Case cases[] = {
  // name, steps on the first side, steps on the second, share that takes the first, log2 of the run length
  CASE("tiny_mixed", 2, 1, 0.5f, 0),
  CASE("tiny_agreed", 2, 1, 0.5f, 5),
  CASE("small_mixed", 8, 6, 0.5f, 0),
  CASE("small_agreed", 8, 6, 0.5f, 5),
  CASE("small_rare", 8, 6, 0.01f, 0),
  CASE("nine_seven_mixed", 9, 7, 0.5f, 0),
  CASE("ten_eight_mixed", 10, 8, 0.5f, 0),
  CASE("twelve_four_mixed", 12, 4, 0.5f, 0),
  CASE("twelve_ten_mixed", 12, 10, 0.5f, 0),
  CASE("twelve_ten_quarters", 12, 10, 0.5f, 3),
  CASE("twelve_ten_agreed", 12, 10, 0.5f, 5),
  CASE("medium_mixed", 24, 16, 0.5f, 0),
  CASE("medium_agreed", 24, 16, 0.5f, 5),
  CASE("even_mixed", 64, 60, 0.5f, 0),
  CASE("even_halves", 64, 60, 0.5f, 4),
  CASE("even_agreed", 64, 60, 0.5f, 5),
  CASE("twins_mixed", 64, 64, 0.5f, 0),
  CASE("lopsided_often", 128, 1, 0.5f, 0),
  CASE("lopsided_tenth", 128, 1, 0.1f, 0),
  CASE("lopsided_rare", 128, 1, 0.01f, 0),
  CASE("lopsided_never", 128, 1, 0.0f, 0),
  CASE("lopsided_tenth_agreed", 128, 1, 0.1f, 5),
  CASE("short_lopsided_often", 20, 1, 0.5f, 0),
  CASE("short_lopsided_rare", 20, 1, 0.01f, 0),
};

int main(int argc, char** argv) {
  std::vector<Job> jobs;
  for (const Case& c : cases) {
    jobs.push_back({c.name + " branch", c.branch, c.share, c.shift});
    jobs.push_back({c.name + " select", c.select, c.share, c.shift});
    jobs.push_back({c.name + " mix", c.mix, c.share, c.shift});
  }
  return run(argc, argv, jobs);
}
