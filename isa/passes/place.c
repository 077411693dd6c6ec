// Replaces the addresses of variables by numbers, so that they can be folded into offsets and their
// alignment is known. A direct load from constant memory keeps its variable, which bounds it.
#include "isa/passes.h"
#include "isa/passes/common.h"

static bool names_variable(const IrModule *module, const Inst *inst, Space space) {
    if (!inst->source_count || inst->sources[0].kind != OPERAND_VARIABLE) return false;
    if (module->variables.items[inst->sources[0].index].space != space) return false;
    return inst->form.op == OP_MOV || (is_access(inst) && space == SPACE_SHARED);
}

bool ir_place_variables(IrModule *module, IrFunction *function, Space space,
                        const uint64_t *addresses) {
    bool changed = false;
    EACH_INST (inst, function) {
        if (!names_variable(module, inst, space)) continue;
        uint64_t address = addresses[inst->sources[0].index] + inst->sources[0].value;
        if (is_access(inst)) inst->offset += (int64_t)address;
        inst->sources[0] = ir_immediate(is_access(inst) ? 0 : address & type_mask(inst->form.type));
        changed = true;
    }
    return changed;
}
