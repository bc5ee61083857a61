#include "show.h"

__managed__ float seen[8];

#define SAMPLE(name, ...) \
  __global__ void name(cudaTextureObject_t texture) { int i = threadIdx.x; seen[i] = __VA_ARGS__; }
SAMPLE(linear, tex1Dfetch<int>(texture, 3 * i))
SAMPLE(line, tex1D<float>(texture, i * 0.25f - 0.5f))
SAMPLE(plane, tex2D<float>(texture, i * 0.75f - 1, 1.25f))
SAMPLE(bytes, tex2D<float4>(texture, i, 1).z * 255)
SAMPLE(volume, tex3D<float>(texture, 1, i % 2, i / 2))
SAMPLE(layers, tex2DLayered<float>(texture, i % 4, 1, i / 4))
SAMPLE(cube, texCubemap<float>(texture, i == 0 ? 1 : -0.5f, i == 1 ? -1 : 0.25f, i < 2 ? 0.25f : i - 4.25f))
SAMPLE(levels, tex2DLod<float>(texture, 0.3f, 0.3f, i * 0.25f))
SAMPLE(surface, (surf2Dwrite(100.f + i, texture, 4 * (i % 4), i / 4), surf2Dread<float>(texture, 4 * i, 3, cudaBoundaryModeZero)))

float counting[96];
const cudaChannelFormatDesc FLOATS = cudaCreateChannelDesc<float>();

void upload(cudaArray_t array, cudaExtent extent, float* from = counting) {
  cudaMemcpy3DParms copy = {};
  copy.srcPtr = {from, extent.width * 4, extent.width, extent.height};
  copy.dstArray = array, copy.extent = extent, copy.kind = cudaMemcpyHostToDevice;
  MUST(cudaMemcpy3D(&copy));
}

cudaResourceDesc array_of(cudaExtent extent, unsigned flags = 0) {
  cudaResourceDesc resource = {cudaResourceTypeArray};
  MUST(cudaMalloc3DArray(&resource.res.array.array, &FLOATS, extent, flags));
  upload(resource.res.array.array, {extent.width, max(extent.height, 1ul), max(extent.depth, 1ul)});
  return resource;
}

void sample(const char* name, void (*kernel)(cudaTextureObject_t), cudaResourceDesc resource, cudaTextureDesc how) {
  cudaTextureObject_t texture;
  MUST(cudaCreateTextureObject(&texture, &resource, &how, nullptr));
  kernel<<<1, 8>>>(texture);
  MUST(cudaDeviceSynchronize());
  show(name, seen, 8);
  MUST(cudaDestroyTextureObject(texture));
}

int main() {
  for (int i = 0; i < 96; i++) counting[i] = i;
  const cudaTextureDesc nearest = {{cudaAddressModeClamp, cudaAddressModeClamp, cudaAddressModeClamp}};
  cudaTextureDesc how = nearest;
  cudaTextureObject_t texture;

  int* memory;
  MUST(cudaMallocManaged(&memory, 1024));
  for (int i = 0; i < 256; i++) memory[i] = i << 16 | 1;
  cudaResourceDesc resource = {cudaResourceTypeLinear};
  resource.res.linear = {memory, cudaCreateChannelDesc<int>(), 64};
  sample("linear", linear, resource, nearest);
  how.readMode = cudaReadModeNormalizedFloat;
  STATUS(cudaCreateTextureObject(&texture, &resource, &how, nullptr));
  resource = {cudaResourceTypePitch2D};
  resource.res.pitch2D = {memory, cudaCreateChannelDesc<uchar4>(), 5, 2, 512};
  sample("bytes", bytes, resource, how);
  how = nearest, how.filterMode = cudaFilterModeLinear;
  STATUS(cudaCreateTextureObject(&texture, &resource, &how, nullptr));

  resource = array_of({4, 4, 0}, cudaArraySurfaceLoadStore);
  sample("nearest", plane, resource, nearest);
  sample("filtered", plane, resource, how);
  how = {{cudaAddressModeBorder, cudaAddressModeBorder}}, how.borderColor[0] = -1;
  sample("border", plane, resource, how);
  sample("wrap needs normalized coordinates", plane, resource, {});
  how = {}, how.normalizedCoords = 1;
  sample("wrap", line, array_of({4, 0, 0}), how);
  how.addressMode[0] = cudaAddressModeMirror;
  sample("mirror", line, array_of({4, 0, 0}), how);
  sample("volume", volume, array_of({2, 2, 4}), nearest);
  sample("layers", layers, array_of({4, 2, 2}, cudaArrayLayered), nearest);
  how = nearest, how.normalizedCoords = 1;
  sample("cube", cube, array_of({4, 4, 6}, cudaArrayCubemap), how);

  cudaResourceDesc mipmap = {cudaResourceTypeMipmappedArray}, read;
  cudaArray_t level;
  MUST(cudaMallocMipmappedArray(&mipmap.res.mipmap.mipmap, &FLOATS, {4, 4, 0}, 3));
  for (size_t i = 0; i < 3; i++) {
    MUST(cudaGetMipmappedArrayLevel(&level, mipmap.res.mipmap.mipmap, i));
    upload(level, {4ul >> i, 4ul >> i, 1}, counting + 20 * i);
  }
  how.mipmapFilterMode = cudaFilterModeLinear, how.maxMipmapLevelClamp = 2;
  sample("levels", levels, mipmap, how);

  cudaSurfaceObject_t written;
  float back[8];
  MUST(cudaCreateSurfaceObject(&written, &resource));
  MUST(cudaGetSurfaceObjectResourceDesc(&read, written));
  VALUE(read.res.array.array == resource.res.array.array);
  surface<<<1, 8>>>(written);
  MUST(cudaMemcpy2DFromArray(back, 8, resource.res.array.array, 4, 0, 8, 4, cudaMemcpyDeviceToHost));
  show("surface reads", seen, 8), show("surface writes", back, 8);
  STATUS(cudaMemcpy2DFromArray(back, 16, resource.res.array.array, 4, 0, 16, 1, cudaMemcpyDeviceToHost));
  cudaChannelFormatDesc three = {32, 32, 32, 0, cudaChannelFormatKindFloat};
  STATUS(cudaMallocArray(&level, &three, 4, 4));
  STATUS(cudaMallocArray(&level, &FLOATS, 0, 4));
  STATUS(cudaDestroySurfaceObject(written));
  STATUS(cudaFreeArray(resource.res.array.array));
}
