// Coalescing: doubling a matrix, with a warp's lanes going down a column or along a row.
#include "../common/lesson.cuh"

enum { SIDE = 128, COUNT = SIDE * SIDE };

static uint32_t expected(uint32_t index) {
    return 2 * index;
}

__global__ void slow(const uint32_t *matrix, uint32_t *results) {
    uint32_t row = threadIdx.x, column = blockIdx.x;
    results[row * SIDE + column] = 2 * matrix[row * SIDE + column];
}

__global__ void fast(const uint32_t *matrix, uint32_t *results) {
    uint32_t row = blockIdx.x, column = threadIdx.x;
    results[row * SIDE + column] = 2 * matrix[row * SIDE + column];
}

int main(int argc, char **argv) {
    Variants run = variants_from_arguments(argc, argv);
    uint32_t *matrix = device_counting(COUNT), *results = device_zeros(COUNT);
    if (run.slow) {
        slow<<<SIDE, SIDE>>>(matrix, results);
        check_results("slow", results, COUNT, expected);
    }
    if (run.fast) {
        fast<<<SIDE, SIDE>>>(matrix, results);
        check_results("fast", results, COUNT, expected);
    }
    return 0;
}
