// A kernel with no main(). Its loop runs a different number of times in each lane.
//
//     lanescope kernel examples/collatz.cu --grid 4 --block 256 --arg 'i32[1000]' --arg i32=1000
__global__ void collatz(int* steps, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  int taken = 0;
  for (unsigned n = i + 1; n != 1; taken++) {
    n = n % 2 ? 3 * n + 1 : n / 2;
  }
  steps[i] = taken;
}
