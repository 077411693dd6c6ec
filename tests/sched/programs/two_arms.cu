// In each round a thread takes one of two long arms at random. Three words are live at the mark.
#include <heddle/coro.h>
#include <stdio.h>

enum { INSTANCES = 8192, THREADS = 128, STEPS = 40 };

__global__ void wander(unsigned *out, unsigned rounds) {
    unsigned id = blockIdx.x * blockDim.x + threadIdx.x, x = out[id] + id * 0x9e3779b9;
#pragma unroll 1
    for (unsigned round = 0; round < rounds; round++) {
        HD_SUSPEND_SORTED("arm", x >> 31, 2);
        if (x >> 31)
            for (unsigned i = 0; i < STEPS; i++) x = (x ^ x >> 7) * 0x2545f491;
        else
            for (unsigned i = 0; i < STEPS; i++) x = (x + (x >> 9)) * 0x85ebca6b;
    }
    out[id] = x;
}

int main(void) {
    static unsigned found[INSTANCES];
    unsigned *out, hash = 0;
    cudaMalloc(&out, sizeof found);
    cudaMemset(out, 1, sizeof found);
    wander<<<INSTANCES / THREADS, THREADS>>>(out, 4);
    cudaMemcpy(found, out, sizeof found, cudaMemcpyDeviceToHost);
    for (unsigned word : found) hash = hash * 31 + word;
    printf("%08x\n", hash);
    return cudaFree(out);
}
