// Occupancy and spills: a kernel with 48 live values, held to 32 registers and left free.
#include "../common/lesson.cuh"

enum { COUNT = 2048, BLOCK = 128, VALUES = 48, ROUNDS = 16 };

static __host__ __device__ __forceinline__ uint32_t work(uint32_t index) {
    uint32_t values[VALUES], sum = 0;
#pragma unroll
    for (uint32_t i = 0; i < VALUES; i++) values[i] = index + i;
#pragma unroll 1
    for (uint32_t round = 0; round < ROUNDS; round++) {
#pragma unroll
        for (uint32_t i = 0; i < VALUES; i++)
            values[i] = values[i] * 0x9e3779b1 + values[(i + 7) % VALUES];
    }
#pragma unroll
    for (uint32_t i = 0; i < VALUES; i++) sum ^= values[i];
    return sum;
}

// Asks that four blocks fit in an SM. With the toy GPU's 16384 registers, that is 32 a thread.
__global__ void __launch_bounds__(BLOCK, 4) slow(uint32_t *results) {
    results[thread_index()] = work(thread_index());
}

__global__ void fast(uint32_t *results) {
    results[thread_index()] = work(thread_index());
}

int main(int argc, char **argv) {
    Variants run = variants_from_arguments(argc, argv);
    uint32_t *results = device_zeros(COUNT);
    if (run.slow) {
        slow<<<COUNT / BLOCK, BLOCK>>>(results);
        check_results("slow", results, COUNT, work);
    }
    if (run.fast) {
        fast<<<COUNT / BLOCK, BLOCK>>>(results);
        check_results("fast", results, COUNT, work);
    }
    return 0;
}
