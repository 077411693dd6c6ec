// What an instruction says beside its lane function, for the loops and for compiled code.
#pragma once

#include "isa/lanes/formats.h"
#include "isa/machine.h"

// What `absolute` and `negated` do to a word, or to the high word of a double, in this order.
typedef struct {
    uint32_t kept, flipped, added;
} Modifiers;

INLINE Modifiers modifiers_of(const MachineInst *inst, uint32_t index, Type type) {
    uint32_t negated = -(inst->negated >> index & 1U), absolute = -(inst->absolute >> index & 1U);
    if (!is_floating(type)) return (Modifiers){UINT32_MAX, negated, -negated};
    uint32_t signs = is_half(type) ? 0x80008000 : FLOAT_SIGN;
    return (Modifiers){~(absolute & signs), negated & signs, 0};
}

// Whether those leave a NaN as it is. That shows only where the result keeps a source's NaN.
INLINE bool spares_nans(Form form) {
    return form.type == TYPE_F64 && (form.op == OP_ADD || form.op == OP_SUB || form.op == OP_MUL ||
                                     form.op == OP_FMA || form.op == OP_MIN || form.op == OP_MAX);
}

// The lane that a shuffle reads, or -1 if that lies outside the reader's segment.
INLINE int32_t shuffle_source(Mode mode, uint32_t lane, uint32_t offset, uint32_t control) {
    uint32_t segment = control >> 8 & 31, step = offset & 31, start = lane & segment;
    int32_t limit = (int32_t)(start | (control & 31 & ~segment));
    int32_t from = (int32_t)(mode == MODE_UP     ? lane - step
                             : mode == MODE_DOWN ? lane + step
                             : mode == MODE_BFLY ? lane ^ step
                                                 : start | (step & ~segment));
    return (mode == MODE_UP ? from >= limit : from <= limit) ? from : -1;
}

INLINE bool is_directed(Form form) {
    return form.rounding >= ROUND_RZ && form.rounding <= ROUND_RP;
}
