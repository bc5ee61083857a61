// Single and double precision, conversions, and the special functions.
#include "harness.h"

#define ROUNDINGS(M, ...) M(".rn", __VA_ARGS__) M(".rz", __VA_ARGS__) M(".rm", __VA_ARGS__) M(".rp", __VA_ARGS__)
#define SINGLE(rounding, flags) \
  OP2(F, "add" rounding flags ".f32", F(x), F(y)) OP2(F, "mul" rounding flags ".f32", F(x), F(y)) \
  OP3(F, "fma" rounding flags ".f32", F(x), F(y), F(z))
#define DOUBLE(rounding, _) \
  OP2(D, "add" rounding ".f64", D(X), D(Y)) OP2(D, "mul" rounding ".f64", D(X), D(Y)) \
  OP3(D, "fma" rounding ".f64", D(X), D(Y), D(Z))
#define DIVIDE(rounding, T, type, u, v) \
  OP2(T, "div" rounding type, T(u), T(v)) OP1(T, "rcp" rounding type, T(u)) OP1(T, "sqrt" rounding type, T(u))
#define COMPARE(test) \
  OP2(F, "set." test ".f32.f32", F(x), F(y)) OP2(R, "set." test ".ftz.u32.f32", F(x), F(y)) \
  OP2(R, "set." test ".u32.f64", D(X), D(Y))
#define CLASSIFY(class) \
  PTX(R, ".reg .pred p; testp." class ".f32 p,%1; selp.u32 %0,1,0,p", F(x)) \
  PTX(R, ".reg .pred p; testp." class ".f64 p,%1; selp.u32 %0,1,0,p", D(X))
#define EXTREMES(flags) OP2(F, "min" flags ".f32", F(x), F(y)) OP2(F, "max" flags ".f32", F(x), F(y))
#define APPROXIMATE(op) OP1(F, op ".approx.f32", F(x)) OP1(F, op ".approx.ftz.f32", F(x))
#define INTEGERS(rounding, s, T, type, v) \
  OP1(R, "cvt" rounding "i." s "8" type, T(v)) OP1(R, "cvt" rounding "i." s "16" type, T(v)) \
  OP1(R, "cvt" rounding "i." s "32" type, T(v)) OP1(L, "cvt" rounding "i." s "64" type, T(v)) \
  OP1(T, "cvt" rounding type "." s "32", R(a)) OP1(T, "cvt" rounding type "." s "64", L(A))
#define CONVERT(rounding, _) \
  INTEGERS(rounding, "s", F, ".f32", x) INTEGERS(rounding, "u", F, ".f32", x) \
  INTEGERS(rounding, "s", D, ".f64", X) INTEGERS(rounding, "u", D, ".f64", X) \
  OP1(R, "cvt" rounding "i.ftz.s32.f32", F(x)) OP1(F, "cvt" rounding "i.ftz.f32.f32", F(x)) \
  OP1(F, "cvt" rounding "i.f32.f32", F(x)) OP1(D, "cvt" rounding "i.f64.f64", D(X)) \
  OP1(F, "cvt" rounding ".f32.f64", D(X)) OP1(F, "cvt" rounding ".ftz.f32.f64", D(X))

// Products within an ulp of the least normal number.
#define BARELY_NORMAL(rounding, _) \
  OP2(F, "mul" rounding ".ftz.f32", F(half_unit(a)), F(0x1p-126f / half_unit(a)))

__device__ float half_unit(u32 bits) { return __uint_as_float(bits >> 9 | 0x3e800000); }

// Which of two NaNs survives depends on the order in which a compiler writes them.
__device__ double any_nan(double real) { return isnan(real) ? 0 : real; }

