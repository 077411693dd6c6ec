// Forty levels of functions, each with three calls of the next. Mostly one of those runs.
#include <cstdio>
#include <heddle/coro.h>

template <int DEPTH> __host__ __device__ __attribute__((noinline)) unsigned descend(unsigned x) {
    if constexpr (DEPTH == 0)
        return x * x + 1;
    else if (x % 64 == 0)
        return descend<DEPTH - 1>(x + 1) ^ descend<DEPTH - 1>(3 * x + 7);
    else
        return descend<DEPTH - 1>(5 * x + 64) + DEPTH;
}

__global__ void climb(unsigned *out) {
    unsigned value = descend<40>(threadIdx.x);
    HD_SUSPEND("again");
    out[threadIdx.x] = descend<40>(value);
}

int main() {
    unsigned *out, right = 0;
    cudaMallocManaged(&out, 64 * sizeof *out);
    climb<<<1, 64>>>(out);
    cudaDeviceSynchronize();
    for (unsigned i = 0; i < 64; i++) right += out[i] == descend<40>(descend<40>(i));
    printf("%u of 64 are right\n", right);
}
