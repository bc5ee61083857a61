// The driver API, alone and beside the runtime.
#include "show_driver.h"

const char* CALLER = R"(
.version 8.0
.target sm_75
.address_size 64
.visible .global .u32 bias = 100;
.extern .func (.param .u32 y) triple(.param .u32 x);
.visible .entry fill(.param .u64 out, .param .u32 step) {
  .reg .u32 a, b, lane; .reg .u64 p; .param .u32 x; .param .u32 y;
  mov.u32 lane, %tid.x; ld.param.u32 a, [step]; mul.lo.u32 a, a, lane;
  st.param.u32 [x], a; call (y), triple, (x); ld.param.u32 a, [y];
  ld.global.u32 b, [bias]; add.u32 a, a, b;
  ld.param.u64 p, [out]; mad.wide.u32 p, lane, 4, p; st.u32 [p], a;
})";
const char* CALLEE = R"(
.version 8.0
.target sm_75
.address_size 64
.visible .func (.param .u32 y) triple(.param .u32 x) {
  .reg .u32 a;
  ld.param.u32 a, [x]; mul.lo.u32 a, a, 3; st.param.u32 [y], a; ret;
})";

__global__ void negate(int* values) { values[threadIdx.x] *= -1; }

int main() {
  CUdevice device;
  CUcontext context, current;
  MUST(cuInit(0));
  RESULT(cuDeviceGet(&device, 1));
  RESULT(cuCtxGetDevice(&device));
  MUST(cuDevicePrimaryCtxRetain(&context, 0));
  MUST(cuCtxPushCurrent(context));
  MUST(cuCtxGetCurrent(&current));
  VALUE(current == context);

  CUlinkState link;
  CUmodule module;
  CUlibrary library;
  CUkernel kernel;
  CUfunction fill;
  CUdeviceptr memory, bias;
  void* cubin;
  size_t size, offset;
  MUST(cuLinkCreate(0, nullptr, nullptr, &link));
  for (const char* ptx : {CALLER, CALLEE})
    MUST(cuLinkAddData(link, CU_JIT_INPUT_PTX, (void*)ptx, strlen(ptx) + 1, "input", 0, nullptr, nullptr));
  MUST(cuLinkComplete(link, &cubin, &size));
  MUST(cuModuleLoadData(&module, cubin));
  MUST(cuLibraryLoadData(&library, cubin, nullptr, nullptr, 0, nullptr, nullptr, 0));
  RESULT(cuModuleGetFunction(&fill, module, "absent"));
  MUST(cuModuleGetFunction(&fill, module, "fill"));
  MUST(cuLibraryGetKernel(&kernel, library, "fill"));
  MUST(cuFuncGetParamInfo(fill, 1, &offset, &size));
  printf("parameter 1: %zu bytes at %zu\n", size, offset);
  RESULT(cuFuncGetParamInfo(fill, 2, &offset, &size));
  RESULT(cuMemAlloc(&memory, 0));
  MUST(cuMemAlloc(&memory, 16));

  int step = 1;
  void* arguments[] = {&memory, &step};
  MUST(cuLaunchKernel(fill, 1, 1, 1, 4, 1, 1, 0, 0, arguments, nullptr));
  show("launched", memory);
  MUST(cuModuleGetGlobal(&bias, &size, module, "bias"));
  MUST(cuMemsetD32(bias, 500, 1));
  struct { CUdeviceptr out; int step; } packed = {memory, 2};
  size = 12;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  MUST(cuLaunchKernel(fill, 1, 1, 1, 4, 1, 1, 0, 0, nullptr, extra));
  show("packed", memory);
  CUlaunchConfig configuration = {1, 1, 1, 2, 1, 1};
  MUST(cuLaunchKernelEx(&configuration, (CUfunction)kernel, arguments, nullptr));
  show("library", memory);
  RESULT(cuLaunchKernel(fill, 1, 1, 1, 2000, 1, 1, 0, 0, arguments, nullptr));
  negate<<<1, 4>>>((int*)memory);
  show("runtime", memory);

  int grid, block;
  unsigned type;
  MUST(cuOccupancyMaxPotentialBlockSize(&grid, &block, fill, nullptr, 30000, 700));
  printf("best %d x %d\n", grid, block);
  MUST(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, memory + 4));
  VALUE(type);
  RESULT(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (CUdeviceptr)&type));
  MUST(cuMemsetD16(memory, 0x102, 8));
  int corner[2] = {7, 8};
  CUDA_MEMCPY2D copy = {};
  copy.srcMemoryType = CU_MEMORYTYPE_HOST, copy.srcHost = corner, copy.srcPitch = 4;
  copy.dstMemoryType = CU_MEMORYTYPE_DEVICE, copy.dstDevice = memory, copy.dstPitch = 8;
  copy.dstXInBytes = copy.WidthInBytes = 4, copy.Height = 2;
  MUST(cuMemcpy2DUnaligned(&copy));
  show("rows", memory);

  void* found;
  CUdriverProcAddressQueryResult status;
  MUST(cuGetProcAddress("cuMemFree", &found, 12000, 0, &status));
  RESULT(((CUresult (*)(CUdeviceptr))found)(memory));
  RESULT(cuMemFree(memory));
  RESULT(cuGetProcAddress("cuAbsent", &found, 12000, 0, &status));
  VALUE(status);
  CUmodule failed;
  RESULT(cuModuleLoadData(&failed, ".version 8.0\n.target sm_75\nnonsense"));
  RESULT(cuModuleLoadData(&failed, "this is no image at all"));
  RESULT(cuModuleLoad(&failed, "absent.cubin"));
  RESULT(cuModuleUnload(module));
  RESULT(cuLinkDestroy(link));
}
