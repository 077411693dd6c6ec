// Some operations run whole here, though hardware needs a sequence for them. Nops before each,
// which wait for its first source, take the pipes and the time of the rest of ptxas's sequence.
// ptxas mixes the sequences that are not calls with other work, so there only the result is late.
#include "isa/lower/lower.h"
#include "isa/swap_loop.h"

// So many instructions in one pipe, and the cycles from each to the next instruction.
typedef struct {
    uint8_t count, unit, stall, delay;
} Run;

typedef struct {
    Run runs[7]; // the last is empty
} Sequence;

// clang-format off
#define RUN(count, unit, stall) {count, UNIT_##unit, stall, 0}
// One nop for a whole run, on a path that is rare and that hardware's code has only once.
#define RARE(count, unit, stall) {1, UNIT_##unit, (count) * (stall), (count) - 1}
// The return address, a call and a return.
#define CALL RUN(1, MULTIPLY, 7), RUN(2, CONTROL, 12)
#define HIGH_WORD {{RUN(1, INTEGER, 2)}}
#define CARRIED_WORD {{RUN(1, INTEGER, 4)}}
#define HIGH_PRODUCT RUN(3, MULTIPLY_WIDE, 3), RUN(2, INTEGER, 3), RUN(1, MULTIPLY, 2)
#define LONG_DIVISION(corrections) \
    {{CALL, RUN(3, TRANSCENDENTAL, 20), RUN(17, MULTIPLY_WIDE, 4), RUN(20, MULTIPLY, 2), \
      RUN(corrections, INTEGER, 3)}}
#define SHORT_DIVISION \
    {{CALL, RUN(2, TRANSCENDENTAL, 17), RUN(7, INTEGER, 3), RUN(3, FP32, 4), RUN(5, MULTIPLY, 2)}}

static const Sequence for_64_bits[OP_COUNT] = {
    [OP_SETP] = CARRIED_WORD, [OP_ADD] = CARRIED_WORD,  [OP_SUB] = CARRIED_WORD,
    [OP_NEG] = CARRIED_WORD,  [OP_ADDC] = CARRIED_WORD, [OP_SUBC] = CARRIED_WORD,
    [OP_SELP] = HIGH_WORD,    [OP_AND] = HIGH_WORD,     [OP_OR] = HIGH_WORD,
    [OP_XOR] = HIGH_WORD,     [OP_NOT] = HIGH_WORD,     [OP_SHL] = HIGH_WORD,
    [OP_SHR] = HIGH_WORD,
    [OP_SET]   = {{RUN(2, INTEGER, 4)}},
    [OP_MIN]   = {{RUN(3, INTEGER, 4)}},
    [OP_MAX]   = {{RUN(3, INTEGER, 4)}},
    [OP_ABS]   = {{RUN(4, INTEGER, 3)}},
    [OP_BFE]   = {{RUN(2, INTEGER, 3)}},
    [OP_MUL]   = {{HIGH_PRODUCT}},
    [OP_MAD]   = {{HIGH_PRODUCT}},
    [OP_MADC]  = {{HIGH_PRODUCT, RUN(1, INTEGER, 4)}},
    [OP_POPC]  = {{RUN(1, TRANSCENDENTAL, 2), RUN(1, INTEGER, 4)}},
    [OP_BREV]  = {{RUN(1, TRANSCENDENTAL, 2)}},
    [OP_CLZ]   = {{RUN(5, INTEGER, 4)}},
    [OP_BFIND] = {{RUN(4, INTEGER, 4)}},
    [OP_DIV]   = LONG_DIVISION(28),
    [OP_REM]   = LONG_DIVISION(24),
};

static const Sequence for_32_bits[OP_COUNT] = {
    [OP_SET]   = {{RUN(1, INTEGER, 4)}},
    [OP_CLZ]   = {{RUN(1, INTEGER, 4)}},
    [OP_MUL24] = {{RUN(2, INTEGER, 2)}},
    [OP_MAD24] = {{RUN(2, INTEGER, 2)}},
    [OP_DIV]   = SHORT_DIVISION,
    [OP_REM]   = SHORT_DIVISION,
};

