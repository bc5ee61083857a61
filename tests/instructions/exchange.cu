// What passes between lanes, and through memory: shuffles, votes, atomics, copies and barriers.
#include "harness.h"

#define SHUFFLE(mode) \
  PTX(L, ".reg .pred p; .reg .b32 v,w; shfl.sync." mode ".b32 v|p,%1,%2,%3,-1; selp.u32 w,1,0,p; mov.b64 %0,{v,w}", R(a), R(b), R(c))
#define REDUCE(op) PTX(R, "redux.sync." op " %0,%1,-1", R(a)) PTX(R, "redux.sync." op " %0,%1,%2", R(a), R(0xff << (lane & 24)))
// Gives what the cell held before and after.
#define UPDATE(space, T, op, cell, old, ...) \
  NAMED("atom." space op, *cell = {}; memcpy(cell, &old, sizeof old); \
        OUT_##T("atom." space op " %0,[%1]," OPERANDS_##__VA_ARGS__ : "memory"); \
        u64 before = 0; memcpy(&before, &out, sizeof out); keep(result, ulonglong2{before, cell->x}))
#define OPERANDS_ONE(T, address, v) "%2;" : AS_##T(out) : L(address), T(v)
#define OPERANDS_TWO(T, address, v, w) "%2,%3;" : AS_##T(out) : L(address), T(v), T(w)
#define ATOM(T, op, old, v) \
  UPDATE("global.", T, op, global, old, ONE(T, __cvta_generic_to_global(global), v)) \
  UPDATE("shared.", T, op, shared, old, ONE(T, __cvta_generic_to_shared(shared), v)) \
  UPDATE("", T, op, either, old, ONE(T, either, v))
#define SWAP(T, op, old, v, w) UPDATE("", T, op, either, old, TWO(T, either, v, w))
#define MATRICES(op, registers) \
  NAMED(op, uint4 v = {a, b, c, h}; *shared = {A, B}; __syncwarp(); \
        asm volatile(op " " registers ";" : "+r"(v.x), "+r"(v.y), "+r"(v.z), "+r"(v.w) \
                     : R(__cvta_generic_to_shared(shared - lane + lane * 5 % 32)) : "memory"); \
        __syncwarp(); keep(result, ulonglong2{shared->x + v.x + (u64(v.y) << 32), shared->y + v.z + (u64(v.w) << 32)}))
#define COPY(op, bytes, ...) \
  NAMED(op " " #bytes, *global = {A, B}; *shared = {C, C}; \
        asm volatile("{" op " [%0],[%1]," #bytes __VA_ARGS__ "; cp.async.wait_all;}" \
                     :: R(__cvta_generic_to_shared(shared)), L(global), R(a % (bytes + 1)) : "memory"); keep(result, *shared))
// Each lane has a barrier for 3 to 10 arrivals. Gives a bit for each time that a phase was over.
#define PHASES(arrive) \
  NAMED(arrive, u32 over = 0; const u32 at = __cvta_generic_to_shared(shared); \
        asm volatile("mbarrier.init.shared.b64 [%0],%1;" :: R(at), R(3 + a % 8) : "memory"); \
        for (int step = 0; step < 24; step++) { \
          if (b >> step & 1 || step == 23) \
            asm volatile("{.reg .b64 s; .reg .pred p; mbarrier.arrive.shared.b64 s,[%1];" \
                         "mbarrier.test_wait.shared.b64 p,[%1],s; @p or.b32 %0,%0,1;}" : "+r"(over) : R(at) : "memory"); \
          if (step == 0) asm volatile("{.reg .b64 s; .reg .b32 n; .reg .pred p;" arrive ";}" : "+r"(over) : R(at) : "memory"); \
          over *= 2; \
        } \
        asm volatile("mbarrier.inval.shared.b64 [%0];" :: R(at) : "memory"); keep(result, over))

