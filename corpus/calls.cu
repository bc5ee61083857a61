// Recursion, function pointers and virtual calls, from lanes that have already parted.
#include <new>
#include "corpus.h"

__device__ uint32_t fibonacci(uint32_t n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__global__ void double_recursion(const uint32_t* in, uint32_t* out) { out[thread_id()] = fibonacci(in[thread_id()] % 8); }

__device__ __noinline__ uint32_t term(uint32_t x, int depth);
__device__ __noinline__ uint32_t expression(uint32_t x, int depth) {
  uint32_t sum = 0;
  do sum += term(x = scramble(x), depth); while (x % 3 == 0);
  return sum;
}
__device__ __noinline__ uint32_t term(uint32_t x, int depth) {
  if (depth == 0 || x & 16) return x % 100;
  return x & 32 ? expression(x + 1, depth - 1) * 3 : ~term(scramble(x), depth - 1);
}
__global__ void mutual_recursion(const uint32_t* in, uint32_t* out) { out[thread_id()] = expression(in[thread_id()], 3); }

__device__ void quicksort(uint32_t* items, int low, int high) {
  if (low >= high) return;
  int split = low;
  for (int k = low; k <= high; k++)
    if (items[k] <= items[high]) {
      uint32_t held = items[k];
      items[k] = items[split], items[split++] = held;
    }
  quicksort(items, low, split - 2);
  quicksort(items, split, high);
}
__global__ void recursive_sort(const uint32_t* in, uint32_t* out) {
  uint32_t items[7], hash = 0;
  for (int k = 0; k < 7; k++) items[k] = in[thread_id() + k];
  quicksort(items, 0, 6);
  for (uint32_t item : items) hash = hash * 31 + item;
  out[thread_id()] = hash;
}

struct Shape {
  uint32_t size;
  __device__ virtual uint32_t area() const = 0;
  __device__ virtual uint32_t grow(uint32_t by) { return size += by; }
};
struct Square : Shape {
  __device__ uint32_t area() const override { return size * size; }
};
struct Stairs : Shape {
  __device__ uint32_t area() const override {
    uint32_t sum = 0;
    for (uint32_t k = 0; k < size % 9; k++) sum += scramble(k) % size;
    return sum;
  }
  __device__ uint32_t grow(uint32_t by) override { return by & 1 ? area() : Shape::grow(by); }
};
struct Twice : Shape {
  Shape* inner;
  __device__ uint32_t area() const override { return 2 * inner->area() + inner->grow(size); }
};
__global__ void virtual_calls(const uint32_t* in, uint32_t* out) {
  Square square;
  Stairs stairs;
  Twice twice;
  uint32_t x = in[thread_id()], total = 0;
  square.size = x % 50, stairs.size = x % 70 + 1, twice.size = 3;
  twice.inner = x & 64 ? static_cast<Shape*>(&square) : &stairs;
  Shape* shapes[] = {&square, &stairs, &twice};
  for (; x % 5; x = scramble(x)) total += x & 8 ? shapes[x % 3]->area() : shapes[x / 7 % 3]->grow(x % 4);
  out[thread_id()] = total;
}

__global__ void heap_objects(const uint32_t* in, uint32_t* out) {
  uint32_t x = in[thread_id()];
  Shape* shape = x % 3 ? static_cast<Shape*>(new Square) : new Stairs;
  shape->size = x % 90 + 1;
  out[thread_id()] = shape->grow(x % 4) + shape->area();
  operator delete(shape);
}

using Step = uint32_t (*)(uint32_t, uint32_t);
__device__ uint32_t add(uint32_t a, uint32_t b) { return a + b; }
__device__ uint32_t gcd(uint32_t a, uint32_t b) { return b ? gcd(b, a % b) : a; }
__device__ uint32_t quotient(uint32_t a, uint32_t b) { return (uint64_t(a) << b % 9) / (b % 1000 + 1); }
__device__ uint32_t neighbours(uint32_t a, uint32_t) { return a ^ __activemask(); }
__device__ Step steps[] = {add, gcd, quotient, neighbours};
__device__ __noinline__ uint32_t fold(Step step, const uint32_t* items, int n) {
  uint32_t x = 720720;
  for (int k = 0; k < n; k++) x = step(x, items[k] % 5000);
  return x;
}
__global__ void callbacks(const uint32_t* in, uint32_t* out) {
  uint32_t x = in[thread_id()];
  if (x % 7) x = fold(steps[x % 4], in + thread_id(), x / 4 % 4);
  out[thread_id()] = steps[blockIdx.x](x, 12);
}

__device__ __noinline__ uint32_t checked(uint32_t x, uint32_t* out) {
  if (x % 9 == 0) {
    *out = 9;
    asm("exit;");
  }
  return scramble(x);
}
__global__ void exit_in_callee(const uint32_t* in, uint32_t* out) {
  uint32_t x = in[thread_id()];
  while (x % 4) x = checked(x, out + thread_id());
  out[thread_id()] = x ^ __activemask();
}

#define RUN(kernel) { Buffer<uint32_t> out(160); kernel<<<2, 80>>>(in, out); show(#kernel, out); }

int main() {
  CHECK(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
  Buffer<uint32_t> in(512, scramble);
  RUN(double_recursion) RUN(mutual_recursion) RUN(recursive_sort) RUN(virtual_calls)
  RUN(heap_objects) RUN(callbacks) RUN(exit_in_callee)
}
