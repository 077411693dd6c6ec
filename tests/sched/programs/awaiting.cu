// Awaits the coroutines of another file, and has no mark of its own. The host runs the same code.
#include <stdio.h>

#include "awaited.h"

template <typename Step> __host__ __device__ unsigned twice(Step step, unsigned value) {
    return HD_AWAIT(step(HD_AWAIT(step(value)) + 1));
}

__host__ __device__ unsigned journey(unsigned id) {
    unsigned trail[TRAIL] = {1, 2, 3, 4, id}, visits = 0, sum = 0;
    for (unsigned leg = 0; leg < id % 3; leg++) {
        Walk walked = HD_AWAIT(walk(id * 7 + leg, trail, visits));
        unsigned notes[64]; // out of scope at every mark
        for (unsigned i = 0; i <= id % 64; i++) notes[i] = walked.sum + i * sum;
        sum += notes[walked.sum % (id % 64 + 1)] + (unsigned)(2 * walked.weight);
    }
    if (sum & 1 && HD_AWAIT(settle(sum)) & 2) visits += 9;
    auto step = [&](unsigned value) { return HD_AWAIT(settle(value + visits)); };
    return HD_AWAIT(twice(step, sum)) + trail[id % TRAIL];
}

__global__ void travel(unsigned *out) {
    unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
    out[id] = HD_AWAIT(journey(id));
}

int main(void) {
    enum { BLOCKS = 20, THREADS = 96 };
    static unsigned found[BLOCKS * THREADS];
    unsigned *out, right = 0;
    cudaMalloc(&out, sizeof found);
    travel<<<BLOCKS, THREADS>>>(out);
    cudaMemcpy(found, out, sizeof found, cudaMemcpyDeviceToHost);
    for (unsigned id = 0; id < BLOCKS * THREADS; id++) right += found[id] == journey(id);
    printf("%u of %u are right\n", right, BLOCKS * THREADS);
    return right != BLOCKS * THREADS;
}
