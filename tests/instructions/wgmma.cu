// Matrix multiplication by a warpgroup, for sm_90a. Shared memory is full of random numbers, so
// every descriptor names a matrix.
#include "cases.h"
#include "operands.h"

const int SHARED_WORDS = 8192, SUMS = 36, THREADS = 128;

struct Case {
  const u32 *shared, *held, *sums;
  u64 left, right;
  int adds;
};

#define D2 "%0,%1"
#define D4 D2 ",%2,%3"
#define D6 D4 ",%4,%5"
#define D12 D6 ",%6,%7,%8,%9,%10,%11"
#define D36 D12 ",%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,%32,%33,%34,%35"
#define FOUR(n) "+r"(d[n]), "+r"(d[n + 1]), "+r"(d[n + 2]), "+r"(d[n + 3])
// Where A is.
#define HELD "{%36,%37,%38,%39}"
#define SHARED "%40"

// Each is a shape with its types, where A is, the options, the registers of D, and how to fill A and B, and D.
#define FORMS(X) \
  X(0, "m64n8k16.f32.f16.f16", SHARED, ",1,1,0,0", 4, F16, F32) \
  X(1, "m64n72k16.f32.f16.f16", SHARED, ",1,1,1,1", 36, F16, F32) \
  X(2, "m64n24k16.f32.f16.f16", HELD, ",-1,1,0", 12, F16, F32) \
  X(3, "m64n24k16.f16.f16.f16", SHARED, ",1,-1,1,0", 6, F16, F16) \
  X(4, "m64n8k16.f16.f16.f16", HELD, ",1,1,1", 2, F16, F16) \
  X(5, "m64n72k16.f32.bf16.bf16", SHARED, ",-1,-1,0,0", 36, BF16, F32) \
  X(6, "m64n24k16.f32.bf16.bf16", HELD, ",1,1,1", 12, BF16, F32) \
  X(7, "m64n24k8.f32.tf32.tf32", SHARED, ",-1,1", 12, F32, F32) \
  X(8, "m64n8k8.f32.tf32.tf32", HELD, ",1,1", 4, F32, F32) \
  X(9, "m64n24k32.f32.e4m3.e4m3", SHARED, ",1,1", 12, E4M3, F32) \
  X(10, "m64n24k32.f32.e5m2.e5m2", HELD, ",1,-1", 12, E5M2, F32) \
  X(11, "m64n8k32.f32.e4m3.e5m2", HELD, ",1,1", 4, E5M2, F32) \
  X(12, "m64n24k32.f16.e5m2.e4m3", SHARED, ",-1,1", 6, E5M2, F16) \
  X(13, "m64n24k32.f16.e4m3.e4m3", HELD, ",1,1", 6, E4M3, F16) \
  X(14, "m64n24k32.s32.s8.s8", SHARED, "", 12, S32, S32) \
  X(15, "m64n8k32.s32.u8.s8", HELD, "", 4, S32, S32) \
  X(16, "m64n24k32.s32.s8.u8.satfinite", HELD, "", 12, S32, S32) \
  X(17, "m64n8k32.s32.u8.u8.satfinite", SHARED, "", 4, S32, S32) \
  X(18, "m64n24k256.s32.b1.b1.and.popc", SHARED, "", 12, S32, S32) \
  X(19, "m64n8k256.s32.b1.b1.and.popc", HELD, "", 4, S32, S32)

template <int FORM> __device__ void multiply(u32* d, const u32* a, u64 left, u64 right, int adds);

#define DEFINE(number, shape, where, options, sums, ...)                                              \
  template <> __device__ void multiply<number>(u32* d, const u32* a, u64 left, u64 right, int adds) { \
    asm volatile("{.reg .pred p; setp.ne.b32 p, %42, 0; wgmma.fence.sync.aligned;"                    \
                 "wgmma.mma_async.sync.aligned." shape " {" D##sums "}," where ", %41, p" options ";" \
                 "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;}"                 \
                 : FOUR(0), FOUR(4), FOUR(8), FOUR(12), FOUR(16), FOUR(20), FOUR(24), FOUR(28), FOUR(32) \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(left), "l"(right), "r"(adds)       \
                 : "memory");                                                                         \
  }
