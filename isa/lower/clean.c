// Clears up after splitting and narrowing: readers of a move read its source, constant rows among
// them, and work on words that are known, such as the zero above an unsigned index, goes.
#include "isa/lanes.h"
#include "isa/lower/lower.h"
#include "isa/passes.h"
#include "isa/passes/values.h"

static bool is_number(Operand operand, uint32_t value) {
    return is_immediate(operand) && operand.value == value && !operand.negated;
}

static void forward(Values *values, uint32_t at, Operand *read) {
    uint32_t value = values_at(values, at, *read);
    const Inst *move = values_writer(values, value);
    if (!move || move->form.op != OP_MOV || move->form.type == TYPE_PRED) return;
    Operand source = move->sources[0];
    if (!values_reach(values, source, value, at)) return;
    source.negated = read->negated;
    source.absolute = read->absolute;
    *read = source;
    values->changed = true;
}

// The bits of a word that may be set, as far as the instruction that wrote it tells.
static uint32_t possible_bits(const Values *values, uint32_t at, uint32_t source) {
    const Inst *writer = values_writer(values, values_source(values, at, source));
    if (!writer || !is_integer(writer->form.type)) return UINT32_MAX;
    if ((writer->form.op == OP_LD || writer->form.op == OP_CVT) &&
        !type_is_signed(writer->form.type))
        return (uint32_t)type_mask(writer->form.type);
    if (writer->form.op == OP_AND && writer->form.type == TYPE_B32 &&
        is_immediate(writer->sources[1]))
        return (uint32_t)writer->sources[1].value;
    return UINT32_MAX;
}

// The source that the instruction's one result always equals, or NULL.
static const Operand *unchanged_source(const Values *values, uint32_t at) {
    const Inst *inst = values->items[at].inst;
    const Operand *s = inst->sources;
    switch (inst->form.op) {
    case OP_ADD:
    case OP_OR:
    case OP_XOR: return is_number(s[0], 0) ? &s[1] : is_number(s[1], 0) ? &s[0] : NULL;
    case OP_SUB:
    case OP_SHL:
    case OP_SHR: return is_number(s[1], 0) ? &s[0] : NULL;
    case OP_AND:
        if (is_number(s[0], 0) || is_number(s[1], 0)) return is_number(s[0], 0) ? &s[0] : &s[1];
        return is_immediate(s[1]) && !(possible_bits(values, at, 0) & ~s[1].value) ? &s[0] : NULL;
    case OP_MAD: return is_number(s[0], 0) || is_number(s[1], 0) ? &s[2] : NULL;
    case OP_SELP: return operands_equal(s[0], s[1]) ? &s[0] : NULL;
    case OP_CVT:
        if (!is_integer(inst->form.source_type) || type_is_signed(inst->form.source_type))
            return NULL;
        return possible_bits(values, at, 0) <= type_mask(inst->form.source_type) ? &s[0] : NULL;
    default: return NULL;
    }
}

static bool fold(Values *values, uint32_t at) {
    const Inst *inst = values->items[at].inst;
    uint64_t results[MOST_OPERANDS];
    for (uint32_t i = 0; i < inst->source_count; i++)
        if (!is_immediate(inst->sources[i]) || inst->sources[i].negated) return false;
    if (inst->form.op == OP_MOV || !lanes_fold(inst, results)) return false;
    values_replace_by_move(values, at, ir_immediate((uint32_t)results[0]));
    return true;
}

static void simplify_word(Values *values, uint32_t at) {
    Inst *inst = values->items[at].inst;
    Form form = inst->form;
    // The upper half does not matter to a 16-bit reader, and is then known to the others.
    if (form.op == OP_AND && form.type == TYPE_B16 && is_immediate(inst->sources[1]))
        form.type = inst->form.type = TYPE_B32;
    if (form_effect(form) != EFFECT_PURE || !is_integer(form.type) || type_bytes(form.type) != 4 ||
        type_bytes(form.source_type) == 8 || form.flags || form.mode == MODE_WIDE ||
        !has_one_result(inst) || form_result_type(form, 0) == TYPE_PRED || fold(values, at))
        return;
    const Operand *same = unchanged_source(values, at);
    if (same && !same->negated)
        values_replace_by_move(values, at, *same);
    else if ((form.op == OP_ADDC || form.op == OP_SUBC) && is_number(inst->sources[2], 0))
        values_replace(values, at, PLAIN(form.op == OP_ADDC ? OP_ADD : OP_SUB, TYPE_U32),
                       inst->sources, 2);
}

// A wide product whose high word nobody reads.
static void drop_high_word(Values *values, uint32_t at) {
    const Inst *inst = values->items[at].inst;
    if (inst->form.mode == MODE_WIDE && inst->result_count == 2 && has_one_result(inst))
        values_replace(values, at, FORM(inst->form.op, TYPE_U32, .mode = MODE_LO), inst->sources,
                       inst->form.op == OP_MAD ? 3 : 2);
}

static bool forward_and_simplify(Routine *routine) {
    Values *values = values_analyse(routine->module, routine->function);
    EACH_PLACE (at, values) {
        Inst *inst = values->items[at].inst;
        for (uint32_t i = 0; i < inst->source_count; i++) forward(values, at, &inst->sources[i]);
        drop_high_word(values, at);
        simplify_word(values, at);
    }
    return values_finish(values);
}

void lower_prune(Routine *routine) {
    pass_remove_dead_code(routine->module, routine->function);
    EACH_INST (inst, routine->function)
        if (inst->form.op == OP_ATOM && inst->result_count && !ir_is_register(inst->results[0]) &&
            !ir_is_register(inst->results[inst->result_count - 1]))
            inst->result_count = 0;
}

void lower_clean(Routine *routine) {
    forward_and_simplify(routine);
    lower_prune(routine);
    pass_share_values(routine->module, routine->function);
    if (forward_and_simplify(routine)) lower_prune(routine);
}
