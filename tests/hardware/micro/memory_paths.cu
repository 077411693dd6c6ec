// What the other microbenchmarks leave open: L1's cost by shape of access, local stores, partial
// writes, fences, and whether the loads of divergent arms overlap.
#include <initializer_list>

#include "../fresh/programs/harness.h"

enum { ROUNDS = 64, UNROLL = 16, WINDOW = 1024 }; // WINDOW counts words

__device__ long long elapsed;

// Times the second of two passes, from a barrier to a barrier.
template <class Work> __device__ void timed(Work work) {
#pragma unroll 1
    for (int pass = 0; pass < 2; pass++) {
        __syncthreads();
        long long start = clock64();
#pragma unroll 1
        for (int round = 0; round < ROUNDS; round++) work();
        __syncthreads();
        if (threadIdx.x == 0) elapsed = clock64() - start;
    }
}

// Lanes read runs of `run` words, `pitch` apart, from word `offset` on.
__global__ void __launch_bounds__(1024)
    shaped(uint32_t *data, int run, int pitch, int offset, int zero) {
    int lane = threadIdx.x % 32;
    const uint32_t *base = data + lane / run * pitch + lane % run + offset;
    uint32_t sum = 0;
    timed([&] {
#pragma unroll
        for (int i = 0; i < UNROLL; i++) sum ^= __ldca(base + i * WINDOW);
        base += zero;
    });
    if (sum == ~0U) data[0] = 1;
}

__global__ void __launch_bounds__(1024) local_stores(uint32_t *data, int zero) {
    uint32_t cells[UNROLL + 1];
    int at = zero;
    timed([&] {
#pragma unroll
        for (int i = 0; i < UNROLL; i++) cells[at + i] = threadIdx.x;
        at += zero;
    });
    data[threadIdx.x] = cells[at];
}

// A warp writes three neighbouring fields of structs of six words, one after another.
__global__ void __launch_bounds__(1024) field_stores(uint32_t *data, int step, int zero) {
    uint32_t *base = data + threadIdx.x * 6;
    timed([&] {
#pragma unroll
        for (int i = 0; i < 12; i++) base[i / 3 * 8192 + i % 3 * step] = i;
        base += zero;
    });
}

__global__ void fences(uint32_t *data) {
    timed([&] {
        data[threadIdx.x] = 0;
        __threadfence();
    });
}

template <int ID> __device__ __noinline__ uint32_t load_arm(const uint32_t *zeros, uint32_t at) {
#pragma unroll
    for (int i = 0; i < 4; i++) at = __ldcg(zeros + at + ID * 64) * (ID + 2 + i);
    return at;
}

__global__ void called_arms(uint32_t *zeros, uint32_t ways) {
    uint32_t at = 0;
    timed([&] { at = threadIdx.x & (ways - 1) ? load_arm<0>(zeros, at) : load_arm<1>(zeros, at); });
    zeros[threadIdx.x] = at;
}

// Every lane writes one word of its own sector, in its own line or beside its neighbours.
__global__ void sector_writes(uint32_t *data, uint32_t factor, int repeats) {
    uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int repeat = 0; repeat < repeats; repeat++)
        data[(i + repeat * 4099) * factor % (1 << 17) * 8] = i;
}

static double cycles_each(int count) {
    long long cycles;
    check(cudaMemcpyFromSymbol(&cycles, elapsed, sizeof cycles));
    return (double)cycles / count;
}

static double writes_per_ns(uint32_t *data, uint32_t factor) {
    enum { BLOCKS = 528, THREADS = 256, FEW = 2, MANY = 18 };
    cudaEvent_t events[3];
    float few, many;
    for (cudaEvent_t &event : events) check(cudaEventCreate(&event));
    sector_writes<<<BLOCKS, THREADS>>>(data, factor, MANY);
    check(cudaEventRecord(events[0]));
    sector_writes<<<BLOCKS, THREADS>>>(data, factor, FEW);
    check(cudaEventRecord(events[1]));
    sector_writes<<<BLOCKS, THREADS>>>(data, factor, MANY);
    check(cudaEventRecord(events[2]));
    check(cudaEventSynchronize(events[2]));
    check(cudaEventElapsedTime(&few, events[0], events[1]));
    check(cudaEventElapsedTime(&many, events[1], events[2]));
    return (double)BLOCKS * THREADS * (MANY - FEW) / ((many - few) * 1e6);
}

int main(void) {
    static const int shapes[][3] = {{32, 0, 0},  {32, 0, 1},  {32, 0, 8}, {16, 48, 0},
                                    {16, 64, 0}, {16, 64, 1}, {8, 40, 0}, {8, 64, 0},
                                    {4, 36, 0},  {2, 34, 0},  {1, 0, 0},  {1, 3, 0}};
    uint32_t *data = random_array<uint32_t>(1 << 20, 1);
    for (const int *shape : shapes) {
        shaped<<<1, 1024>>>(data, shape[0], shape[1], shape[2], 0);
        printf("l1_run%d_pitch%d_offset%d_sm_cycles_per_inst %.2f\n", shape[0], shape[1], shape[2],
               cycles_each(32 * ROUNDS * UNROLL));
    }
    fences<<<1, 32>>>(data);
    printf("store_and_fence_cycles %.1f\n", cycles_each(ROUNDS));
    for (uint32_t ways = 1; ways <= 2; ways++) {
        called_arms<<<1, 32>>>(data, ways);
        printf("called_load_arms_%uway_iteration_cycles %.1f\n", ways, cycles_each(ROUNDS));
    }
    for (int step : {1, 32768}) {
        field_stores<<<1, 1024>>>(data, step, 0);
        printf("field_stores_%s_sm_cycles_per_inst %.2f\n",
               step == 1 ? "same_sectors" : "other_lines", cycles_each(32 * ROUNDS * 12));
    }
    local_stores<<<1, 1024>>>(data, 0);
    printf("local_store_sm_cycles_per_inst %.2f\n", cycles_each(32 * ROUNDS * UNROLL));
    printf("partial_sector_writes_adjacent_per_ns %.1f\n", writes_per_ns(data, 1));
    printf("partial_sector_writes_scattered_per_ns %.1f\n", writes_per_ns(data, 40503));
    return 0;
}
