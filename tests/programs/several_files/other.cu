#include "shared.h"

__constant__ int offsets[4];
__managed__ int calls;

__device__ int offset_square(int index) {
    atomicAdd(&calls, 1);
    return index * index + offsets[index % 4];
}

static __global__ void fill(int *results) {
    results[threadIdx.x] = file_number;
}

int launch_other(int *results) {
    int number = 500;
    cudaMemcpyToSymbol(file_number, &number, sizeof number);
    fill<<<1, 8>>>(results);
    scale<2><<<1, 8>>>(results);
    cudaDeviceSynchronize();
    return calls;
}
