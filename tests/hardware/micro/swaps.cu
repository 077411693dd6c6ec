// Floating-point atomics on shared memory, which are loops round a compare-and-swap. Each figure is
// the cycles of one atomic in every warp, with so many blocks of so many warps on each SM.
#include "../fresh/programs/harness.h"

enum { ROUNDS = 8, WORDS = 1024 };

__device__ uint32_t elapsed;

// Each lane picks one of `words` by chance. With `is_own`, no two warps share any.
template <class T> __global__ void swaps(uint32_t words, bool is_own) {
    __shared__ T sums[WORDS];
    for (uint32_t i = threadIdx.x; i < WORDS; i += blockDim.x) sums[i] = 0;
    T *own = sums + is_own * threadIdx.x / 32 * words;
    uint32_t state = threadIdx.x + 1;
    __syncthreads();
    uint32_t start = clock();
#pragma unroll 1
    for (int round = 0; round < ROUNDS; round++) {
        state = (state ^ state >> 15) * 2654435761U;
        atomicAdd(&own[state >> 20 & (words - 1)], T(3));
        __syncwarp();
    }
    __syncthreads();
    if (threadIdx.x == 0) atomicMax(&elapsed, (uint32_t)clock() - start + (sums[0] < 0));
}

template <class T> static void report(int blocks, int warps, uint32_t words, bool is_own) {
    int sms;
    check(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
    uint32_t cycles;
    for (int pass = 0; pass < 2; pass++) {
        cycles = 0;
        check(cudaMemcpyToSymbol(elapsed, &cycles, sizeof cycles));
        swaps<T><<<sms * blocks, 32 * warps>>>(words, is_own);
        check(cudaMemcpyFromSymbol(&cycles, elapsed, sizeof cycles));
    }
    printf("swap_%zuB_%dx%dwarps_%u%s_cycles\t%u\n", sizeof(T), blocks, warps, words,
           is_own ? "own" : "words", cycles / ROUNDS);
}

template <class T> static void report_all(int blocks, int warps) {
    report<T>(blocks, warps, 1, false);
    report<T>(blocks, warps, 16, false);
    report<T>(blocks, warps, WORDS, false);
    report<T>(blocks, warps, 4, true);
}

int main(void) {
    const int shapes[][2] = {{1, 1}, {1, 8}, {1, 32}, {8, 8}};
    for (auto [blocks, warps] : shapes) {
        report_all<float>(blocks, warps);
        report_all<double>(blocks, warps);
    }
    return 0;
}
