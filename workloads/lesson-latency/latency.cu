// Latency hiding: one block walks an array, with one warp and with sixteen.
#include "../common/lesson.cuh"

enum { COUNT = 16384 };

static uint32_t expected(uint32_t index) {
    return index + 1;
}

static __device__ void add_one(const uint32_t *numbers, uint32_t *results) {
#pragma unroll 1 // each warp has one load in flight
    for (uint32_t i = threadIdx.x; i < COUNT; i += blockDim.x) results[i] = numbers[i] + 1;
}

__global__ void slow(const uint32_t *numbers, uint32_t *results) {
    add_one(numbers, results);
}
__global__ void fast(const uint32_t *numbers, uint32_t *results) {
    add_one(numbers, results);
}

int main(int argc, char **argv) {
    Variants run = variants_from_arguments(argc, argv);
    uint32_t *results = device_zeros(COUNT);
    // Each has its own input, so that the second finds nothing that the first left in L1.
    if (run.slow) {
        slow<<<1, 32>>>(device_counting(COUNT), results);
        check_results("slow", results, COUNT, expected);
    }
    if (run.fast) {
        fast<<<1, 512>>>(device_counting(COUNT), results);
        check_results("fast", results, COUNT, expected);
    }
    return 0;
}
