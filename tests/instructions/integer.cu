// Integer arithmetic, logic, shifts and predicates.
#include "harness.h"

#define SIGNS(M, ...) M("s", __VA_ARGS__) M("u", __VA_ARGS__)
#define WIDTHS(s, op) \
  OP2(H, op "." s "16", H(a), H(b)) OP2(R, op "." s "32", R(a), R(b)) OP2(L, op "." s "64", L(A), L(B))
#define DIVIDE(s, op) \
  OP2(H, op "." s "16", H(a), H(b | 2)) OP2(R, op "." s "32", R(a), R(b | 2)) OP2(L, op "." s "64", L(A), L(B | 2))
#define MAD(s, op) OP3(R, op "." s "32", R(a), R(b), R(c)) OP3(L, op "." s "64", L(A), L(B), L(C))
#define SHIFT(s, op) \
  OP2(H, op "." s "16", H(a), R(b)) OP2(R, op "." s "32", R(a), R(b)) OP2(L, op "." s "64", L(A), R(b)) \
  OP2(R, op "." s "32", R(a), "n"(5)) OP2(L, op "." s "64", L(A), "n"(5)) OP2(L, op "." s "64", L(A), "n"(37))
#define COMPARE(s, test) \
  OP2(R, "set." test ".u32." s "32", R(a), R(b)) OP2(F, "set." test ".f32." s "64", L(A), L(B))
#define COMBINE(op) \
  PTX(R, ".reg .pred p,q; setp.lt.s32 p,%3,0; setp.le." op ".u32 p|q,%1,%2,!p; selp.u32 %0,1,2,p; @q add.u32 %0,%0,4", R(a), R(b), R(c))
#define BITS(s, width, T, v) \
  OP1(R, "bfind." s width, T(v)) OP1(R, "bfind.shiftamt." s width, T(v)) \
  OP3(T, "bfe." s width, T(v), R(b & 63), R(c & 63)) OP3(T, "bfe." s width, T(v), "n"(5), "n"(9))
#define MULTIPLY(s, _) \
  OP2(R, "mul.wide." s "16", H(a), H(b)) OP2(L, "mul.wide." s "32", R(a), R(b)) \
  OP3(L, "mad.wide." s "32", R(a), R(b), L(C)) OP3(L, "mad.wide." s "32", R(a), "n"(12), L(C)) \
  OP2(R, "mul24.lo." s "32", R(a), R(b)) OP3(R, "mad24.hi." s "32", R(a), R(b), R(c)) \
  PTX(R, "mad.lo.cc." s "32 %0,%1,%2,%3; madc.hi.cc." s "32 %0,%1,%2,%0; addc.u32 %0,%0,0", R(a), R(b), R(c)) \
  PTX(L, "mad.hi.cc." s "64 %0,%1,%2,%3; madc.lo.cc." s "64 %0,%1,%2,%0; addc.u64 %0,%0,0", L(A), L(B), L(C))
#define DOT(s, t) \
  OP3(R, "dp4a." s "32." t "32", R(a), R(b), R(c)) \
  OP3(R, "dp2a.lo." s "32." t "32", R(a), R(b), R(c)) OP3(R, "dp2a.hi." s "32." t "32", R(a), R(b), R(c))
#define NARROW(s, t) \
  OP1(R, "cvt.sat." s "8." t "32", R(a)) OP1(R, "cvt.sat." s "16." t "32", R(a)) \
  OP1(R, "cvt.sat." s "32." t "64", L(A)) OP1(R, "cvt." s "32." t "8", R(a)) OP1(L, "cvt." s "64." t "16", R(a))
#define PACK(s, _) \
  OP2(R, "cvt.pack.sat." s "16.s32", R(a), R(b)) OP3(R, "cvt.pack.sat." s "8.s32.b32", R(a), R(b), R(c)) \
  OP2(R, "szext.clamp." s "32", R(a), R(b)) OP2(R, "szext.wrap." s "32", R(a), R(b))
#define VIDEO(s, op) \
  PTX(R, op "." s "32." s "32." s "32.sat %0,%1,%2.h1", R(a), R(b)) \
  PTX(R, op "." s "32." s "32." s "32.add %0,%1.b2,%2,%3", R(a), R(b), R(c)) \
  OP3(R, op "4." s "32." s "32." s "32", R(a), R(b), R(c)) OP3(R, op "4." s "32." s "32." s "32.add", R(a), R(b), R(c))
