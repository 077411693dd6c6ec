// Divergence: odd and even items need different work. What differs is which thread takes which.
#include "../common/lesson.cuh"

enum { COUNT = 8192, BLOCK = 128 };

static __host__ __device__ uint32_t work(uint32_t item) {
    if (item % 2) return stir(item, 100, 0x9e3779b1);
    return ~stir(~item, 96, 0x85ebca77);
}

// Neighbouring lanes take neighbouring items, so every warp has both kinds.
__global__ void slow(uint32_t *results) {
    uint32_t item = thread_index();
    results[item] = work(item);
}

// The block's first half takes its even items, and the second half its odd ones.
__global__ void fast(uint32_t *results) {
    uint32_t half = threadIdx.x / (BLOCK / 2), place = threadIdx.x % (BLOCK / 2);
    uint32_t item = blockIdx.x * BLOCK + 2 * place + half;
    results[item] = work(item);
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
