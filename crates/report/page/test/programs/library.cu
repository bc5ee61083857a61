#include <thrust/device_vector.h>
#include <thrust/transform.h>

struct Steps {
  __device__ int operator()(int n) const {
    int steps = 0;
    for (n += threadIdx.x + 1; n > 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
    return steps;
  }
};

int main() {
  thrust::device_vector<int> v(4096);
  thrust::transform(v.begin(), v.end(), v.begin(), Steps());
}
