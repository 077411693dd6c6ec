// Finds the bits of integer values that are the same in every run.
#include "isa/passes/common.h"
#include "isa/passes/facts.h"

// A counter loses one known bit on each visit. After this many, it loses all its upper ones.
enum { PATIENCE = 3 };

typedef struct {
    Values *values;
    Bits *known;
    uint8_t *changes;
} Finder;

static const Bits unknown = {0, 0}, unseen = {UINT64_MAX, UINT64_MAX};

static Bits exactly(uint64_t bits) {
    return (Bits){~bits, bits};
}

static Bits at_most(uint64_t bound) {
    return (Bits){bound ? ~low_mask(64 - (uint32_t)__builtin_clzll(bound)) : UINT64_MAX, 0};
}

static Bits meet(Bits left, Bits right) {
    return (Bits){left.zeros & right.zeros, left.ones & right.ones};
}

static Bits inverted(Bits bits) {
    return (Bits){bits.ones, bits.zeros};
}

static Bits extended(Bits bits, Type type) {
    if (type_is_signed(type))
        return (Bits){(uint64_t)sign_extend(bits.zeros, type),
                      (uint64_t)sign_extend(bits.ones, type)};
    return (Bits){bits.zeros | ~type_mask(type), bits.ones & type_mask(type)};
}

// A bit of the sum is known where the terms' are, and the least and greatest sums carry alike.
static Bits sum(Bits left, Bits right, uint64_t carry) {
    uint64_t greatest = ~left.zeros + ~right.zeros + carry, least = left.ones + right.ones + carry;
    uint64_t carries = ~(greatest ^ left.zeros ^ right.zeros) | (least ^ left.ones ^ right.ones);
    uint64_t known = (left.zeros | left.ones) & (right.zeros | right.ones) & carries;
    return (Bits){~greatest & known, least & known};
}

static uint32_t trailing_zeros(Bits bits) {
    return ~bits.zeros ? (uint32_t)__builtin_ctzll(~bits.zeros) : 64;
}

static Bits product(Bits left, Bits right) {
    uint64_t bound;
    Bits bits =
        __builtin_mul_overflow(~left.zeros, ~right.zeros, &bound) ? unknown : at_most(bound);
    bits.zeros |= low_mask(trailing_zeros(left) + trailing_zeros(right));
    return bits;
}

static Bits shifted(const Inst *inst, Bits bits) {
    uint64_t amount = inst->sources[1].value;
    if (!is_immediate(inst->sources[1]) || amount >= type_bits(inst->form.type)) return unknown;
    if (inst->form.op == OP_SHL)
        return (Bits){bits.zeros << amount | low_mask((uint32_t)amount), bits.ones << amount};
    if (!type_is_signed(inst->form.type))
        return (Bits){~(~bits.zeros >> amount), bits.ones >> amount};
    return (Bits){(uint64_t)((int64_t)bits.zeros >> amount),
                  (uint64_t)((int64_t)bits.ones >> amount)};
}

static Bits special_bits(Special special) {
    static const uint32_t bounds[SPECIAL_COUNT] = {
        [SPECIAL_TID_X] = 1023,         [SPECIAL_TID_Y] = 1023,     [SPECIAL_TID_Z] = 63,
        [SPECIAL_NTID_X] = 1024,        [SPECIAL_NTID_Y] = 1024,    [SPECIAL_NTID_Z] = 64,
        [SPECIAL_CTAID_X] = INT32_MAX,  [SPECIAL_CTAID_Y] = 65535,  [SPECIAL_CTAID_Z] = 65535,
        [SPECIAL_NCTAID_X] = INT32_MAX, [SPECIAL_NCTAID_Y] = 65535, [SPECIAL_NCTAID_Z] = 65535,
        [SPECIAL_LANEID] = 31};
    return bounds[special] ? at_most(bounds[special]) : unknown;
}

Bits known_bits_at(const Values *values, const Bits *known, uint32_t at, Operand operand) {
    if (is_immediate(operand)) return exactly(operand.value);
    if (operand.kind == OPERAND_SLOT) {
        uint64_t low = values->function->slots.items[operand.index].alignment - 1;
        return meet(exactly(operand.value), (Bits){low, low});
    }
    uint32_t value = values_at(values, at, operand);
    return value == NONE || operand.negated || operand.absolute ? unknown : known[value];
}

