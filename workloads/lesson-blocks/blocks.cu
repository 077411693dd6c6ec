// Blocks and warps: the same threads, launched in blocks of 8 and in blocks of 128.
#include "../common/lesson.cuh"

enum { COUNT = 8192 };

static __host__ __device__ uint32_t work(uint32_t index) {
    return stir(index, 32, 0x9e3779b1);
}

__global__ void slow(uint32_t *results) {
    results[thread_index()] = work(thread_index());
}
__global__ void fast(uint32_t *results) {
    results[thread_index()] = work(thread_index());
}

int main(int argc, char **argv) {
    Variants run = variants_from_arguments(argc, argv);
    uint32_t *results = device_zeros(COUNT);
    if (run.slow) {
        slow<<<COUNT / 8, 8>>>(results);
        check_results("slow", results, COUNT, work);
    }
    if (run.fast) {
        fast<<<COUNT / 128, 128>>>(results);
        check_results("fast", results, COUNT, work);
    }
    return 0;
}
