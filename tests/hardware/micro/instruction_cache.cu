// The cost of instructions as a loop outgrows the instruction caches, with warps spread over it.
#include "../fresh/programs/harness.h"

enum { PIECE = 128, EXECUTED = 64 * PIECE * 2 }; // a piece of code is 2 KB

__device__ long long elapsed;

template <int FIRST, int COUNT> __device__ __forceinline__ void pieces(float *x, int from) {
    if (COUNT > 1) {
        if (from < FIRST + COUNT / 2) pieces<FIRST, (COUNT + 1) / 2>(x, from);
        pieces<FIRST + COUNT / 2, (COUNT + 1) / 2>(x, from);
        return;
    }
#pragma unroll
    for (int i = 0; i < PIECE; i++)
        asm volatile("fma.rn.f32 %0, %0, %0, %1;" : "+f"(x[i % 4]) : "f"(0.001f * (FIRST + 1)));
}

// Each warp enters the loop at its own piece, and runs an untimed round first.
template <int COUNT> __global__ void __launch_bounds__(1024) loop(float *out, int rounds) {
    float x[4] = {0.1f, 0.2f, 0.3f, 0.001f * threadIdx.x};
    long long start = 0;
    int from = 0;
#pragma unroll 1
    for (int round = -2; round < rounds; round++) {
        if (round == -1) __syncthreads();
        from = round == -1 ? (threadIdx.x / 32 * 11 + blockIdx.x * 5) % 32 * COUNT / 32 : 0;
        if (round == 0) start = clock64();
        pieces<0, COUNT>(x, from);
    }
    if (threadIdx.x + blockIdx.x == 0) elapsed = 0;
    long long taken = clock64() - start;
    __syncthreads();
    if (blockIdx.x == 0 && threadIdx.x % 32 == 0) atomicMax(&elapsed, taken);
    out[threadIdx.x] = x[0] + x[1] + x[2] + x[3];
}

template <int COUNT> static void report(float *out) {
    static const int shapes[][2] = {{1, 1}, {1, 16}, {132, 16}};
    for (const int *shape : shapes) {
        int rounds = EXECUTED / PIECE / COUNT;
        long long cycles;
        loop<COUNT><<<shape[0], 32 * shape[1]>>>(out, rounds);
        check(cudaMemcpyFromSymbol(&cycles, elapsed, sizeof cycles));
        printf("code_%dKB_%dsms_%dwarps_cycles_per_inst %.2f\n", 2 * COUNT, shape[0], shape[1],
               (double)cycles / EXECUTED);
    }
}

int main(void) {
    float *out = random_array<float>(1024, 1);
    report<4>(out), report<8>(out), report<16>(out), report<32>(out), report<64>(out),
        report<128>(out);
    return 0;
}
