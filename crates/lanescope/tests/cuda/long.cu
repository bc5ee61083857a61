// A launch that takes far longer than a test may. The arguments are its blocks and rounds.
#include <cstdio>
#include <cstdlib>

// The first 512 blocks do nothing. In the rest, a quarter of the lanes loop.
__global__ void uneven(float* out, int rounds) {
    float value = threadIdx.x;
    if (blockIdx.x >= 512 && threadIdx.x % 4 == 0)
#pragma unroll 1
        for (int round = 0; round < rounds; round++) value = value * 0.5f + 1.0f;
    out[threadIdx.x] = value;
}

int main(int, char** words) {
    float* out;
    cudaMalloc(&out, 32 * sizeof(float));
    uneven<<<1024, 32>>>(out, 1);
    cudaDeviceSynchronize();
    puts("begun");
    fflush(stdout);
    uneven<<<atoi(words[1]), 32>>>(out, atoi(words[2]));
    cudaDeviceSynchronize();
}