// There is no 16-bit arithmetic, so sources are extended to words wherever the high bits matter.
static const Sequence for_16_bits[OP_COUNT] = {
    [OP_SHR] = {{RUN(1, INTEGER, 4)}},
    [OP_MUL] = {{RUN(1, INTEGER, 4)}},
    [OP_MAD] = {{RUN(2, INTEGER, 2)}},
    [OP_NEG] = {{RUN(1, INTEGER, 4)}},
    [OP_SUB] = {{RUN(2, INTEGER, 4)}},
    [OP_ABS] = {{RUN(2, INTEGER, 4)}},
    [OP_SET] = {{RUN(1, INTEGER, 4)}},
    [OP_DIV] = SHORT_DIVISION,
    [OP_REM] = SHORT_DIVISION,
};

static const Sequence
    none,
    signed_long_field    = {{RUN(5, INTEGER, 4)}},
    short_high_product   = {{RUN(2, INTEGER, 4)}},
    signed_long_division = LONG_DIVISION(43),
    signed_high_product  = {{HIGH_PRODUCT, RUN(7, INTEGER, 3), RUN(3, MULTIPLY, 2)}},
    high_addend          = {{RUN(1, MULTIPLY, 1)}}, // clears the word below it
    // The library's routines take these paths for a zero, which is the usual reason to call them.
    float_quotient  = {{RARE(19, INTEGER, 4), RARE(5, MULTIPLY, 3), RARE(10, CONTROL, 13)}},
    double_quotient = {{RARE(28, INTEGER, 3), RARE(14, MULTIPLY, 2), RARE(12, FP64, 7),
                        RARE(9, CONTROL, 14)}},
    float_root      = {{RARE(2, INTEGER, 8), RARE(4, MULTIPLY, 3), RARE(4, CONTROL, 12)}},
    double_root     = {{RARE(4, INTEGER, 8), RARE(6, MULTIPLY, 3), RARE(2, FP64, 8),
                        RARE(6, CONTROL, 11)}},
    double_inverse_root = {{RUN(3, MULTIPLY, 1), RUN(2, INTEGER, 3), RUN(5, FP64, 7),
                            RUN(3, CONTROL, 7)}},
    double_extreme  = {{RUN(3, INTEGER, 4), RUN(2, MULTIPLY, 2)}},
    // Estimates scale their operands, where those may be subnormal or huge.
    angle           = {{RUN(1, FP32, 4)}},
    subnormal       = {{RUN(1, INTEGER, 13), RUN(2, FP32, 4)}},
    either_end      = {{RUN(4, INTEGER, 3), RUN(3, FP32, 3)}},
    quotient        = {{RUN(1, FP32, 4)}},
    scaled_quotient = {{RUN(1, INTEGER, 13), RUN(3, FP32, 3)}},
    full_quotient   = {{RUN(2, INTEGER, 4), RUN(5, FP32, 3)}},
    jump_table      = {{RUN(1, INTEGER, 5), RUN(1, CONSTANT, 28), RUN(1, INTEGER, 5)}},
    swap_loop       = {{RUN(4, INTEGER, 4)}};
// clang-format on

static const Sequence *floating_sequence(Form form) {
    bool wide = form.type == TYPE_F64, flushes = form.flags & FLAG_FTZ;
    if (form.op == OP_SIN || form.op == OP_COS) return &angle;
    if (form.op == OP_MIN || form.op == OP_MAX) return wide ? &double_extreme : &none;
    if (form.op != OP_DIV && (form.op < OP_RCP || form.op > OP_EX2)) return &none;
    if (form.flags & FLAG_FULL) return flushes ? &scaled_quotient : &full_quotient;
    if (!(form.flags & FLAG_APPROX)) {
        if (form.op == OP_DIV) return wide ? &double_quotient : &float_quotient;
        return wide ? &double_root : &float_root;
    }
    if (form.op == OP_DIV) return flushes ? &quotient : &scaled_quotient;
    if (flushes) return &none;
    return wide ? &double_inverse_root : form.op == OP_RCP ? &either_end : &subnormal;
}

