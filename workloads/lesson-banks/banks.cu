// Bank conflicts: multiplying a matrix by its transpose, with each lane reading a row of a tile in
// shared memory. The two kernels differ only in the distance between the tile's rows.
#include "../common/lesson.cuh"

enum { SIDE = 32, COUNT = SIDE * SIDE, WARPS = 8 };

static uint32_t expected(uint32_t index) {
    uint32_t row = index / SIDE, column = index % SIDE, sum = 0;
    for (uint32_t k = 0; k < SIDE; k++) sum += (row * SIDE + k) * (column * SIDE + k);
    return sum;
}

static __device__ void multiply(const uint32_t *matrix, uint32_t *results, uint32_t *tile,
                                uint32_t pitch) {
    uint32_t lane = threadIdx.x;
    for (uint32_t row = threadIdx.y; row < SIDE; row += WARPS)
        tile[row * pitch + lane] = matrix[row * SIDE + lane];
    __syncthreads();
    uint32_t row = blockIdx.x * WARPS + threadIdx.y, sum = 0;
#pragma unroll 1 // keeps each load one word wide
    for (uint32_t k = 0; k < SIDE; k++) sum += tile[row * pitch + k] * tile[lane * pitch + k];
    results[row * SIDE + lane] = sum;
}

__global__ void slow(const uint32_t *matrix, uint32_t *results) {
    __shared__ uint32_t tile[SIDE * SIDE];
    multiply(matrix, results, tile, SIDE);
}

__global__ void fast(const uint32_t *matrix, uint32_t *results) {
    __shared__ uint32_t tile[SIDE * (SIDE + 1)];
    multiply(matrix, results, tile, SIDE + 1);
}

int main(int argc, char **argv) {
    Variants run = variants_from_arguments(argc, argv);
    uint32_t *matrix = device_counting(COUNT), *results = device_zeros(COUNT);
    dim3 block(SIDE, WARPS);
    if (run.slow) {
        slow<<<SIDE / WARPS, block>>>(matrix, results);
        check_results("slow", results, COUNT, expected);
    }
    if (run.fast) {
        fast<<<SIDE / WARPS, block>>>(matrix, results);
        check_results("fast", results, COUNT, expected);
    }
    return 0;
}
