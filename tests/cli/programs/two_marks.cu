// Threads take turns at a short and a long piece of work, so there is something to regroup.
// The program ends with the status STATUS, and notes each start in the file that it is given.
#include <heddle/coro.h>
#include <stdio.h>

#ifndef STATUS
#define STATUS 0
#endif

enum { THREADS = 512 };

__global__ void churn(unsigned *out) {
    unsigned index = blockIdx.x * blockDim.x + threadIdx.x, value = index;
    for (int round = 0; round < 3; round++) {
        HD_SUSPEND("step");
        value = value * 747796405 + 2891336453U;
        if (value >> 29) continue;
        HD_SUSPEND("rare");
        for (unsigned i = 0; i < 200; i++) value ^= value * 277803737 >> 7;
    }
    out[index] = value;
}

int main(int count, char **words) {
    FILE *log = count > 1 ? fopen(words[1], "a") : NULL;
    if (log) fputc('.', log), fclose(log);
    unsigned *out;
    cudaMalloc(&out, THREADS * sizeof *out);
    churn<<<THREADS / 128, 128>>>(out);
    cudaDeviceSynchronize();
    return STATUS;
}
