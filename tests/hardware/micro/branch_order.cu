// Which side of a branch goes first. Each figure is its lowest lane, counted from 1.
#include "../fresh/programs/harness.h"

__device__ long long began[32];

template <int ARM> __device__ __forceinline__ void arm(float *out, int rounds) {
    began[threadIdx.x] = clock64();
#pragma unroll 1
    for (int i = 0; i < rounds; i++) out[ARM * 32 + threadIdx.x] *= ARM + 2;
}

__global__ void if_else(float *out, uint32_t lanes, int rounds) {
    if (lanes >> threadIdx.x & 1)
        arm<0>(out, rounds);
    else
        arm<1>(out, rounds);
    __syncwarp();
    out[threadIdx.x]++;
}

int main(void) {
    static const uint32_t masks[] = {0x1,    0x2,    0x80000000, 0xff,       0xff00,
                                     0x7fff, 0xfffe, 0xffff,     0x55555555, 0x00ffff00};
    float *out = random_array<float>(64, 1);
    for (uint32_t mask : masks)
        for (int side = 0; side < 2; side++, mask = ~mask) {
            long long host[32];
            int first = 0;
            if_else<<<1, 32>>>(out, mask, 4);
            check(cudaMemcpyFromSymbol(host, began, sizeof host));
            for (int lane = 1; lane < 32; lane++) first = host[lane] < host[first] ? lane : first;
            printf("first_of_%08x_lane\t%d\n", mask, first + 1);
        }
    return 0;
}
