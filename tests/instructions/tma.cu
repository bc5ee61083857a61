// Copies of tiles by tensor maps, bulk reductions, and the calls that make the maps, for sm_90a.
#include <cuda.h>
#include "cases.h"
#include "operands.h"

const int SHARED_WORDS = 2048, GLOBAL_WORDS = 16384;

template <class Call> Call* driver(const char* name) {
  void* call;
  CHECK(cudaGetDriverEntryPointByVersion(name, &call, 12000, cudaEnableDefault));
  return reinterpret_cast<Call*>(call);
}
#define DRIVER(name) driver<decltype(name)>(#name)

struct Place {
  int at[5];
  u16 offsets[3];
  // Into shared memory.
  u32 start;
};

struct Job {
  Place place;
  u32 bytes, *shared, *global;
};

#define AT1 "[%1,{%3}]"
#define AT2 "[%1,{%3,%4}]"
#define AT3 "[%1,{%3,%4,%5}]"
#define AT4 "[%1,{%3,%4,%5,%6}]"
#define AT5 "[%1,{%3,%4,%5,%6,%7}]"
#define EXPECT "mbarrier.arrive.expect_tx.shared.b64 _, [%2], %11;"
#define AWAIT "{.reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%2], 0; @!p bra again;}"
#define FINISH "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
#define ARRIVING ".mbarrier::complete_tx::bytes"

