// The throughput of single instructions: alone, then beside a logic instruction and beside an
// integer multiply, which shows whose pipe each one shares.
#include "harness.h"

// Each is PTX that compiles to the instruction it is named after. It updates %0 and may read %1.
#define OPERATION(name, type, constraint, ptx)                          \
  struct name {                                                         \
    using Value = type;                                                 \
    __device__ static void apply(type& x, type other) {                 \
      asm volatile(ptx : "+" constraint(x) : constraint(other) : "memory"); \
    }                                                                   \
  };
#define WORD(name, ptx) OPERATION(name, uint32_t, "r", ptx)
#define FLOAT(name, ptx) OPERATION(name, float, "f", ptx)
#define DOUBLE(name, ptx) OPERATION(name, double, "d", ptx)
#define LONG(name, ptx) OPERATION(name, uint64_t, "l", ptx)

#define OPERATIONS(WORD, FLOAT, DOUBLE, LONG)                                                  \
  WORD(SHF, "shf.l.wrap.b32 %0, %0, %1, 7;")                                                   \
  WORD(IMAD, "mad.lo.u32 %0, %0, %1, 77;")                                                     \
  WORD(LOP3, "lop3.b32 %0, %0, %1, 0x1234567, 0xe8;")                                          \
  WORD(IADD3, "{ add.u32 %0, %0, %1; add.u32 %0, %0, 77; }")                                   \
  WORD(PRMT, "prmt.b32 %0, %0, %1, 0x5123;")                                                   \
  WORD(VIMNMX, "min.s32 %0, %0, %1;")                                                          \
  WORD(ISETP_SEL, "{ .reg .pred p; setp.lt.u32 p, %0, %1; selp.u32 %0, %1, 77, p; }")          \
  WORD(IMAD_HI, "mul.hi.u32 %0, %0, %1;")                                                      \
  WORD(IDP, "dp4a.u32.u32 %0, %0, %1, 0;")                                                     \
  WORD(POPC, "popc.b32 %0, %0;")                                                               \
  WORD(FLO, "bfind.u32 %0, %0;")                                                               \
  WORD(BREV, "brev.b32 %0, %1;")                                                               \
  WORD(HFMA2, "fma.rn.f16x2 %0, %0, %1, %1;")                                                  \
  WORD(I2FP, "cvt.rn.f32.s32 %0, %0;")                                                         \
  WORD(F2I, "cvt.rzi.s32.f32 %0, %0;")                                                         \
  WORD(F2FP, "{ .reg .f32 a, b; mov.b32 a, %0; mov.b32 b, %1; cvt.rn.f16x2.f32 %0, a, b; }")                                                   \
  WORD(SHFL, "shfl.sync.bfly.b32 %0, %1, 1, 31, -1;")                                          \
  WORD(REDUX, "redux.sync.add.u32 %0, %1, -1;")                                                \
  WORD(ISETP_VOTE, "{ .reg .pred p; setp.lt.u32 p, %0, %1; vote.sync.ballot.b32 %0, p, -1; }") \
  WORD(STS_LDS, "{ .shared .u32 w; st.volatile.shared.u32 [w], %1; ld.volatile.shared.u32 %0, [w]; }") \
  WORD(STS, "{ .shared .u32 word; st.volatile.shared.u32 [word], %0; }")                        \
  WORD(BAR, "bar.sync 0;")                                                                     \
  FLOAT(FFMA, "fma.rn.f32 %0, %0, %1, 0f3e800000;")                                            \
  FLOAT(FFMA_three_registers, "fma.rn.f32 %0, %0, %1, %0;")                                    \
  FLOAT(FADD, "add.f32 %0, %0, 0f3e800000;")                                                   \
  FLOAT(FMUL, "mul.f32 %0, %0, %1;")                                                           \
  FLOAT(FMNMX, "min.f32 %0, %0, %1;")                                                          \
  FLOAT(FSETP_FSEL, "{ .reg .pred p; setp.lt.f32 p, %0, %1; selp.f32 %0, %1, 0f3e800000, p; }") \
  FLOAT(MUFU_EX2, "ex2.approx.ftz.f32 %0, %0;")                                                \
  FLOAT(MUFU_RSQ, "rsqrt.approx.ftz.f32 %0, %0;")                                              \
  FLOAT(FRND, "{ cvt.rmi.f32.f32 %0, %0; add.f32 %0, %0, 0f3e800000; }")                       \
  DOUBLE(DFMA, "fma.rn.f64 %0, %0, %1, 0d3fd0000000000000;")                                   \
  DOUBLE(DADD, "add.f64 %0, %0, 0d3fd0000000000000;")                                          \
  DOUBLE(F2F_twice, "{ .reg .f32 t; cvt.rn.f32.f64 t, %0; add.f32 t, t, t; cvt.f64.f32 %0, t; }") \
  DOUBLE(I2F_F64, "{ .reg .s64 t; mov.b64 t, %0; cvt.rn.f64.s64 %0, t; }")                                                    \
  LONG(IMAD_WIDE, "{ .reg .u32 a, b; mov.b64 {a, b}, %0; mul.wide.u32 %0, a, b; }")

OPERATIONS(WORD, FLOAT, DOUBLE, LONG)
WORD(Nothing, "")

template <class A, class B> __global__ void job(uint32_t* values, float, int) {
  constexpr int chains = 4;
  typename A::Value a[chains];
  typename B::Value b[chains];
  for (int c = 0; c < chains; c++) a[c] = b[c] = values[thread_id()] + c * threadIdx.x;
#pragma unroll 1
  for (int r = 0; r < rounds / 4; r++) {
#pragma unroll
    for (int i = 0; i < 64; i++) {
      A::apply(a[i % chains], a[(i + 1) % chains]);
      B::apply(b[i % chains], b[(i + 1) % chains]);
    }
  }
  values[thread_id()] = uint32_t(a[0] + a[1] + a[2] + a[3]) + b[0] + b[1] + b[2] + b[3];
}

#define JOBS(name, ptx) \
  {#name, job<name, Nothing>}, {#name " SHF", job<name, SHF>}, {#name " IMAD", job<name, IMAD>},

int main(int argc, char** argv) { return run(argc, argv, {OPERATIONS(JOBS, JOBS, JOBS, JOBS)}); }
