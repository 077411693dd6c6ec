// The habits of older benchmark suites, which nvcc accepts: no includes for the C library, string
// constants as char *, narrowing in braces, `register`, and warp-synchronous volatile code.
#include <cuda.h>
#include <device_launch_parameters.h>
#include <omp.h>
#include <sys/time.h>

#include "expect.h"

#define N 128
#define T float
#define max(a, b) ((a) > (b) ? (a) : (b))

__constant__ T weights[3];
extern __shared__ T dynamic[];

template <unsigned int BlockSize> __global__ void reduce(const T *__restrict__ in, T *out) {
    unsigned int tid = threadIdx.x;
    dynamic[tid] = __ldg(&in[__umul24(blockIdx.x, blockDim.x) + tid]) * weights[tid % 3];
    __syncthreads();
#pragma unroll
    for (unsigned int s = BlockSize / 2; s >= 32; s >>= 1) {
        if (tid < s) dynamic[tid] += dynamic[tid + s];
        __syncthreads();
    }
    volatile T *shared = dynamic;
    for (int s = 16; s > 0 && tid < 32; s >>= 1) {
        T sum = shared[tid] + shared[tid + s];
        __syncwarp();
        shared[tid] = sum;
        __syncwarp();
    }
    if (tid == 0) out[blockIdx.x] = max(dynamic[0], 0);
}

static int length_of(char *name) {
    return strlen(name);
}

int main() {
    int blocks = 2;
    T in[blocks * N], out[2], *device_in, *device_out, host_weights[3] = {1, blocks, 3.0};
    dim3 grid = {blocks, 1, 1};
    double started = omp_get_wtime();
    for (register int i = 0; i < blocks * N; i++) in[i] = i % 7;
    cudaMalloc((void **)&device_in, sizeof in);
    cudaMalloc((void **)&device_out, sizeof out);
    cudaMemcpy(device_in, in, sizeof in, cudaMemcpyHostToDevice);
    cudaMemcpyToSymbol(weights, host_weights, sizeof host_weights);
    reduce<N><<<grid, N, N * sizeof(T)>>>(device_in, device_out);
    cudaThreadSynchronize();
    cudaMemcpy(out, device_out, sizeof out, cudaMemcpyDeviceToHost);
    for (int block = 0; block < blocks; block++) {
        T sum = 0;
        for (int i = 0; i < N; i++) sum += in[block * N + i] * host_weights[i % 3];
        EXPECT(out[block] == sum);
    }
    EXPECT(length_of("four") == 4 && omp_get_wtime() >= started);
    return verdict();
}
