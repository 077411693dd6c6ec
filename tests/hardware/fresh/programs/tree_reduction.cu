// A sum by blocks, three ways: divergent pairs, halving, and shuffles over a grid-stride loop.
#include "harness.h"

enum { N = 1 << 20, BLOCK = 256 };

template <bool HALVING> __global__ void reduce(uint32_t *out, const uint32_t *in) {
    __shared__ uint32_t part[BLOCK];
    uint32_t t = threadIdx.x;
    part[t] = in[blockIdx.x * BLOCK + t];
    __syncthreads();
    for (uint32_t step = 1; step < blockDim.x; step *= 2) {
        uint32_t half = blockDim.x / 2 >> (31 - __clz(step));
        if (HALVING ? t < half : t % (2 * step) == 0) part[t] += part[t + (HALVING ? half : step)];
        __syncthreads();
    }
    if (t == 0) out[blockIdx.x] += part[0];
}

__global__ void reduce_shuffled(uint32_t *out, const uint32_t *in, int n) {
    uint32_t sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        sum += in[i];
    for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_down_sync(~0U, sum, offset);
    if (threadIdx.x % 32 == 0) atomicAdd(out, sum);
}

int main(void) {
    uint32_t *in = random_array<uint32_t>(4 * N, 1000), *out = random_array<uint32_t>(N / BLOCK, 1);
    reduce<false><<<N / BLOCK / 2, BLOCK>>>(out, in);
    reduce<true><<<N / BLOCK, BLOCK>>>(out, in);
    reduce_shuffled<<<396, BLOCK>>>(out, in, 4 * N);
    return print_checksum(out, N / BLOCK);
}
