// Gives each web, the writes and reads that reach each other, a register of its own. Registers are
// numbered afresh in order of appearance, so unused ones go. Unreachable blocks are dropped first.
#include "isa/passes.h"
#include "isa/passes/common.h"
#include "isa/passes/values.h"

typedef struct {
    Values *values;
    uint32_t *parents; // over the values, and after them each register's undefined value
    uint32_t *names;   // for each root
    IndexVector originals;
} Webs;

static void join(Webs *webs, uint32_t value, uint32_t other) {
    if (other == UNDEFINED_VALUE) return;
    uint32_t left = set_root(webs->parents, value), right = set_root(webs->parents, other);
    if (left != right) webs->parents[MAX(left, right)] = MIN(left, right);
}

static uint32_t name_of(Webs *webs, uint32_t value, uint32_t holder) {
    if (value == UNDEFINED_VALUE) value = webs->values->count + holder;
    uint32_t *name = &webs->names[set_root(webs->parents, value)];
    if (*name != NONE) return *name;
    VECTOR_PUSH(webs->values->arena, webs->originals, holder);
    return *name = webs->originals.count - 1;
}

static void rename_registers(Webs *webs) {
    const Values *values = webs->values;
    IndexVector *arguments = &values->function->arguments;
    for (uint32_t i = 0; i < arguments->count; i++)
        arguments->items[i] = name_of(webs, 1 + i, arguments->items[i]);
    EACH_PLACE (at, values) {
        const Inst *inst = values->items[at].inst;
        for (uint32_t i = 0; i < operand_count(inst); i++) {
            Operand *operand = operand_at(inst, i);
            if (!ir_is_register(*operand)) continue;
            uint32_t value = i < inst->result_count ? at + i : values_at(values, at, *operand);
            operand->index = name_of(webs, value, operand->index);
        }
    }
}

bool pass_rename_webs(IrModule *module, IrFunction *function) {
    bool changed = remove_unreachable_blocks(module, function);
    Values *values = values_analyse(module, function);
    uint32_t total = values->count + values->register_count;
    Webs webs = {values, none_array(values->arena, total), none_array(values->arena, total), {0}};
    for (uint32_t index = 0; index < values->count; index++) {
        const Value *value = &values->items[index];
        for (uint32_t i = 0; value->inputs && i < values_input_count(values, index); i++)
            join(&webs, index, value->inputs[i]);
        if (value->inst && ir_is_guarded(value->inst))
            join(&webs, index, values_previous(values, index));
    }
    rename_registers(&webs);
    const Type *types = arena_copy(values->arena, function->registers.items,
                                   function->registers.count * sizeof(Type));
    changed |= webs.originals.count != function->registers.count;
    function->registers.count = 0;
    VECTOR_EACH (original, webs.originals)
        VECTOR_PUSH(module->arena, function->registers, types[*original]);
    values_finish(values);
    return changed;
}
