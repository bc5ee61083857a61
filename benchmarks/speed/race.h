// Times a job as a plain loop on one host thread and as a kernel.
#pragma once
#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>
#include "../../corpus/corpus.h"

template <class Job> __global__ void each(Job job, uint32_t* out) { out[thread_id()] = job(thread_id()); }

template <class Work> double seconds(Work work) {
  double best = INFINITY;
  for (int run = 0; run < 3; run++) {
    auto begin = std::chrono::steady_clock::now();
    work();
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - begin).count());
  }
  return best;
}

// The host does not fuse multiply-adds, so one float result in a hundred may differ.
inline double print_ratio(const char* name, double loop, double kernel, const std::vector<uint32_t>& expected,
                          const std::vector<uint32_t>& got) {
  size_t wrong = 0;
  for (size_t i = 0; i < got.size(); i++) wrong += got[i] != expected[i];
  const char* verdict = wrong <= got.size() / 100 ? "agree" : "DIFFER";
  printf("%-10s %8.4f %8.4f %7.3f %s\n", name, loop, kernel, kernel / loop, verdict);
  return kernel / loop;
}

// `on_host` and `launch` each fill `n` results.
template <class Loop, class Launch> double race_whole(const char* name, int n, Loop on_host, Launch launch) {
  std::vector<uint32_t> expected(n);
  Buffer<uint32_t> out(n);
  double loop = seconds([&] { on_host(expected.data()); });
  double kernel = seconds([&] { launch(out.data); CHECK(cudaDeviceSynchronize()); });
  return print_ratio(name, loop, kernel, expected, out.download());
}

// `on_host` gives one result.
template <class OnHost, class Launch> double race(const char* name, int n, OnHost on_host, Launch launch) {
  return race_whole(name, n, [&](uint32_t* out) { for (int i = 0; i < n; i++) out[i] = on_host(i); }, launch);
}

template <class Job> double race(const char* name, int n, Job on_host, Job on_device) {
  return race(name, n, on_host, [&](uint32_t* out) { each<<<n / 256, 256>>>(on_device, out); });
}
