// Matrix multiplication. A lane takes its fragments from the cases that follow its own.
#include <mma.h>
#include "harness.h"

#define NEXT(n, member) (this - (blockIdx.x * 128 + threadIdx.x) + (blockIdx.x * 128 + threadIdx.x + 32 * n) % CASES)->member
// One case in eight is an infinity or a NaN. Most warps clear a high exponent bit, to have finite sums.
#define TAME(n, member, mask) (bits(NEXT(n, member)) & (blockIdx.x % 4 ? mask : ~0u))
#define HALVES(n) TAME(n, m, 0xbfffbfff)
#define BFLOATS(n) TAME(n, r, 0xbfffbfff)
#define FLOATS(n) TAME(n, z, 0xbfffffff)
#define BYTES(n) TAME(n, c, 0xbfbfbfbf)
#define INTEGERS(n) NEXT(n, c)
#define A1 "{%4}"
#define A2 "{%4,%5}"
#define A4 "{%4,%5,%6,%7}"
#define B1 "{%8}"
#define B2 "{%8,%9}"
#define C2 "{%0,%1}"
#define C4 "{%0,%1,%2,%3}"
#define MMA(shape, a, b, c, IN, SUM) \
  NAMED("mma." shape, uint4 sum = {SUM(6), SUM(7), SUM(8), SUM(9)}; \
        asm volatile("mma.sync.aligned." shape " " c "," a "," b "," c ";" \
                     : "+r"(sum.x), "+r"(sum.y), "+r"(sum.z), "+r"(sum.w) \
                     : R(IN(0)), R(IN(1)), R(IN(2)), R(IN(3)), R(IN(4)), R(IN(5))); \
        keep(result, sum))
#define WHOLE(shape, types, a, b, c) \
  MMA(shape ".row.col.s32." types ".s32", a, b, c, INTEGERS, INTEGERS) \
  MMA(shape ".row.col.satfinite.s32." types ".s32", a, b, c, INTEGERS, INTEGERS)
#define WMMA(...) FORM(multiply<__VA_ARGS__>(a))

using namespace nvcuda::wmma;

__device__ u32 bits(u32 word) { return word; }
__device__ u32 bits(float real) { return __float_as_uint(real); }

__shared__ __align__(32) char memory[4][3072];

// Small whole numbers, whose products are exact in every format.
template <int M, int N, int K, class Fragment, class In, class Sum, class Layout> __device__ u32 multiply(u32 seed) {
  In* in = reinterpret_cast<In*>(memory[threadIdx.x / 32]);
  Sum* out = reinterpret_cast<Sum*>(in);
  int lane = threadIdx.x % 32;
  for (int i = 0; i < 3072 / sizeof(In); i += 32) in[i + lane] = In(int(seed >> i / 32 % 29) % 7);
  __syncwarp();
  fragment<matrix_a, M, N, K, Fragment, Layout> left;
  fragment<matrix_b, M, N, K, Fragment, Layout> right;
  fragment<accumulator, M, N, K, Sum> sum;
  int stride = sizeof(In) > 2 ? 16 : 32;
  load_matrix_sync(left, in, stride);
  load_matrix_sync(right, in + 64, stride);
  fill_fragment(sum, Sum(1));
  mma_sync(sum, left, right, sum);
  __syncwarp();
  store_matrix_sync(out, sum, N, mem_row_major);
  __syncwarp();
  u32 digest = 0;
  for (int i = lane; i < M * N; i += 32) digest = digest * 1009 + int(out[i]);
  return digest;
}

FORMS {
  MMA("m16n8k8.row.col.f32.f16.f16.f32", A2, B1, C4, HALVES, FLOATS)
  MMA("m16n8k8.row.col.f16.f16.f16.f16", A2, B1, C2, HALVES, HALVES)
  WHOLE("m8n8k16", "s8.u8", A1, B1, C2)
// Later GPUs emulate 1-bit and 4-bit products with a form of MOVM that lanescope refuses.
#if __CUDA_ARCH__ < 1000
  MMA("m8n8k128.row.col.s32.b1.b1.s32.xor.popc", A1, B1, C2, INTEGERS, INTEGERS)
#endif
  WMMA(16, 16, 16, half, half, float, row_major) WMMA(32, 8, 16, half, half, half, col_major)
  WMMA(8, 32, 16, signed char, signed char, int, row_major)
#if __CUDA_ARCH__ >= 800
  MMA("m16n8k16.row.col.f32.f16.f16.f32", A4, B2, C4, HALVES, FLOATS)
  MMA("m16n8k16.row.col.f16.f16.f16.f16", A4, B2, C2, HALVES, HALVES)
  MMA("m16n8k8.row.col.f32.bf16.bf16.f32", A2, B1, C4, BFLOATS, FLOATS)
  MMA("m16n8k16.row.col.f32.bf16.bf16.f32", A4, B2, C4, BFLOATS, FLOATS)
  MMA("m16n8k4.row.col.f32.tf32.tf32.f32", A2, B1, C4, FLOATS, FLOATS)
  MMA("m16n8k8.row.col.f32.tf32.tf32.f32", A4, B2, C4, FLOATS, FLOATS)
  WHOLE("m16n8k16", "u8.s8", A2, B1, C4) WHOLE("m16n8k32", "s8.s8", A4, B2, C4)
#if __CUDA_ARCH__ < 1000
  MMA("m16n8k128.row.col.s32.b1.b1.s32.and.popc", A2, B1, C4, INTEGERS, INTEGERS)
  MMA("m16n8k256.row.col.s32.b1.b1.s32.and.popc", A4, B2, C4, INTEGERS, INTEGERS)
#endif
  NAMED("mma.m8n8k4.f64", double2 sum = {Z, NEXT(1, Z)};
        asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1},{%2},{%3},{%0,%1};"
                     : "+d"(sum.x), "+d"(sum.y) : D(X), D(Y));
        keep(result, sum))
  WMMA(16, 16, 16, nv_bfloat16, nv_bfloat16, float, col_major)
  WMMA(16, 16, 8, precision::tf32, float, float, row_major) WMMA(8, 8, 4, double, double, double, row_major)
#endif
#if __CUDA_ARCH__ < 1000
  WHOLE("m8n8k32", "u4.s4", A1, B1, C2)
#endif
#if __CUDA_ARCH__ >= 800 && __CUDA_ARCH__ < 1000
  WHOLE("m16n8k32", "s4.s4", A2, B1, C4) WHOLE("m16n8k64", "u4.u4", A4, B2, C4)
#endif
#if __CUDA_ARCH__ >= 890
  MMA("m16n8k32.row.col.f32.e4m3.e5m2.f32", A4, B2, C4, BYTES, FLOATS)
#endif
#if __CUDA_ARCH__ >= 900
  NAMED("mma.m16n8k8.f64", double s = Z, t = NEXT(1, Z), u = NEXT(2, Z), v = NEXT(3, Z);
        asm volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 " C4 "," A4 "," B2 "," C4 ";"
                     : "+d"(s), "+d"(t), "+d"(u), "+d"(v)
                     : D(X), D(NEXT(1, X)), D(NEXT(2, X)), D(NEXT(3, X)), D(Y), D(NEXT(1, Y)));
        keep(result, a & 1 ? double2{s, v} : double2{t, u}))
#endif
  return nullptr;
}

int main(int argc, char** argv) { return Harness(argc, argv).run_all(); }
