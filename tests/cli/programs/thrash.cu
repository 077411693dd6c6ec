// Each thread reads a line of its own again and again. A few warps' lines fit in a small L1.
#include <stdio.h>

#ifndef ROUNDS
#define ROUNDS 128
#endif

enum { THREADS = 512, ROW = 64 };

__device__ int table[THREADS * ROW], total;

__global__ void reread() {
    int at = 0;
#pragma unroll 1
    for (int round = 0; round < ROUNDS; round++)
        at = table[threadIdx.x * ROW + at + round % 2 * 32];
    atomicAdd(&total, at + ROUNDS);
}

int main() {
    int sum = 0;
    reread<<<1, THREADS>>>();
    cudaMemcpyFromSymbol(&sum, total, sizeof sum);
    printf("%d\n", sum);
}
