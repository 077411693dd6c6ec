// DRAM's latency against its bandwidth, for reads, for copies, and for four reads to a write. And
// whether one warp's loads from DRAM hold up another's from L2.
#include <initializer_list>

#include "../fresh/programs/harness.h"

enum { SMS = 132, BIN_CYCLES = 16, BINS = 512, WORDS = 1 << 25 };

struct Results {
    uint32_t bins[BINS];
    unsigned long long block_cycles;
};

__device__ Results results;

// Every warp waits for each load. The data is zeros, so the test of it only makes the warp wait.
// `writes` of every four steps also store.
__global__ void __launch_bounds__(1024)
    stream(const uint32_t *from, uint32_t *to, int steps, int writes) {
    __shared__ uint32_t bins[BINS];
    for (int i = threadIdx.x; i < BINS; i += blockDim.x) bins[i] = 0;
    __syncthreads();
    uint32_t at = blockIdx.x * blockDim.x + threadIdx.x, start = clock();
#pragma unroll 1
    for (int step = 0; step < steps; step++, at += gridDim.x * blockDim.x) {
        uint32_t asked = clock();
        if (__ldcg(from + at)) break;
        uint32_t cycles = (uint32_t)clock() - asked;
        if ((step + threadIdx.x / 32) % 4 < writes) to[at] = 0;
        if (threadIdx.x % 32 == 0) atomicAdd(&bins[min(cycles / BIN_CYCLES, BINS - 1)], 1);
    }
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(&results.block_cycles, (uint32_t)clock() - start);
    for (int i = threadIdx.x; i < BINS; i += blockDim.x) atomicAdd(&results.bins[i], bins[i]);
}

// Warp 0 goes round a few lines of L2, and the others go through DRAM.
__global__ void beside(const uint32_t *zeros, uint32_t steps) {
    uint32_t warp = threadIdx.x / 32, value = 0, start = 0;
    for (uint32_t step = 0; step < 2 * steps; step++) {
        if (step == steps) start = clock();
        value = __ldcg(zeros + (warp ? warp * 2 * steps + step : step % 8) * 32 + value);
    }
    if (threadIdx.x == value) results.block_cycles = (uint32_t)clock() - start;
}

static Results take_results(void) {
    Results taken, none = {};
    check(cudaMemcpyFromSymbol(&taken, results, sizeof taken));
    check(cudaMemcpyToSymbol(results, &none, sizeof none));
    return taken;
}

// Reading leaves nothing there to write back.
static void clear_l2(const uint32_t *other) {
    stream<<<SMS, 1024>>>(other, NULL, WORDS / SMS / 1024, 0);
    take_results();
}

static void measure(uint32_t *from, uint32_t *to, int writes, int warps) {
    int blocks = warps > 32 ? 2 * SMS : SMS, threads = SMS * warps * 32 / blocks;
    int steps = warps == 1 ? 1000 : WORDS / (blocks * threads);
    clear_l2(to);
    stream<<<blocks, threads>>>(from, to, steps, writes);
    Results taken = take_results();
    double count = (double)SMS * warps * steps, sum = 0, seen = 0;
    for (int i = 0; i < BINS; i++) sum += taken.bins[i] * (i + 0.5) * BIN_CYCLES;
    const char *name = writes == 4 ? "copy" : writes ? "mixed" : "read";
    printf("loaded_%s_%dwarps_bytes_per_cycle %.0f\n", name, warps,
           count * 128 * (1 + writes / 4.0) * blocks / taken.block_cycles);
    printf("loaded_%s_%dwarps_mean_cycles %.0f\n", name, warps, sum / count);
    int bin = 0;
    for (int percent : {70, 99}) {
        while (seen + taken.bins[bin] < count * percent / 100) seen += taken.bins[bin++];
        printf("loaded_%s_%dwarps_p%d_cycles %d\n", name, warps, percent, bin * BIN_CYCLES);
    }
}

int main(void) {
    enum { STEPS = 256 };
    uint32_t *from, *to;
    check(cudaMalloc(&from, WORDS * sizeof *from));
    check(cudaMalloc(&to, WORDS * sizeof *to));
    check(cudaMemset(from, 0, WORDS * sizeof *from));
    check(cudaMemset(to, 0, WORDS * sizeof *to));
    for (int writes : {0, 1, 4})
        for (int warps : {1, 16, 32, 64}) measure(from, to, writes, warps);
    for (int warps : {1, 16}) {
        clear_l2(to);
        beside<<<1, 32 * warps>>>(from, STEPS);
        printf("l2_hit_beside_%d_dram_warps_cycles %.0f\n", warps - 1,
               (double)take_results().block_cycles / STEPS);
    }
    return 0;
}
