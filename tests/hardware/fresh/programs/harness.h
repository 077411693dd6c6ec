// What the programs share: seeded inputs, and a checksum of the output.
#pragma once

#include <cuda_runtime.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    fprintf(stderr, "CUDA error %d\n", (int)status);
    exit(1);
}

// An array on the device of whole numbers below `range`.
template <class T> static T *random_array(size_t count, uint32_t range) {
    static uint32_t state = 2463534242U;
    T *host = (T *)malloc(count * sizeof(T)), *device;
    for (size_t i = 0; i < count; i++) {
        state ^= state << 13, state ^= state >> 17, state ^= state << 5;
        host[i] = (T)((uint64_t)state * range >> 32);
    }
    check(cudaMalloc((void **)&device, count * sizeof(T)));
    check(cudaMemcpy(device, host, count * sizeof(T), cudaMemcpyHostToDevice));
    free(host);
    return device;
}

template <class T> static int print_checksum(const T *device, size_t count) {
    uint8_t *host = (uint8_t *)malloc(count * sizeof(T));
    check(cudaMemcpy(host, device, count * sizeof(T), cudaMemcpyDeviceToHost));
    uint64_t hash = 0xcbf29ce484222325U;
    for (size_t i = 0; i < count * sizeof(T); i++) hash = (hash ^ host[i]) * 0x100000001b3U;
    printf("checksum %016llx\n", (unsigned long long)hash);
    free(host);
    return 0;
}
