// Makes a lane function, with a constant form, into a function of one value or of whole rows.
// Heddle holds this file as text, and clang reads it while a program runs. It vectorises each
// meaning by itself, so that regions inline finished vector code.
#pragma once

#include "isa/lanes/approximate.h"
#include "isa/lanes/bits.h"
#include "isa/lanes/convert.h"
#include "isa/lanes/floating.h"
#include "sim/compile/source/inverses.h"

// Settles the bits of a NaN that FLAG_ANY_NAN has left open.
LANE_FUNCTION(float_settle) {
    return float_out(form, as_float(lane->a));
}

// See spares_nans.
LANE_FUNCTION(unless_nan) {
    return pick(isnan(as_double(lane->a)), (uint32_t)(lane->a >> 32), (uint32_t)lane->b);
}

// Each source has two words and the results three, `stride` apart. `wide` has a bit for each source
// that has a high word, and `results` one for each word to write.
#define SOURCE(index, wide, stride)                                                                \
    (in[2 * (index) * (stride) + i] |                                                              \
     ((wide) >> (index)&1 ? (uint64_t)in[(2 * (index) + 1) * (stride) + i] << 32 : 0))

#define APPLY(stride, function, wide, results, ...)                                                \
    Lane lane = {SOURCE(0, wide, stride), SOURCE(1, wide, stride), SOURCE(2, wide, stride),        \
                 SOURCE(3, wide, stride), false};                                                  \
    uint64_t value = lane_##function((Form){__VA_ARGS__}, &lane);                                  \
    out[i] = (uint32_t)value;                                                                      \
    if ((results)&2) out[(stride) + i] = (uint32_t)(value >> 32);                                  \
    if ((results)&4) out[2 * (stride) + i] = lane.carry;

#define MEANING(name)                                                                              \
    __attribute__((always_inline)) void name(uint32_t *restrict out, const uint32_t *restrict in)

#define MEANING_one(name, ...)                                                                     \
    MEANING(name) {                                                                                \
        size_t i = 0;                                                                              \
        APPLY(1, __VA_ARGS__)                                                                      \
    }

#define MEANING_each(name, ...)                                                                    \
    MEANING(name) {                                                                                \
        EACH_OF_ROW(i) {                                                                           \
            APPLY(32, __VA_ARGS__)                                                                 \
        }                                                                                          \
    }

// The same for a form that invert_usual_row takes.
#define MEANING_inverse(name, function, wide, results, ...)                                        \
    __attribute__((noinline)) static void name##_of_any(uint32_t *restrict out,                    \
                                                        const uint32_t *restrict in) {             \
        EACH_OF_ROW(i) {                                                                           \
            APPLY(32, function, wide, results, __VA_ARGS__)                                        \
        }                                                                                          \
    }                                                                                              \
    MEANING(name) {                                                                                \
        if (invert_usual_row((Form){__VA_ARGS__}, out, in)) return;                                \
        uint32_t sources[3 * 32],                                                                  \
            made[32]; /* copies, so that a region's rows stay in registers */                      \
        memcpy(sources, in, sizeof sources);                                                       \
        name##_of_any(made, sources);                                                              \
        memcpy(out, made, sizeof made);                                                            \
    }
