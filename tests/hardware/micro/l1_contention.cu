// What accesses in one SM contend for: L1's banks of tags and of data, and the queue before them.
#include <initializer_list>

#include "../fresh/programs/harness.h"

enum { ROUNDS = 32, UNROLL = 8, LINE = 128, WINDOW = 1 << 20 };

__device__ uint32_t elapsed;

// Times the second of two passes, from a barrier to a barrier.
template <class Work> __device__ void timed(Work work) {
#pragma unroll 1
    for (int pass = 0; pass < 2; pass++) {
        __syncthreads();
        uint32_t start = clock();
#pragma unroll 1
        for (int round = 0; round < ROUNDS; round++) work();
        __syncthreads();
        if (threadIdx.x == 0) elapsed = clock() - start;
    }
}

static __device__ uint32_t any(uint32_t value) {
    return value;
}

static __device__ uint32_t any(uint2 value) {
    return value.x | value.y;
}

static __device__ uint32_t any(uint4 value) {
    return value.x | value.y | value.z | value.w;
}

// A lane's place is `apart` bytes on for each `run` of lanes, and `step` bytes for each within it.
template <class T>
__global__ void __launch_bounds__(1024) loads(char *data, int run, int apart, int step, int zero) {
    int lane = threadIdx.x % 32;
    const char *base = data + lane / run * apart + lane % run * step;
    uint32_t sum = 0;
    timed([&] {
#pragma unroll
        for (int i = 0; i < UNROLL; i++) sum |= any(__ldca((const T *)(base + i * WINDOW)));
        base += zero;
    });
    if (sum) data[0] = 1;
}

__global__ void chase(char *data, int stride) {
    uint32_t at = 0;
    timed([&] {
#pragma unroll
        for (int i = 0; i < UNROLL; i++)
            at = __ldca((uint32_t *)(data + threadIdx.x * stride + at));
    });
    if (at) data[0] = 1;
}

// Until the last warp has issued its loads, which hit the second time and take 32 passes each.
template <int COUNT> __global__ void burst(uint32_t *data) {
    uint32_t values[COUNT], *base = data + threadIdx.x % 32 * 32;
    if (threadIdx.x == 0) elapsed = 0;
#pragma unroll 1
    for (int pass = 0; pass < 2; pass++) {
        __syncthreads();
        uint32_t start = clock();
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            asm volatile("ld.global.ca.u32 %0, [%1];"
                         : "=r"(values[i])
                         : "l"(base + i * 1024)
                         : "memory");
        uint32_t cycles = clock() - start;
#pragma unroll
        for (int i = 0; i < COUNT; i++) base += values[i];
        if (pass) atomicMax(&elapsed, cycles + (base == NULL));
    }
}

static double cycles_each(int count) {
    uint32_t cycles;
    check(cudaMemcpyFromSymbol(&cycles, elapsed, sizeof cycles));
    return (double)cycles / count;
}

template <class T> static void report(const char *name, char *data, int run, int apart, int step) {
    loads<T><<<1, 1024>>>(data, run, apart, step, 0);
    printf("l1_%zuB_%s_sm_cycles_per_inst\t%.2f\n", sizeof(T), name,
           cycles_each(32 * ROUNDS * UNROLL));
}

template <int COUNT> static void report_burst(char *data) {
    burst<COUNT><<<1, 128>>>((uint32_t *)data);
    printf("queue_4warps_%dloads_cycles\t%.0f\n", COUNT, cycles_each(1));
}

int main(void) {
    char *data = random_array<char>(UNROLL * WINDOW, 1), name[32];
    // Each lane has a bank of data to itself.
    for (int lines : {4, 32})
        for (int apart : {1, 3, 5, 7, 28}) {
            snprintf(name, sizeof name, "tags_%dlines_%dapart", lines, apart);
            report<uint32_t>(name, data, 32 / lines, apart * LINE + LINE / lines, 4);
        }
    report<uint2>("broadcast", data, 32, 0, 0);
    report<uint4>("broadcast", data, 32, 0, 0);
    report<uint2>("columns", data, 8, 8, 1024);
    report<uint4>("columns", data, 8, 16, 1024);
    for (int stride : {4, 32, 128, 132}) {
        chase<<<1, 32>>>(data, stride);
        printf("l1_stride%d_latency_cycles\t%.1f\n", stride, cycles_each(ROUNDS * UNROLL));
    }
    report_burst<16>(data);
    report_burst<24>(data);
    report_burst<32>(data);
    return 0;
}
