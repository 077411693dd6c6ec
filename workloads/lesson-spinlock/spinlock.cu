// A spin lock that guards a sum, taken by every thread and by one thread of each warp.
#include "../common/lesson.cuh"

enum { THREADS = 64 };

static uint32_t expected(uint32_t) {
    return THREADS * (THREADS - 1) / 2;
}

static __device__ void add_under_lock(uint32_t *lock, volatile uint32_t *sum, uint32_t amount) {
    while (atomicCAS(lock, 0u, 1u) != 0) continue;
    __threadfence();
    *sum = *sum + amount;
    __threadfence();
    atomicExch(lock, 0u);
}

__global__ void slow(uint32_t *lock, uint32_t *sum) {
    add_under_lock(lock, sum, threadIdx.x);
}

__global__ void fast(uint32_t *lock, uint32_t *sum) {
    uint32_t amount = threadIdx.x;
    for (uint32_t step = 16; step > 0; step /= 2)
        amount += __shfl_down_sync(0xffffffff, amount, step);
    if (threadIdx.x % 32 == 0) add_under_lock(lock, sum, amount);
}

int main(int argc, char **argv) {
    Variants run = variants_from_arguments(argc, argv);
    uint32_t *lock = device_zeros(1), *sum = device_zeros(1);
    if (run.slow) {
        slow<<<1, THREADS>>>(lock, sum);
        check_results("slow", sum, 1, expected);
    }
    if (run.fast) {
        fast<<<1, THREADS>>>(lock, sum);
        check_results("fast", sum, 1, expected);
    }
    return 0;
}
