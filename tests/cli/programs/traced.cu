// Kernels whose traces can be worked out by hand. The argument adds a way to end: "fault", "reset"
// or "long".
#include <heddle/coro.h>
#include <string.h>

// Lane i reads word 32 i, twice: 32 sectors that miss and then hit. Then all lanes store to bank 0.
__global__ void strided(const int *in, int *out, int again) {
    __shared__ int tile[32 * 32];
    int value = in[threadIdx.x * 32];
    value += in[threadIdx.x * 32 + value + again];
    tile[threadIdx.x * 32] = value + 7000 + threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = tile[(31 - threadIdx.x) * 32];
}

// Thread i takes i % 4 + 1 turns.
__global__ void looping(int *out, int turns) {
    int sum = 0;
#pragma unroll 1
    for (int turn = 0; turn < (threadIdx.x % 4 + 1) * turns; turn++) {
        HD_SUSPEND("turn");
        sum = sum * 3 + out[threadIdx.x];
    }
    out[threadIdx.x] = sum;
}

int main(int argc, char **argv) {
    const char *ending = argc > 1 ? argv[1] : "";
    int *in, *out;
    for (int round = 0; round < (strcmp(ending, "reset") == 0 ? 2 : 1); round++) {
        if (round) cudaDeviceReset();
        cudaMalloc(&in, 4096);
        cudaMalloc(&out, 4096);
        cudaMemset(in, 0, 4096);
        strided<<<1, 32>>>(in, out, 1);
        looping<<<1, 128>>>(out, strcmp(ending, "long") == 0 ? 3000 : 1);
    }
    if (strcmp(ending, "fault") == 0) strided<<<1, 32>>>(in, out, 1 << 24);
    cudaDeviceSynchronize();
    return 0;
}
