// Changing instructions under the single-assignment view.
#include <string.h>

#include "isa/passes/values.h"

typedef struct Insertion {
    InstVector before, after;
} Insertion;

static void note_reshaping(Values *values, uint32_t at) {
    if (!values->reshaped.words)
        values->reshaped = bitset_create(values->arena, values->function->blocks.count);
    bitset_add(values->reshaped, values->items[at].block);
    values->changed = true;
}

static Builder inserter(Values *values, uint32_t at, bool is_after) {
    const Value *value = &values->items[at];
    if (!values->insertions)
        values->insertions = ARENA_NEW(values->arena, Insertion *, values->count);
    Insertion **insertion = &values->insertions[at - value->result];
    if (!*insertion) *insertion = ARENA_NEW(values->arena, Insertion, 1);
    note_reshaping(values, at);
    return (Builder){values->module, values->function, value->block,
                     is_after ? &(*insertion)->after : &(*insertion)->before, value->inst->origin};
}

Builder values_before(Values *values, uint32_t at) {
    return inserter(values, at, false);
}

Builder values_after(Values *values, uint32_t at) {
    return inserter(values, at, true);
}

void values_replace(Values *values, uint32_t at, Form form, const Operand *sources,
                    uint32_t source_count) {
    Inst *inst = values->items[at].inst;
    uint32_t result_count = (uint32_t)strcspn(op_table[form.op].shape, "*=");
    Inst fresh =
        ir_inst_create(values->module->arena, form, result_count, source_count, inst->origin);
    if (result_count) fresh.results[0] = inst->results[0];
    for (uint32_t i = 0; i < source_count; i++) fresh.sources[i] = sources[i];
    fresh.guard = inst->guard;
    *inst = fresh;
    values->changed = true;
}

void values_replace_by_move(Values *values, uint32_t at, Operand source) {
    Type type = values->function->registers.items[values->items[at].inst->results[0].index];
    values_replace(values, at, PLAIN(OP_MOV, (uint8_t)type), &source, 1);
}

// Until values_finish, a removed instruction is a nop.
void values_remove(Values *values, uint32_t at) {
    Inst *inst = values->items[at].inst;
    *inst = (Inst){.form = PLAIN(OP_NOP, TYPE_NONE), .origin = inst->origin};
    note_reshaping(values, at);
}

static void append_all(Arena *arena, InstVector *output, const InstVector *insts) {
    VECTOR_EACH (inst, *insts) VECTOR_PUSH(arena, *output, *inst);
}

static void rebuild_block(Values *values, uint32_t block, InstVector *scratch) {
    if (!values->reshaped.words || !bitset_has(values->reshaped, block)) return;
    scratch->count = 0;
    for (uint32_t at = values->blocks[block].first; at < values->blocks[block].end; at++) {
        const Value *value = &values->items[at];
        if (!value->inst || value->result) continue;
        const Insertion *insertion = values->insertions ? values->insertions[at] : NULL;
        if (insertion) append_all(values->arena, scratch, &insertion->before);
        if (value->inst->form.op != OP_NOP) VECTOR_PUSH(values->arena, *scratch, *value->inst);
        if (insertion) append_all(values->arena, scratch, &insertion->after);
    }
    InstVector *insts = &values->function->blocks.items[block].insts;
    insts->count = 0;
    VECTOR_RESERVE(values->module->arena, *insts, scratch->count);
    append_all(values->module->arena, insts, scratch);
}

bool values_finish(Values *values) {
    bool changed = values->changed;
    InstVector scratch = {0};
    if (changed)
        VECTOR_EACH (block, values->flow.order) rebuild_block(values, *block, &scratch);
    arena_destroy(values->arena);
    return changed;
}
