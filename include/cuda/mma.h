// nvcuda::wmma: products of matrices whose fragments are spread over a warp.
#pragma once

#include "cuda_bf16.h"
#include "cuda_fp16.h"

namespace nvcuda {
namespace wmma {

struct row_major;
struct col_major;
struct matrix_a;
struct matrix_b;
struct accumulator;
enum layout_t { mem_row_major, mem_col_major };

namespace precision {
struct tf32;
}

__HEDDLE_DEVICE float __float_to_tf32(float x) {
    unsigned int bits;
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(x));
    return __uint_as_float(bits);
}

template <class Use, int M, int N, int K, class Type, class Layout = void> class fragment {
    template <class A, class B> using Same = std::is_same<A, B>;

  public:
    typedef typename std::conditional<Same<Type, precision::tf32>::value, float, Type>::type
        element_type;
    typedef element_type storage_element_type;
    // An operand of halves has 16, by repeating itself if need be.
    enum {
        num_elements = Same<Use, accumulator>::value ? M * N / 32
                       : Same<Type, __half>::value   ? 16
                       : Same<Use, matrix_a>::value  ? M * K / 32
                                                     : K * N / 32,
        num_storage_elements = num_elements
    };
    alignas(sizeof(element_type) < 4 ? 4 : sizeof(element_type)) element_type x[num_elements];
};

// A fragment as the registers that instructions name.
template <class Fragment> struct __Registers {
    typedef typename std::conditional<sizeof(typename Fragment::element_type) == 8, double,
                                      unsigned int>::type Word;
    Word words[sizeof(Fragment) / sizeof(Word)];

    __Registers() = default;
    __device__ __HEDDLE_INLINE __Registers(const Fragment &from) {
        __builtin_memcpy(words, &from, sizeof from);
    }
    __device__ __HEDDLE_INLINE void put(Fragment &to) const {
        __builtin_memcpy((void *)&to, words, sizeof to);
    }
};

template <class Use, int M, int N, int K, class Type, class Layout>
__HEDDLE_DEVICE void
fill_fragment(fragment<Use, M, N, K, Type, Layout> &to,
              const typename fragment<Use, M, N, K, Type, Layout>::element_type &value) {
    typedef __Registers<fragment<Use, M, N, K, Type, Layout>> Registers;
    Registers registers;
#pragma unroll
    for (unsigned int byte = 0; byte < sizeof(typename Registers::Word); byte += sizeof value)
        __builtin_memcpy((char *)registers.words + byte, &value, sizeof value);
#pragma unroll
    for (auto &word : registers.words) word = registers.words[0];
    registers.put(to);
}

// The registers `r` in an instruction's text, and as its operands.
// clang-format off
#define __WMMA_TEXT1(r) "%[" #r "0]"
#define __WMMA_TEXT2(r) __WMMA_TEXT1(r) ", %[" #r "1]"
#define __WMMA_TEXT4(r) __WMMA_TEXT2(r) ", %[" #r "2], %[" #r "3]"
#define __WMMA_TEXT8(r) __WMMA_TEXT4(r) ", %[" #r "4], %[" #r "5], %[" #r "6], %[" #r "7]"
#define __WMMA_TEXT(count, r) " {" __WMMA_TEXT##count(r) "}"
#define __WMMA_BIND(r, kind, i) [r##i] kind(r.words[i])
#define __WMMA_BIND1(r, kind) __WMMA_BIND(r, kind, 0)
#define __WMMA_BIND2(r, kind) __WMMA_BIND1(r, kind), __WMMA_BIND(r, kind, 1)
#define __WMMA_BIND4(r, kind) __WMMA_BIND2(r, kind), __WMMA_BIND(r, kind, 2), __WMMA_BIND(r, kind, 3)
#define __WMMA_BIND8(r, kind) __WMMA_BIND4(r, kind), __WMMA_BIND(r, kind, 4), __WMMA_BIND(r, kind, 5), \
                              __WMMA_BIND(r, kind, 6), __WMMA_BIND(r, kind, 7)

// A shape is (M, N, K).
#define __WMMA_SIZES(m, n, k) m, n, k
#define __WMMA_NAME(m, n, k) ".m" #m "n" #n "k" #k
#define __WMMA_FRAGMENT(use, shape, ...) fragment<use, __WMMA_SIZES shape, __VA_ARGS__>

#define __WMMA_LOAD(matrix, order, shape, suffix, count, kind, address)                            \
    asm volatile("wmma.load." #matrix ".sync.aligned." #order __WMMA_NAME shape suffix             \
                 __WMMA_TEXT(count, d) ", [%[from]], %[stride];"                                   \
                 : __WMMA_BIND##count(d, "=" kind)                                                 \
                 : [from] "l"(address), [stride] "r"(stride)                                       \
                 : "memory")

#define __WMMA_STORE(order, shape, type, count, kind)                                              \
    asm volatile("wmma.store.d.sync.aligned." #order __WMMA_NAME shape type " [%[to]],"            \
                 __WMMA_TEXT(count, d) ", %[stride];"                                              \
                 :                                                                                 \
                 : __WMMA_BIND##count(d, kind), [to] "l"(to), [stride] "r"(stride)                 \
                 : "memory")

// Heddle settles which space it is before the kernel runs, wherever the code tells.
#define __WMMA_OPERAND(matrix, order, shape, Type, Stored, type, count, kind)                      \
    __HEDDLE_DEVICE void load_matrix_sync(                                                         \
        __WMMA_FRAGMENT(matrix_##matrix, shape, Type, order##_major) &to, const Stored *from,      \
        unsigned int stride) {                                                                     \
        __Registers<__WMMA_FRAGMENT(matrix_##matrix, shape, Type, order##_major)> d;               \
        if (__isShared(from))                                                                      \
            __WMMA_LOAD(matrix, order, shape, ".shared" type, count, kind,                         \
                        __cvta_generic_to_shared(from));                                           \
        else                                                                                       \
            __WMMA_LOAD(matrix, order, shape, type, count, kind, from);                            \
        d.put(to);                                                                                 \
    }

#define __WMMA_OPERANDS(shape, Type, Stored, type, a_count, b_count, kind)                         \
    __WMMA_OPERAND(a, row, shape, Type, Stored, type, a_count, kind)                               \
    __WMMA_OPERAND(a, col, shape, Type, Stored, type, a_count, kind)                               \
    __WMMA_OPERAND(b, row, shape, Type, Stored, type, b_count, kind)                               \
    __WMMA_OPERAND(b, col, shape, Type, Stored, type, b_count, kind)

#define __WMMA_SUMS(shape, Type, type, count, kind)                                                \
    __HEDDLE_DEVICE void load_matrix_sync(__WMMA_FRAGMENT(accumulator, shape, Type) &to,           \
                                          const Type *from, unsigned int stride, layout_t order) { \
        __Registers<__WMMA_FRAGMENT(accumulator, shape, Type)> d;                                  \
        if (order == mem_row_major) __WMMA_LOAD(c, row, shape, type, count, kind, from);           \
        else __WMMA_LOAD(c, col, shape, type, count, kind, from);                                  \
        d.put(to);                                                                                 \
    }                                                                                              \
    __HEDDLE_DEVICE void store_matrix_sync(Type *to,                                               \
                                           const __WMMA_FRAGMENT(accumulator, shape, Type) &from,  \
                                           unsigned int stride, layout_t order) {                  \
        __Registers<__WMMA_FRAGMENT(accumulator, shape, Type)> d(from);                            \
        if (order == mem_row_major) __WMMA_STORE(row, shape, type, count, kind);                   \
        else __WMMA_STORE(col, shape, type, count, kind);                                          \
    }

#define __WMMA_MULTIPLY(shape, types, d_count, a_count, b_count, c_count, kind)                    \
    asm volatile("wmma.mma.sync.aligned.row.col" __WMMA_NAME shape types __WMMA_TEXT(d_count, d)   \
                 "," __WMMA_TEXT(a_count, a) "," __WMMA_TEXT(b_count, b) ","                       \
                 __WMMA_TEXT(c_count, c) ";"                                                       \
                 : __WMMA_BIND##d_count(d, "=" kind)                                               \
                 : __WMMA_BIND##a_count(a, kind), __WMMA_BIND##b_count(b, kind),                   \
                   __WMMA_BIND##c_count(c, kind))

// A fragment's registers do not depend on its layout. Only integers saturate.
#define __WMMA_PRODUCT(shape, Type, D, C, types, saturating, ...)                                  \
    template <class ALayout, class BLayout>                                                        \
    __HEDDLE_DEVICE void mma_sync(__WMMA_FRAGMENT(accumulator, shape, D) &to,                      \
                                  const __WMMA_FRAGMENT(matrix_a, shape, Type, ALayout) &left,     \
                                  const __WMMA_FRAGMENT(matrix_b, shape, Type, BLayout) &right,    \
                                  const __WMMA_FRAGMENT(accumulator, shape, C) &from,              \
                                  bool saturates = false) {                                        \
        __Registers<__WMMA_FRAGMENT(matrix_a, shape, Type, ALayout)> a(left);                      \
        __Registers<__WMMA_FRAGMENT(matrix_b, shape, Type, BLayout)> b(right);                     \
        __Registers<__WMMA_FRAGMENT(accumulator, shape, C)> c(from);                               \
        __Registers<__WMMA_FRAGMENT(accumulator, shape, D)> d;                                     \
        if (saturates) __WMMA_MULTIPLY(shape, types saturating, __VA_ARGS__);                      \
        else __WMMA_MULTIPLY(shape, types, __VA_ARGS__);                                           \
        d.put(to);                                                                                 \
    }

// The counts are the registers of A and B in bf16, and in 8-bit integers.
#define __WMMA_SHAPE(shape, a16, b16, a8, b8)                                                      \
    __WMMA_OPERANDS(shape, __half, __half, ".f16", 8, 8, "r")                                      \
    __WMMA_OPERANDS(shape, __nv_bfloat16, __nv_bfloat16, ".bf16", a16, b16, "r")                   \
    __WMMA_OPERANDS(shape, signed char, signed char, ".s8", a8, b8, "r")                           \
    __WMMA_OPERANDS(shape, unsigned char, unsigned char, ".u8", a8, b8, "r")                       \
    __WMMA_SUMS(shape, __half, ".f16", 4, "r")                                                     \
    __WMMA_SUMS(shape, float, ".f32", 8, "r")                                                      \
    __WMMA_SUMS(shape, int, ".s32", 8, "r")                                                        \
    __WMMA_PRODUCT(shape, __half, __half, __half, ".f16.f16", "", 4, 8, 8, 4, "r")                 \
    __WMMA_PRODUCT(shape, __half, __half, float, ".f16.f32", "", 4, 8, 8, 8, "r")                  \
    __WMMA_PRODUCT(shape, __half, float, __half, ".f32.f16", "", 8, 8, 8, 4, "r")                  \
    __WMMA_PRODUCT(shape, __half, float, float, ".f32.f32", "", 8, 8, 8, 8, "r")                   \
    __WMMA_PRODUCT(shape, __nv_bfloat16, float, float, ".f32.bf16.bf16.f32", "", 8, a16, b16, 8, "r") \
    __WMMA_PRODUCT(shape, signed char, int, int, ".s32.s8.s8.s32", ".satfinite", 8, a8, b8, 8, "r") \
    __WMMA_PRODUCT(shape, unsigned char, int, int, ".s32.u8.u8.s32", ".satfinite", 8, a8, b8, 8, "r")

__WMMA_SHAPE((16, 16, 16), 4, 4, 2, 2)
__WMMA_SHAPE((32, 8, 16), 8, 2, 4, 1)
__WMMA_SHAPE((8, 32, 16), 2, 8, 1, 4)

__WMMA_OPERANDS((16, 16, 8), precision::tf32, float, ".tf32", 4, 4, "r")
__WMMA_SUMS((16, 16, 8), float, ".f32", 8, "r")
__WMMA_PRODUCT((16, 16, 8), precision::tf32, float, float, ".f32.tf32.tf32.f32", "", 8, 4, 4, 8, "r")

__WMMA_OPERANDS((8, 8, 4), double, double, ".f64", 1, 1, "d")
__WMMA_SUMS((8, 8, 4), double, ".f64", 2, "d")
__WMMA_PRODUCT((8, 8, 4), double, double, double, ".f64.f64.f64.f64", "", 2, 1, 1, 2, "d")
// clang-format on

} // namespace wmma
} // namespace nvcuda
