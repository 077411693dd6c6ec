// Moves what does not change out of innermost loops. It keeps to small loops, and to what every
// trip runs, because each value that it moves takes a register for the whole loop.
#include "isa/passes/common.h"
#include "isa/passes/values.h"

enum { LARGEST_LOOP = 600, MOST_HOISTED = 32 };

typedef struct {
    Values *values;
    uint32_t *writes; // for each register
    Bitset hoisted;   // values
} Hoister;

static bool is_invariant(const Hoister *hoister, uint32_t loop, uint32_t at) {
    const Values *values = hoister->values;
    const Inst *inst = values->items[at].inst;
    if (!is_repeatable(inst) || ir_is_guarded(inst)) return false;
    // The loop may end before it reaches a load whose address is then wild.
    if (inst->form.op == OP_LD && ir_is_register(inst->sources[0]) &&
        !flow_is_header(&values->flow, values->items[at].block))
        return false;
    for (uint32_t i = 0; i < inst->result_count; i++)
        if (ir_is_register(inst->results[i]) && hoister->writes[inst->results[i].index] > 1)
            return false;
    for (uint32_t i = 0; i < inst->source_count; i++) {
        uint32_t source = values_source(values, at, i);
        if (source != NONE && values->flow.loop[values->items[source].block] == loop &&
            !bitset_has(hoister->hoisted, source))
            return false;
    }
    return true;
}

static bool is_worth_it(const Values *values, uint32_t loop) {
    uint32_t size = 0;
    if (!is_innermost(&values->flow, loop)) return false;
    VECTOR_EACH (block, values->flow.loops.items[loop].blocks) {
        VECTOR_EACH (inst, values->function->blocks.items[*block].insts)
            if (form_effect(inst->form) == EFFECT_CALL || ++size > LARGEST_LOOP) return false;
    }
    return true;
}

static InstVector take_invariants(Hoister *hoister, uint32_t loop) {
    Values *values = hoister->values;
    const IndexVector *blocks = &values->flow.loops.items[loop].blocks;
    InstVector taken = {0};
    VECTOR_EACH (block, *blocks) {
        if (!flow_dominates(&values->flow, *block, VECTOR_LAST(*blocks))) continue;
        ValueRange range = values->blocks[*block];
        for (uint32_t at = values_next_place(values, range.first);
             at < range.end && taken.count < MOST_HOISTED; at = values_next_place(values, at + 1)) {
            if (!is_invariant(hoister, loop, at)) continue;
            VECTOR_PUSH(values->module->arena, taken, *values->items[at].inst);
            for (uint32_t i = 0; i < VECTOR_LAST(taken).result_count; i++)
                bitset_add(hoister->hoisted, at + i);
            values_remove(values, at);
        }
    }
    return taken;
}

void view_hoist_invariants(Values *values) {
    Hoister hoister = {values, ARENA_NEW(values->arena, uint32_t, values->register_count),
                       bitset_create(values->arena, values->count)};
    for (uint32_t at = 0; at < values->count; at++)
        if (values->items[at].holder != NONE && values->items[at].kind != VALUE_UNREAD_MERGE)
            hoister.writes[values->items[at].holder]++;
    for (uint32_t loop = 0; loop < values->flow.loops.count; loop++) {
        InstVector taken =
            is_worth_it(values, loop) ? take_invariants(&hoister, loop) : (InstVector){0};
        if (!taken.count) continue;
        Builder builder = {values->module, values->function,
                           ir_add_block(values->module, values->function), NULL,
                           VECTOR_LAST(taken).origin};
        values->function->blocks.items[builder.block].insts = taken;
        build_jump(&builder, values->flow.loops.items[loop].header);
        redirect_entries(values->function, &values->flow, loop, builder.block);
    }
}
