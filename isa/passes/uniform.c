// Divergence analysis. A value is uniform if it follows from what a warp's lanes share, by a path
// that they all take. Lanes that only leave the kernel do not part the rest.
#include "isa/passes.h"
#include "isa/passes/common.h"
#include "isa/passes/facts.h"

typedef struct {
    Values *values;
    const uint32_t *meeting; // each block's post-dominator
    Bitset divergent;
    Bitset parted; // blocks that lanes may run at different times
    Bitset mixed;  // blocks that lanes may enter by different edges
    uint32_t *visitor;
    IndexVector pending;
} Finder;

static bool is_divergent(const Finder *finder, uint32_t value) {
    return value != NONE && bitset_has(finder->divergent, value);
}

static bool reads_divergent(const Finder *finder, uint32_t at, uint32_t first) {
    for (uint32_t i = first; i < ir_read_count(finder->values->items[at].inst); i++)
        if (is_divergent(finder, values_source(finder->values, at, i))) return true;
    return false;
}

static bool is_divergent_result(const Finder *finder, uint32_t at) {
    const Value *value = &finder->values->items[at];
    const Inst *inst = value->inst;
    Form form = inst->form;
    bool is_parted = bitset_has(finder->parted, value->block);
    if (ir_is_guarded(inst) && is_divergent(finder, values_previous(finder->values, at)))
        return true;
    if (form.op == OP_SPECIAL && is_lane_special((Special)inst->offset)) return true;
    if (is_repeatable(inst) || form_effect(form) == EFFECT_TERMINATOR)
        return reads_divergent(finder, at, 0);
    switch (form.op) {
    case OP_LD:
        return is_parted || form.space == SPACE_LOCAL || form.space == SPACE_GENERIC ||
               reads_divergent(finder, at, 0);
    case OP_SHFL:
        return is_parted || form.mode != MODE_IDX || value->result ||
               inst->sources[2].value != 31 || reads_divergent(finder, at, 1);
    case OP_VOTE:
    case OP_REDUX: return is_parted || reads_divergent(finder, at, 1);
    case OP_RESCALE: return value->result != 0;
    case OP_BAR_RED:
    case OP_ACTIVEMASK: return is_parted || reads_divergent(finder, at, inst->source_count);
    default: return true;
    }
}

static bool only_exits(const IrFunction *function, uint32_t index) {
    const IrBlock *block = &function->blocks.items[index];
    return block->insts.count == 1 && !block->successors.count &&
           ir_terminator(block)->form.op != OP_RETURN;
}

// A branch inside a parted region parts nothing more, since its own region lies within that one.
static void part_lanes(Finder *finder, uint32_t branch) {
    Values *values = finder->values;
    const IrFunction *function = values->function;
    uint32_t ways = 0;
    VECTOR_EACH (next, function->blocks.items[branch].successors)
        ways += !only_exits(function, *next);
    if (ways < 2 || bitset_has(finder->parted, branch)) return;
    VECTOR_PUSH(values->arena, finder->pending, branch);
    while (finder->pending.count) {
        uint32_t block = finder->pending.items[--finder->pending.count];
        VECTOR_EACH (next, function->blocks.items[block].successors) {
            if (finder->visitor[*next] == branch) continue;
            finder->visitor[*next] = branch;
            bitset_add(finder->mixed, *next);
            values_revisit(values, values->blocks[*next]);
            if (*next == finder->meeting[branch]) continue;
            bitset_add(finder->parted, *next);
            VECTOR_PUSH(values->arena, finder->pending, *next);
        }
    }
}

static bool update(void *context, uint32_t at) {
    Finder *finder = context;
    const Values *values = finder->values;
    const Value *value = &values->items[at];
    if (bitset_has(finder->divergent, at)) return false;
    bool diverges = value->kind == VALUE_ARGUMENT;
    if (value->inst) diverges = is_divergent_result(finder, at);
    for (uint32_t i = 0; value->inputs && i < values_input_count(values, at); i++)
        diverges |=
            bitset_has(finder->mixed, value->block) || is_divergent(finder, value->inputs[i]);
    if (!diverges) return false;
    bitset_add(finder->divergent, at);
    if (at + 1 == values->blocks[value->block].end) part_lanes(finder, value->block);
    return true;
}

Bitset find_divergent_values(Values *values) {
    Arena *arena = values->arena;
    uint32_t block_count = values->function->blocks.count;
    Finder finder = {.values = values,
                     .meeting = flow_post_dominators(arena, values->function, &values->flow),
                     .divergent = bitset_create(arena, values->count),
                     .parted = bitset_create(arena, block_count),
                     .mixed = bitset_create(arena, block_count),
                     .visitor = none_array(arena, block_count)};
    // A device function may be entered by a few lanes at a time.
    for (uint32_t i = 0; !values->function->is_kernel && i < block_count; i++) {
        bitset_add(finder.parted, i);
        bitset_add(finder.mixed, i);
    }
    values_solve(values, update, &finder);
    return finder.divergent;
}

Bitset ir_find_uniform(Arena *arena, IrModule *module, IrFunction *function) {
    Bitset uniform = bitset_create(arena, function->registers.count);
    Values *values = values_analyse(module, function);
    Bitset divergent = find_divergent_values(values);
    for (uint32_t at = 0; at < values->count; at++)
        if (values->items[at].holder != NONE) bitset_add(uniform, values->items[at].holder);
    BITSET_EACH (at, divergent)
        if (values->items[at].holder != NONE) bitset_remove(uniform, values->items[at].holder);
    values_finish(values);
    return uniform;
}
