#include <cupy/carray.cuh>

extern "C" __global__ void twice(CArray<float, 1, true, true> x) {
  if (threadIdx.x < x.size()) x[threadIdx.x] *= 2;
}
