// Nine kinds of everyday kernel, written as a textbook would, and printed as in speed.cu.
//   everyday [JOB]
#include <cuda_fp16.h>
#include <mma.h>
#include <cstring>
#include "race.h"

// Rotates a picture, with bilinear filtering.
struct Rotation {
  int side;
  __host__ __device__ float2 source(int i) const {
    float x = i % side - side / 2, y = i / side - side / 2;
    return {0.75f * x - 0.5f * y + side / 2, 0.5f * x + 0.75f * y + side / 2};
  }
};

__global__ void rotate(cudaTextureObject_t picture, Rotation rotation, uint32_t* out) {
  float2 at = rotation.source(thread_id());
  out[thread_id()] = tex2D<float>(picture, at.x, at.y);
}

static uint32_t bilinear(const float* picture, int side, float2 at) {
  float x = at.x - 0.5f, y = at.y - 0.5f, left = floorf(x), top = floorf(y), a = x - left, b = y - top;
  auto texel = [&](int u, int v) { return picture[std::clamp(v, 0, side - 1) * side + std::clamp(u, 0, side - 1)]; };
  return (1 - b) * ((1 - a) * texel(left, top) + a * texel(left + 1, top)) +
         b * ((1 - a) * texel(left, top + 1) + a * texel(left + 1, top + 1));
}

struct Forces {
  const double4* bodies;
  int n;
  __host__ __device__ uint32_t operator()(int i) const {
    double4 me = bodies[i];
    double x = 0, y = 0, z = 0;
    for (int other = 0; other < n; other++) {
      double dx = bodies[other].x - me.x, dy = bodies[other].y - me.y, dz = bodies[other].z - me.z;
      double squared = dx * dx + dy * dy + dz * dz + 0.01, pull = bodies[other].w / (squared * sqrt(squared));
      x += dx * pull, y += dy * pull, z += dz * pull;
    }
    return fabs(x) + fabs(y) + fabs(z);
  }
};

// A sparse matrix in compressed rows, times a vector.
struct SparseRow {
  const uint32_t *start, *column;
  const float *value, *x;
  __host__ __device__ uint32_t operator()(int row) const {
    float sum = 0;
    for (uint32_t k = start[row]; k < start[row + 1]; k++) sum += value[k] * x[column[k]];
    return sum;
  }
};

// One block scales a row by its root mean square.
__global__ void normalise(const float* in, uint32_t* out, int width) {
  __shared__ float partial[8];
  in += blockIdx.x * width, out += blockIdx.x * width;
  float sum = 0;
  for (int i = threadIdx.x; i < width; i += blockDim.x) sum += in[i] * in[i];
  for (int by = 16; by > 0; by /= 2) sum += __shfl_down_sync(~0u, sum, by);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = sum;
  __syncthreads();
  sum = 0;
  for (int warp = 0; warp < 8; warp++) sum += partial[warp];
  float scale = 10 / sqrtf(sum / width);
  for (int i = threadIdx.x; i < width; i += blockDim.x) out[i] = in[i] * scale;
}

// One warp makes a tile of 16 by 16.
__global__ void tiles(const half* a, const half* b, float* c, int n) {
  using namespace nvcuda::wmma;
  int row = 16 * blockIdx.y, column = 16 * (4 * blockIdx.x + threadIdx.x / 32);
  fragment<matrix_a, 16, 16, 16, half, row_major> left;
  fragment<matrix_b, 16, 16, 16, half, row_major> right;
  fragment<accumulator, 16, 16, 16, float> sum;
  fill_fragment(sum, 0);
  for (int k = 0; k < n; k += 16) {
    load_matrix_sync(left, a + row * n + k, n);
    load_matrix_sync(right, b + k * n + column, n);
    mma_sync(sum, left, right, sum);
  }
  store_matrix_sync(c + row * n + column, sum, n, mem_row_major);
}

