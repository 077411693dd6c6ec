// Matrix instructions, copies, and instructions that the PTX reader expands into others, checked
// against host arithmetic. It needs NVIDIA's headers.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>
#include <stdio.h>
#include <type_traits>

#include "expect.h"

namespace cg = cooperative_groups;
using namespace nvcuda::wmma;

enum { STRIDE = 32, ELEMENTS = 16 * STRIDE };

static void check(bool holds, const char *part) {
    if (!holds) failures += printf("wrong: %s\n", part) > 0;
}

template <class Kind, class Input, class Sum, int DEPTH, class LayoutA, class LayoutB>
__global__ void multiply(const Input *a, const Input *b, Sum *c, layout_t layout) {
    fragment<matrix_a, 16, 16, DEPTH, Kind, LayoutA> left;
    fragment<matrix_b, 16, 16, DEPTH, Kind, LayoutB> right;
    fragment<accumulator, 16, 16, DEPTH, Sum> sum;
    load_matrix_sync(left, a, STRIDE);
    load_matrix_sync(right, b, STRIDE);
    load_matrix_sync(sum, c, STRIDE, layout);
    mma_sync(sum, left, right, sum);
    store_matrix_sync(c, sum, STRIDE, layout);
}

static int at(bool by_rows, int row, int column) {
    return by_rows ? row * STRIDE + column : column * STRIDE + row;
}

template <class Kind, class Input, class Sum, int DEPTH, class LayoutA, class LayoutB>
static void check_product(layout_t layout, const char *part) {
    Input *a = managed_array<Input>(ELEMENTS), *b = managed_array<Input>(ELEMENTS);
    Sum *c = managed_array<Sum>(ELEMENTS);
    for (int i = 0; i < ELEMENTS; i++) {
        a[i] = float(i * i % 13 - 6);
        b[i] = float(i * 7 % 11 - 5);
        c[i] = float(i);
    }
    multiply<Kind, Input, Sum, DEPTH, LayoutA, LayoutB><<<1, 32>>>(a, b, c, layout);
    bool holds = cudaDeviceSynchronize() == cudaSuccess;
    for (int i = 0; i < 256; i++) {
        int place = at(layout == mem_row_major, i / 16, i % 16);
        float sum = float(place);
        for (int k = 0; k < DEPTH; k++)
            sum += float(a[at(std::is_same<LayoutA, row_major>::value, i / 16, k)]) *
                   float(b[at(std::is_same<LayoutB, row_major>::value, k, i % 16)]);
        holds &= float(c[place]) == sum;
    }
    check(holds, part);
}

// Element e of the row that lane r points at is 8 * (31 - r) + e.
__global__ void load_matrices(unsigned *out) {
    __shared__ __align__(16) unsigned short rows[256];
    for (int i = threadIdx.x; i < 256; i += 32) rows[i] = i;
    __syncwarp();
    unsigned short *row = rows + 8 * (31 - threadIdx.x);
    unsigned *own = out + 4 * threadIdx.x;
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.b16 {%0, %1}, [%2];"
                 : "=r"(own[0]), "=r"(own[1])
                 : "l"(row)
                 : "memory");
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
                 : "=r"(own[2]), "=r"(own[3])
                 : "r"(unsigned(__cvta_generic_to_shared(row)))
                 : "memory");
}

static void check_matrix_loads() {
    unsigned *out = managed_array<unsigned>(128);
    load_matrices<<<1, 32>>>(out);
    bool holds = cudaDeviceSynchronize() == cudaSuccess;
    for (unsigned i = 0; i < 64; i++) {
        unsigned lane = i / 2, matrix = i % 2, first = 8 * (31 - 8 * matrix);
        unsigned plain = first - 8 * (lane / 4) + 2 * (lane % 4),
                 turned = first - 16 * (lane % 4) + lane / 4;
        holds &= out[4 * lane + matrix] == (plain | (plain + 1) << 16);
        holds &= out[4 * lane + 2 + matrix] == (turned | (turned - 8) << 16);
    }
    check(holds, "ldmatrix");
}

__global__ void mix_parts(unsigned *words, unsigned a, unsigned b) {
    __shared__ __align__(16) unsigned copy[4];
    __pipeline_memcpy_async(copy, words, 16, 9);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    for (int i = 0; i < 4; i++) words[i] = copy[i];
    words[4] = __vabsdiffu4(a, b);
    words[5] = __vsadu4(a, b);
    words[6] = __vsadu2(a, b);
    words[7] = __vadd2(a, b);
    words[8] = __vmaxu2(a, b);
    words[9] = __vimin_s16x2_relu(a, b);
}

static void check_parts() {
    unsigned *words = managed_array<unsigned>(10);
    memset(words, 0x11, 16);
    mix_parts<<<1, 1>>>(words, 0x01ff8010, 0x03018020);
    cudaDeviceSynchronize();
    const unsigned expected[] = {0x11111111, 0x111111, 0,          0,          0x02fe0010,
                                 272,        274,      0x05000030, 0x03018020, 0x01ff0000};
    check(memcmp(words, expected, 16) == 0, "cp.async");
    check(memcmp(words + 4, expected + 4, 24) == 0, "packed integers");
}

__global__ void cooperate(int *sums) {
    cg::grid_group grid = cg::this_grid();
    auto tile = cg::tiled_partition<64>(cg::this_thread_block());
    int sum = cg::reduce(tile, int(grid.thread_rank()), cg::plus<int>());
    if (tile.thread_rank() == 0) atomicAdd(sums, sum);
    grid.sync();
    if (threadIdx.x == 0) sums[1 + blockIdx.x] = *(volatile int *)sums;
}

static void check_groups() {
    int *sums = managed_array<int>(4);
    void *arguments[] = {&sums};
    for (int round = 0; round < 2; round++) {
        sums[0] = 0;
        cudaLaunchCooperativeKernel((void *)cooperate, 3, 128, arguments);
        cudaDeviceSynchronize();
        check(sums[1] == 383 * 192 && sums[2] == sums[1] && sums[3] == sums[1],
              "cooperative groups");
    }
}

int main() {
    check_product<half, half, float, 16, row_major, col_major>(mem_row_major, "wmma f16");
    check_product<half, half, half, 16, col_major, row_major>(mem_col_major, "wmma f16 sums");
    check_product<half, half, half, 16, row_major, row_major>(mem_row_major, "wmma f16 rows");
    check_product<nv_bfloat16, nv_bfloat16, float, 16, col_major, col_major>(mem_col_major,
                                                                             "wmma bf16");
    check_product<precision::tf32, float, float, 8, row_major, row_major>(mem_row_major,
                                                                          "wmma tf32");
    check_product<precision::tf32, float, float, 8, col_major, col_major>(mem_col_major,
                                                                          "wmma tf32 columns");
    check_matrix_loads();
    check_parts();
    check_groups();
    return verdict();
}
