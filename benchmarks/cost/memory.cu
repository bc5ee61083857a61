// Common ways of reading memory, with more and more arithmetic, to find where memory stops setting
// the pace.
#include "three_ways.h"

STEP(Affine, x * 0.75f + 0.3f);

enum Access { stream, neighbours, table, gather };

template <Access access, int Steps> __global__ void read_and_work(uint32_t* values, float, int) {
  uint32_t own = thread_id(), last = gridDim.x * threads - 1, bits = values[own];
  uint32_t random = HashA::step(HashB::step(HashA::step(own)));
  if (access == neighbours) bits += values[min(own + 1, last)] + values[min(own + 2, last)];
  if (access == table) bits += values[random % 256];
  if (access == gather) bits += values[__umulhi(random, last)];
  values[own] = __float_as_uint(side<Affine, Steps>(__uint_as_float(bits)));
}

template <Access access, int... Steps> void add(std::string name) {
  (jobs.push_back({name + " " + std::to_string(Steps), read_and_work<access, Steps>}), ...);
}

int main(int argc, char** argv) {
  add<stream, 1, 16, 32, 64, 96, 128, 192, 256, 512>("stream");
  add<neighbours, 1, 32, 64, 128, 256, 512>("neighbours");
  add<table, 1, 32, 64, 128, 256, 512>("table");
  add<gather, 1, 64, 128, 256, 512, 1024, 2048>("gather");
  return run(argc, argv, jobs);
}
