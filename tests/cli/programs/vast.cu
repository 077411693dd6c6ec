// Asks for more memory than there is, and then uses a little of very much.
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <sys/resource.h>

#include "../../programs/expect.h"

__global__ void count(char *bytes, size_t step) {
    bytes[threadIdx.x * step] += 1; // line 10
}

__device__ __noinline__ int descend(volatile int *depth) {
    volatile int left = *depth - 1;
    return left ? descend(&left) + left : 0;
}

__global__ void recurse(int depth, int *sum) {
    *sum = descend(&depth);
}

int main(int words, char **word) {
    const size_t gib = size_t(1) << 30, step = 50 << 20;
    char *bytes, *fresh, seen[3];
    size_t pitch;
    EXPECT(cudaMalloc(&bytes, 100 * gib) == cudaErrorMemoryAllocation);
    EXPECT(cudaMalloc(&bytes, SIZE_MAX - 7) == cudaErrorMemoryAllocation);
    EXPECT(cudaMallocHost(&bytes, SIZE_MAX) == cudaErrorMemoryAllocation);
    EXPECT(cudaMallocManaged(&bytes, 1000 * gib) == cudaErrorMemoryAllocation);
    EXPECT(cudaMallocPitch(&bytes, &pitch, 4 * gib, 4 * gib) == cudaErrorMemoryAllocation);
    EXPECT(cudaDeviceSetLimit(cudaLimitMallocHeapSize, SIZE_MAX) == cudaErrorMemoryAllocation);
    cudaGetLastError();

    EXPECT(cudaMalloc(&bytes, 60 * gib) == cudaSuccess);
    cudaMemset(bytes, 0, 60 * gib);
    count<<<1, 1024>>>(bytes, step);
    cudaMemset(bytes + 1, 0, 2 * step - 1);
    cudaMemcpy2D(seen, 1, bytes, step, 1, 3, cudaMemcpyDeviceToHost);
    EXPECT(memcmp(seen, "\1\0\1", 3) == 0);
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    EXPECT(usage.ru_maxrss < 300 * 1024);

    const char *way = words > 1 ? word[1] : "";
    cudaMalloc(&fresh, 8);
    cudaMemcpy(bytes + step + 8, fresh, 8, cudaMemcpyDeviceToDevice);
    count<<<1, 2>>>(bytes + step + (strcmp(way, "unwritten") ? 7 : 8), 9);
    cudaDeviceSetLimit(cudaLimitStackSize, 256 << 10);
    recurse<<<1, 1>>>(strcmp(way, "endless") ? 5000 : -1, (int *)bytes);
    return verdict();
}