FORMS {
  ROUNDINGS(BARELY_NORMAL, )
  ROUNDINGS(SINGLE, "") ROUNDINGS(SINGLE, ".ftz") ROUNDINGS(SINGLE, ".sat") SINGLE(".rn", ".ftz.sat")
  ROUNDINGS(DOUBLE, )
  ROUNDINGS(DIVIDE, F, ".f32", x, y) DIVIDE(".rn", F, ".ftz.f32", x, y) ROUNDINGS(DIVIDE, D, ".f64", X, Y)
  FORM(-x - fabsf(y)) FORM(fmaf(-x, fabsf(y), -fabsf(z))) FORM(-x) FORM(fabsf(x)) FORM(x * -0.0f) FORM(x - 0.1f)
  FORM(-X - fabs(Y)) FORM(fma(-X, fabs(Y), -fabs(Z))) FORM(-X) FORM(fabs(X)) FORM(X * 0.1) FORM(X - 3)
  FORM(fmaf(x, y, -x * y)) FORM(any_nan(fma(X, Y, -X * Y))) FORM(__fmaf_rd(x, y, -x * y)) FORM(any_nan(__fma_ru(X, Y, -X * Y)))
  FORM(copysignf(x, y)) FORM(copysign(X, Y)) FORM(x < y ? -z : fabsf(x)) FORM(X < Y ? -INFINITY : Z)
  PTX(F, "mul.ftz.f32 %0,%1,0f3F000000; mul.ftz.f32 %0,%0,%2", F(x), F(y))
  PTX(F, "mul.ftz.f32 %0,%1,0f40800000; mul.ftz.f32 %0,%0,%2", F(x), F(y))
  PTX(F, "mul.ftz.f32 %0,%1,%2; mul.ftz.f32 %0,%0,0f41000000", F(x), F(y))
  FORM(x * 0.25f * y) FORM(x * y * 2)
  COMPARE("eq") COMPARE("ne") COMPARE("lt") COMPARE("le") COMPARE("gt") COMPARE("ge") COMPARE("num")
  COMPARE("equ") COMPARE("neu") COMPARE("ltu") COMPARE("leu") COMPARE("gtu") COMPARE("geu") COMPARE("nan")
  FORM(x < y || fabsf(y) > z ? 1.0f : 0.0f) FORM((X < Y) != (Y >= -Z) ? a : b)
  CLASSIFY("finite") CLASSIFY("infinite") CLASSIFY("notanumber") CLASSIFY("normal") CLASSIFY("subnormal")
  EXTREMES("") EXTREMES(".ftz") FORM(fminf(fminf(x, -y), fabsf(z))) FORM(any_nan(fmin(X, Y))) FORM(any_nan(fmax(X, Y))) FORM(fmax(X, 0.0))
  ROUNDINGS(CONVERT, )
  OP1(D, "cvt.f64.f32", F(x)) OP1(D, "cvt.ftz.f64.f32", F(-x)) OP1(F, "cvt.sat.f32.f32", F(x))
  OP1(D, "cvt.sat.f64.f64", D(X)) OP1(F, "cvt.rn.sat.f32.f64", D(X)) OP1(F, "cvt.rn.sat.f32.s32", R(a))
  FORM(float((signed char)(a >> 8))) FORM(float(a >> 24)) FORM(float(short(a >> 16))) FORM(float(u16(a)))
  FORM(double((signed char)(a))) FORM(double(u16(a >> 16))) FORM(int(-fabsf(x))) FORM(float(-fabs(X)))
  FORM((unsigned char)(fminf(fmaxf(x, 0), 255))) FORM(make_uchar4(x, y, z, 255))
  APPROXIMATE("rcp") APPROXIMATE("rsqrt") APPROXIMATE("sqrt") APPROXIMATE("ex2") APPROXIMATE("lg2")
  APPROXIMATE("sin") APPROXIMATE("cos")
  NAMED("tanh.approx.f32", float t; asm("tanh.approx.f32 %0,%1;" : "=f"(t) : F(x)); keep(result, within(0x1p-11, 0, t, tanhf(x))))
  OP2(F, "div.approx.f32", F(x), F(y)) OP2(F, "div.full.f32", F(x), F(y)) OP2(F, "div.approx.ftz.f32", F(x), F(y))
  OP1(D, "rcp.approx.ftz.f64", D(X)) OP1(D, "rsqrt.approx.f64", D(X)) OP1(D, "rsqrt.approx.ftz.f64", D(X))
#if __CUDA_ARCH__ >= 800
  EXTREMES(".NaN") OP1(R, "cvt.rna.tf32.f32", F(x))
#endif
#if __CUDA_ARCH__ >= 860
  EXTREMES(".xorsign.abs") EXTREMES(".ftz.NaN.xorsign.abs")
#endif
#if __CUDA_ARCH__ >= 900
  OP1(R, "cvt.rn.tf32.f32", F(x)) OP1(R, "cvt.rz.relu.tf32.f32", F(x))
#endif
  return nullptr;
}

int main(int argc, char** argv) { return Harness(argc, argv).run_all(); }
