// Textures and surfaces: each geometry's fetches, under many settings.
#include "harness.h"

enum Geometry { BUFFER, LINE, PLANE, PITCHED, VOLUME, LINES, PLANES, CUBE, CUBES, MIPMAP, WIDE, SURFACES };

struct Setting {
  Geometry geometry;
  cudaTextureObject_t texture;
  cudaSurfaceObject_t line, plane, volume, planes;
  float3 scale;
};

__constant__ Setting setting;
__device__ cudaTextureObject_t per_lane[2];

__host__ __device__ u32 mix(u32 v) {
  v = (v ^ v >> 16) * 0x45d9f3b + 1;
  v = (v ^ v >> 16) * 0x45d9f3b;
  return v ^ v >> 16;
}

// From -1 to 2 times the size. One in four lies on the edge or the middle of a texel.
__device__ float coordinate(u32 seed, float scale) {
  u32 bits = mix(seed);
  return (int(bits >> 12 & (bits % 4 ? ~0u : ~0x3fffu)) % 0xc0000 - 0x40000) / float(0x40000) * scale;
}

#define QUERY(what) OP1_ADDRESSED("txq." what ".b32", t)
#define OP1_ADDRESSED(op, object) ASM(op, R, op " %0,[%1]", L(object))

FORMS {
  const int n = blockIdx.x * blockDim.x + threadIdx.x, i = mix(n) % 24 - 4, j = mix(~n) % 12 - 2, layer = n % 5 - 1;
  const float u = coordinate(3 * n, setting.scale.x), v = coordinate(3 * n + 1, setting.scale.y),
              w = coordinate(3 * n + 2, setting.scale.z);
  const cudaTextureObject_t t = setting.texture;
  const cudaSurfaceBoundaryMode zero = cudaBoundaryModeZero, clamp = cudaBoundaryModeClamp;
  switch (setting.geometry) {
    case BUFFER: FORM(tex1Dfetch<float4>(t, i)) break;
    case LINE: FORM(tex1D<float4>(t, u)) break;
    case PLANE: FORM(tex2D<float4>(t, u, v)) break;
    case PITCHED:
      FORM(tex2D<float>(t, u, v)) FORM(tex2D<float2>(t, u, v)) FORM(tex2D<float4>(t, u, v).w)
      FORM(tex2D<float4>(t, x, y)) FORM(tex2D<float4>(per_lane[n % 2], u, v)) QUERY("width") QUERY("height")
      break;
    case VOLUME: FORM(tex3D<float4>(t, u, v, w)) QUERY("depth") break;
    case LINES: FORM(tex1DLayered<float4>(t, u, layer)) break;
    case PLANES: FORM(tex2DLayered<float4>(t, u, v, layer)) break;
    case CUBE: FORM(texCubemap<float4>(t, u - 0.5f, v - 0.5f, w - 0.5f)) break;
    case CUBES: FORM(texCubemapLayered<float4>(t, u - 0.5f, v - 0.5f, w - 0.5f, layer)) break;
    case MIPMAP:
      FORM(tex2DLod<float4>(t, u, v, w * 2)) FORM(tex2D<float4>(t, u, v))
      FORM(tex2Dgather<float4>(per_lane[0], u, v, 0)) FORM(tex2Dgather<float4>(per_lane[0], u, v, 2))
      break;
    case WIDE: FORM(tex2D<float>(t, u * 0.777f, v * 0.777f)) break;
    case SURFACES:
      FORM(surf1Dread<u32>(setting.line, 4 * i, zero)) FORM(surf1Dread<u32>(setting.line, 4 * i, clamp))
      FORM(surf2Dread<uint4>(setting.plane, 16 * i, j, zero)) FORM(surf2Dread<uint4>(setting.plane, 16 * i, j, clamp))
      FORM(int(surf2Dread<signed char>(setting.plane, n % 256, n % 7))) FORM(surf2Dread<uint2>(setting.plane, n % 32 * 8, 3))
      FORM(u32(surf3Dread<u16>(setting.volume, 2 * i, j, layer, clamp)))
      FORM(surf2DLayeredread<u32>(setting.planes, 4 * i, j, layer, zero))
      FORM(surf2Dwrite(make_uint4(i, j, 1, 2), setting.plane, 16 * i, j, zero), 0)
      FORM(surf2Dread<uint4>(setting.plane, n % 16 * 16, n / 16 % 8))
      FORM(surf3Dwrite(u16(i * j + layer), setting.volume, 2 * i, j, layer, zero), 0)
      FORM(u32(surf3Dread<u16>(setting.volume, n % 16 * 2, n / 16 % 8, n / 128 % 4)))
      FORM(surf2DLayeredwrite(i * j + layer, setting.planes, 4 * i, j, layer, zero), 0)
      FORM(surf2DLayeredread<u32>(setting.planes, n % 16 * 4, n / 16 % 8, n / 128 % 3))
  }
  return nullptr;
}

