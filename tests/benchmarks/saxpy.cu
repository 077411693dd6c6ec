// Usage: saxpy ELEMENTS LAUNCHES
#include <stdio.h>
#include <stdlib.h>

__global__ void saxpy(int n, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    int n = atoi(argv[1]), block = n < 256 ? 32 : 256;
    float *x, *y;
    cudaMalloc(&x, n * sizeof *x);
    cudaMalloc(&y, n * sizeof *y);
    // Not zeros, which would cost the host no memory.
    cudaMemset(x, 0x3f, n * sizeof *x);
    cudaMemset(y, 0x3f, n * sizeof *y);
    for (int i = atoi(argv[2]); i > 0; i--) saxpy<<<(n + block - 1) / block, block>>>(n, 2, x, y);
    return cudaDeviceSynchronize() != cudaSuccess;
}