// Shared memory starts as `job.shared`, and ends there.
#define KERNEL(name, text)                                                                               \
  __global__ void name(const __grid_constant__ CUtensorMap map, Job job) {                               \
    __shared__ __align__(1024) u32 shared[SHARED_WORDS];                                                 \
    __shared__ u64 barrier;                                                                              \
    for (int at = threadIdx.x; at < SHARED_WORDS; at += 32) shared[at] = job.shared[at];                 \
    u32 tile = __cvta_generic_to_shared(shared) + job.place.start, flag = __cvta_generic_to_shared(&barrier); \
    asm volatile("fence.proxy.async;" ::: "memory");                                                     \
    __syncthreads();                                                                                     \
    auto [at, offsets, _] = job.place;                                                                   \
    if (threadIdx.x == 0)                                                                                \
      asm volatile("mbarrier.init.shared.b64 [%2], 1; fence.proxy.async;" text ::"r"(tile), "l"(&map),   \
                   "r"(flag), "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]), "r"(at[4]), "h"(offsets[0]), \
                   "h"(offsets[1]), "h"(offsets[2]), "r"(job.bytes), "l"(job.global) : "memory"); \
    __syncthreads();                                                                                     \
    for (int at = threadIdx.x; at < SHARED_WORDS; at += 32) job.shared[at] = shared[at];                 \
  }
#define TILED(n)                                                                                         \
  KERNEL(load##n, "prefetch.tensormap [%1]; cp.async.bulk.prefetch.tensor." #n "d.L2.global " AT##n ";" EXPECT \
                  "cp.async.bulk.tensor." #n "d.shared::cluster.global" ARRIVING " [%0]," AT##n ",[%2];" AWAIT) \
  KERNEL(store##n, "cp.async.bulk.tensor." #n "d.global.shared::cta.bulk_group " AT##n ",[%0];" FINISH)
#define IM2COL(n, offsets)                                                                               \
  KERNEL(gather##n, "cp.async.bulk.prefetch.tensor." #n "d.L2.global.im2col " AT##n "," offsets ";" EXPECT \
                    "cp.async.bulk.tensor." #n "d.shared::cluster.global.im2col" ARRIVING " [%0]," AT##n ",[%2]," offsets ";" AWAIT) \
  KERNEL(scatter##n, "cp.async.bulk.tensor." #n "d.global.shared::cta.im2col_no_offs.bulk_group " AT##n ",[%0];" FINISH)
TILED(1) TILED(2) TILED(3) TILED(4) TILED(5)
IM2COL(3, "{%8}") IM2COL(4, "{%8,%9}") IM2COL(5, "{%8,%9,%10}")

#define OPERATIONS(X) X(add) X(min) X(max) X(inc) X(dec) X(and) X(or) X(xor)
#define REDUCE(op) KERNEL(reduce_##op, "cp.reduce.async.bulk.tensor.2d.global.shared::cta." #op ".bulk_group " AT2 ",[%0];" FINISH)
OPERATIONS(REDUCE)

const Format F16{16, 10}, BF16{16, 7}, F32{32, 23}, F64{64, 52}, I32{32, 0}, I64{64, 0};

#define BULK_FORMS(X)                                                                                    \
  X(0, "add.u32", I32) X(1, "min.s32", I32) X(2, "max.u32", I32) X(3, "inc.u32", I32) X(4, "dec.u32", I32) \
  X(5, "and.b32", I32) X(6, "or.b64", I64) X(7, "xor.b32", I32) X(8, "add.u64", I64) X(9, "min.s64", I64) \
  X(10, "max.u64", I64) X(11, "add.f32", F32) X(12, "add.f64", F64) X(13, "add.noftz.f16", F16)          \
  X(14, "min.f16", F16) X(15, "add.noftz.bf16", BF16) X(16, "max.bf16", BF16)
#define BULK(n, form, _)                                                                                 \
  KERNEL(bulk##n, "cp.async.bulk.prefetch.L2.global [%12], %11;"                                         \
                  "cp.reduce.async.bulk.global.shared::cta.bulk_group." form " [%12],[%0],%11;" FINISH)
BULK_FORMS(BULK)

// Makes a map of its own, as Triton's tl.make_tensor_descriptor does.
#define SET(field, value) "tensormap.replace.tile." field ".shared::cta.b1024." value ";"
template <int TYPE> __global__ void make_map(CUtensorMap* map, void* data) {
  __shared__ __align__(128) u32 made[32];
  made[threadIdx.x] = 0;
  __syncwarp();
  u32 address = __cvta_generic_to_shared(made);
  if (threadIdx.x == 0)
    asm volatile(SET("global_address", "b64 [%0],%1") SET("rank", "b32 [%0],2") SET("elemtype", "b32 [%0],%2")
                 SET("global_dim", "b32 [%0],0,20") SET("global_dim", "b32 [%0],1,9") SET("global_dim", "b32 [%0],2,5")
                 SET("global_stride", "b64 [%0],0,176") SET("global_stride", "b64 [%0],1,1600")
                 SET("box_dim", "b32 [%0],0,16") SET("box_dim", "b32 [%0],1,4") SET("box_dim", "b32 [%0],2,3")
                 SET("element_stride", "b32 [%0],0,1") SET("element_stride", "b32 [%0],1,2") SET("element_stride", "b32 [%0],2,1")
                 SET("swizzle_mode", "b32 [%0],3") SET("fill_mode", "b32 [%0],1") ::"r"(address), "l"(data), "n"(TYPE) : "memory");
  __syncwarp();
  asm volatile("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0],[%1],128;"
               ::"l"(map), "r"(address) : "memory");
}
KERNEL(load_by_own_map, "fence.proxy.tensormap::generic.acquire.gpu [%12],128;" EXPECT
                        "cp.async.bulk.tensor.3d.shared::cluster.global" ARRIVING " [%0],[%12,{%3,%4,%5}],[%2];" AWAIT)

// Block 1 of four sends two copies to blocks 0, 1 and 3, and a copy and a sum of its own to block 2.
__global__ void __cluster_dims__(4) spread(const __grid_constant__ CUtensorMap map, Job job) {
  __shared__ __align__(1024) u32 shared[SHARED_WORDS / 4];
  __shared__ u64 barrier;
  u32 *own = job.shared + blockIdx.x * SHARED_WORDS / 4, tile = __cvta_generic_to_shared(shared), flag = __cvta_generic_to_shared(&barrier);
  for (int at = threadIdx.x; at < SHARED_WORDS / 4; at += 32) shared[at] = own[at];
  if (threadIdx.x == 0)
    asm volatile("mbarrier.init.shared.b64 [%0], 1; mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(flag), "r"(2 * job.bytes) : "memory");
  asm volatile("fence.proxy.async; barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
  if (threadIdx.x == 0 && blockIdx.x == 1)
    asm volatile("{.reg .b32 to, flag; mapa.shared::cluster.u32 to, %0, 2; mapa.shared::cluster.u32 flag, %2, 2;"
                 "cp.async.bulk.tensor.2d.shared::cluster.global" ARRIVING ".multicast::cluster [%0],[%1,{8,2}],[%2],%5;"
                 "cp.async.bulk.shared::cluster.global" ARRIVING ".multicast::cluster [%0+512],[%4],%3,[%2],%5;"
                 "cp.async.bulk.shared::cluster.shared::cta" ARRIVING " [to],[%0+1024],%3,[flag];"
                 "cp.reduce.async.bulk.shared::cluster.shared::cta" ARRIVING ".add.u32 [to+512],[%0+1536],%3,[flag];}"
                 ::"r"(tile), "l"(&map), "r"(flag), "r"(job.bytes), "l"(job.global), "h"(u16(0b1011)) : "memory");
  asm volatile(AWAIT "barrier.cluster.arrive; barrier.cluster.wait;" ::"n"(0), "n"(0), "r"(flag) : "memory");
  for (int at = threadIdx.x; at < SHARED_WORDS / 4; at += 32) own[at] = shared[at];
}

using Kernel = void(CUtensorMap, Job);

// By the number of each CUtensorMapDataType.
const struct { const char* name; Format format; } TYPES[] = {
    {"u8", {8, 0}}, {"u16", {16, 0}}, {"u32", I32},   {"s32", I32},     {"u64", I64},  {"s64", I64},     {"f16", F16},
    {"f32", F32},   {"f64", F64},     {"bf16", BF16}, {"f32.ftz", F32}, {"tf32", F32}, {"tf32.ftz", F32}};

struct Tensor {
  int type = 2, rank = 2;
  cuuint64_t sizes[5] = {20, 9, 5, 4, 3}, strides[4] = {176, 1600, 4000, 12000};
  cuuint32_t box[5] = {16, 4, 3, 2, 2}, steps[5] = {1, 1, 1, 1, 1};
  int interleave = 0, swizzle = 0, promotion = 0, fill = 0;
  // For im2col, if there are pixels. The channels are `box[0]`.
  int pixels = 0, lower[3] = {}, upper[3] = {};

  CUresult encode(CUtensorMap* map, void* data) const {
    auto kind = CUtensorMapDataType(type);
#define SETTINGS steps, CUtensorMapInterleave(interleave), CUtensorMapSwizzle(swizzle), CUtensorMapL2promotion(promotion), CUtensorMapFloatOOBfill(fill)
    return pixels ? DRIVER(cuTensorMapEncodeIm2col)(map, kind, rank, data, sizes, strides, lower, upper, box[0], pixels, SETTINGS)
                  : DRIVER(cuTensorMapEncodeTiled)(map, kind, rank, data, sizes, strides, box, SETTINGS);
  }

  u32 bytes() const {
    u32 elements = box[0] * std::max(pixels, 1);
    for (int axis = 1; axis < rank && !pixels; axis++) elements *= (box[axis] + steps[axis] - 1) / steps[axis];
    return elements * TYPES[type].format.width / 8;
  }
};
#define WITH(...) [&] { Tensor t; __VA_ARGS__; return t; }()

std::vector<u32> numbers(Format format, int words, Random& random) {
  std::vector<u32> packed(words);
  for (int at = 0; at < 4 * words; at += format.width / 8) {
    u64 bits = format.width < 32 && !format.fraction ? random.bits() : format.random(random, format.one());
    memcpy(reinterpret_cast<char*>(packed.data()) + at, &bits, format.width / 8);
  }
  return packed;
}

// Reports the memory that changed. Without a tensor, the kernel moves 4,096 bytes.
void run(const std::string& name, Kernel* kernel, Format format, const Tensor* tensor, Place place) {
  if (!is_wanted(name)) return;
  Random random;
  const auto before = numbers(format, GLOBAL_WORDS, random);
  Buffer<u32> global(before), shared(numbers(format, SHARED_WORDS, random));
  CUtensorMap map = {};
  if (tensor && (tensor->encode(&map, shared) || DRIVER(cuTensorMapReplaceAddress)(&map, global))) return report(name + " is invalid", {});
  kernel<<<kernel == spread ? 4 : 1, 32>>>(map, {place, tensor ? tensor->bytes() : 4096, shared, global});
  const auto after = global.download();
  report(name, after == before ? shared.download() : after);
}

void run(const std::string& name, Kernel* kernel, Tensor tensor, Place place) {
  run(name, kernel, TYPES[tensor.type].format, &tensor, place);
}

void both_ways(const std::string& name, Tensor tensor, Place place) {
  Kernel* tiled[][2] = {{load1, store1}, {load2, store2}, {load3, store3}, {load4, store4}, {load5, store5}};
  run("load" + name, tiled[tensor.rank - 1][0], tensor, place);
  run("store" + name, tiled[tensor.rank - 1][1], tensor, place);
}

void tiles() {
  for (int rank = 1; rank <= 5; rank++) {
    Tensor tensor = WITH(t.rank = rank, t.strides[2] = 8000, t.strides[3] = 32000, t.sizes[4] = 2);
    both_ways(labelled("rank ", rank), tensor, {{4, 1, 2, 1, 0}});
    both_ways(labelled("past the end, rank ", rank), tensor, {{8, 7, 3, 3, 1}});
  }
  run("load before the start", load3, WITH(t.rank = 3), {{-4, -2, -1}});
  both_ways(" outside", Tensor(), {{400, 2}});
  both_ways(" ragged", WITH(t.type = 0, t.sizes[0] = 21, t.box[0] = 32), {{0, 2}});
  run("reduce ragged", reduce_add, WITH(t.type = 6, t.sizes[0] = 13), {{0, 2}});
  both_ways(" in steps", WITH(t.rank = 3, t.box[1] = 7, t.steps[1] = 3, t.steps[2] = 2), {{0, 3, 1}});
  for (int swizzle = 1; swizzle <= 3; swizzle++) {
    Tensor tensor = WITH(t.swizzle = swizzle, t.box[0] = 4 << swizzle, t.box[1] = 19, t.sizes[0] = 40, t.sizes[1] = 20);
    both_ways(labelled("swizzle ", swizzle), tensor, {{12, 3}});
    both_ways(labelled("shifted swizzle ", swizzle), tensor, {{4, 0}, {}, 384});
    tensor.box[0] /= 2;
    both_ways(labelled("narrow swizzle ", swizzle), tensor, {{4, 0}});
  }
  for (int type = 0; type < 13; type++) {
    Tensor tensor = WITH(t.type = type, t.box[0] = 32, t.box[1] = 24, t.sizes[1] = 23);
    both_ways(std::string(" ") + TYPES[type].name, tensor, {});
    tensor.fill = 1;
    run(std::string("load with NaNs ") + TYPES[type].name, load2, tensor, {});
  }
}

void columns() {
  Kernel* kernels[][2] = {{gather3, scatter3}, {gather4, scatter4}, {gather5, scatter5}};
  for (int rank = 3; rank <= 5; rank++) {
    auto [gather, scatter] = kernels[rank - 3];
    Tensor tensor = WITH(t.rank = rank, t.pixels = 100, t.sizes[1] = 6, t.sizes[2] = 3, t.strides[1] = 1056);
    run("im2col " + std::to_string(rank), gather, tensor, {{8, 2, 1, 1, 1}});
    run("col2im " + std::to_string(rank), scatter, tensor, {{8, 2, 1, 1, 1}});
    for (int axis = 0; axis < 3; axis++) tensor.lower[axis] = axis == 1 ? 0 : -1, tensor.upper[axis] = axis - 2;
    run("im2col padded " + std::to_string(rank), gather, tensor, {{0, -1, 0, 0, 0}, {2, 1, 0}});
    tensor.steps[1] = 2, tensor.steps[2] = rank > 3 ? 2 : 1, tensor.swizzle = 2;
    run("im2col in steps " + std::to_string(rank), gather, tensor, {{4, 1, 0, 1, 0}, {1, 0, 1}});
  }
}

void reductions() {
  auto reduce = [](const char* name, Kernel* kernel, std::vector<int> types) {
    for (int type : types)
      run(std::string("reduce.") + name + "." + TYPES[type].name, kernel, WITH(t.type = type, t.box[0] = 24, t.box[1] = 40, t.sizes[1] = 39), {});
  };
  reduce("add", reduce_add, {2, 3, 4, 6, 7, 8, 9, 10, 11, 12});
  reduce("min", reduce_min, {2, 3, 4, 5, 6, 9}), reduce("max", reduce_max, {2, 3, 4, 5, 6, 9});
  reduce("inc", reduce_inc, {2}), reduce("dec", reduce_dec, {2});
  reduce("and", reduce_and, {2, 3, 4}), reduce("or", reduce_or, {2}), reduce("xor", reduce_xor, {4});
#define RUN_BULK(n, form, format) run("bulk." form, bulk##n, format, nullptr, {});
  BULK_FORMS(RUN_BULK)
}

void own_maps() {
  auto one = [](const std::string& name, void (*make)(CUtensorMap*, void*), Format format) {
    if (!is_wanted(name)) return;
    Random random;
    Buffer<u32> global(numbers(format, GLOBAL_WORDS, random)), shared(SHARED_WORDS), map(32);
    make<<<1, 32>>>(reinterpret_cast<CUtensorMap*>(map.data), global);
    load_by_own_map<<<1, 32>>>({}, {{{8, 6, 3}}, u32(16 * 2 * 3 * format.width / 8), shared, map});
    report(name, shared.download());
  };
  one("own map f16", make_map<6>, F16), one("own map f32", make_map<7>, F32), one("own map f64", make_map<9>, F64);
  one("own map bf16", make_map<10>, BF16), one("own map tf32", make_map<11>, F32);
}

void encodings() {
  Buffer<char> data(256);
  CUtensorMap maps[2], *map = maps;
#define ENCODE(...) if (char* address = data; is_wanted("encode")) { \
    Tensor tensor = WITH(__VA_ARGS__); printf("%d encode %s\n", tensor.encode(map, address), #__VA_ARGS__); }
  ENCODE(t.rank = 0) ENCODE(t.rank = 6) ENCODE(t.type = 13) ENCODE(t.type = 16) ENCODE(address += 8) ENCODE(address = nullptr)
  ENCODE(t.sizes[1] = 0) ENCODE(t.sizes[1] = 1ull << 32) ENCODE(t.sizes[1] = (1ull << 32) + 1)
  ENCODE(t.strides[0] = 0) ENCODE(t.strides[0] = 16) ENCODE(t.strides[0] = 88) ENCODE(t.strides[0] = 1ull << 40)
  ENCODE(t.box[1] = 0) ENCODE(t.box[1] = 256) ENCODE(t.box[1] = 257) ENCODE(t.box[0] = 6)
  ENCODE(t.box[0] = 256, t.box[1] = 227) ENCODE(t.box[0] = 256, t.box[1] = 228) ENCODE(t.box[0] = 256, t.box[1] = 229) ENCODE(t.box[0] = t.box[1] = 256)
  ENCODE(t.box[0] = t.box[1] = 256, t.steps[1] = 2)
  ENCODE(t.steps[0] = 0) ENCODE(t.steps[0] = 2) ENCODE(t.steps[1] = 0) ENCODE(t.steps[1] = 8) ENCODE(t.steps[1] = 9)
  ENCODE(t.swizzle = 1) ENCODE(t.swizzle = 4) ENCODE(t.swizzle = 7) ENCODE(t.promotion = 3) ENCODE(t.promotion = 4)
  ENCODE(t.fill = 2) ENCODE(t.interleave = 1) ENCODE(t.interleave = 3, t.rank = 3)
  ENCODE(t.pixels = 8) ENCODE(t.rank = 3, t.pixels = 1024) ENCODE(t.rank = 3, t.pixels = 1025)
  ENCODE(t.rank = 3, t.pixels = 8, t.box[0] = 6) ENCODE(t.rank = 3, t.pixels = 8, t.box[0] = 260)
  ENCODE(t.rank = 3, t.pixels = 8, t.lower[0] = -32768) ENCODE(t.rank = 3, t.pixels = 8, t.upper[0] = 32768)
  ENCODE(t.rank = 4, t.pixels = 8, t.lower[1] = -129) ENCODE(t.rank = 5, t.pixels = 8, t.upper[2] = 16)
  ENCODE(t.rank = 3, t.pixels = 8, t.lower[0] = 4, t.upper[0] = -4) ENCODE(t.rank = 3, t.pixels = 8, t.lower[0] = 4, t.upper[0] = -5)
}

int main(int argc, char** argv) {
  wanted_case = argv[1];
  tiles(), columns(), reductions(), own_maps(), encodings();
  run("cluster", spread, Tensor(), {});
}
