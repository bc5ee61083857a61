#include "show.h"

__device__ int table[4] = {1, 2, 3, 4};
__constant__ int factors[4];
__managed__ int counter = 40;

__global__ void scale(int* values) {
  values[threadIdx.x] = table[threadIdx.x] * factors[threadIdx.x];
  atomicAdd(&counter, 1);
}

void describe(const char* name, const void* pointer) {
  cudaPointerAttributes is;
  MUST(cudaPointerGetAttributes(&is, pointer));
  printf("%s: type %d, device %d, on device %d, on host %d\n", name, is.type, is.device,
         is.devicePointer == pointer, is.hostPointer == pointer);
}

void kinds() {
  int *device, *managed, *pinned, *pooled, *mapped, *symbol;
  static int own[1024];
  unsigned flags;
  int fours[] = {4, 4, 4, 4};
  MUST(cudaMemcpyToSymbol(factors, fours, sizeof fours));
  MUST(cudaMalloc(&device, 16));
  MUST(cudaMallocManaged(&managed, 16));
  MUST(cudaHostAlloc(&pinned, 16, cudaHostAllocPortable));
  MUST(cudaMallocAsync(&pooled, 16, 0));
  MUST(cudaGetSymbolAddress((void**)&symbol, table));
  describe("unregistered", own);
  MUST(cudaHostRegister(own, sizeof own, 0));
  describe("device", device + 1), describe("managed", managed), describe("pinned", pinned);
  describe("pooled", pooled), describe("registered", own), describe("symbol", symbol);
  describe("managed variable", &counter), describe("null", nullptr);
  VALUE(size_t(device) % 256);
  MUST(cudaHostGetFlags(&flags, pinned));
  VALUE(flags);
  MUST(cudaHostGetDevicePointer(&mapped, own, 0));
  for (int* values : {managed, pinned, mapped}) scale<<<1, 4>>>(values);
  MUST(cudaDeviceSynchronize());
  show("managed", managed, 4), show("pinned", pinned, 4), show("registered", own, 4);
  VALUE(counter);

  STATUS(cudaMemPrefetchAsync(managed, 16, {cudaMemLocationTypeDevice, 0}, 0));
  STATUS(cudaMemAdvise(managed, 16, cudaMemAdviseSetReadMostly, {cudaMemLocationTypeDevice, 0}));
  STATUS(cudaMemPrefetchAsync(device, 16, {cudaMemLocationTypeDevice, 0}, 0));
  STATUS(cudaHostRegister(own + 4, 16, 0));
  STATUS(cudaHostGetDevicePointer(&mapped, fours, 0));
  STATUS(cudaFree(pinned));
  STATUS(cudaFree(device + 1));
  STATUS(cudaFreeHost(device));
  STATUS(cudaFreeHost(own));
  STATUS(cudaHostUnregister(own));
  STATUS(cudaHostUnregister(own));
  STATUS(cudaFreeAsync(pooled, 0));
  STATUS(cudaFreeHost(pinned));
  STATUS(cudaFree(managed));
  STATUS(cudaFree(device));
  STATUS(cudaFree(device));
  STATUS(cudaFree(nullptr));
  STATUS(cudaFreeHost(nullptr));
}

void sizes() {
  void* pointer = &pointer;
  size_t free, total, pitch;
  STATUS(cudaMalloc(&pointer, 0));
  VALUE(pointer);
  STATUS(cudaMallocManaged(&pointer, 0));
  STATUS(cudaMallocHost(&pointer, 0));
  STATUS(cudaMalloc((void**)nullptr, 4));
  MUST(cudaMemGetInfo(&free, &total));
  VALUE(free > 0 && free <= total);
  STATUS(cudaMalloc(&pointer, total + 1));
  STATUS(cudaMalloc(&pointer, size_t(-1)));
  STATUS(cudaMallocPitch(&pointer, &pitch, 513, 2));
  VALUE(pitch);
  STATUS(cudaMallocPitch(&pointer, &pitch, 0, 2));
  VALUE(pitch);
}

