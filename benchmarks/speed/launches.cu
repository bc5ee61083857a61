// Prints the microseconds that each of 100,000 small launches takes. With an argument, it waits for each.
#include <chrono>
#include "../../corpus/corpus.h"

__global__ void step(uint32_t* values) {
  uint32_t x = values[thread_id()];
  values[thread_id()] = x % 2 ? scramble(x) : x / 3 + 1;
}

int main(int arguments, char**) {
  const int launches = 100000;
  Buffer<uint32_t> values(256, scramble);
  auto begin = std::chrono::steady_clock::now();
  for (int i = 0; i < launches; i++) {
    step<<<2, 128>>>(values);
    if (arguments > 1) CHECK(cudaDeviceSynchronize());
  }
  CHECK(cudaDeviceSynchronize());
  std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - begin;
  printf("%.1f\n", taken.count() / launches);
}
