// Small versions of what people run: physics, images, sequences, finance and learning.
#include <cuda_fp16.h>
#include <cassert>
#include "corpus.h"

__device__ float3 point(uint32_t n) { return {unit(3 * n), unit(3 * n + 1), unit(3 * n + 2)}; }
__device__ float3 operator-(float3 a, float3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__device__ float3 along(float3 a, float t, float3 b) { return {a.x + t * b.x, a.y + t * b.y, a.z + t * b.z}; }
__device__ float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
__device__ float3 normalized(float3 a) { return along({}, rsqrtf(dot(a, a)), a); }

__global__ void forces(const uint32_t*, float* out) {
  __shared__ float3 tile[100];
  float3 here = point(thread_id()), force = {};
  for (int first = 0; first < 200; first += 100) {
    tile[threadIdx.x] = point(first + threadIdx.x);
    __syncthreads();
    for (int k = 0; k < 100; k++) {
      float3 gap = tile[k] - here;
      float square = dot(gap, gap);
      if (square == 0 || square > 0.1f) continue;
      float inverse = 0.01f / square;
      force = along(force, 24 * (2 * powf(inverse, 6) - inverse * inverse * inverse) / sqrtf(square), gap);
    }
    __syncthreads();
  }
  out[thread_id()] = dot(force, force);
}

__global__ void path_tracer(const uint32_t* in, float* out) {
  uint32_t seed = in[thread_id()];
  float3 from = {0.5f, 0.5f, -1}, way = normalized({threadIdx.x % 10 * 0.05f - 0.25f, threadIdx.x / 10 * 0.05f - 0.25f, 1});
  float light = 1;
  for (int bounce = 0; bounce < 6; bounce++) {
    float nearest = INFINITY;
    int hit = -1;
    for (int ball = 0; ball < 9; ball++) {
      float3 gap = from - point(ball);
      float b = dot(gap, way), root = b * b - dot(gap, gap) + 0.06f;
      if (root < 0) continue;
      float t = -b - sqrtf(root);
      if (t < 1e-3f) t = -b + sqrtf(root);
      if (t > 1e-3f && t < nearest) nearest = t, hit = ball;
    }
    if (hit < 0 || (bounce > 2 && unit(seed++) > light)) break;
    from = along(from, nearest, way);
    float3 normal = normalized(from - point(hit)), scatter;
    switch (hit % 3) {
      case 0: way = along(way, -2 * dot(way, normal), normal); break;
      case 1:
        do scatter = point(seed++) - float3{0.5f, 0.5f, 0.5f}; while (dot(scatter, scatter) > 0.25f);
        way = normalized(along(normal, 2, scatter));
        break;
      default: way = normalized(along(way, cosf(6.28f * unit(seed++)) / 3, normal));
    }
    light *= 0.8f;
  }
  out[thread_id()] = light * way.y;
}

__global__ void median_filter(const uint32_t* in, float* out) {
  const uchar4* image = reinterpret_cast<const uchar4*>(in);
  int x = thread_id() % 20, y = thread_id() / 20, n = 0;
  unsigned char window[9];
  for (int j = y - 1; j <= y + 1; j++)
    for (int i = x - 1; i <= x + 1; i++) {
      if (i < 0 || j < 0 || i >= 20 || j >= 10) continue;
      uchar4 pixel = image[20 * j + i];
      unsigned char grey = 0.299f * pixel.x + 0.587f * pixel.y + 0.114f * pixel.z;
      int at = n++;
      for (; at > 0 && window[at - 1] > grey; at--) window[at] = window[at - 1];
      window[at] = grey;
    }
  out[thread_id()] = window[n / 2];
}

__global__ void alignment(const uint32_t* in, float* out) {
  __shared__ short scores[41][41];
  for (int k = threadIdx.x; k < 41 * 41; k += blockDim.x) scores[k / 41][k % 41] = 0;
  short best = 0;
  for (int diagonal = 2; diagonal <= 80; diagonal++) {
    __syncthreads();
    int i = threadIdx.x + 1, j = diagonal - i;
    if (i > 40 || j < 1 || j > 40) continue;
    int match = in[i] % 4 == in[j + 50 + blockIdx.x] % 4 ? 2 : -1;
    scores[i][j] = max(max(0, scores[i - 1][j - 1] + match), max(scores[i - 1][j], scores[i][j - 1]) - 1);
    if (scores[i][j] > best) best = scores[i][j];
  }
  out[thread_id()] = best;
}

__global__ void barrier_option(const uint32_t* in, float* out) {
  double price = 100;
  for (uint32_t day = 0, seed = in[thread_id()]; day < 20; day++, seed += 2) {
    double normal = sqrt(-2 * log(unit(seed) + 1e-9)) * cos(6.283185307179586 * unit(seed + 1));
    price *= exp(0.001 + 0.04 * normal);
    if (price < 85) return;
  }
  out[thread_id()] = fmax(price - 100, 0.0);
}

__global__ void adaptive_steps(const uint32_t* in, float* out) {
  double y = 1, t = 0, step = 0.5, rate = 1 + in[thread_id()] % 7;
  while (t < 1) {
    double rough = y - step * rate * y, fine = y - step * rate * (y + rough) / 2, error = fabs(fine - rough);
    if (error < 0.01) t += step, y = fine;
    step = fmin(step * fmin(2.0, 0.9 * pow(0.01 / error, 0.5)), 1.001 - t);
  }
  out[thread_id()] = y;
}

__global__ void softmax_rows(const uint32_t* in, float* out) {
  int row = thread_id() / 100 * 3 + threadIdx.x / 32, lane = threadIdx.x % 32, length = 20 + 17 * row;
  if (threadIdx.x >= 96) return;
  auto score = [&](int k) { return float(__hfma(half(unit(in[k] + row)), half(8), half(-4))); };
  float most = -INFINITY, sum = 0;
  for (int k = lane; k < length; k += 32) most = fmaxf(most, score(k));
  for (int step = 16; step; step /= 2) most = fmaxf(most, __shfl_xor_sync(~0u, most, step));
  for (int k = lane; k < length; k += 32) sum += __expf(score(k) - most);
  for (int step = 16; step; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
  if (lane < length) out[thread_id()] = score(lane) > 0 ? expf(score(lane) - most) / sum : erff(score(lane));
}

__global__ void eliminate(const uint32_t* in, float* out) {
  float rows[4][4], determinant = 1;
  for (int k = 0; k < 16; k++) rows[k / 4][k % 4] = int(in[thread_id() + k] % 5) - 2;
  for (int k = 0; k < 4; k++) {
    int pivot = k;
    for (int i = k + 1; i < 4; i++)
      if (fabsf(rows[i][k]) > fabsf(rows[pivot][k])) pivot = i;
    if (rows[pivot][k] == 0) return;
    for (int j = 0; j < 4 && pivot != k; j++) {
      float held = rows[k][j];
      rows[k][j] = -rows[pivot][j], rows[pivot][j] = held;
    }
    for (int i = k + 1; i < 4; i++)
      for (int j = 3; j >= k; j--) rows[i][j] -= rows[i][k] / rows[k][k] * rows[k][j];
    determinant *= rows[k][k];
  }
  out[thread_id()] = determinant;
}

__global__ void chatter(const uint32_t* in, float* out) {
  uint32_t x = in[thread_id()];
  for (; x % 4; x = scramble(x)) {
    assert(x != 0);
    if (thread_id() < 32 && x % 23 == 0) printf("lane %d has %u, %.2f\n", thread_id(), x, unit(x));
  }
  out[thread_id()] = x % 1000;
}

#define RUN(kernel) { Buffer<float> out(200); kernel<<<2, 100>>>(in, out); show(#kernel, out); }

int main() {
  Buffer<uint32_t> in(512, scramble);
  RUN(forces) RUN(path_tracer) RUN(median_filter) RUN(alignment) RUN(barrier_option) RUN(adaptive_steps)
  RUN(softmax_rows) RUN(eliminate) RUN(chatter)
}
