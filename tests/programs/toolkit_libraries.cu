// cuRAND's device API, CUB and libcu++, which come with the toolkit.
#include <cub/block/block_reduce.cuh>
#include <cuda/atomic>
#include <curand_kernel.h>

#include "expect.h"

enum { THREADS = 64, BLOCKS = 2, DARTS = 200 };

__global__ void throw_darts(int *hits, float *squares) {
    curandState state;
    curand_init(1234, blockIdx.x * THREADS + threadIdx.x, 0, &state);
    int inside = 0;
    float square = 0;
    for (int dart = 0; dart < DARTS; dart++) {
        inside += hypotf(curand_uniform(&state), curand_uniform(&state)) <= 1;
        square += powf(curand_normal(&state), 2);
    }
    inside = cub::BlockReduce<int, THREADS>().Sum(inside);
    if (threadIdx.x == 0) cuda::atomic_ref<int, cuda::thread_scope_device>(*hits) += inside;
    atomicAdd(squares, square);
}

int main() {
    int *hits = managed_array<int>(1);
    float *squares = managed_array<float>(1), darts = THREADS * BLOCKS * DARTS;
    throw_darts<<<BLOCKS, THREADS>>>(hits, squares);
    cudaDeviceSynchronize();
    // Both bounds are five standard deviations.
    EXPECT(fabs(4 * *hits / darts - M_PI) < 0.052 && fabs(*squares / darts - 1) < 0.045);
    return verdict();
}
