// A conditional between two chains of steps, written as a branch, a select and a mix.
#pragma once
#include "harness.h"

#define STEP(name, expression) \
  struct name { template <class T> __device__ static T step(T x) { return expression; } }
STEP(HashA, (x ^ (x >> 15)) * 0x2c1b3c6du);
STEP(HashB, (x + (x >> 12)) * 0x297a2d39u + 1);

template <class Step, int Steps, class T> __device__ __forceinline__ T side(T x) {
#pragma unroll
  for (int i = 0; i < Steps; i++) x = Step::step(x);
  return x;
}

// In PTX, so that the compiler does not turn it back into a branch.
#define PICK(type, ptx, constraint)                                                 \
  __device__ __forceinline__ type pick(bool first, type a, type b) {                \
    type x;                                                                         \
    asm("slct." ptx ".s32 %0, %1, %2, %3;"                                          \
        : "=" constraint(x) : constraint(a), constraint(b), "r"(first ? 0 : -1));   \
    return x;                                                                       \
  }
PICK(uint32_t, "u32", "r")
PICK(uint64_t, "u64", "l")
PICK(float, "f32", "f")
PICK(double, "f64", "d")

enum Way { branch, select_one, mix };

template <Way way, class T, class A, int First, class B, int Second>
__global__ void job(uint32_t* values, float share, int shift) {
  T x = T(values[thread_id()]) / T(0x7f000000);
  uint32_t state = HashB::step(HashA::step(HashB::step(uint32_t(thread_id() >> shift))));
#pragma unroll 1
  for (int r = 0; r < rounds; r++) {
    state = state * 747796405u + 12345u;
    bool first = state < uint32_t(share * 4294967040.0f);
    if (way == branch) {
      if (first) x = side<A, First>(x);
      else x = side<B, Second>(x);
    } else if (way == select_one) {
      x = pick(first, side<A, First>(x), side<B, Second>(x));
    } else {
      T keep = first;
      x = keep * side<A, First>(x) + (T(1) - keep) * side<B, Second>(x);
    }
  }
  values[thread_id()] = uint32_t(x * T(1000));
}

std::vector<Job> jobs;

template <class T, class A, int First, class B, int Second> void add_size(std::string kind) {
  kind += "_" + std::to_string(First) + "_" + std::to_string(Second);
  for (Job lanes : {Job{"mixed", nullptr, 0.5f, 0}, {"agreed", nullptr, 0.5f, 5}, {"rare", nullptr, 0.01f, 0}}) {
    std::string name = kind + "_" + lanes.name;
    jobs.push_back({name + " branch", job<branch, T, A, First, B, Second>, lanes.share, lanes.shift});
    jobs.push_back({name + " select", job<select_one, T, A, First, B, Second>, lanes.share, lanes.shift});
    jobs.push_back({name + " mix", job<mix, T, A, First, B, Second>, lanes.share, lanes.shift});
  }
}