void copies() {
  int host[16] = {5, 6, 7, 8}, back[16] = {}, *device, *other;
  size_t size;
  MUST(cudaMalloc(&device, 16));
  MUST(cudaMalloc(&other, 16));
  STATUS(cudaMemcpy(device, host, 16, cudaMemcpyDefault));
  STATUS(cudaMemcpy(other, device, 16, cudaMemcpyHostToDevice));
  STATUS(cudaMemcpy(back, device, 16, cudaMemcpyHostToDevice));
  STATUS(cudaMemcpy(device, host, 16, cudaMemcpyDeviceToHost));
  STATUS(cudaMemcpy(device, host, 16, cudaMemcpyDeviceToDevice));
  STATUS(cudaMemcpy(back, host, 16, cudaMemcpyDeviceToHost));
  STATUS(cudaMemcpy(back, host, 16, cudaMemcpyHostToDevice));
  STATUS(cudaMemcpy(back, device, 16, cudaMemcpyHostToHost));
  STATUS(cudaMemcpy(device, host, 20, cudaMemcpyHostToDevice));
  STATUS(cudaMemcpy(back, device + 2, 12, cudaMemcpyDeviceToHost));
  STATUS(cudaMemcpy(nullptr, host, 4, cudaMemcpyHostToDevice));
  STATUS(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
  STATUS(cudaMemcpy(device, host, 4, cudaMemcpyKind(7)));
  STATUS(cudaMemset(device, 0, 17));
  STATUS(cudaMemset(host, 0, 4));
  STATUS(cudaMemset(nullptr, 0, 0));
  MUST(cudaMemset(device + 1, 0x101, 2));
  MUST(cudaMemcpy(back, device, 16, cudaMemcpyDeviceToHost));
  show("set", back, 4);

  STATUS(cudaMemcpyToSymbol(table, host, 8, 8));
  STATUS(cudaMemcpyToSymbol(table, host, 12, 8));
  STATUS(cudaMemcpyToSymbol(table, host, 4, 0, cudaMemcpyDeviceToHost));
  STATUS(cudaMemcpyToSymbol(host, host, 4));
  STATUS(cudaMemcpyFromSymbol(back, table, 16));
  show("table", back, 4);
  STATUS(cudaMemcpyFromSymbol(back, counter, 4));
  MUST(cudaGetSymbolSize(&size, factors));
  VALUE(back[0] + size);
}

void rows_and_slices() {
  unsigned char host[2][3][4], back[2][3][4] = {};
  for (int i = 0; i < 24; i++) (&host[0][0][0])[i] = i;
  cudaPitchedPtr box;
  MUST(cudaMalloc3D(&box, {4, 3, 2}));
  printf("box: %zu %zu %zu\n", box.pitch, box.xsize, box.ysize);
  MUST(cudaMemset3D(box, 99, {4, 3, 2}));
  cudaMemcpy3DParms copy = {};
  copy.srcPtr = {host, 4, 4, 3}, copy.srcPos = {1, 1, 0};
  copy.dstPtr = box, copy.dstPos = {2, 0, 0};
  copy.extent = {2, 2, 2}, copy.kind = cudaMemcpyHostToDevice;
  MUST(cudaMemcpy3D(&copy));
  MUST(cudaMemset2D(box.ptr, box.pitch, 50, 1, 4));
  MUST(cudaMemcpy2D(back, 4, box.ptr, box.pitch, 4, 6, cudaMemcpyDeviceToHost));
  show("slices", &back[0][0][0], 24);
  STATUS(cudaMemcpy2D(back, 3, box.ptr, box.pitch, 4, 2, cudaMemcpyDeviceToHost));
  STATUS(cudaMemcpy2D(back, 1, box.ptr, box.pitch, 1, 7, cudaMemcpyDeviceToHost));
  STATUS(cudaMemset2D(box.ptr, 2, 0, 4, 2));
}

void pools() {
  cudaMemPool_t pool;
  cudaMemPoolProps properties = {cudaMemAllocationTypePinned, {}, {cudaMemLocationTypeDevice, 0}};
  uint64_t threshold = 1 << 20, used, most;
  void *first, *second;
  MUST(cudaMemPoolCreate(&pool, &properties));
  MUST(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
  MUST(cudaMallocFromPoolAsync(&first, 4096, pool, 0));
  MUST(cudaMallocFromPoolAsync(&second, 1024, pool, 0));
  MUST(cudaFreeAsync(first, 0));
  MUST(cudaStreamSynchronize(0));
  MUST(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
  MUST(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &most));
  printf("pool: %lu of at most %lu\n", used, most);
  STATUS(cudaFree(second));
  STATUS(cudaMemPoolDestroy(pool));
}

int main() { kinds(), sizes(), copies(), rows_and_slices(), pools(); }
