// Constant folding: the instruction's own loop, run for one lane.
#include "isa/lanes.h"
#include "isa/lanes/loops.h"

// Every operand has the row and the predicate of its own index, past the two fixed predicates.
enum { FIRST_FREE = PREDICATE_SINK + 1 };
_Static_assert(FIRST_FREE + MACHINE_OPERANDS <= PREDICATE_COUNT, "a predicate for each operand");

static uint32_t words_of(Type type) {
    return 1U + is_wide(type);
}

bool lanes_fold(const Inst *inst, uint64_t *results) {
    Form form = inst->form;
    if (form_effect(form) != EFFECT_PURE) return false;
    Row rows[FIRST_FREE + MACHINE_OPERANDS];
    LaneFile file = {.registers = rows};
    MachineInst machine = {.form = form};
    uint32_t count = 0;
    for (uint32_t i = 0; i < inst->result_count; i++) count += words_of(form_result_type(form, i));
    machine.result_count = (uint8_t)count;
    for (uint32_t i = 0; i < inst->source_count; i++) {
        const Operand *source = &inst->sources[i];
        if (source->kind != OPERAND_IMMEDIATE) return false;
        for (uint32_t word = 0; word < words_of(form_source_type(form, i)); word++, count++) {
            rows[FIRST_FREE + count].lane[0] = (uint32_t)(source->value >> 32 * word);
            file.predicates[FIRST_FREE + count] = source->value != 0;
        }
        machine.negated |= (uint16_t)(source->negated << (count - 1));
        machine.absolute |= (uint16_t)(source->absolute << (count - 1));
    }
    machine.source_count = (uint8_t)(count - machine.result_count);
    for (uint32_t i = 0; i < count; i++) machine.operands[i] = (uint16_t)(FIRST_FREE + i);

    LaneLoop *loop = lanes_scalar_loop(&machine);
    if (!loop) return false;
    fenv_t saved = lanes_enter();
    loop(&file, &machine, 1);
    lanes_leave(&saved);

    for (uint32_t i = 0, at = FIRST_FREE; i < inst->result_count; i++) {
        Type type = form_result_type(form, i);
        uint64_t value = type == TYPE_PRED ? file.predicates[at] & 1 : rows[at].lane[0];
        if (is_wide(type)) value |= (uint64_t)rows[at + 1].lane[0] << 32;
        // A cvt may write a wider register, and has extended its result for that.
        results[i] = form.op == OP_CVT ? value : value & low_bits(bits_of(type));
        at += words_of(type);
    }
    return true;
}
