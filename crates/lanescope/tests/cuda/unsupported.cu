// `unsupported CASE` asks for something that lanescope refuses, and then exits as if all were well.
#include "show.h"

__global__ void parent() { cudaMemcpy3DAsync(nullptr); }
__global__ void __block_size__((32, 1, 1), (2, 1, 1)) paired() {}

int main(int, char** argv) {
  cudaIpcMemHandle_t handle;
  if (!strcmp(argv[1], "call")) cudaIpcGetMemHandle(&handle, nullptr);
  if (!strcmp(argv[1], "clusters")) paired<<<2, 1>>>();
  if (!strcmp(argv[1], "nested")) parent<<<1, 1>>>();
  cudaDeviceSynchronize();
  puts(cudaGetErrorName(cudaGetLastError()));
}
