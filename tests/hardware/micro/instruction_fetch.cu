// Where a warp's code comes from: what a launch loads, which SMs share a cache, and how fast that
// cache is filled. Each warp goes once through its own part of 96 KB of straight code.
#include "../fresh/programs/harness.h"

enum { PIECES = 48, PIECE = 126, PIECE_LINES = 16, MOST_SMS = 256, WHOLE_SM_BYTES = 120000 };

// The pieces that a warp runs follow from its place, and from whether its SM's number is odd.
struct Plan {
    int sms, count, first, warp_stride, odd_stride;
    int first_delay, delay; // of the first SM, until the unused ones have left, and of the others
};

__device__ int elapsed[MOST_SMS];

template <int FIRST, int COUNT> __device__ __forceinline__ void pieces(float *x, int from, int to) {
    if constexpr (COUNT > 1) {
        enum { MIDDLE = FIRST + COUNT / 2 };
        if (from < MIDDLE) pieces<FIRST, COUNT / 2>(x, from, to);
        if (to > MIDDLE) pieces<MIDDLE, (COUNT + 1) / 2>(x, from, to);
    } else {
#pragma unroll
        for (int i = 0; i < PIECE; i++)
            asm volatile("fma.rn.f32 %0, %0, %0, %1;" : "+f"(x[i % 4]) : "f"(0.001f * (FIRST + 1)));
    }
}

__global__ void walk(float *out, Plan plan) {
    int sm;
    asm("mov.u32 %0, %%smid;" : "=r"(sm));
    if (sm >= plan.sms) return;
    float x[4] = {0.1f, 0.2f, 0.3f, 0.001f * threadIdx.x};
    int from = plan.first + threadIdx.x / 32 * plan.warp_stride + sm % 2 * plan.odd_stride;
    for (long long until = clock64() + (sm ? plan.delay : plan.first_delay); clock64() < until;) {
    }
    long long start = clock64();
    pieces<0, PIECES>(x, from, from + plan.count);
    __syncthreads();
    if (threadIdx.x == 0) elapsed[sm] = (int)(clock64() - start);
    out[threadIdx.x] = x[0] + x[1] + x[2] + x[3];
}

static double cycles[MOST_SMS]; // for each line that an SM's warps ran

static void run(float *out, int sms, int warps, Plan plan) {
    int host[MOST_SMS];
    walk<<<sms, 32 * warps, WHOLE_SM_BYTES>>>(out, plan);
    check(cudaMemcpyFromSymbol(host, elapsed, sizeof host));
    for (int i = 0; i < sms; i++) cycles[i] = (double)host[i] / (warps * plan.count * PIECE_LINES);
}

int main(void) {
    int sms;
    float *out = random_array<float>(1024, 1);
    check(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
    check(cudaFuncSetAttribute(walk, cudaFuncAttributeMaxDynamicSharedMemorySize, WHOLE_SM_BYTES));

    run(out, sms, 1, {3, 12, 12, 0, 0, 2000, 20000});
    printf("fetch_cold_cycles\t%.1f\n", cycles[0]);
    printf("fetch_after_neighbour_cycles\t%.1f\n", cycles[1]);
    printf("fetch_after_stranger_cycles\t%.1f\n", cycles[2]);
    run(out, sms, 1, {1, 12, 34, 0, 0, 2000, 0});
    printf("fetch_cold_past_64KB_cycles\t%.1f\n", cycles[0]);

    for (int i = 0; i < 2; i++) run(out, sms, 16, {1, 3, 0, 3, 0, 2000, 0});
    printf("fetch_1sms_16warps_cycles\t%.1f\n", cycles[0]);
    for (int odd_stride = 6; odd_stride >= 0; odd_stride -= 6) {
        double sum = 0;
        for (int i = 0; i < 2; i++) run(out, sms, 4, {sms, 6, 0, 12, odd_stride, 0, 0});
        for (int i = 0; i < sms; i++) sum += cycles[i];
        printf("fetch_all_sms_%s_cycles\t%.1f\n", odd_stride ? "apart" : "in_step", sum / sms);
    }
    return 0;
}