__host__ __device__ inline uint32_t smoothed(const float* cells, int n, int x, int y, int z) {
  int i = (z * n + y) * n + x;
  if (x == 0 || y == 0 || z == 0 || x == n - 1 || y == n - 1 || z == n - 1) return cells[i];
  return 0.25f * cells[i] +
         0.125f * (cells[i - 1] + cells[i + 1] + cells[i - n] + cells[i + n] + cells[i - n * n] + cells[i + n * n]);
}

__global__ void smooth(const float* cells, uint32_t* out, int n) {
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 4 + threadIdx.y, z = blockIdx.z * 2 + threadIdx.z;
  out[(z * n + y) * n + x] = smoothed(cells, n, x, y, z);
}

__global__ void transpose(const uint32_t* in, uint32_t* out, int n) {
  __shared__ uint32_t tile[32][33];
  int x = threadIdx.x, left = 32 * blockIdx.x, top = 32 * blockIdx.y;
  for (int y = threadIdx.y; y < 32; y += 8) tile[y][x] = in[(top + y) * n + left + x];
  __syncthreads();
  for (int y = threadIdx.y; y < 32; y += 8) out[(left + y) * n + top + x] = tile[x][y];
}

// Adds up the decimal numbers in a record of 32 bytes.
struct Record {
  const char* text;
  __host__ __device__ uint32_t operator()(int i) const {
    uint32_t sum = 0, number = 0;
    for (const char* at = text + 32 * i; *at != '\n'; at++) {
      if (*at >= '0' && *at <= '9') number = 10 * number + *at - '0';
      else sum += number, number = 0;
    }
    return sum + number;
  }
};

__global__ void histogram(const uint32_t* in, int n, uint32_t* bins) {
  __shared__ uint32_t counts[256];
  counts[threadIdx.x] = 0;
  __syncthreads();
  for (int i = thread_id(); i < n; i += gridDim.x * blockDim.x) atomicAdd(&counts[in[i] % 256], 1);
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], counts[threadIdx.x]);
}

static double textures() {
  const int side = 1024;
  Buffer<float> picture(side * side, [](uint32_t i) { return float(scramble(i) % 256); });
  const auto host = picture.download();
  cudaResourceDesc resource = {cudaResourceTypePitch2D};
  resource.res.pitch2D = {picture.data, cudaCreateChannelDesc<float>(), side, side, side * sizeof(float)};
  cudaTextureDesc how = {{cudaAddressModeClamp, cudaAddressModeClamp}, cudaFilterModeLinear};
  cudaTextureObject_t texture;
  CHECK(cudaCreateTextureObject(&texture, &resource, &how, nullptr));
  const Rotation rotation{side};
  return race("textures", side * side, [&](int i) { return bilinear(host.data(), side, rotation.source(i)); },
              [&](uint32_t* out) { rotate<<<side * side / 256, 256>>>(texture, rotation, out); });
}

static double doubles() {
  const int n = 2048;
  Buffer<double> bodies(4 * n, unit);
  const auto host = bodies.download();
  return race("doubles", n, Forces{(const double4*)host.data(), n}, Forces{(const double4*)bodies.data, n});
}

static double sparse() {
  const int rows = 1 << 18;
  uint32_t entries = 0;
  Buffer<uint32_t> start(rows + 1, [&](uint32_t row) { return std::exchange(entries, entries + 4 + scramble(row) % 12); });
  Buffer<uint32_t> column(entries, [](uint32_t k) { return scramble(k) % rows; });
  Buffer<float> value(entries, [](uint32_t k) { return float(k % 5); }), x(rows, [](uint32_t i) { return float(i % 7); });
  const auto starts = start.download(), columns = column.download();
  const auto values = value.download(), xs = x.download();
  return race("sparse", rows, SparseRow{starts.data(), columns.data(), values.data(), xs.data()},
              SparseRow{start, column, value, x});
}

