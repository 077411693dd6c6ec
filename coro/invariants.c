// Optimisers repeat a computation on each way into a loop, and merge the copies in one register.
// That hides an invariant from recompute.c, so such a register gets one definition, at the entry.
#include <string.h>

#include "coro/split.h"

enum { DEEPEST = 6 }; // of the expressions that are compared

typedef struct {
    const Split *split;
    const Inst **definitions; // the only one of each register, or NULL
} Merger;

// Whether both compute one value, from parameters, constants and the id alone.
static bool are_same(const Merger *merger, const Inst *a, const Inst *b, uint32_t depth) {
    if (!a || !b || depth > DEEPEST || !can_recompute(a) || !has_one_result(a) ||
        !has_one_result(b) || ir_is_guarded(a) || ir_is_guarded(b) || a->offset != b->offset ||
        a->source_count != b->source_count || memcmp(&a->form, &b->form, sizeof a->form) != 0)
        return false;
    for (uint32_t i = 0; i < a->source_count; i++) {
        Operand left = a->sources[i], right = b->sources[i];
        bool are_equal = ir_is_register(left) && ir_is_register(right)
                             ? left.negated == right.negated &&
                                   are_same(merger, merger->definitions[left.index],
                                            merger->definitions[right.index], depth + 1)
                             : operands_equal(left, right);
        if (!are_equal) return false;
    }
    return true;
}

// Appends a copy of an instruction, after copies of all that it reads.
static void build_anew(const Merger *merger, Builder *builder, const Inst *inst, Operand result) {
    Inst copy = ir_inst_copy(builder->module->arena, inst);
    copy.results[0] = result;
    for (Operand *source = copy.sources; source < copy.sources + copy.source_count; source++) {
        if (!ir_is_register(*source)) continue;
        Operand fresh = ir_add_register(builder->module, builder->function,
                                        register_type(builder->function, *source));
        build_anew(merger, builder, merger->definitions[source->index], fresh);
        source->index = fresh.index;
    }
    build_append(builder, copy);
}

// For each register that has several definitions, one of them if all agree.
static const Inst **find_repeated(const Merger *merger) {
    const Split *split = merger->split;
    Bitset varying = bitset_create(split->scratch, split->body->registers.count);
    const Inst **found = ARENA_NEW(split->scratch, const Inst *, split->body->registers.count);
    EACH_INST (inst, split->body) {
        for (uint32_t i = 0; i < inst->result_count; i++) {
            uint32_t index = inst->results[i].index;
            if (!ir_is_register(inst->results[i]) || merger->definitions[index] ||
                bitset_has(varying, index))
                continue;
            const Inst *earlier = found[index] ? found[index] : inst;
            found[index] = are_same(merger, inst, earlier, 0) ? inst : NULL;
            if (!found[index]) bitset_add(varying, index);
        }
    }
    return found;
}

void merge_invariants(Split *split) {
    IrFunction *body = split->body;
    Merger merger = {split, only_definitions(split->scratch, body)};
    const Inst **repeated = find_repeated(&merger);
    InstVector output = {0};
    Builder builder = {split->module, body, 0, &output, body->origin};
    for (uint32_t i = 0, count = body->registers.count; i < count; i++)
        if (repeated[i]) build_anew(&merger, &builder, repeated[i], ir_register(i));
    VECTOR_EACH (block, body->blocks) {
        uint32_t kept = 0;
        VECTOR_EACH (inst, block->insts)
            if (!has_one_result(inst) || !repeated[inst->results[0].index])
                block->insts.items[kept++] = *inst;
        block->insts.count = kept;
    }
    prepend_insts(split->module, &body->blocks.items[0], &output);
}