constexpr int FORM_COUNT = __COUNTER__;

struct Texel {
  const char* name;
  cudaChannelFormatDesc channels;
  cudaTextureReadMode read;
  bool filterable;
  int bytes() const { return (channels.x + channels.y + channels.z + channels.w) / 8; }
};

constexpr auto REAL = cudaChannelFormatKindFloat, SIGNED = cudaChannelFormatKindSigned, UNSIGNED = cudaChannelFormatKindUnsigned;
const Texel TEXELS[] = {
    {"float4", {32, 32, 32, 32, REAL}, cudaReadModeElementType, true},
    {"float", {32, 0, 0, 0, REAL}, cudaReadModeElementType, true},
    {"half2", {16, 16, 0, 0, REAL}, cudaReadModeElementType, true},
    {"unorm8x4", {8, 8, 8, 8, UNSIGNED}, cudaReadModeNormalizedFloat, true},
    {"snorm8x2", {8, 8, 0, 0, SIGNED}, cudaReadModeNormalizedFloat, true},
    {"unorm16", {16, 0, 0, 0, UNSIGNED}, cudaReadModeNormalizedFloat, true},
    {"snorm16x2", {16, 16, 0, 0, SIGNED}, cudaReadModeNormalizedFloat, true},
    {"char4", {8, 8, 8, 8, SIGNED}, cudaReadModeElementType, false},
    {"ushort2", {16, 16, 0, 0, UNSIGNED}, cudaReadModeElementType, false},
    {"int", {32, 0, 0, 0, SIGNED}, cudaReadModeElementType, false},
};

// Floats of both signs, from 1/128 to 2 in size.
std::vector<u32> contents(const Texel& texel, u32 seed) {
  std::vector<u32> words(8192);
  for (u32& word : words) {
    word = mix(seed++);
    if (texel.channels.f == REAL) word = texel.channels.x == 32 ? word & 0x83ffffff | 0x3c000000 : word & 0x9fff9fff | 0x20002000;
  }
  return words;
}

void fill(cudaArray_t array, const Texel& texel, cudaExtent extent, u32 seed = 0) {
  std::vector<u32> words = contents(texel, seed);
  cudaMemcpy3DParms copy = {};
  copy.extent = {extent.width, extent.height ? extent.height : 1, extent.depth ? extent.depth : 1};
  copy.srcPtr = {words.data(), extent.width * texel.bytes(), extent.width, copy.extent.height};
  copy.dstArray = array;
  copy.kind = cudaMemcpyHostToDevice;
  check(cudaMemcpy3D(&copy));
}

cudaResourceDesc make_array(const Texel& texel, cudaExtent extent, unsigned flags = 0) {
  cudaResourceDesc resource = {cudaResourceTypeArray};
  check(cudaMalloc3DArray(&resource.res.array.array, &texel.channels, extent, flags));
  fill(resource.res.array.array, texel, extent);
  return resource;
}

cudaResourceDesc make_resource(Geometry geometry, const Texel& texel, size_t width, size_t height) {
  cudaResourceDesc resource = {};
  switch (geometry) {
    case LINE: return make_array(texel, {width, 0, 0});
    case PLANE: return make_array(texel, {width, height, 0});
    case WIDE: return make_array(texel, {1000, height, 0});
    case VOLUME: return make_array(texel, {width, height, 4});
    case LINES: return make_array(texel, {width, 0, 3}, cudaArrayLayered);
    case PLANES: return make_array(texel, {width, height, 3}, cudaArrayLayered);
    case CUBE: return make_array(texel, {height, height, 6}, cudaArrayCubemap);
    case CUBES: return make_array(texel, {height, height, 12}, cudaArrayCubemap | cudaArrayLayered);
    case MIPMAP:
      resource.resType = cudaResourceTypeMipmappedArray;
      check(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &texel.channels, {width, height, 0}, 3));
      for (int level = 0; level < 3; level++) {
        cudaArray_t array;
        check(cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, level));
        fill(array, texel, {width >> level, height >> level, 0}, 1000 * level);
      }
      return resource;
    default:
      void* memory;
      check(cudaMalloc(&memory, 4096));
      check(cudaMemcpy(memory, contents(texel, 0).data(), 4096, cudaMemcpyHostToDevice));
      resource.resType = geometry == BUFFER ? cudaResourceTypeLinear : cudaResourceTypePitch2D;
      if (geometry == BUFFER) resource.res.linear = {memory, texel.channels, width * texel.bytes()};
      else resource.res.pitch2D = {memory, texel.channels, width, height, 512};
      return resource;
  }
}

