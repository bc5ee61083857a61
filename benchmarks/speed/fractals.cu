// Launches of 67 million threads whose work is very uneven, for judging `--time-limit`.
// The argument picks one: 0 is the whole Mandelbrot set, 1 a small island in rows, and 2 a Julia
// set that also appends to a list.
#include <cstdio>
#include <cstdlib>

constexpr int SIDE = 8192;

__device__ int escape(float x, float y, float cx, float cy, int limit) {
    int rounds = 0;
    while (rounds < limit && x * x + y * y < 4.0f) {
        float next = x * x - y * y + cx;
        y = 2.0f * x * y + cy;
        x = next;
        rounds++;
    }
    return rounds;
}

__global__ void whole(unsigned char* picture) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    float x = 3.0f * column / SIDE - 2.0f, y = 3.0f * row / SIDE - 1.5f;
    picture[row * SIDE + column] = escape(0, 0, x, y, 20000);
}

__global__ void island(unsigned char* picture) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    float x = 0.12f * (at % SIDE) / SIDE - 1.83f, y = 0.12f * (at / SIDE) / SIDE - 0.09f;
    picture[at] = escape(0, 0, x, y, 100000);
}

__global__ void julia(int* listed, int* count) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    float x = 3.0f * column / SIDE - 1.5f, y = 3.0f * row / SIDE - 1.5f;
    if (escape(x, y, -0.7453f, 0.1127f, 20000) == 1000)
        listed[atomicAdd(count, 1)] = row * SIDE + column;
}

int main(int count, char** words) {
    unsigned char* picture;
    cudaMalloc(&picture, SIDE * SIDE);
    cudaMemset(picture, 0, sizeof(int));
    dim3 grid(SIDE / 16, SIDE / 16), block(16, 16);
    switch (count > 1 ? atoi(words[1]) : 0) {
    case 0: whole<<<grid, block>>>(picture); break;
    case 1: island<<<SIDE * SIDE / 256, 256>>>(picture); break;
    default: julia<<<grid, block>>>((int*)picture + 1, (int*)picture);
    }
    puts(cudaGetErrorString(cudaDeviceSynchronize()));
}
