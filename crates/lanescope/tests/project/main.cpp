#include <cstdio>
#include <cstdlib>
#include <cuda.h>
#include <cuda_profiler_api.h>
#include <cuda_runtime.h>

void launch(int* out, int threads);

int main(int, char** argv) {
  int threads = atoi(argv[1]), sum = 0, *out;
  if (cuInit(0) || cudaMallocManaged(&out, threads * sizeof(int))) return 1;
  launch(out, threads);
  if (cudaDeviceSynchronize()) return 1;
  for (int i = 0; i < threads; i++) sum += out[i];
  printf("sum %d\n", sum);
}
