// Loops over the rows of a sparse matrix. Most rows are short and a few long, so lanes leave each
// of the compiler's unrolled loops at many different times.
#include "corpus.h"

const int ROWS = 4000, COLUMNS = 4096;

struct Matrix {
  const int *start, *column;
  const float* value;
};

__global__ void sum_rows(const int* start, const int* column, const float* x, float* y, int rows) {
  int row = thread_id();
  if (row >= rows) return;
  float sum = 0;
  for (int k = start[row]; k < start[row + 1]; k++) sum += x[column[k]];
  y[row] = sum;
}

__global__ void multiply(Matrix m, const float* __restrict__ x, float* __restrict__ y) {
  for (int row = thread_id(); row < ROWS; row += gridDim.x * blockDim.x) {
    float sum = 0;
    for (int k = m.start[row]; k < m.start[row + 1]; k++) sum += m.value[k] * x[m.column[k]];
    y[row] = sum;
  }
}

template <int UNROLL> __global__ void sum_unrolled(Matrix m, const float* x, float* y) {
  int row = thread_id();
  if (row >= ROWS) return;
  float sum = 0;
#pragma unroll UNROLL
  for (int k = m.start[row]; k < m.start[row + 1]; k++) sum += x[m.column[k]];
  y[row] = sum;
}

// The store may change `start`, so the loop reads its end again each time.
__global__ void sum_in_place(Matrix m, const float* x, float* y) {
  int row = thread_id();
  if (row < ROWS)
    for (int k = m.start[row]; k < m.start[row + 1]; k++) y[row] += x[m.column[k]];
}

__global__ void sum_until_large(Matrix m, const float* x, float* y) {
  int row = thread_id();
  if (row >= ROWS) return;
  float sum = 0;
  for (int k = m.start[row]; k < m.start[row + 1]; k++) {
    if (m.value[k] < 0.3f) continue;
    if (x[m.column[k]] > 0.97f) break;
    sum += x[m.column[k]];
  }
  y[row] = sum;
}

template <class Length> void run(Length length) {
  std::vector<int> starts(ROWS + 1);
  for (int row = 0; row < ROWS; row++) starts[row + 1] = starts[row] + length(row);
  Buffer<int> start(starts), column(starts[ROWS], [](uint32_t k) { return int(scramble(k) % COLUMNS); });
  Buffer<float> value(starts[ROWS], unit), x(COLUMNS, [](uint32_t i) { return unit(~i); }), y(ROWS);
  Matrix m{start, column, value};
#define RUN(kernel, blocks, ...) kernel<<<blocks, 128>>>(__VA_ARGS__), show(#kernel, y);
  RUN(sum_rows, 32, start, column, x, y, ROWS)
  RUN(multiply, 8, m, x, y)
  RUN(sum_unrolled<1>, 32, m, x, y) RUN(sum_unrolled<4>, 32, m, x, y)
  RUN(sum_in_place, 32, m, x, y) RUN(sum_until_large, 32, m, x, y)
}

int main() {
  run([](int row) { return scramble(~row) % 32 == 0 ? 200 : 2 + scramble(row) % 8; });
  run([](int row) { return 300 / (1 + scramble(row) % 400); });
}
