// Marks the branches that send all lanes one way, and moves to uniform registers the integer
// arithmetic that follows from constants alone, such as loop counters. Needs words.
//
// This only changes what is charged: a uniform register still has a value for each lane.
#include "isa/lower/lives.h"
#include "isa/passes/facts.h"

// With this many to spare, a value that would be copied from a uniform register stays in a general
// one.
enum { SPARE_REGISTERS = 3 };

static bool has_uniform_form(const Inst *inst) {
    Form form = inst->form;
    bool carries = form.op == OP_ADDC || form.op == OP_SUBC;
    bool is_high_product = form.mode == MODE_WIDE && !ir_is_register(inst->results[0]);
    return (carries || form_has(form, TRAIT_SCALAR)) && is_integer(form.type) && !is_high_product &&
           !ir_is_guarded(inst);
}

// Whether a source says which shared rows are meant, or for whom, or is a descriptor, and so must
// be uniform anyway.
static bool steers_rows(const Inst *inst, const Operand *source) {
    if (inst->form.op == OP_WGMMA)
        return source < inst->sources + WGMMA_A + (wgmma_of(inst->offset).has_shared_a ? 2 : 0);
    if (!is_fiber_op(inst->form)) return false;
    uint32_t index = (uint32_t)(source - inst->sources);
    switch (inst->form.op) {
    case OP_ROWS_MMA: return fiber_names_row(inst, index);
    case OP_ROWS_WRITE: return index < 3;
    case OP_ROWS_LOAD: return index > has_wide_address(inst->form);
    default: return true;
    }
}

static bool take_out(Bitset chosen, const Operand *operand) {
    bool was_chosen = bitset_has(chosen, operand->index);
    bitset_remove(chosen, operand->index);
    return was_chosen;
}

// Takes from `chosen` what this instruction rules out, and returns whether there was any. With
// `avoids_copies`, that includes a source that would have to be copied to a general register.
static bool rule_out(Bitset chosen, const IrFunction *function, const Inst *inst,
                     bool avoids_copies) {
    bool possible = has_uniform_form(inst), changed = false;
    // A fiber's index is uniform, and its lane is not.
    if (inst->form.op == OP_RESCALE) return false;
    EACH_READ (source, inst) possible &= bitset_has(chosen, source->index);
    EACH_WRITTEN (result, inst) possible &= bitset_has(chosen, result->index);
    if (possible) return false;
    EACH_WRITTEN (result, inst) changed |= take_out(chosen, result);
    bool is_pure = form_effect(inst->form) == EFFECT_PURE;
    bool has_room = is_pure && !(avoids_copies && takes_constant(inst));
    EACH_READ (source, inst) {
        bool is_offset =
            source == inst->sources && has_address(inst->form) && !has_wide_address(inst->form);
        bool stays = has_room || (is_pure && file_of(function, source->index) == FILE_PREDICATE);
        if (!stays && !is_offset && !steers_rows(inst, source)) changed |= take_out(chosen, source);
    }
    return changed;
}

// A descriptor is the same in every lane, so ptxas computes what serves only descriptors in the
// uniform pipe, whatever it follows from.
static void add_descriptors(Bitset uniform, Arena *arena, const IrFunction *function) {
    Bitset serving = bitset_create(arena, function->registers.count);
    EACH_INST (inst, function)
        EACH_READ (source, inst) bitset_add(serving, source->index);
    for (bool changed = true; changed;) {
        changed = false;
        EACH_INST (inst, function) {
            bool serves = has_uniform_form(inst);
            EACH_WRITTEN (result, inst) serves &= bitset_has(serving, result->index);
            for (uint32_t i = 0; !serves && i < operand_count(inst); i++) {
                const Operand *operand = operand_at(inst, i);
                bool is_descriptor = inst->form.op == OP_WGMMA && i >= inst->result_count &&
                                     operand != &inst->guard && steers_rows(inst, operand);
                if (!ir_is_register(*operand) || is_descriptor) continue;
                changed |= bitset_has(serving, operand->index);
                bitset_remove(serving, operand->index);
            }
        }
    }
    bitset_unite(uniform, serving);
}

// Returns the registers that hold only uniform values. A warp has one copy of a uniform register,
// so lanes that run apart cannot each keep a variable in it.
static Bitset mark_uniform(IrModule *module, IrFunction *function) {
    Bitset uniform = bitset_create(module->arena, function->registers.count);
    Values *values = values_analyse(module, function);
    Divergence divergence = find_divergence(values);
    VECTOR_EACH (index, values->flow.order) {
        IrBlock *block = &function->blocks.items[*index];
        VECTOR_EACH (inst, block->insts)
            if (inst->form.op == OP_SHFL && !bitset_has(divergence.parted, *index))
                inst->offset = SHUFFLE_CONVERGED;
        if (block->successors.count > 1 &&
            !bitset_has(divergence.values, values->blocks[*index].end - 1))
            ir_terminator(block)->form.flags |= FLAG_UNIFORM;
    }
    for (uint32_t at = 0; at < values->count; at++)
        if (values->items[at].holder != NONE) bitset_add(uniform, values->items[at].holder);
    for (uint32_t at = 0; at < values->count; at++) {
        const Value *value = &values->items[at];
        bool is_kept_apart = value->inputs && bitset_has(divergence.parted, value->block);
        if (value->holder != NONE && (is_kept_apart || bitset_has(divergence.values, at)))
            bitset_remove(uniform, value->holder);
    }
    values_finish(values);
    return uniform;
}

// Moves to the uniform file what can stay in `chosen`, and the rest back. Outside loops, one copy
// at the end of a chain of uniform arithmetic is cheap.
static void choose_registers(Routine *routine, const Flow *flow, Bitset chosen,
                             bool avoids_copies) {
    IrFunction *function = routine->function;
    for (bool changed = true; changed;) {
        changed = false;
        VECTOR_EACH (block, flow->order)
            VECTOR_EACH (inst, function->blocks.items[*block].insts)
                changed |= rule_out(chosen, function, inst,
                                    avoids_copies &&
                                        (flow->loop[*block] != NONE || !has_uniform_form(inst)));
    }
    if (routine->program->kernel->has_warpgroups)
        add_descriptors(chosen, routine->module->arena, function);
    for (uint32_t i = 0; i < function->registers.count; i++)
        if (file_of(function, i) != FILE_PREDICATE && file_of(function, i) != FILE_STACK)
            function->registers.items[i] = bitset_has(chosen, i) ? TYPE_OF_UNIFORM : TYPE_B32;
}

static bool has_spare_registers(Arena *arena, const Routine *routine, const Flow *flow) {
    const MachineKernel *kernel = routine->program->kernel;
    if (kernel->has_warpgroups || kernel->has_fibers) return false;
    Pressure pressure = pressure_measure(arena, routine, flow);
    return pressure.most + SPARE_REGISTERS <= pressure.budget[0];
}

void lower_find_uniform(Routine *routine) {
    if (!routine->function->is_kernel) return;
    Bitset chosen = mark_uniform(routine->module, routine->function);
    Arena *arena = arena_child(routine->module->arena);
    Flow flow = flow_analyse(arena, routine->function);
    choose_registers(routine, &flow, chosen, false);
    if (has_spare_registers(arena, routine, &flow)) choose_registers(routine, &flow, chosen, true);
    arena_destroy(arena);
}
