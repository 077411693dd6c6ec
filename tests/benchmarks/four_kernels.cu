// Four kernels for comparing simulators' speed: streaming, shared tiles, divergence, random reads.
// Usage: four_kernels saxpy|sgemm|mandel|gather
#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__global__ void saxpy(int n, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}

__global__ void sgemm(int n, const float *A, const float *B, float *C) {
    __shared__ float a[16][16], b[16][16];
    int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * 16 + ty, col = blockIdx.x * 16 + tx;
    float sum = 0;
    for (int t = 0; t < n; t += 16) {
        a[ty][tx] = A[row * n + t + tx];
        b[ty][tx] = B[(t + ty) * n + col];
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += a[ty][k] * b[k][tx];
        __syncthreads();
    }
    C[row * n + col] = sum;
}

__global__ void mandel(int n, int limit, int *out) {
    int px = blockIdx.x * blockDim.x + threadIdx.x, py = blockIdx.y * blockDim.y + threadIdx.y,
        i = 0;
    float cr = -2.0f + px * (3.0f / 256), ci = -1.5f + py * (3.0f / 256), x = 0, y = 0;
    for (; i < limit && x * x + y * y <= 4.0f; i++) {
        float t = x * x - y * y + cr;
        y = 2.0f * x * y + ci;
        x = t;
    }
    out[py * n + px] = i;
}

__global__ void gather(int n, const int *index, const float *table, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = table[index[i]];
}

template <class T> static T *random_array(int count, unsigned range) {
    static unsigned state = 12345;
    T *host = (T *)malloc(count * sizeof(T)), *device;
    for (int i = 0; i < count; i++) {
        state ^= state << 13, state ^= state >> 17, state ^= state << 5;
        host[i] = (T)(state % range);
    }
    cudaMalloc((void **)&device, count * sizeof(T));
    cudaMemcpy(device, host, count * sizeof(T), cudaMemcpyHostToDevice);
    free(host);
    return device;
}

static float *floats(int count) {
    return random_array<float>(count, 16);
}

int main(int argc, char **argv) {
    const char *name = argc > 1 ? argv[1] : "";
    dim3 square(16, 16);
    if (!strcmp(name, "saxpy"))
        saxpy<<<4096, 256>>>(1 << 20, 2.0f, floats(1 << 20), floats(1 << 20));
    else if (!strcmp(name, "sgemm"))
        sgemm<<<square, square>>>(256, floats(1 << 16), floats(1 << 16), floats(1 << 16));
    else if (!strcmp(name, "mandel"))
        mandel<<<square, square>>>(256, 256, random_array<int>(1 << 16, 1));
    else if (!strcmp(name, "gather"))
        gather<<<1024, 256>>>(1 << 18, random_array<int>(1 << 18, 1 << 22), floats(1 << 22),
                              floats(1 << 18));
    else
        return fprintf(stderr, "usage: %s saxpy|sgemm|mandel|gather\n", argv[0]), 2;
    return cudaDeviceSynchronize() != cudaSuccess;
}
