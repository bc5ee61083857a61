// Halves, bfloat16s and 8-bit floats.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include "harness.h"

#define ROUNDINGS(M, ...) M(".rn", __VA_ARGS__) M(".rz", __VA_ARGS__) M(".rm", __VA_ARGS__) M(".rp", __VA_ARGS__)
#define UNARY(op, u) OP1(H, op, H(u)) OP1(R, op "x2", R(u))
#define BINARY(op, u, v) OP2(H, op, H(u), H(v >> 16)) OP2(R, op "x2", R(u), R(v))
#define TERNARY(op, u, v, w) OP3(H, op, H(u >> 16), H(v), H(w)) OP3(R, op "x2", R(u), R(v), R(w))
#define ARITHMETIC(type, u, v, w) \
  BINARY("add" type, u, v) BINARY("sub" type, u, v) BINARY("mul" type, u, v) TERNARY("fma.rn" type, u, v, w)
#define EXTREMES(type, u, v) BINARY("min" type, u, v) BINARY("max" type, u, v)
#define COMPARE(test, type, u, v) \
  OP2(R, "set." test type "x2" type "x2", R(u), R(v)) OP2(R, "set." test ".u32" type "x2", R(u), R(v)) \
  PTX(R, ".reg .pred p; setp." test type " p,%1,%2; selp.u32 %0,1,0,p", H(u), H(v)) \
  PTX(R, ".reg .pred p,q; setp.lt.s32 p,%1,0; setp." test ".xor" type "x2 p|q,%1,%2,p; selp.u32 %0,1,2,p; @q add.u32 %0,%0,4", R(u), R(v))
#define COMPARISONS(...) \
  COMPARE("eq", __VA_ARGS__) COMPARE("lt", __VA_ARGS__) COMPARE("geu", __VA_ARGS__) COMPARE("nan", __VA_ARGS__)
#define CONVERT(rounding, type, u) \
  OP1(H, "cvt" rounding type ".f32", F(x)) OP1(H, "cvt" rounding type ".f64", D(X)) \
  OP1(H, "cvt" rounding type ".s32", R(a)) OP1(H, "cvt" rounding type ".u16", H(a)) OP1(H, "cvt" rounding type ".s64", L(A)) \
  OP1(R, "cvt" rounding "i.s32" type, H(u)) OP1(H, "cvt" rounding "i.u16" type, H(u >> 16)) \
  OP1(L, "cvt" rounding "i.u64" type, H(u)) OP1(H, "cvt" rounding "i" type type, H(u))
#define PACK(flags) \
  OP2(R, "cvt" flags ".f16x2.f32", F(x), F(y)) OP2(R, "cvt" flags ".bf16x2.f32", F(x), F(y)) \
  OP1(H, "cvt" flags ".f16.f32", F(y)) OP1(H, "cvt" flags ".bf16.f32", F(y))
#define EIGHT(type) \
  OP2(H, "cvt.rn.satfinite" type ".f32", F(x), F(y)) OP2(H, "cvt.rn.satfinite.relu" type ".f32", F(x), F(y)) \
  OP1(H, "cvt.rn.satfinite" type ".f16x2", R(h)) OP1(R, "cvt.rn.f16x2" type, H(a)) OP1(R, "cvt.rn.relu.f16x2" type, H(a >> 16))
#define APPROXIMATE(op, u, exact, error, floor) \
  NAMED(op, auto v = u; asm(op " %0,%0;" : "+r"(reinterpret_cast<u32&>(v))); \
        keep(result, within(error, floor, v.x, exact(u.x)) && within(error, floor, v.y, exact(u.y))))
#define LIBRARY(u, v, w) \
  FORM(u / v) FORM(h2sqrt(u)) FORM(h2rsqrt(u)) FORM(h2rcp(u)) FORM(h2log(u)) FORM(h2log2(u)) FORM(h2exp(u)) \
  FORM(h2exp10(u)) FORM(h2sin(u)) FORM(h2cos(u)) FORM(h2floor(u)) FORM(__hcmadd(u, v, w)) FORM(__hisnan2(u)) \
  FORM(__hbgt2(u, v)) FORM(__hfma2(-u, __habs2(v), __lowhigh2highlow(w))) FORM(u.x * v.y + w.y) FORM(__hmax(u.x, v.y)) \
  FORM(float(u.y) * x + float(v.x)) FORM(u.x < v.y ? w.x : w.y)

