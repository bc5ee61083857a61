// Branch, select or mix, where the two sides are integer, double or special-function work.
#include "harness.h"

#define STEP(name, expression) \
  struct name { template <class T> __device__ static T step(T x) { return expression; } }
STEP(ShiftXor, (x ^ (x >> 7)) + 0x9e3779b9u);
STEP(RotateAnd, __funnelshift_l(x, x, 5) ^ (x & 0x5bd1e995u));
STEP(Square, x * x + 0x7f4a7c15u);
STEP(Cube, x * (x + 0x632be5abu));
STEP(HashA, (x ^ (x >> 15)) * 0x2c1b3c6du);
STEP(HashB, (x + (x >> 12)) * 0x297a2d39u + 1);
STEP(Affine, x * T(0.75) + T(0.3));
STEP(Parabola, T(0.9) - x * x);
STEP(Sine, __sinf(x));
STEP(Exponential, __expf(-x));
STEP(Root, sqrtf(x + 0.5f));
STEP(Quotient, 1.5f / (x + 1.0f));
STEP(Floor, floorf(x * 1.5f) * 0.25f + 0.3f);
STEP(Widened, float(double(x) * 0.7 + 0.1));
STEP(Scrambled, __uint_as_float((__float_as_uint(x) ^ (__float_as_uint(x) >> 11)) & 0x3f7fffffu));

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

template <class T, class A, class B> void add(const char* kind) {
  add_size<T, A, 2, B, 1>(kind);
  add_size<T, A, 6, B, 4>(kind);
  add_size<T, A, 16, B, 12>(kind);
  add_size<T, A, 24, B, 1>(kind);
}

int main(int argc, char** argv) {
  add<uint32_t, ShiftXor, RotateAnd>("logic");
  add<uint32_t, Square, Cube>("multiply");
  add<uint32_t, HashA, HashB>("hash");
  add<double, Affine, Parabola>("double");
  add<float, Sine, Exponential>("special");
  add<float, Root, Quotient>("root_quotient");
  add<float, Floor, Parabola>("floor_float");
  add<float, Widened, Affine>("widened_float");
  add<float, Exponential, Scrambled>("special_logic");
  return run(argc, argv, jobs);
}
