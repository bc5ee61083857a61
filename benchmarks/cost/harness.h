// Runs a list of jobs. `time BLOCKS` measures each on a GPU, which the blocks should fill many
// times over; `once BLOCKS` launches each one time, for lanescope to estimate.
#pragma once
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

constexpr int threads = 256;
constexpr int rounds = 64;

using Kernel = void (*)(uint32_t* values, float share, int shift);

// Lanes decide in runs of 2^shift, and `share` of the runs take the first side.
struct Job {
  std::string name;
  Kernel kernel;
  float share = 0;
  int shift = 0;
};

__device__ inline int thread_id() { return blockIdx.x * blockDim.x + threadIdx.x; }

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "%s\n", cudaGetErrorString(status));
  exit(1);
}

inline void launch(const Job& job, uint32_t* values, int blocks) {
  check(cudaMemset(values, 0x3f, size_t(blocks) * threads * sizeof *values));
  job.kernel<<<blocks, threads>>>(values, job.share, job.shift);
}

inline float median_microseconds(const Job& job, uint32_t* values, int blocks) {
  cudaEvent_t begin, end;
  check(cudaEventCreate(&begin));
  check(cudaEventCreate(&end));
  std::vector<float> times(5);
  for (float& time : times) {
    launch(job, values, blocks);  // Keeps the GPU busy while the timed launch is queued.
    check(cudaEventRecord(begin));
    job.kernel<<<blocks, threads>>>(values, job.share, job.shift);
    check(cudaEventRecord(end));
    check(cudaEventSynchronize(end));
    check(cudaEventElapsedTime(&time, begin, end));
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2] * 1000;
}

inline int run(int argc, char** argv, const std::vector<Job>& jobs) {
  bool timing = argc == 3 && !strcmp(argv[1], "time");
  if (!timing && (argc != 3 || strcmp(argv[1], "once"))) {
    fprintf(stderr, "usage: %s time|once BLOCKS\n", argv[0]);
    return 2;
  }
  int blocks = atoi(argv[2]);
  uint32_t* values;
  check(cudaMalloc(&values, size_t(blocks) * threads * sizeof *values));
  if (timing) printf("job\tblocks\tmicroseconds\n");
  for (const Job& job : jobs) {
    if (timing) {
      printf("%s\t%d\t%.1f\n", job.name.c_str(), blocks, median_microseconds(job, values, blocks));
    } else {
      launch(job, values, blocks);
      puts(job.name.c_str());
    }
  }
  check(cudaDeviceSynchronize());
  return 0;
}
