// A shared scalar whose address is never taken is read again after each kind of barrier.
#include <cuda_runtime.h>

#include "expect.h"

static __shared__ int baton;

template <int Kind> __device__ void wait() {
    if (Kind == 0) __syncthreads();
    if (Kind == 1) __syncthreads_or(1);
    if (Kind == 2) __syncwarp();
}

template <int Kind> __global__ void relay(int *sums, int rounds) {
    int sum = 0;
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        if (round > 0) sum += baton;
        wait<Kind>();
        if (threadIdx.x == 7) baton = round + 1;
        wait<Kind>();
    }
    sums[32 * Kind + threadIdx.x] = sum;
}

int main() {
    int *sums = managed_array<int>(3 * 32);
    relay<0><<<1, 32>>>(sums, 10);
    relay<1><<<1, 32>>>(sums, 10);
    relay<2><<<1, 32>>>(sums, 10);
    cudaDeviceSynchronize();
    for (int i = 0; i < 3 * 32; i += 31) EXPECT(sums[i] == 45);
    return verdict();
}
