// What one thread does in each job of speed.cu.
#pragma once
#include "../../corpus/corpus.h"

struct Mandelbrot {
  int width, height;
  __host__ __device__ uint32_t operator()(int i) const {
    float cx = 3.0f * (i % width) / width - 2, cy = 3.0f * (i / width) / height - 1.5f, x = 0, y = 0;
    int k = 0;
    for (; k < 256 && x * x + y * y < 4; k++) {
      float next = x * x - y * y + cx;
      y = 2 * x * y + cy;
      x = next;
    }
    return k;
  }
};

struct Collatz {
  __host__ __device__ uint32_t operator()(int i) const {
    uint32_t steps = 0;
    for (uint64_t n = i + 1; n != 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
    return steps;
  }
};

struct Search {
  const uint32_t* sorted;
  int n;
  __host__ __device__ uint32_t operator()(int i) const {
    uint32_t key = scramble(i) % sorted[n - 1];
    int low = 0, high = n - 1;
    while (low <= high) {
      int middle = (low + high) / 2;
      if (sorted[middle] == key) return middle;
      if (sorted[middle] < key) low = middle + 1;
      else high = middle - 1;
    }
    return low;
  }
};

struct Materials {
  __host__ __device__ uint32_t operator()(int i) const {
    uint32_t x = scramble(i);
    for (int bounce = 0; bounce < 12 && x % 11; bounce++) {
      if (x >> 30 == 0) for (int k = 0; k < 4; k++) x = scramble(x);
      else if (x >> 30 == 1) for (int k = 1; k < 12; k++) x = x * x + (x >> k) + 1;
      else x = scramble(x / (i % 1000 + 1) + bounce);
    }
    return x;
  }
};

// On the host only: the kernel works in tiles.
struct Product {
  const float* a;
  int side;
  uint32_t operator()(int i) const {
    float sum = 0;
    for (int k = 0; k < side; k++) sum += a[i / side * side + k] * a[k * side + i % side];
    return sum;
  }
};