#define PACKED(op) FORM(op##2(a, b)) FORM(op##4(a, b))
#define PACKED_SIGNS(op) PACKED(op##s) PACKED(op##u)
#define THREE(op) FORM(op##_s32(a, b, c)) FORM(op##_u32(a, b, c)) FORM(op##_s16x2(a, b, c)) \
  FORM(op##_u16x2(a, b, c)) FORM(op##_s32_relu(a, b, c)) FORM(op##_s16x2_relu(a, b, c))
#define WHICH(call) NAMED(#call, bool low = false, high = false; u32 v = call; keep(result, uint3{v, low, high}))

using u128 = unsigned __int128;

// More live predicates than there are predicate registers make the compiler move them in bulk.
__device__ u32 many_predicates(u32 a, u32 b, u32 c) {
  bool flags[20];
#pragma unroll
  for (int i = 0; i < 20; i++) flags[i] = (a >> i) * 77 < b;
#pragma unroll 1
  for (int round = 0; round < 2 + (b & 1); round++)
#pragma unroll
    for (int i = 0; i < 20; i++) c = flags[i] ? c * 5 + i : c ^ a, flags[i] = flags[i] != (c < b);
  return c;
}

__device__ u32 bits_as_predicates(u32 a, u32 b, u32 c) {
#pragma unroll
  for (int i = 0; i < 32; i++)
    if (a >> i & 1) c = c * b + i;
  return c;
}

FORMS {
  const u128 wide = u128(A) << 64 | B, other = u128(B) << 64 | C;
  SIGNS(WIDTHS, "min") SIGNS(WIDTHS, "max") SIGNS(WIDTHS, "mul.hi")
  WIDTHS("s", "add") WIDTHS("s", "sub") WIDTHS("s", "mul.lo") WIDTHS("b", "xor")
  SIGNS(DIVIDE, "div") SIGNS(DIVIDE, "rem")
  SIGNS(MAD, "mad.lo") SIGNS(MAD, "mad.hi") SIGNS(MAD, "sad") SIGNS(MULTIPLY, )
  SIGNS(SHIFT, "shr") SHIFT("b", "shl")
  SIGNS(COMPARE, "eq") SIGNS(COMPARE, "ne") SIGNS(COMPARE, "lt")
  SIGNS(COMPARE, "le") SIGNS(COMPARE, "gt") SIGNS(COMPARE, "ge")
  COMBINE("and") COMBINE("or") COMBINE("xor")
  SIGNS(BITS, "32", R, a) SIGNS(BITS, "64", L, A)
  SIGNS(DOT, "s") SIGNS(DOT, "u") SIGNS(NARROW, "s") SIGNS(PACK, )
  OP1(R, "cvt.sat.s8.u32", R(a)) OP1(R, "cvt.sat.u16.u32", R(a)) OP1(R, "cvt.sat.u32.s32", R(a))
  OP2(R, "add.sat.s32", R(a), R(b)) OP2(R, "sub.sat.s32", R(a), R(b))
  OP3(R, "mad.hi.sat.s32", R(a), R(b), R(c)) OP3(R, "slct.u32.s32", R(a), R(b), R(c))
  PTX(R, "sub.cc.u32 %0,%1,%2; subc.cc.u32 %0,%0,%3; subc.u32 %0,%0,0", R(a), R(b), R(c))
  PTX(R, "add.cc.u32 %0,%1,%2; addc.cc.u32 %0,%0,%3; addc.u32 %0,%0,0", R(a), R(b), R(c))
  OP1(R, "abs.s32", R(a)) OP1(L, "abs.s64", L(A)) OP1(H, "abs.s16", H(a)) OP1(R, "cnot.b32", R(a))
  OP1(R, "popc.b32", R(~a)) OP1(R, "popc.b64", L(A)) OP1(R, "clz.b32", R(~a)) OP1(R, "clz.b64", L(A))
  OP1(R, "brev.b32", R(a)) OP1(L, "brev.b64", L(A)) FORM(__ffs(a)) FORM(__ffsll(A))
  FORM(__fns(a, b & 31, int(c & 15) - 7))
  OP2(R, "bmsk.clamp.b32", R(a), R(b)) OP2(R, "bmsk.wrap.b32", R(a), R(b))
  PTX(R, "bfi.b32 %0,%1,%2,%3,7", R(a), R(b), R(c)) PTX(L, "bfi.b64 %0,%1,%2,%3,%4", L(A), L(B), R(a & 63), R(b & 63))
  OP3(R, "shf.l.wrap.b32", R(a), R(b), R(c)) OP3(R, "shf.l.clamp.b32", R(a), R(b), R(c))
  OP3(R, "shf.r.wrap.b32", R(a), R(b), R(c)) OP3(R, "shf.r.clamp.b32", R(a), R(b), R(c))
  FORM(a << (b & 31)) FORM(int(a) >> (b & 31)) FORM(A << (b & 63) | A >> (-b & 63)) FORM(a << 7 | a >> 25)
  OP3(R, "prmt.b32", R(a), R(b), R(c)) OP3(R, "prmt.b32", R(a), R(b), "n"(0x9c51))
  OP3(R, "prmt.b32.f4e", R(a), R(b), R(c)) OP3(R, "prmt.b32.b4e", R(a), R(b), R(c))
  OP3(R, "prmt.b32.rc8", R(a), R(b), R(c)) OP3(R, "prmt.b32.rc16", R(a), R(b), R(c))
  OP3(R, "prmt.b32.ecl", R(a), R(b), R(c)) OP3(R, "prmt.b32.ecr", R(a), R(b), R(c))
  PTX(R, "lop3.b32 %0,%1,%2,%3,0x96", R(a), R(b), R(c)) PTX(R, "lop3.b32 %0,%1,%2,%3,0x1b", R(a), R(b), R(c))
  FORM(a & ~b | c) FORM((a & b) != 0 ? b : c) FORM((a & 8) && (b & c) ? 3 : a) FORM((a < b) != (b < c) || a > 9 ? a : 5)
  FORM(a + b - c) FORM(-a - b) FORM(A + B + C) FORM(A - B - C) FORM(A - B + 5) FORM(-A) FORM(A - a) FORM(A + int(a))
  FORM(a * 8 + b) FORM(b - a * 8) FORM(a * 8 - b) FORM((a >> 5) + b) FORM((int(a) >> 5) + b) FORM(b - (a >> 31))
  FORM(A * 16 + B) FORM(B - A * 16) FORM(A * 16 - B) FORM(B + i64(int(a)) * 4) FORM(B + u64(a) * 4) FORM((A >> 40) + B)
  FORM(c - a * b) FORM(a * b - c) FORM(C - u64(a) * b) FORM(u64(a) * b - C) FORM(C - i64(int(a)) * int(b)) FORM(C - A * B)
  FORM(a / 7) FORM(int(a) / 7) FORM(int(a) % 32) FORM(A / 10) FORM(i64(A) % 1000003)
  FORM(__hadd(int(a), int(b))) FORM(__urhadd(a, b)) FORM(min(a + b, c)) FORM(max(int(a - b), int(c))) FORM(min(min(a, b), c))
  FORM(wide + other) FORM(wide - other) FORM(wide * other) FORM(wide / (other >> (a & 127) | 1))
  FORM(wide << (a & 127)) FORM(__int128(wide) >> (a & 127)) FORM(__int128(wide) < __int128(other))
  FORM(many_predicates(a, b, c)) FORM(bits_as_predicates(a, b, c))

  SIGNS(VIDEO, "vadd") SIGNS(VIDEO, "vsub") SIGNS(VIDEO, "vabsdiff") SIGNS(VIDEO, "vmin")
  OP3(R, "vmad.s32.s32.u32.sat.shr7", R(a), R(b), R(c)) OP2(R, "vshl.u32.u32.u32.clamp", R(a), R(b))
  PACKED(__vadd) PACKED(__vsub) PACKED(__vcmpeq) PACKED(__vsetne) PACKED(__vhaddu)
  PACKED_SIGNS(__vabsdiff) PACKED_SIGNS(__vavg) PACKED_SIGNS(__vcmpge) PACKED_SIGNS(__vsetlt)
  PACKED_SIGNS(__vmax) PACKED_SIGNS(__vmin) PACKED_SIGNS(__vsad)
  PACKED(__vaddss) PACKED(__vaddus) PACKED(__vsubss) PACKED(__vsubus)
  FORM(__vabs2(a)) FORM(__vabs4(a)) FORM(__vabsss2(a)) FORM(__vabsss4(a)) FORM(__vneg2(a)) FORM(__vnegss4(a))
  THREE(__vimax3) THREE(__vimin3) THREE(__viaddmax) THREE(__viaddmin)
  FORM(__vimax_s32_relu(a, b)) FORM(__vimin_s16x2_relu(a, b))
  WHICH(__vibmax_s32(a, b, &low)) WHICH(__vibmin_u32(a, b, &low))
  WHICH(__vibmax_u16x2(a, b, &high, &low)) WHICH(__vibmin_s16x2(a, b, &high, &low))
  return nullptr;
}

int main(int argc, char** argv) { return Harness(argc, argv).run_all(); }