void run_forms(Harness& harness, const Setting& chosen, const std::string& title) {
  check(cudaMemcpyToSymbol(setting, &chosen, sizeof chosen));
  for (int form = 0; form < FORM_COUNT; form++) harness.run(form, title);
}

void run_texture(Harness& harness, Geometry geometry, const Texel& texel, bool linear, bool normalized, int mode) {
  const char* modes[] = {" wrap", " clamp", " mirror", " border"};
  size_t width = mode % 2 ? 16 : 13, height = mode % 2 ? 8 : 7;
  cudaTextureDesc how = {};
  for (auto& own : how.addressMode) own = cudaTextureAddressMode(mode);
  how.filterMode = how.mipmapFilterMode = linear ? cudaFilterModeLinear : cudaFilterModePoint;
  how.readMode = texel.read;
  how.normalizedCoords = normalized;
  how.maxMipmapLevelClamp = 2;
  if (texel.filterable && linear) how.borderColor[0] = 0.25f, how.borderColor[3] = 0.7f;
  cudaResourceDesc resource = make_resource(geometry, texel, width, height);
  cudaResourceDesc gathered = make_array(texel, {width, height, 0}, cudaArrayTextureGather);
  cudaTextureObject_t pair[2];
  check(cudaCreateTextureObject(&pair[0], &gathered, &how, nullptr));
  check(cudaCreateTextureObject(&pair[1], &resource, &how, nullptr));
  check(cudaMemcpyToSymbol(per_lane, pair, sizeof pair));
  Setting chosen = {geometry, pair[1]};
  chosen.scale = normalized ? float3{1, 1, 1} : float3{float(width), float(height), 4};
  run_forms(harness, chosen, std::string(" ") + texel.name + (linear ? " linear" : " point") + modes[mode] + (normalized ? " normalized" : ""));
}

cudaSurfaceObject_t make_surface(const Texel& texel, cudaExtent extent, unsigned flags = 0) {
  cudaResourceDesc resource = make_array(texel, extent, flags | cudaArraySurfaceLoadStore);
  cudaSurfaceObject_t surface;
  check(cudaCreateSurfaceObject(&surface, &resource));
  return surface;
}

int main(int argc, char** argv) {
  Harness harness(argc, argv);
  for (int linear = 0; linear < 2; linear++) {
    for (const Texel& texel : TEXELS) {
      if (!linear) run_texture(harness, BUFFER, texel, false, false, cudaAddressModeClamp);
      if (linear && !texel.filterable) continue;
      for (Geometry geometry : {LINE, PLANE, VOLUME}) run_texture(harness, geometry, texel, linear, false, cudaAddressModeBorder);
    }
    for (int mode = 0; mode < 4; mode++) {
      for (Geometry geometry : {LINE, PLANE, VOLUME}) run_texture(harness, geometry, TEXELS[0], linear, true, mode);
      if (mode != cudaAddressModeBorder) run_texture(harness, PLANE, TEXELS[0], linear, false, mode);
    }
    for (Geometry geometry : {PITCHED, LINES, PLANES, CUBE, CUBES, MIPMAP})
      for (int mode = 0; mode < 2; mode++) run_texture(harness, geometry, TEXELS[0], linear, true, mode);
  }
  Setting surfaces = {SURFACES};
  surfaces.line = make_surface(TEXELS[9], {16, 0, 0});
  surfaces.plane = make_surface(TEXELS[0], {16, 8, 0});
  surfaces.volume = make_surface(TEXELS[5], {16, 8, 4});
  surfaces.planes = make_surface(TEXELS[9], {16, 8, 3}, cudaArrayLayered);
  run_forms(harness, surfaces, "");
  for (int mode = 0; mode < 4; mode++)
    for (int kind = 0; kind < 3; kind++) run_texture(harness, WIDE, TEXELS[1], kind != 0, kind != 2, mode);
}