template <class T> __device__ T from_bits(u32 bits) {
  T value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

FORMS {
  const half2 h2 = from_bits<half2>(h), k2 = from_bits<half2>(k), m2 = from_bits<half2>(m);
  ARITHMETIC(".f16", h, k, m) ARITHMETIC(".ftz.f16", h, k, m) ARITHMETIC(".sat.f16", h, k, m)
  UNARY("neg.f16", h) UNARY("abs.ftz.f16", h) COMPARISONS(".f16", h, k)
  OP2(R, "set.gt.ftz.u32.f16x2", R(h), R(k)) FORM(h2 * half2(1.5f, -0.1f) + k2) FORM(h2 + half2(INFINITY, 3e-7f))
  ROUNDINGS(CONVERT, ".f16", h)
  OP1(F, "cvt.f32.f16", H(h >> 16)) OP1(F, "cvt.sat.f32.f16", H(h)) OP1(D, "cvt.f64.f16", H(h))
  OP1(H, "cvt.rn.ftz.f16.f32", F(x)) OP1(H, "cvt.rn.sat.f16.f32", F(x)) OP1(R, "cvt.rzi.s8.f16", H(h))
  OP2(H, "mul.ftz.f16", H(a & 0x3ff | 0x3400), H(__half_as_ushort(0x1p-14f / float(from_bits<half>(a & 0x3ff | 0x3400)))))
  APPROXIMATE("ex2.approx.f16x2", h2, exp2f, 0x1.2p-10, 0x1p-14) APPROXIMATE("tanh.approx.f16x2", h2, tanhf, 0x1.1p-11, 1)
  LIBRARY(h2, k2, m2)
#if __CUDA_ARCH__ >= 800
  const nv_bfloat162 p2 = from_bits<nv_bfloat162>(p), q2 = from_bits<nv_bfloat162>(q), r2 = from_bits<nv_bfloat162>(r);
  TERNARY("fma.rn.relu.f16", h, k, m) TERNARY("fma.rn.bf16", p, q, r) TERNARY("fma.rn.relu.bf16", p, q, r)
  EXTREMES(".f16", h, k) EXTREMES(".ftz.NaN.f16", h, k) EXTREMES(".bf16", p, q) EXTREMES(".NaN.bf16", p, q)
  UNARY("neg.bf16", p) UNARY("abs.bf16", p) PACK(".rn") PACK(".rz") PACK(".rn.relu") PACK(".rn.satfinite")
  FORM(p2 * nv_bfloat162(1.5f, -0.1f) + q2) LIBRARY(p2, q2, r2)
#endif
#if __CUDA_ARCH__ >= 860
  EXTREMES(".xorsign.abs.f16", h, k) EXTREMES(".NaN.xorsign.abs.bf16", p, q)
#endif
#if __CUDA_ARCH__ >= 890
  EIGHT(".e4m3x2") EIGHT(".e5m2x2") FORM(__nv_fp8x4_e4m3(make_float4(x, y, z, 1))) FORM(float(from_bits<__nv_fp8_e5m2>(a)))
#endif
#if __CUDA_ARCH__ >= 900
  ARITHMETIC(".bf16", p, q, r) COMPARISONS(".bf16", p, q) ROUNDINGS(CONVERT, ".bf16", p)
  OP1(F, "cvt.f32.bf16", H(p)) OP1(D, "cvt.f64.bf16", H(p)) OP1(H, "cvt.rn.f16.bf16", H(p)) OP1(H, "cvt.rn.bf16.f16", H(h))
  APPROXIMATE("ex2.approx.ftz.bf16x2", p2, exp2f, 0x1p-7, 0x1p-119) APPROXIMATE("tanh.approx.bf16x2", p2, tanhf, 0x1.2p-8, 1)
  FORM(__hmax2(__hmax2(h2, k2), m2)) FORM(__hmin2_nan(__hmin2_nan(p2, q2), r2))
#endif
  return nullptr;
}

int main(int argc, char** argv) { return Harness(argc, argv).run_all(); }
