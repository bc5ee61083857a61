// What the driver and the loader do for device code: printf, the heap, pointers to data and code.
#include <cassert>
#include "show.h"

struct Shape {
  __device__ virtual int corners() const { return 0; }
  __device__ virtual ~Shape() {}
};
struct Polygon : Shape {
  int sides;
  __device__ Polygon(int sides) : sides(sides) {}
  __device__ int corners() const override { return sides; }
};

__device__ int primes[] = {2, 3, 5, 7};
__device__ int* third_prime = &primes[2];
__constant__ int squares[] = {0, 1, 4, 9};
__device__ Shape* shapes[32];
static __managed__ int results[32];

__device__ __noinline__ int look_up(const int* table, int index) { return table[index % 4]; }
__device__ __noinline__ int twice(int x) { return 2 * x; }
__device__ __noinline__ int triangle(int n) { return n ? n + triangle(n - 1) * primes[0] / 2 : 0; }
__device__ int (*steps[])(int) = {twice, triangle};

__global__ void create() { shapes[threadIdx.x] = threadIdx.x % 3 ? new Polygon(threadIdx.x) : new Shape; }
__global__ void use() {
  int lane = threadIdx.x;
  assert(shapes[lane]);
  results[lane] = steps[lane % 2](shapes[lane]->corners()) + *third_prime + look_up(lane < 16 ? primes : squares, lane);
  delete shapes[lane];
}
__global__ void exhaust() { results[0] = !malloc(1 << 30), results[1] = size_t(malloc(3)) % 16; }

__global__ void print(double real, int zero) {
  char local[] = "local";
  local[zero] = 'L';
  printf("%d %5i|%-5u|%05x %#X %#o %+d % d %.3d %c%%\n", -1, 2, 3u, 255, 255, 8, 4, 5, 6, 'z');
  printf("%lld %llu %lx %hd %hu %d\n", -1ll << 40, ~0ull, 1ul << 33, short(-2), (unsigned short)65535, char(7));
  printf("%f %.2f %10.3e|%-8g|%G %g %.0f %#.0f %a\n", real, real, real, real, 1e-10 * real, 1e6, 2.5, 3.0, real);
  printf("%f %f %e %f %.20f\n", real / zero, -real / zero, 0.0, -0.0, 0.1f);
  printf("%s|%8s|%-8s|%.2s|%s|%p %p\n", "text", local, "left", "cut", "\303\251", (void*)0x1234, (void*)0);
  results[0] = printf("%d %d\n", 1, 2), results[1] = printf("none\n");
}
__global__ void chorus() { printf("lane %d\n", threadIdx.x); }

int main() {
  MUST(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 << 20));
  MUST(cudaDeviceSetLimit(cudaLimitStackSize, 8192));
  create<<<1, 32>>>();
  use<<<1, 32>>>();
  MUST(cudaDeviceSynchronize());
  show("calls", results, 32);
  exhaust<<<1, 1>>>();
  MUST(cudaDeviceSynchronize());
  show("heap", results, 2);
  STATUS(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 << 20));
  print<<<1, 1>>>(1234.5678, 0);
  puts("the host prints first");
  MUST(cudaDeviceSynchronize());
  show("returned", results, 2);
  chorus<<<1, 3>>>();
  MUST(cudaMemcpyFromSymbol(results, primes, 4));
  puts("a copy waits");
}