FORMS(DEFINE)

template <int FORM, int USED> __global__ void product(Case given, u32* out) {
  __shared__ __align__(1024) u32 shared[SHARED_WORDS];
  for (int at = threadIdx.x; at < SHARED_WORDS; at += THREADS) shared[at] = given.shared[at];
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  u32 a[4], d[SUMS] = {};
  for (int n = 0; n < 4; n++) a[n] = given.held[n * THREADS + threadIdx.x];
  for (int n = 0; n < USED; n++) d[n] = given.sums[n * THREADS + threadIdx.x];
  u64 start = __cvta_generic_to_shared(shared) / 16;
  multiply<FORM>(d, a, given.left + start, given.right + start, given.adds);
  for (int n = 0; n < USED; n++) out[n * THREADS + threadIdx.x] = d[n];
}

const Format F16{16, 10}, BF16{16, 7}, F32{32, 23}, E4M3{8, 3}, E5M2{8, 2}, S32{32, 0};

enum Values { ORDINARY, SPREAD, TINY, LARGE, EDGY, KINDS };

std::vector<u32> numbers(Format format, Values values, int words, Random& random) {
  std::vector<u32> packed(words);
  u64 unit = 1ull << format.fraction, exponents = format.sign() / unit;
  for (u32& word : packed)
    for (int at = 0; at < 32; at += format.width) {
      u64 bits = random.bits() & (format.sign() | (unit - 1)), pick = random.bits() >> 8;
      if (!format.fraction) bits = format.random(random, format.sign());
      else if (values == ORDINARY) bits |= format.one() + (pick % 4 - 2) * unit;
      else if (values == SPREAD) bits |= pick % (exponents / 2 + 2) * unit;
      else if (values == TINY) bits = pick % 3 ? bits & format.sign() : bits | pick / 3 % (pick & 64 ? 2 : exponents / 4) * unit;
      else if (values == LARGE) bits |= (exponents * 3 / 4 - 1 - pick % 3) * unit;
      else bits = pick % 8 ? bits | format.one() : format.edge(random.below(EDGES));
      word |= u32(bits & format.all()) << at;
    }
  return packed;
}

// In bytes, but for the mode of swizzling and the row at which its pattern starts.
u64 descriptor(u64 start, u64 leading, u64 stride, u64 swizzle, u64 base = 0) {
  return start / 16 | leading / 16 << 16 | stride / 16 << 32 | base << 49 | swizzle << 62;
}

void run(const std::string& form, void (*kernel)(Case, u32*), int used, Format factors, Format sums) {
  Random random;
  auto one = [&](const std::string& what, Values values, u64 left, u64 right, int adds) {
    Buffer<u32> shared(numbers(factors, values, SHARED_WORDS, random)), held(numbers(factors, values, 4 * THREADS, random));
    Buffer<u32> before(numbers(sums, values, used * THREADS, random)), out(used * THREADS);
    if (!is_wanted(form + what)) return;
    kernel<<<1, THREADS>>>({shared, held, before, left, right, adds}, out);
    report(form + what, out.download());
  };
  for (int values = 0; values < KINDS; values++)
    one(labelled("values ", values), Values(values), descriptor(0, 128, 256, 0), descriptor(4096, 128, 256, 0), 1);
  one(" without D", EDGY, descriptor(0, 128, 256, 0), descriptor(4096, 128, 256, 0), 0);
  for (int swizzle = 0; swizzle < 4; swizzle++) {
    std::string name = labelled("swizzle ", swizzle);
    one(name, ORDINARY, descriptor(1024, 2048, 1024, swizzle), descriptor(8192, 3072, 2048, swizzle), 1);
    one(name + " shifted", ORDINARY, descriptor(96, 272, 1168, swizzle), descriptor(8192 + 432, 1040, 528, swizzle), 1);
    one(name + " with a base", ORDINARY, descriptor(384, 2048, 1024, swizzle, 3), descriptor(8192 + 128, 512, 1024, swizzle, 6), 1);
  }
}

int main(int argc, char** argv) {
  wanted_case = argv[1];
#define RUN(number, shape, where, options, sums, ...) run(shape " " #where options, product<number, sums>, sums, __VA_ARGS__);
  FORMS(RUN)
}