#define CACHED(load, store) NAMED(#load " " #store, store(global, {A, B}); keep(result, load(global)))
#define HINTED(code) \
  NAMED(code, *global = {A, B}; OUT_L("{.reg .b64 policy;" code ";}" : "=l"(out) : L(global), L(C) : "memory"); keep(result, out))
#define SPECIAL(name) ASM(name, R, "mov.u32 %0,%%" name, R(a))
#define REDUCTION(op, operand, ...) \
  NAMED("red." op, *global = {u64(h) << 32 | k, B}; \
        asm volatile("red.global." op " [%0]," operand ";" :: L(__cvta_generic_to_global(global)), __VA_ARGS__ : "memory"); \
        __threadfence(); keep(result, __ldcv(global)))
#define BULK(op) \
  NAMED(op, *global = {A, B}; *shared = {C, A}; const u32 at = __cvta_generic_to_shared(shared); \
        asm volatile("fence.proxy.async;" op "; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" \
                     :: L(__cvta_generic_to_global(global)), R(at) : "memory"); keep(result, __ldcv(global)))

__device__ ulonglong2 in_global[CASES];
__shared__ ulonglong2 in_shared[128];

FORMS {
  const u32 lane = threadIdx.x % 32;
  ulonglong2 *global = in_global + blockIdx.x * 128 + threadIdx.x, *shared = in_shared + threadIdx.x;
  ulonglong2* either = c & 4 ? global : shared;
  SHUFFLE("idx") SHUFFLE("up") SHUFFLE("down") SHUFFLE("bfly")
  FORM(__ballot_sync(~0u, a & 4)) FORM(__all_sync(~0u, a % 50)) FORM(__any_sync(~0u, a == 7)) FORM(__uni_sync(~0u, b < 70))
  FORM(__match_any_sync(~0u, a % 9)) FORM(__match_any_sync(~0u, A & 0x300000001))
  NAMED("match.all", int same; u32 mask = __match_all_sync(~0u, B, &same); keep(result, uint2{mask, u32(same)}))
  ATOM(R, "add.u32", a, b) ATOM(R, "min.s32", a, b) ATOM(R, "max.u32", a, b) ATOM(R, "inc.u32", a, b) ATOM(R, "dec.u32", a, b)
  ATOM(R, "and.b32", a, b) ATOM(R, "exch.b32", a, b) ATOM(L, "add.u64", A, B) ATOM(L, "min.u64", A, B) ATOM(L, "max.s64", A, B)
  ATOM(L, "or.b64", A, B) ATOM(L, "xor.b64", A, B) ATOM(F, "add.f32", x, y) ATOM(D, "add.f64", X, Y)
  ATOM(R, "add.noftz.f16x2", h, k) ATOM(H, "add.noftz.f16", h, k)
  SWAP(H, "cas.b16", a, b, c) SWAP(R, "cas.b32", a, b, c) SWAP(L, "cas.b64", A, B, C)
  MATRICES("ldmatrix.sync.aligned.m8n8.x1.shared.b16", "{%0},[%4]")
  MATRICES("ldmatrix.sync.aligned.m8n8.x2.shared.b16", "{%0,%1},[%4]")
  MATRICES("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16", "{%0,%1,%2,%3},[%4]")
  OP1(R, "movmatrix.sync.aligned.m8n8.trans.b16", R(a))
CACHED(__ldcg, __stcg) CACHED(__ldcs, __stcs) CACHED(__ldlu, __stwt) CACHED(__ldcv, __stwb) CACHED(__ldca, __stwb)
  HINTED("prefetch.global.L2 [%1]; prefetch.L1 [%1]; ld.acquire.sys.u64 %0,[%1]")
  HINTED("st.release.gpu.u64 [%1],%2; fence.sc.sys; fence.acq_rel.cta; ld.L1::no_allocate.L2::128B.u64 %0,[%1]")
  FORM(__isGlobal(either) + 2 * __isShared(either) + 4 * __isLocal(either) + 8 * __isConstant(either))
  NAMED("alloca", volatile u32* own = static_cast<u32*>(alloca(a % 64 * 4 + 4)); own[a % 64] = b; keep(result, own[a % 64]))
  SPECIAL("laneid") SPECIAL("lanemask_lt") SPECIAL("lanemask_ge") SPECIAL("lanemask_eq") SPECIAL("dynamic_smem_size")
  FORM(__syncthreads_count(a & 1)) FORM(__syncthreads_and(a != 7)) FORM(__syncthreads_or(a == 7))
  REDUCTION("add.f32", "%1", F(x)) REDUCTION("add.noftz.f16x2", "%1", R(m)) REDUCTION("min.s64", "%1", L(C))
#if __CUDA_ARCH__ >= 800
  HINTED("createpolicy.fractional.L2::evict_last.b64 policy,0.5; ld.L2::cache_hint.u64 %0,[%1],policy")
  HINTED("createpolicy.range.L2::evict_first.b64 policy,[%1],8,16; st.L2::cache_hint.u64 [%1],%2,policy; ld.u64 %0,[%1]")
  REDUCE("add.s32") REDUCE("min.s32") REDUCE("max.u32") REDUCE("and.b32") REDUCE("or.b32") REDUCE("xor.b32")
  COPY("cp.async.ca.shared.global", 4) COPY("cp.async.ca.shared.global", 8, ",%2") COPY("cp.async.cg.shared.global", 16, ",%2")
  PHASES("mbarrier.arrive_drop.shared.b64 s,[%1]")
  PHASES("mbarrier.arrive.noComplete.shared.b64 s,[%1],1; mbarrier.pending_count.b64 n,s; mad.lo.u32 %0,%0,16,n")
  PHASES("cp.async.mbarrier.arrive.shared.b64 [%1]; cp.async.wait_all; nanosleep.u32 2000")
  PHASES("cp.async.mbarrier.arrive.noinc.shared.b64 [%1]; cp.async.wait_all; nanosleep.u32 2000")
  PHASES("mbarrier.test_wait.parity.shared.b64 p,[%1],1; selp.u32 %0,1,2,p")
#endif
#if __CUDA_ARCH__ >= 900
  ATOM(R, "add.noftz.bf16x2", p, q)
  REDUCTION("v2.f16x2.min.noftz", "{%1,%2}", R(m), R(k)) REDUCTION("v2.bf16x2.max.noftz", "{%1,%2}", R(p), R(q))
  SPECIAL("cluster_ctarank") SPECIAL("cluster_nctarank") SPECIAL("clusterid.x") SPECIAL("nclusterid.x")
  BULK("cp.async.bulk.global.shared::cta.bulk_group [%0],[%1],16")
  NAMED("atom.add.v4.f32", *global = {A, B}; atomicAdd((float4*)global, float4{x, y, z, 1}); keep(result, *global))
  NAMED("atom.cas.b128", *either = {A, B}; atomicCAS(either, ulonglong2{A, C}, ulonglong2{a, b}); keep(result, *either))
  MATRICES("stmatrix.sync.aligned.m8n8.x2.shared.b16", "[%4],{%0,%1}")
  MATRICES("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16", "[%4],{%0,%1,%2,%3}")
  PTX(R, ".reg .pred p; elect.sync %0|p,%1; @p add.u32 %0,%0,64", R(~0u))
  PHASES("mbarrier.arrive.shared.b64 s,[%1],2")
  PHASES("mbarrier.arrive.expect_tx.shared.b64 s,[%1],64; mbarrier.complete_tx.shared.b64 [%1],64")
  PHASES("mbarrier.expect_tx.shared.b64 [%1],48; mbarrier.arrive_drop.shared.b64 s,[%1],2; mbarrier.complete_tx.shared.b64 [%1],48")
#endif
  return nullptr;
}

int main(int argc, char** argv) { return Harness(argc, argv).run_all(); }
