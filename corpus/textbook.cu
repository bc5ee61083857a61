// Kernels as courses and textbooks write them, with sizes that leave ragged edges.
#include "corpus.h"

__constant__ float weights[5][5];

__global__ void convolution(const uint32_t* in, uint32_t* out) {
  __shared__ float tile[12][16];
  int x = blockIdx.x * 12 + threadIdx.x % 16 - 2, y = threadIdx.x / 16 - 2, column = threadIdx.x % 16, row = threadIdx.x / 16;
  tile[row][column] = x >= 0 && x < 21 && y >= 0 && y < 7 ? in[y * 21 + x] % 256 : 0;
  __syncthreads();
  if (row < 2 || row >= 9 || column < 2 || column >= 14 || x >= 21) return;
  float sum = 0;
  for (int j = 0; j < 5; j++)
    for (int i = 0; i < 5; i++) sum += weights[j][i] * tile[row + j - 2][column + i - 2];
  out[y * 21 + x] = __float_as_uint(sum);
}

__global__ void up_and_down_scan(const uint32_t* in, uint32_t* out) {
  __shared__ uint32_t s[256];
  for (uint32_t k = threadIdx.x; k < 256; k += blockDim.x) s[k] = in[k + blockIdx.x] % 10;
  for (uint32_t stride = 1; stride < 256; stride *= 2) {
    __syncthreads();
    uint32_t at = (threadIdx.x + 1) * 2 * stride - 1;
    if (at < 256) s[at] += s[at - stride];
  }
  for (uint32_t stride = 64; stride > 0; stride /= 2) {
    __syncthreads();
    uint32_t at = (threadIdx.x + 1) * 2 * stride - 1;
    if (at + stride < 256) s[at + stride] += s[at];
  }
  __syncthreads();
  out[thread_id()] = s[threadIdx.x];
}

__device__ int co_rank(int k, const uint32_t* a, int m, const uint32_t* b, int n) {
  int i = min(k, m), j = k - i, least_i = max(0, k - n), least_j = max(0, k - m);
  while (true) {
    if (i > 0 && j < n && a[i - 1] > b[j]) {
      int step = (i - least_i + 1) / 2;
      least_j = j, j += step, i -= step;
    } else if (j > 0 && i < m && b[j - 1] >= a[i]) {
      int step = (j - least_j + 1) / 2;
      least_i = i, i += step, j -= step;
    } else {
      return i;
    }
  }
}
__global__ void merge_path(const uint32_t* in, uint32_t* out) {
  __shared__ uint32_t a[384], b[384];
  for (int k = threadIdx.x; k < 384; k += blockDim.x) a[k] = 9 * k + in[k] % 9, b[k] = k * k / 40;
  __syncthreads();
  int i = co_rank(4 * threadIdx.x, a, 384, b, 384), j = 4 * threadIdx.x - i;
  for (int k = 0; k < 4; k++) out[thread_id()] = out[thread_id()] * 31 + (j >= 384 || (i < 384 && a[i] <= b[j]) ? a[i++] : b[j++]);
}

__global__ void odd_even_sort(const uint32_t* in, uint32_t* out) {
  __shared__ uint32_t s[75];
  if (threadIdx.x < 75) s[threadIdx.x] = in[thread_id()];
  for (int phase = 0; phase < 75; phase++) {
    __syncthreads();
    int k = threadIdx.x;
    if (k % 2 == phase % 2 && k + 1 < 75 && s[k] > s[k + 1]) {
      uint32_t held = s[k];
      s[k] = s[k + 1], s[k + 1] = held;
    }
  }
  __syncthreads();
  if (threadIdx.x < 75) out[thread_id()] = s[threadIdx.x];
}

__global__ void letter_histogram(const uint32_t* in, uint32_t* out) {
  __shared__ uint32_t bins[7];
  if (threadIdx.x < 7) bins[threadIdx.x] = 0;
  __syncthreads();
  int run = 0, previous = -1;
  for (int k = thread_id(); k < 2000; k += gridDim.x * blockDim.x) {
    int letter = reinterpret_cast<const unsigned char*>(in)[k] % 40;
    if (letter >= 26) continue;
    if (letter / 4 != previous && run > 0) atomicAdd(bins + previous, run), run = 0;
    previous = letter / 4, run++;
  }
  if (run > 0) atomicAdd(bins + previous, run);
  __syncthreads();
  if (threadIdx.x < 7 && bins[threadIdx.x] > 0) atomicAdd(out + threadIdx.x, bins[threadIdx.x]);
}

