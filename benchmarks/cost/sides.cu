// Branch, select or mix, where the two sides are integer, double or special-function work.
#include "three_ways.h"

STEP(ShiftXor, (x ^ (x >> 7)) + 0x9e3779b9u);
STEP(RotateAnd, __funnelshift_l(x, x, 5) ^ (x & 0x5bd1e995u));
STEP(Square, x * x + 0x7f4a7c15u);
STEP(Cube, x * (x + 0x632be5abu));
STEP(Affine, x * T(0.75) + T(0.3));
STEP(Parabola, T(0.9) - x * x);
STEP(Sine, __sinf(x));
STEP(Exponential, __expf(-x));
STEP(Root, sqrtf(x + 0.5f));
STEP(Quotient, 1.5f / (x + 1.0f));
STEP(Floor, floorf(x * 1.5f) * 0.25f + 0.3f);
STEP(Widened, float(double(x) * 0.7 + 0.1));
STEP(Scrambled, __uint_as_float((__float_as_uint(x) ^ (__float_as_uint(x) >> 11)) & 0x3f7fffffu));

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