static const Sequence *sequence_of(Form form) {
    if (form.op == OP_SWITCH) return &jump_table;
    if (form.space == SPACE_SHARED && is_swap_loop(form)) return &swap_loop;
    if (form_effect(form) != EFFECT_PURE) return &none;
    if (form.type == TYPE_F32 || form.type == TYPE_F64) return floating_sequence(form);
    if (!is_integer(form.type)) return &none;
    if (type_bytes(form.type) == 2 && form.mode != MODE_WIDE)
        return form.mode == MODE_HI ? &short_high_product : &for_16_bits[form.op];
    if (type_bytes(form.type) < 8)
        return form.op == OP_MAD && form.mode == MODE_HI ? &high_addend : &for_32_bits[form.op];
    if (form.type == TYPE_S64 && form.op == OP_BFE) return &signed_long_field;
    if (form.type == TYPE_S64 && form.mode == MODE_HI) return &signed_high_product;
    if (form.type == TYPE_S64 && (form.op == OP_DIV || form.op == OP_REM))
        return &signed_long_division;
    return &for_64_bits[form.op];
}

uint32_t padding_of(const Inst *inst) {
    uint32_t count = 0;
    for (const Run *run = sequence_of(inst->form)->runs; run->count; run++)
        count += run->count + run->delay;
    return count;
}

static bool is_mixed_in(Form form) {
    if (is_integer(form.type))
        return form_effect(form) == EFFECT_PURE && form.op != OP_DIV && form.op != OP_REM;
    return form.type == TYPE_F32 && form.flags & (FLAG_APPROX | FLAG_FULL);
}

uint32_t padding_latency(const MachineTarget *target, Form form) {
    uint32_t cycles = 0;
    for (const Run *run = sequence_of(form)->runs; is_mixed_in(form) && run->count; run++)
        cycles += run->count * (run->stall - MIN(run->stall, target->interval[run->unit]));
    return cycles;
}

uint32_t scratch_of(const Inst *inst) {
    Form form = inst->form;
    bool wide = type_bytes(form.type) == 8;
    if (form.op != OP_DIV && form.op != OP_REM && form.op != OP_RCP && form.op != OP_SQRT) return 0;
    if (form.flags & (FLAG_APPROX | FLAG_FULL)) return 0;
    return (form.op == OP_DIV || form.op == OP_REM ? 7 : 4) << wide;
}

// ptxas puts three idle shared loads between a read of shared memory and the next cp.async.
enum { COPY_GUARD_LOADS = 3 };

// A load extends what it reads, so a shift or a product of that needs no more.
static bool is_extended_already(const Builder *builder, const Inst *inst) {
    Form form = inst->form;
    if (type_bytes(form.type) != 2 || (form.op != OP_SHR && form.op != OP_MUL)) return false;
    for (uint32_t i = builder->output->count; i-- > 0 && form.mode != MODE_HI;) {
        const Inst *earlier = &builder->output->items[i];
        EACH_WRITTEN (result, earlier)
            if (operands_equal(*result, inst->sources[0])) return earlier->form.op == OP_LD;
    }
    return false;
}

static void pad(Builder *builder, Inst *inst, void *context) {
    bool *may_have_read = context;
    bool copies = inst->form.op == OP_COPY;
    const Sequence *sequence = is_extended_already(builder, inst) ? &none : sequence_of(inst->form);
    for (const Run *run = sequence->runs; run->count; run++)
        for (uint32_t i = 0; i < run->count; i++)
            build_nop(builder, run->unit, inst->sources, 1)->offset =
                nop_offset(run->unit, is_mixed_in(inst->form) ? 0 : run->stall, run->delay);
    for (uint32_t i = 0; copies && *may_have_read && i < COPY_GUARD_LOADS; i++)
        build_nop(builder, UNIT_MEMORY, NULL, 0);
    *may_have_read = (*may_have_read && !copies) || form_effect(inst->form) == EFFECT_TERMINATOR ||
                     (inst->form.space == SPACE_SHARED && inst->result_count);
    build_append(builder, *inst);
}

void lower_pad(Routine *routine) {
    rewrite_routine(routine, pad, &(bool){true});
}
