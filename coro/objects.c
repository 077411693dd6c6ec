// Local objects across marks. An instance resumes in another thread, with other local memory. An
// object whose pointers are all traced travels in the frame, and those pointers travel as offsets.
// Any other gets a home in global memory, which never moves.
#include "coro/split.h"

bool slot_in_scope(const Split *split, uint32_t slot, uint32_t subroutine) {
    uint32_t tag = split->body->slots.items[slot].tag;
    if (tag < TAG_FIRST_SCOPED) return tag == TAG_UNKNOWN;
    return bitset_has(split->scopes[tag - TAG_FIRST_SCOPED], split->site_of[subroutine]);
}

static Liveness body_liveness(const Split *split) {
    Flow flow = flow_analyse(split->scratch, split->body);
    return liveness_analyse(split->scratch, split->body, &flow);
}

static Bitset choose_homes(const Split *split) {
    const Coroutine *coroutine = split->coroutine;
    Pointers pointers = pointers_trace(split);
    Liveness liveness = body_liveness(split);
    Bitset homed = bitset_create(split->scratch, split->body->slots.count);
    for (uint32_t i = 1; i < coroutine->subroutines.count; i++) {
        BITSET_EACH (slot, pointers.escaped)
            if (slot_in_scope(split, slot, i)) bitset_add(homed, slot);
        VECTOR_EACH (index, liveness.in[coroutine->subroutines.items[i].start])
            if (pointers.space[*index] == SPACE_COUNT)
                bitset_unite(homed, pointers.targets[*index]);
    }
    return homed;
}

// Afterwards a slot is named only by cvta, and every pointer to one is generic, so that any of them
// may lead to a home. The optimiser finds the true spaces again where it can.
static void make_locals_generic(IrModule *module, IrFunction *function) {
    const Form to_generic = FORM(OP_CVTA, TYPE_U64, .space = SPACE_LOCAL);
    VECTOR_EACH (block, function->blocks) {
        InstVector output = {0};
        VECTOR_EACH (inst, block->insts) {
            Builder builder = {module, function, 0, &output, inst->origin};
            bool is_local = inst->form.space == SPACE_LOCAL && inst->form.op != OP_ISSPACEP;
            if (is_local && ir_is_register(inst->sources[0]) &&
                function->registers.items[inst->sources[0].index] != TYPE_B64)
                ir_refuse(module, inst->origin, "a coroutine needs 64-bit local addresses");
            if (inst->source_count && inst->sources[0].kind == OPERAND_SLOT)
                inst->sources[0] = build_value(&builder, to_generic, inst->sources, 1);
            if (is_local && form_effect(inst->form) == EFFECT_ADDRESS)
                inst->form = PLAIN(OP_MOV, TYPE_B64);
            else if (is_local)
                inst->form.space = SPACE_GENERIC;
            build_append(&builder, *inst);
        }
        block->insts = output;
    }
}

static void assign_homes(Split *split, Bitset homed) {
    Coroutine *coroutine = split->coroutine;
    uint32_t count = split->body->slots.count, alignment = 4;
    coroutine->home_offsets = none_array(split->module->arena, count);
    BITSET_EACH (index, homed) {
        IrSlot slot = split->body->slots.items[index];
        coroutine->home_offsets[index] = (uint32_t)round_up(coroutine->home_bytes, slot.alignment);
        coroutine->home_bytes = coroutine->home_offsets[index] + slot.size;
        alignment = MAX(alignment, slot.alignment);
    }
    coroutine->home_bytes = (uint32_t)round_up(coroutine->home_bytes, alignment);
}

static Operand build_base(Builder *builder, uint32_t slot, uint8_t space) {
    Operand address = {.kind = OPERAND_SLOT, .index = slot};
    Form form = space == SPACE_LOCAL ? PLAIN(OP_MOV, TYPE_U64)
                                     : FORM(OP_CVTA, TYPE_U64, .space = SPACE_LOCAL);
    return build_value(builder, form, &address, 1);
}

// Builds `offset = pointer - base` to go before the mark, and the reverse to go after it.
static void relocate(Builder *before, Builder *after, Operand pointer, Operand offset,
                     uint32_t slot, uint8_t space) {
    Operand base = build_base(before, slot, space);
    Operand wide = build_value(before, PLAIN(OP_SUB, TYPE_S64), OPERANDS(pointer, base));
    build_inst(before, FORM(OP_CVT, TYPE_U32, .source_type = TYPE_U64), &offset, 1, &wide, 1);

    base = build_base(after, slot, space);
    wide = build_value(after, FORM(OP_CVT, TYPE_S64, .source_type = TYPE_S32), &offset, 1);
    build_inst(after, PLAIN(OP_ADD, TYPE_S64), &pointer, 1, OPERANDS(base, wide));
}

static void relocate_pointers(Split *split) {
    const Coroutine *coroutine = split->coroutine;
    IrFunction *body = split->body;
    Pointers pointers = pointers_trace(split);
    Liveness liveness = body_liveness(split);
    Operand *offsets = ARENA_NEW(split->scratch, Operand, body->registers.count);
    for (uint32_t i = 1; i < coroutine->subroutines.count; i++) {
        const CoroSubroutine *subroutine = &coroutine->subroutines.items[i];
        InstVector saving = {0}, restoring = {0};
        Builder before = {split->module, body, 0, &saving, subroutine->origin};
        Builder after = {split->module, body, 0, &restoring, subroutine->origin};
        VECTOR_EACH (member, liveness.in[subroutine->start]) {
            uint32_t index = *member;
            if (pointers.space[index] == SPACE_COUNT) continue;
            uint32_t slot = bitset_next(pointers.targets[index], 0);
            if (coroutine->home_offsets[slot] != NONE) continue;
            if (!ir_is_register(offsets[index]))
                offsets[index] = ir_add_register(split->module, body, TYPE_B32);
            relocate(&before, &after, ir_register(index), offsets[index], slot,
                     pointers.space[index]);
        }
        insert_before_terminator(split->module, &body->blocks.items[subroutine->suspends], &saving);
        prepend_insts(split->module, &body->blocks.items[subroutine->start], &restoring);
    }
}

void place_objects(Split *split) {
    Bitset homed = choose_homes(split);
    assign_homes(split, homed);
    if (bitset_count(homed))
        VECTOR_EACH (function, split->module->functions)
            make_locals_generic(split->module, *function);
    relocate_pointers(split);
}
