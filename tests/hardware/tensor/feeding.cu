// What feeds tensor cores: matrix loads and stores, asynchronous copies, and heddle/matrix.h.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda_pipeline.h>
#include <heddle/matrix.h>

#include "results.h"

namespace cg = cooperative_groups;
typedef unsigned char Byte;

#define FOUR(kind, x) kind(x[0]), kind(x[1]), kind(x[2]), kind(x[3])
#define LOAD(suffix, list)                                                                         \
    asm volatile("ldmatrix.sync.aligned.m8n8." suffix ".b16 " list ", [%4];"                       \
                 : FOUR("+r", x)                                                                   \
                 : "l"(row)                                                                        \
                 : "memory");                                                                      \
    *out = uint4{x[0], x[1], x[2], x[3]}, out += 32
#define STORE(suffix, list)                                                                        \
    asm volatile("stmatrix.sync.aligned.m8n8." suffix ".b16 [%4], " list ";" ::FOUR("r", x),       \
                 "l"(row)                                                                          \
                 : "memory");                                                                      \
    __syncwarp(), *out = tile[threadIdx.x], out += 32, __syncwarp()

__global__ void matrices(const uint4 *in, uint4 *out) {
    __shared__ uint4 tile[32];
    tile[threadIdx.x] = in[threadIdx.x];
    __syncwarp();
    uint4 *row = &tile[threadIdx.x * 13 % 32];
    unsigned x[4] = {};
    out += threadIdx.x;
    LOAD("x1", "{%0}");
    LOAD("x2", "{%0, %1}");
    LOAD("x4", "{%0, %1, %2, %3}");
    LOAD("x1.trans", "{%0}");
    LOAD("x2.trans", "{%0, %1}");
    LOAD("x4.trans", "{%0, %1, %2, %3}");
    STORE("x1", "{%3}");
    STORE("x2.trans", "{%2, %0}");
    STORE("x4", "{%0, %1, %2, %3}");
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;" : "=r"(x[0]) : "r"(x[1]));
    STORE("x4.trans", "{%0, %1, %2, %3}");
    asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : FOUR("+r", x));
    *out = uint4{x[0], x[1], x[2], x[3]};
}

__global__ void copies(const Byte *in, uint4 *out) {
    __shared__ uint4 tile[8][32];
    unsigned lane = threadIdx.x;
    for (auto &row : tile) row[lane] = uint4{~0U, ~0U, ~0U, ~0U};
    in += lane * 7 % 32 * 16;
    __pipeline_memcpy_async(&tile[0][lane], in, 4);
    __pipeline_memcpy_async(&tile[1][lane], in + 8, 8);
    __pipeline_memcpy_async(&tile[2][lane], in, 16);
    __pipeline_commit();
    __pipeline_memcpy_async(&tile[3][lane], in, 4, lane % 5);
    __pipeline_memcpy_async(&tile[4][lane], in, 8, lane % 9);
    __pipeline_memcpy_async(&tile[5][lane], in, 16, lane % 17);
    if (lane % 3) __pipeline_memcpy_async(&tile[6][lane], in + 512, 16);
    asm volatile("{ .reg .pred p; setp.lt.u32 p, %2, 11; cp.async.ca.shared.global.L2::128B [%0], "
                 "[%1], 16, p; }" ::"r"((unsigned)__cvta_generic_to_shared(&tile[7][lane])),
                 "l"(in), "r"(lane)
                 : "memory");
    __pipeline_commit();
    __pipeline_wait_prior(1);
    for (int i = 0; i < 8; i++) {
        if (i == 3) __pipeline_wait_prior(0);
        out[32 * i + lane] = tile[i][lane];
    }
}

__global__ void group_copies(const Byte *in, Byte *out, int start, int bytes) {
    __shared__ __align__(16) Byte tile[2][ELEMENTS];
    cg::thread_block block = cg::this_thread_block();
    cg::memcpy_async(block, tile[0] + start, in + start, bytes);
    cg::memcpy_async(block, (int *)tile[1], 300, (const int *)in, 500);
    cg::wait(block);
    for (int i = threadIdx.x; i < bytes; i += blockDim.x) out[i] = tile[0][start + i];
    for (int i = threadIdx.x; i < 1200; i += blockDim.x) out[ELEMENTS + i] = tile[1][i];
}

template <class Element> __device__ void fill(Element *tile, const Element *in) {
    for (int i = threadIdx.x; i < ELEMENTS * sizeof(Element) / 16; i += blockDim.x)
        ((uint4 *)tile)[i] = ((const uint4 *)in)[i];
    __syncthreads();
}

template <class Element, class Sum> __global__ void tiles(const Element *in, Sum (*out)[4][4]) {
    __shared__ __align__(1024) Element tile[ELEMENTS];
    fill(tile, in);
    enum { STEP = 32 / sizeof(Element), STRIDE = 80 / sizeof(Element) };
    const Element *own = tile + threadIdx.x / 32 * 2 * STEP;
    const unsigned *words = (const unsigned *)in + 8 * threadIdx.x;
    Sum sums[4][4] = {};
    hd_mma(sums, hd_tile(own, STRIDE), hd_tile(tile + STEP, STRIDE));
    hd_mma(sums, *(const unsigned(*)[4])words, hd_swizzled_tile(tile + 3 * STEP));
    hd_mma(sums, hd_swizzled_tile(tile + STEP), *(const unsigned(*)[4][2])words);
    memcpy(out[threadIdx.x], sums, sizeof sums);
}

__global__ void transposed_tiles(const half *in, float (*out)[16][4]) {
    __shared__ __align__(1024) half tile[ELEMENTS];
    fill(tile, in);
    float sums[16][4] = {};
    hd_mma(sums, hd_transposed_tile(tile + threadIdx.x / 32 * 16, 72),
           hd_transposed_tile(tile + 8, 136));
    hd_mma(sums, hd_swizzled_transposed_tile(tile + 16),
           hd_swizzled_transposed_tile(tile + 1024, 2048));
    memcpy(out[threadIdx.x], sums, sizeof sums);
}

template <class Element, class Sum> static void run_tiles(const char *name) {
    tiles<<<1, 128>>>(random_array<Element>(), (Sum(*)[4][4])output()), report(name);
}

int main() {
    const Byte *bytes = random_array<Byte>();
    matrices<<<1, 32>>>((const uint4 *)bytes, (uint4 *)output()), report("matrices");
    copies<<<1, 32>>>(bytes, (uint4 *)output()), report("copies");
    for (int start : {0, 8, 4, 2, 1})
        group_copies<<<1, 96>>>(bytes, (Byte *)output(), start, 2051), report("group_copies");
    run_tiles<half, float>("tiles_f16");
    run_tiles<__nv_bfloat16, float>("tiles_bf16");
    run_tiles<float, float>("tiles_tf32");
    run_tiles<signed char, int>("tiles_s8");
    run_tiles<Byte, int>("tiles_u8");
    transposed_tiles<<<1, 128>>>(random_array<half>(), (float(*)[16][4])output()),
        report("transposed_tiles");
}
