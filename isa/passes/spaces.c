// Address-space inference. A generic access whose address can only have come from `cvta` of one
// space becomes an access to that space. The address arithmetic is repeated in shadow registers
// that hold the space's own addresses; dead-code removal then takes the generic arithmetic away.
#include "isa/passes/common.h"
#include "isa/passes/values.h"

// A set of what a 64-bit value may be: a bit for a generic address into each Space, and these.
typedef uint16_t Sorts;
enum {
    SORT_OPAQUE = 1 << SPACE_GENERIC, // from memory or outside: a number, or any pointer
    SORT_NUMBER = 1 << SPACE_COUNT,
    SORT_MANGLED = 2 << SPACE_COUNT, // made from a pointer, and may cancel another
    SORT_POINTERS = SORT_NUMBER - 1 - SORT_OPAQUE,
};

// Windows are aligned at least this well, so rounding an address commutes with cvta.
enum { WINDOW_ALIGNMENT = 4096 };

typedef struct {
    Values *values;
    Sorts *sorts;
    uint32_t *shadows; // for each register
    Bitset shadowed;   // values
    IndexVector pending;
} Inference;

static Sorts source_sorts(const Inference *inference, uint32_t at, uint32_t index) {
    uint32_t value = values_source(inference->values, at, index);
    return value == NONE ? SORT_NUMBER : inference->sorts[value];
}

static Sorts sum(Sorts left, Sorts right) {
    if (!left || !right) return 0;
    Sorts plain = SORT_NUMBER | SORT_OPAQUE, sorts = (left | right) & SORT_MANGLED;
    if (left & SORT_POINTERS && right & SORT_POINTERS) sorts |= SORT_MANGLED;
    if (right & plain) sorts |= left & (SORT_POINTERS | SORT_OPAQUE);
    if (left & plain) sorts |= right & (SORT_POINTERS | SORT_OPAQUE);
    // An opaque term beside a pointer is its offset.
    if (!(left & plain) || !(right & plain)) sorts &= (Sorts)~SORT_OPAQUE;
    return sorts | (left & right & SORT_NUMBER);
}

static bool is_rounding(const Inst *inst) {
    uint64_t bits = inst->sources[1].value;
    return is_immediate(inst->sources[1]) &&
           (inst->form.op == OP_AND ? ~bits : bits) < WINDOW_ALIGNMENT;
}

static Sorts result_sorts(const Inference *inference, uint32_t at) {
    const Inst *inst = inference->values->items[at].inst;
    if (inst->form.op == OP_CVTA) return (Sorts)(1 << inst->form.space);
    if (form_effect(inst->form) != EFFECT_PURE || inst->form.op == OP_PACK) return SORT_OPAQUE;
    Sorts first = source_sorts(inference, at, 0);
    Sorts second = inst->source_count > 1 ? source_sorts(inference, at, 1) : 0;
    Sorts other = (first | second) & ~SORT_NUMBER ? SORT_MANGLED : SORT_NUMBER;
    if (type_is_float(inst->form.type) && inst->form.op != OP_MOV) return SORT_OPAQUE;
    switch (inst->form.op) {
    case OP_MOV: return first;
    case OP_SELP: return first | second;
    case OP_ADD: return sum(first, second);
    case OP_SUB: return second & ~SORT_NUMBER ? SORT_MANGLED : second ? first : 0;
    case OP_MAD: return sum(SORT_NUMBER, source_sorts(inference, at, 2));
    case OP_AND:
        if (is_rounding(inst)) return first;
        return is_immediate(inst->sources[1]) && inst->sources[1].value <= UINT32_MAX ? SORT_NUMBER
                                                                                      : other;
    case OP_OR: return is_rounding(inst) ? first : other;
    case OP_CVT: return type_bytes(inst->form.source_type) < 8 ? SORT_NUMBER : other;
    case OP_MUL:
    case OP_SHL:
    case OP_SHR:
    case OP_DIV:
    case OP_REM: return SORT_NUMBER;
    default: return other;
    }
}

