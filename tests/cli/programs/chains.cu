// One chain of dependent additions, in the type that --variant names, so that a run's time follows
// from one pipe's latency. The variant `wrong` prints another sum, and `faulty` writes to nowhere.
#include <stdio.h>
#include <string.h>

template <class Real> __global__ void chain(float *sum, Real step) {
    Real total = step;
#pragma unroll
    for (int i = 1; i < 400; i++) total += step;
    *sum = (float)total;
}

int main(int argc, char **argv) {
    const char *variant = argc > 2 ? argv[2] : "float";
    float *sum;
    cudaMallocManaged(&sum, sizeof *sum);
    if (strcmp(variant, "double") == 0)
        chain<<<1, 1>>>(sum, 1.0);
    else
        chain<<<1, 1>>>(strcmp(variant, "faulty") ? sum : NULL, 1.0f);
    cudaDeviceSynchronize();
    printf("%g\n", *sum + (strcmp(variant, "wrong") == 0));
}
