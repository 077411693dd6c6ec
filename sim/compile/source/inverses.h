// A quicker way to the approximate reciprocals and inverse roots of a whole row. Heddle holds this
// file as text, as it does sim/compile/source/meanings.h.
#pragma once

#include "base/numbers.h"
#include "isa/lanes/approximate.h"

#define EACH_OF_ROW(i)                                                                             \
    _Pragma("clang loop vectorize_width(32) unroll(disable)") for (size_t i = 0; i < 32; i++)

// Fetches each segment in one load. The indices pass through memory, which costs less than taking
// them out of vectors.
INLINE void look_up_row(const PackedSegment *table, const uint32_t *indices, int32_t *constants,
                        int32_t *others) {
    typedef int32_t Words __attribute__((ext_vector_type(8), aligned(4)));
    typedef double Pairs __attribute__((ext_vector_type(4)));
    typedef double Pair __attribute__((aligned(4)));
    const Pair *pairs = (const Pair *)table;
#pragma unroll
    for (size_t i = 0; i < 32; i += 8) {
        const volatile uint32_t *at = indices + i;
        Words a = (Words)(Pairs){pairs[at[0]], pairs[at[1]], pairs[at[4]], pairs[at[5]]};
        Words b = (Words)(Pairs){pairs[at[2]], pairs[at[3]], pairs[at[6]], pairs[at[7]]};
        *(Words *)(constants + i) = __builtin_shufflevector(a, b, 0, 2, 8, 10, 4, 6, 12, 14);
        *(Words *)(others + i) = __builtin_shufflevector(a, b, 1, 3, 9, 11, 5, 7, 13, 15);
    }
}

// An approximate rsqrt, rcp or div of floats. Nearly always no operand needs scaling or has a
// special result; if one does, this returns false.
INLINE bool invert_usual_row(Form form, uint32_t *restrict out, const uint32_t *restrict in) {
    bool is_root = form.op == OP_RSQRT;
    const uint32_t *operands = form.op == OP_DIV ? in + 2 * 32 : in;
    uint32_t indices[32], furthest = 0;
    EACH_OF_ROW(i) {
        furthest = MAX(furthest,
                       (operands[i] & (is_root ? UINT32_MAX : ~FLOAT_SIGN)) - FLOAT_LEAST_NORMAL);
        indices[i] = is_root ? root_index(operands[i]) : reciprocal_index(operands[i]);
    }
    if (__builtin_expect(furthest >= float_bits(0x1p125F) - FLOAT_LEAST_NORMAL, 0)) return false;
    int32_t constants[32], others[32];
    look_up_row(is_root ? inverse_root_table : reciprocal_table, indices, constants, others);
    EACH_OF_ROW(i) {
        PackedSegment segment = {constants[i], others[i]};
        uint32_t bits = operands[i];
        uint32_t inverse =
            is_root ? normal_rsqrt(segment, bits) : normal_rcp(segment, bits) | (bits & FLOAT_SIGN);
        out[i] = form.op == OP_DIV ? times_inverse(form, float_in(form, in[i]), as_float(inverse))
                                   : inverse;
    }
    return true;
}
