// What the stored samples are made from. It has a mark, shared memory and a race between blocks,
// so that most of each format is used. Do not change it.
#include <heddle/coro.h>

__global__ void settle(unsigned *values) {
    unsigned id = blockIdx.x * blockDim.x + threadIdx.x, value = values[id] + id;
    while (value % 3) {
        HD_SUSPEND("halve");
        value /= 2;
    }
    values[id] = value;
}

__global__ void reverse(unsigned *values) {
    __shared__ unsigned tile[32];
    tile[threadIdx.x] = values[threadIdx.x] + blockIdx.x;
    __syncthreads();
    values[threadIdx.x] = tile[31 - threadIdx.x];
}

int main() {
    unsigned *values;
    cudaMalloc(&values, 64 * sizeof *values);
    cudaMemset(values, 0, 64 * sizeof *values);
    settle<<<2, 32>>>(values);
    reverse<<<2, 32>>>(values);
    return cudaDeviceSynchronize();
}
