// Launches from several host threads, and from children forked before and after CUDA is in use.
#include <sys/wait.h>
#include <unistd.h>
#include <thread>
#include <vector>
#include "show.h"

__device__ int launches;
__global__ void count() { atomicAdd(&launches, 1); }

void launch_from_threads(const char* who) {
  std::vector<std::thread> threads;
  for (int i = 0; i < 8; i++)
    threads.emplace_back([] {
      for (int round = 0; round < 25; round++) count<<<1, 1, 0, cudaStreamPerThread>>>();
      MUST(cudaStreamSynchronize(cudaStreamPerThread));
    });
  for (std::thread& thread : threads) thread.join();
  int total;
  MUST(cudaMemcpyFromSymbol(&total, launches, sizeof total));
  printf("%s: %d\n", who, total);
}

template <class Job> void in_child(Job job) {
  fflush(stdout);
  if (fork() == 0) job(), exit(0);
  wait(nullptr);
}

int main() {
  in_child([] { launch_from_threads("early child"); });
  launch_from_threads("parent");
  in_child([] { printf("late child: %s\n", cudaGetErrorName(cudaDeviceSynchronize())); });
}
