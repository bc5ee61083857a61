__device__ int halve_if_even(int n) {
  if (n % 2) return n;
  return n / 2;
}
