// `launches ENDING` launches `first` and `second` in turn, three times each, in blocks of 1 to 6
// threads. Then it ends in the way that ENDING says.
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <unistd.h>

__global__ void first(int* total) { atomicAdd(total, 1); }
__global__ void second(int* total) { atomicAdd(total, 100); }

int main(int argc, char** argv) {
  int* total;
  cudaMallocManaged(&total, sizeof(int));
  *total = 0;
  for (int threads = 1; threads <= 6; threads += 2) {
    first<<<1, threads>>>(total);
    second<<<1, threads + 1>>>(total);
  }
  cudaDeviceSynchronize();
  printf("total %d\n", *total);
  fflush(stdout);

  std::string ending = argc > 1 ? argv[1] : "0";
  if (ending == "crash") raise(SIGSEGV);
  if (ending == "kill") raise(SIGKILL);
  if (ending == "wait") sleep(600);
  return atoi(ending.c_str());
}
