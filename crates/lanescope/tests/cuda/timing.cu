// The counts of kernels named `varying_` depend on timing, through a line marked `cause`.
// Those of the others do not. Each launch is far larger than the part of it that is checked.
#include <vector>

constexpr int N = 1 << 18;
#define I (blockIdx.x * blockDim.x + threadIdx.x)
#define KERNEL(name) __global__ void name(int* x, int* y, const int* order)

KERNEL(varying_ticket) {
  if (order[I] % 3 == 0) y[atomicAdd(x, 1)] = I;  // cause
}

KERNEL(varying_ticket_through_shared_memory) {
  __shared__ int tile;
  if (threadIdx.x == 0 && blockIdx.x > 1000) tile = atomicAdd(x, 1);  // cause
  __syncthreads();
  if (blockIdx.x > 1000 && order[tile] % 2) y[I] = 1;
}

KERNEL(varying_ticket_in_a_block) {
  __shared__ int count;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  if (order[I] % 3 == 0) y[blockIdx.x * blockDim.x + atomicAdd(&count, 1)] = I;  // cause
}

KERNEL(varying_pointer_jumping) {
  int parent = I;
  for (int hop = 0; hop < 3; hop++) parent = order[x[parent]];  // cause
  x[I] = parent;
}

KERNEL(varying_labels) {
  int label = x[order[I]];  // cause
  if (label < I) x[I] = I, y[I] = label;
}

// Only the last blocks have work, as in a search with a small frontier.
KERNEL(varying_frontier) {
  if (I < N - 512) return;
  int next = order[I] % 300;
  if (x[next] == 0) x[next] = 1, y[I] = next;  // cause
}

KERNEL(varying_early_exit) {
  if (x[0]) return;  // cause
  y[I] = I;
  if (I == N - 300) x[0] = 1;
}

KERNEL(varying_relaxation) {
  int left = x[I ? I - 1 : 0];  // cause
  if (left % 2 == 0) x[I] = left + 1;
}

KERNEL(in_place) {
  if (x[I] < 5) x[I] += order[I];
}

KERNEL(in_place_through_a_permutation) {
  if (x[order[I]] < 5) x[order[I]] += I;
}

KERNEL(gather_and_scatter) {
  if (x[order[I]] < 5) y[order[I]] = I;
}

KERNEL(compare_and_exchange_pairs) {
  if (I & 64) return;
  int a = x[I] + order[I], b = x[I ^ 64];
  if (a > b) x[I] = b, x[I ^ 64] = a;
}

KERNEL(neighbours_after_a_barrier) {
  x[I] = order[I];
  __syncthreads();
  if (x[I ^ 64] % 2) y[I] = 1;
}

KERNEL(histogram) {
  __shared__ int bins[256];
  bins[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&bins[order[I] % 256], 1);
  __syncthreads();
  if (bins[threadIdx.x]) atomicAdd(&x[threadIdx.x], bins[threadIdx.x]);
}

KERNEL(ticket_that_is_only_stored) { y[I] = atomicAdd(x, 1); }

KERNEL(counters_of_one_warp) {
  __shared__ int counts[8];
  if (threadIdx.x < 8) counts[threadIdx.x] = 0;
  __syncthreads();
  y[I / 32 * 32 + atomicAdd(&counts[threadIdx.x / 32], 1)] = I;
}

int main() {
  std::vector<int> permutation(N);
  for (int i = 0; i < N; i++) permutation[i] = (i * 40503u + 7) % N;
  int *x, *y, *order;
  cudaMalloc(&x, 4 * N), cudaMalloc(&y, 4 * N), cudaMalloc(&order, 4 * N);
  cudaMemcpy(order, permutation.data(), 4 * N, cudaMemcpyHostToDevice);
  for (auto kernel : {varying_ticket, varying_ticket_through_shared_memory, varying_ticket_in_a_block,
                      varying_pointer_jumping, varying_labels, varying_frontier, varying_early_exit,
                      varying_relaxation, in_place, in_place_through_a_permutation, gather_and_scatter,
                      compare_and_exchange_pairs, neighbours_after_a_barrier, histogram,
                      ticket_that_is_only_stored, counters_of_one_warp})
    for (int launch = 0; launch < 6; launch++) {
      cudaMemset(x, 0, 4 * N);
      kernel<<<N / 256, 256>>>(x, y, order);
    }
  return cudaDeviceSynchronize();
}