__global__ void k_means(const uint32_t* in, uint32_t* out) {
  for (int point = thread_id(); point < 450; point += gridDim.x * blockDim.x) {
    int nearest = 0;
    float least = INFINITY;
    for (int centre = 0; centre < 5 + in[0] % 2; centre++) {
      float distance = 0;
      for (int axis = 0; axis < 6 && distance < least; axis++) distance += powf(unit(in[point + axis]) - unit(centre * 6 + axis), 2);
      if (distance < least) least = distance, nearest = centre;
    }
    atomicAdd(out + nearest, 1);
    if (least > 0.5f) atomicMax(out + 8 + nearest, __float_as_uint(sqrtf(least)));
  }
}

__global__ void find_pattern(const uint32_t* in, uint32_t* out) {
  const unsigned char* text = reinterpret_cast<const unsigned char*>(in);
  for (int start = 5 * thread_id(); start < 5 * thread_id() + 5; start++) {
    int k = 0;
    while (k < 4 && text[start + k] % 3 == text[k] % 3) k++;
    if (k == 4) {
      atomicOr(out + start / 32, 1u << start % 32);
      break;
    }
  }
}

__global__ void sieve(const uint32_t*, uint32_t* out) {
  int n = 1000 + thread_id();
  for (int divisor = 2; divisor * divisor <= n; divisor++)
    if (n % divisor == 0) {
      out[thread_id()] = divisor;
      return;
    }
  atomicAdd(out + 400, 1);
}

__global__ void tree_walk(const uint32_t* in, uint32_t* out) {
  int stack[12], top = 0;
  float x = unit(in[thread_id()]), pull = 0;
  stack[top++] = 1;
  while (top > 0) {
    int node = stack[--top], depth = 31 - __clz(node);
    float size = 1.0f / (1 << depth), gap = fabsf((node - (1 << depth) + 0.5f) * size - x);
    if (in[node] % 9 == 0 && depth > 1) continue;
    if (depth == 7 || size < 0.6f * gap) pull += size / (gap * gap + 0.01f);
    else stack[top++] = 2 * node, stack[top++] = 2 * node + 1;
  }
  out[thread_id()] = __float_as_uint(pull);
}

__device__ double simpson(double low, double high, double scale, int depth) {
  auto f = [=](double x) { return sqrt(fabs(x - scale)); };
  double middle = (low + high) / 2, rough = (f(low) + f(high)) / 2, fine = (f(low) + 4 * f(middle) + f(high)) / 6;
  if (depth == 0 || fabs(rough - fine) < 0.003) return fine * (high - low);
  return simpson(low, middle, scale, depth - 1) + simpson(middle, high, scale, depth - 1);
}
__global__ void integrate(const uint32_t* in, uint32_t* out) { out[thread_id()] = 1e9 * simpson(0, 1, unit(in[thread_id()]), 4); }

__global__ void cross_links(const uint32_t* in, uint32_t* out) {
  for (uint32_t row = thread_id(); row < 500; row += 384)
    for (uint32_t k = 0; k < in[row] % 7; k++) {
      uint32_t column = scramble(row + 500 * k) % 200;
      if (column < row) atomicAdd(reinterpret_cast<float*>(out) + column, float(in[column] % 8));
      else if (column > row) atomicAdd(reinterpret_cast<double*>(out) + 100 + column % 100, 0.5);
    }
}

#define RUN(kernel) { Buffer<uint32_t> out(512); kernel<<<2, 192>>>(in, out); show(#kernel, out); }

int main() {
  float host_weights[25];
  for (int k = 0; k < 25; k++) host_weights[k] = unit(k);
  CHECK(cudaMemcpyToSymbol(weights, host_weights, sizeof host_weights));
  CHECK(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
  Buffer<uint32_t> in(512, scramble);
  RUN(convolution) RUN(up_and_down_scan) RUN(merge_path) RUN(odd_even_sort) RUN(letter_histogram) RUN(k_means)
  RUN(find_pattern) RUN(sieve) RUN(tree_walk) RUN(integrate) RUN(cross_links)
}