// The sources are extended to 64 bits by their types.
static Bits compute(const Inst *inst, const Bits *sources) {
    Bits left = sources[0], right = sources[1];
    bool is_low = inst->form.mode != MODE_HI, is_signed = type_is_signed(inst->form.type);
    switch (inst->form.op) {
    case OP_MOV: return left;
    case OP_CVT: return is_integer(inst->form.source_type) ? left : unknown;
    case OP_AND: return (Bits){left.zeros | right.zeros, left.ones & right.ones};
    case OP_OR: return (Bits){left.zeros & right.zeros, left.ones | right.ones};
    case OP_XOR:
        return (Bits){(left.zeros & right.zeros) | (left.ones & right.ones),
                      (left.zeros & right.ones) | (left.ones & right.zeros)};
    case OP_NOT: return inverted(left);
    case OP_ADD: return sum(left, right, 0);
    case OP_SUB: return sum(left, inverted(right), 1);
    case OP_MUL: return is_low ? product(left, right) : unknown;
    case OP_MAD: return is_low ? sum(product(left, right), sources[2], 0) : unknown;
    case OP_SHL:
    case OP_SHR: return shifted(inst, left);
    case OP_SELP:
    case OP_MIN:
    case OP_MAX: return meet(left, right);
    case OP_DIV: return !is_signed && right.ones ? at_most(~left.zeros / right.ones) : unknown;
    case OP_REM: return !is_signed && right.ones ? at_most(~right.zeros - 1) : unknown;
    case OP_BFE:
        return is_signed ? unknown : at_most(low_mask((uint32_t)MIN(~sources[2].zeros, 64)));
    case OP_POPC:
    case OP_CLZ: return at_most(64);
    case OP_SPECIAL: return special_bits((Special)inst->offset);
    default: return unknown;
    }
}

static Bits result_bits(const Finder *finder, uint32_t at) {
    const Value *value = &finder->values->items[at];
    const Inst *inst = value->inst;
    if (inst->form.op == OP_RESCALE) return (Bits){.zeros = ~UINT64_C(31)}; // a fiber, or a lane
    if (!is_integer(inst->form.type) || inst->form.op == OP_SETP) return unknown;
    if (inst->form.op == OP_LD) return extended(unknown, inst->form.type);
    if (form_effect(inst->form) > EFFECT_IDENTITY || inst->form.flags || value->result ||
        inst->source_count > 3)
        return unknown;
    Bits sources[3] = {0};
    for (uint32_t i = 0; i < inst->source_count; i++) {
        sources[i] = known_bits_at(finder->values, finder->known, at, inst->sources[i]);
        if (sources[i].zeros & sources[i].ones) return unseen;
        sources[i] = extended(sources[i], form_source_type(inst->form, i));
    }
    return extended(compute(inst, sources), form_result_type(inst->form, 0));
}

static bool update(void *context, uint32_t at) {
    Finder *finder = context;
    const Values *values = finder->values;
    const Value *value = &values->items[at];
    Bits old = finder->known[at], bits = old;
    if (value->holder == NONE || (!value->inst && !value->inputs)) {
        bits = unknown;
    } else if (value->inst) {
        bits = meet(bits, result_bits(finder, at));
        if (ir_is_guarded(value->inst))
            bits = meet(bits, finder->known[values_previous(values, at)]);
    } else {
        for (uint32_t i = 0; i < values_input_count(values, at); i++)
            bits = meet(bits, finder->known[value->inputs[i]]);
        uint64_t lost = (old.zeros | old.ones) & ~(bits.zeros | bits.ones);
        if (lost && ++finder->changes[at] >= PATIENCE)
            bits = meet(bits, (Bits){(lost & -lost) - 1, (lost & -lost) - 1});
    }
    if (value->holder != NONE && !(bits.zeros & bits.ones))
        bits = extended(bits, values->function->registers.items[value->holder]);
    finder->known[at] = bits;
    return bits.zeros != old.zeros || bits.ones != old.ones;
}

Bits *find_known_bits(Values *values) {
    Finder finder = {values, ARENA_NEW(values->arena, Bits, values->count),
                     ARENA_NEW(values->arena, uint8_t, values->count)};
    for (uint32_t i = 0; i < values->count; i++) finder.known[i] = unseen;
    values_solve(values, update, &finder);
    for (uint32_t i = 0; i < values->count; i++)
        if (finder.known[i].zeros & finder.known[i].ones) finder.known[i] = unknown;
    return finder.known;
}