static double shuffles() {
  const int rows = 2048, width = 1024;
  Buffer<float> in(rows * width, [](uint32_t i) { return float(scramble(i) % 16); });
  const auto host = in.download();
  auto loop = [&](uint32_t* out) {
    for (int first = 0; first < rows * width; first += width) {
      float sum = 0;
      for (int i = first; i < first + width; i++) sum += host[i] * host[i];
      float scale = 10 / sqrtf(sum / width);
      for (int i = first; i < first + width; i++) out[i] = host[i] * scale;
    }
  };
  return race_whole("shuffles", rows * width, loop, [&](uint32_t* out) { normalise<<<rows, 256>>>(in, out, width); });
}

static double wmma() {
  const int n = 256;
  auto element = [](uint32_t i) { return float(scramble(i) % 8); };
  Buffer<half> halves(n * n, element);
  const auto host = Buffer<float>(n * n, element).download();
  auto dot = [&](int i) {
    float sum = 0;
    for (int k = 0; k < n; k++) sum += host[i / n * n + k] * host[k * n + i % n];
    uint32_t bits;
    memcpy(&bits, &sum, 4);
    return bits;
  };
  return race("wmma", n * n, dot, [&](uint32_t* out) { tiles<<<dim3(n / 64, n / 16), 128>>>(halves, halves, (float*)out, n); });
}

static double stencil() {
  const int n = 128;
  Buffer<float> cells(n * n * n, [](uint32_t i) { return float(scramble(i) % 100); });
  const auto host = cells.download();
  auto loop = [&](uint32_t* out) {
    for (int z = 0; z < n; z++)
      for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) *out++ = smoothed(host.data(), n, x, y, z);
  };
  return race_whole("stencil", n * n * n, loop,
                    [&](uint32_t* out) { smooth<<<dim3(n / 32, n / 4, n / 2), dim3(32, 4, 2)>>>(cells, out, n); });
}

static double transposes() {
  const int n = 1504;
  Buffer<uint32_t> in(n * n, scramble);
  const auto host = in.download();
  auto loop = [&](uint32_t* out) {
    for (int y = 0; y < n; y++)
      for (int x = 0; x < n; x++) out[y * n + x] = host[x * n + y];
  };
  return race_whole("transpose", n * n, loop,
                    [&](uint32_t* out) { transpose<<<dim3(n / 32, n / 32), dim3(32, 8)>>>(in, out, n); });
}

static double bytes() {
  const int records = 1 << 17;
  Buffer<char> text(32 * records, [](uint32_t i) {
    return i % 32 == 16 + scramble(i / 32) % 16 ? '\n' : scramble(i) % 4 ? '0' + scramble(i + 1) % 10 : ',';
  });
  const auto host = text.download();
  return race("bytes", records, Record{host.data()}, Record{text});
}

static double atomics() {
  const int n = 1 << 22;
  Buffer<uint32_t> numbers(n, scramble);
  const auto host = numbers.download();
  auto loop = [&](uint32_t* bins) {
    std::fill_n(bins, 256, 0);
    for (uint32_t number : host) bins[number % 256]++;
  };
  return race_whole("atomics", 256, loop, [&](uint32_t* bins) {
    CHECK(cudaMemset(bins, 0, 256 * sizeof(uint32_t)));
    histogram<<<64, 256>>>(numbers, n, bins);
  });
}

int main(int argc, char** argv) {
  const std::pair<const char*, double (*)()> jobs[] = {
      {"textures", textures}, {"doubles", doubles},      {"sparse", sparse}, {"shuffles", shuffles}, {"wmma", wmma},
      {"stencil", stencil},   {"transpose", transposes}, {"bytes", bytes},   {"atomics", atomics}};
  double product = 1;
  for (auto [name, job] : jobs)
    if (argc < 2 || !strcmp(argv[1], name)) product *= job();
  if (argc < 2) printf("geomean %.3f\n", std::pow(product, 1.0 / std::size(jobs)));
}
