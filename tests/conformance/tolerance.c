// Judges results against a recording. The bounds are those that the PTX manual gives for the
// distance to the true value; here Heddle's result must lie that near to the GPU's.
#include <inttypes.h>

#include "isa/lanes/formats.h"
#include "tests/conformance/recording.h"

// A result passes if it meets any one of these.
typedef struct {
    uint64_t steps; // representable values apart
    double relative, absolute;
} Bound;

static Bound half_bound(Form form) {
    if (form.op == OP_EX2) return (Bound){1, .relative = is_brain(form.type) ? 0x1p-7 : exp2(-9.9)};
    return (Bound){1, .absolute = is_brain(form.type) ? 0x1p-8 : exp2(-10.987)};
}

static Bound bound_for(Form form) {
    if (is_half(form.type)) return half_bound(form);
    // With .ftz, only the high word of a double is computed.
    if (form.type == TYPE_F64) return (Bound){.steps = has(form, FLAG_FTZ) ? UINT64_C(1) << 32 : 1};
    switch (form.op) {
    case OP_RCP: return (Bound){.steps = 1};
    case OP_SQRT: return (Bound){1, .relative = 0x1p-23};
    case OP_RSQRT: return (Bound){1, .relative = exp2(-22.9)};
    case OP_TANH: return (Bound){.relative = 0x1p-11};
    case OP_LG2: return (Bound){.relative = 0x1p-22, .absolute = 0x1p-22};
    // The manual allows more beyond two pi, but we reduce the angle as the hardware does.
    case OP_SIN:
    case OP_COS: return (Bound){.absolute = exp2(-20.5)};
    default: return (Bound){.steps = 2};
    }
}

static double value_of(Type type, uint64_t bits) {
    if (is_half(type)) return half_value(type, (uint32_t)bits);
    return type == TYPE_F64 ? as_double(bits) : as_float(bits);
}

static bool is_near(Form form, uint64_t expected, uint64_t found) {
    double gpu = value_of(form.type, expected), error = fabs(value_of(form.type, found) - gpu);
    if (isnan(gpu) || isnan(value_of(form.type, found))) return expected == found;
    Bound bound = bound_for(form);
    return MAX(expected, found) - MIN(expected, found) <= bound.steps ||
           (isfinite(gpu) && error <= MAX(bound.relative * fabs(gpu), bound.absolute));
}

const char *recorded_disagreement(Arena *arena, const Recorded *entry, const Sources *sources,
                                  const Results *results) {
    if (digest_results(results) == entry->results_digest) return NULL;
    if (!entry->row_count) return "the bits differ from the GPU's";
    Form form = entry->probe->form;
    for (uint32_t i = 0; i < CASES; i++) {
        uint64_t expected = entry->rows[i], found = results->words[0][i];
        if (entry->row_count == 2) {
            expected |= (uint64_t)entry->rows[CASES + i] << 32;
            found |= (uint64_t)results->words[1][i] << 32;
        }
        bool near = is_pair(form.type) ? is_near(form, expected & 0xffff, found & 0xffff) &&
                                             is_near(form, expected >> 16, found >> 16)
                                       : is_near(form, expected, found);
        if (!near)
            return arena_format(arena,
                                "case %u (%#x, %#x) gives %#" PRIx64 ", and the GPU %#" PRIx64, i,
                                sources->words[0][i], sources->words[1][i], found, expected);
    }
    return NULL;
}
