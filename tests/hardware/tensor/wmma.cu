// nvcuda::wmma in every shape and type: each fragment's elements, lane by lane, and the product.
#include <mma.h>

#include "results.h"

using namespace nvcuda::wmma;

enum { STRIDE = 48, PART = 2048 };

template <class Fragment> __device__ void show(const Fragment &fragment, char *out) {
    memcpy(out + threadIdx.x * sizeof fragment.x, fragment.x,
           Fragment::num_elements * sizeof fragment.x[0]);
}

template <int M, int N, int K, class Type, class Element, class C, class D, class ALayout,
          class BLayout>
__global__ void multiply(const Element *operands, const C *sums, layout_t order, char *out) {
    __shared__ __align__(32) Element tile[ELEMENTS];
    for (int i = threadIdx.x; i < ELEMENTS * sizeof(Element) / 16; i += 32)
        ((uint4 *)tile)[i] = ((const uint4 *)operands)[i];
    __syncwarp();
    fragment<matrix_a, M, N, K, Type, ALayout> a;
    fragment<matrix_b, M, N, K, Type, BLayout> b;
    fragment<accumulator, M, N, K, C> c;
    fragment<accumulator, M, N, K, D> d;
    load_matrix_sync(a, operands, STRIDE), show(a, out);
    load_matrix_sync(b, operands + 2048, STRIDE), show(b, out + PART);
    load_matrix_sync(a, tile, STRIDE), show(a, out + 2 * PART);
    load_matrix_sync(b, tile + 2048, STRIDE), show(b, out + 3 * PART);
    load_matrix_sync(c, sums, STRIDE, order), show(c, out + 4 * PART);
    if constexpr (sizeof(Element) == 1)
        mma_sync(d, a, b, c, order == mem_col_major);
    else
        mma_sync(d, a, b, c);
    show(d, out + 5 * PART);
    store_matrix_sync((D *)(out + 8 * PART), d, STRIDE, order);
    fill_fragment(d, 3), show(d, out + 6 * PART);
}

template <int M, int N, int K, class Type, class C, class D = C, class Element = Type>
static void run(const char *types) {
    static const Element *operands = random_array<Element>();
    static const C *sums = random_array<C>();
    char name[64];
    multiply<M, N, K, Type, Element, C, D, row_major, col_major>
        <<<1, 32>>>(operands, sums, mem_row_major, output());
    snprintf(name, sizeof name, "m%dn%dk%d_%s_row_col", M, N, K, types), report(name);
    if constexpr (sizeof(C) == sizeof(D)) {
        multiply<M, N, K, Type, Element, C, D, col_major, row_major>
            <<<1, 32>>>(operands, sums, mem_col_major, output());
        snprintf(name, sizeof name, "m%dn%dk%d_%s_col_row", M, N, K, types), report(name);
    }
}

template <int M, int N> static void run_shape() {
    run<M, N, 16, half, float>("f16");
    run<M, N, 16, half, half>("f16_sums");
    run<M, N, 16, __nv_bfloat16, float>("bf16");
    run<M, N, 16, signed char, int>("s8");
}

int main() {
    run_shape<16, 16>();
    run_shape<32, 8>();
    run_shape<8, 32>();
    run<16, 16, 16, unsigned char, int>("u8");
    run<16, 16, 16, half, half, float>("f16_widened");
    run<16, 16, 16, half, float, half>("f16_narrowed");
    run<16, 16, 8, precision::tf32, float, float, float>("tf32");
    run<8, 8, 4, double, double>("f64");
}