static bool update(void *context, uint32_t at) {
    Inference *inference = context;
    const Values *values = inference->values;
    const Value *value = &values->items[at];
    Sorts old = inference->sorts[at], sorts = old;
    if (value->holder == NONE) return false;
    if (values->function->registers.items[value->holder] != TYPE_B64) {
        sorts = SORT_NUMBER;
    } else if (value->inst) {
        sorts |= result_sorts(inference, at);
        if (ir_is_guarded(value->inst)) sorts |= inference->sorts[values_previous(values, at)];
    } else if (value->inputs) {
        for (uint32_t i = 0; i < values_input_count(values, at); i++)
            sorts |= inference->sorts[value->inputs[i]];
    } else {
        sorts = SORT_OPAQUE;
    }
    inference->sorts[at] = sorts;
    return sorts != old;
}

// The one space that a value points into, or SPACE_GENERIC.
static Space space_of(const Inference *inference, uint32_t value) {
    Sorts sorts = value == NONE ? 0 : inference->sorts[value];
    bool is_one = sorts & SORT_POINTERS && !(sorts & (sorts - 1));
    return is_one ? (Space)__builtin_ctz(sorts) : SPACE_GENERIC;
}

static Operand shadow_of(Inference *inference, uint32_t value) {
    Values *values = inference->values;
    uint32_t *shadow = &inference->shadows[values->items[value].holder];
    if (*shadow == NONE)
        *shadow = ir_add_register(values->module, values->function, TYPE_B64).index;
    if (!bitset_has(inference->shadowed, value))
        VECTOR_PUSH(values->arena, inference->pending, value);
    bitset_add(inference->shadowed, value);
    return ir_register(*shadow);
}

static void shadow_input(Inference *inference, uint32_t value) {
    if (space_of(inference, value) != SPACE_GENERIC) shadow_of(inference, value);
}

static void build_shadow(Inference *inference, uint32_t at) {
    Values *values = inference->values;
    const Value *value = &values->items[at];
    for (uint32_t i = 0; value->inputs && i < values_input_count(values, at); i++)
        shadow_input(inference, value->inputs[i]);
    if (!value->inst) return;
    if (ir_is_guarded(value->inst)) shadow_input(inference, values_previous(values, at));
    Inst copy = ir_inst_copy(values->module->arena, value->inst);
    copy.results[0] = shadow_of(inference, at);
    if (copy.form.op == OP_CVTA) {
        copy.form = PLAIN(OP_MOV, TYPE_B64);
    } else {
        for (uint32_t i = copy.form.op == OP_MAD ? 2 : 0; i < copy.source_count; i++) {
            uint32_t source = values_source(values, at, i);
            if (space_of(inference, source) != SPACE_GENERIC)
                copy.sources[i] = shadow_of(inference, source);
        }
    }
    Builder builder = values_before(values, at);
    build_append(&builder, copy);
}

// Global addresses are the same in both forms, so they need no shadows.
static void specialise(Inference *inference, uint32_t at) {
    Values *values = inference->values;
    Inst *inst = values->items[at].inst;
    bool is_generic_access = is_access(inst) && inst->form.space == SPACE_GENERIC;
    if (!is_generic_access && inst->form.op != OP_CVTA_TO && inst->form.op != OP_ISSPACEP) return;
    uint32_t address = values_source(values, at, 0);
    Space space = space_of(inference, address);
    if (space == SPACE_GENERIC) return;
    if (inst->form.op == OP_ISSPACEP) {
        if (has_one_result(inst))
            values_replace_by_move(values, at, ir_immediate(space == inst->form.space));
    } else if (inst->form.op == OP_CVTA_TO) {
        if (space == inst->form.space && space != SPACE_GLOBAL)
            values_replace_by_move(values, at, shadow_of(inference, address));
    } else if (access_suits_space(inst->form, space)) {
        if (space != SPACE_GLOBAL) inst->sources[0] = shadow_of(inference, address);
        access_set_space(inst, space);
        values->changed = true;
    }
}

static bool has_conversion(const IrFunction *function) {
    EACH_INST (inst, function)
        if (inst->form.op == OP_CVTA) return true;
    return false;
}

void view_infer_spaces(Values *values) {
    if (!has_conversion(values->function)) return;
    Inference inference = {.values = values,
                           .sorts = ARENA_NEW(values->arena, Sorts, values->count),
                           .shadows = none_array(values->arena, values->register_count),
                           .shadowed = bitset_create(values->arena, values->count)};
    values_solve(values, update, &inference);
    EACH_PLACE (at, values) specialise(&inference, at);
    while (inference.pending.count)
        build_shadow(&inference, inference.pending.items[--inference.pending.count]);
}
