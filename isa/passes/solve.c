// Forward data-flow problems on the single-assignment view.
#include "isa/passes/common.h"
#include "isa/passes/values.h"

// For each value, a list of the values that are computed from it.
typedef struct {
    uint32_t user, next;
} Use;

typedef struct {
    uint32_t *first;
    VECTOR(Use) links;
} Uses;

static void add_use(Arena *arena, Uses *uses, uint32_t value, uint32_t user) {
    if (value == NONE) return;
    VECTOR_PUSH(arena, uses->links, (Use){user, uses->first[value]});
    uses->first[value] = uses->links.count - 1;
}

static Uses find_uses(const Values *values) {
    Uses uses = {.first = none_array(values->arena, values->count)};
    VECTOR_RESERVE(values->arena, uses.links, 2 * values->count);
    for (uint32_t user = 0; user < values->count; user++) {
        const Value *value = &values->items[user];
        for (uint32_t i = 0; value->inputs && i < values_input_count(values, user); i++)
            add_use(values->arena, &uses, value->inputs[i], user);
        if (!value->inst) continue;
        for (uint32_t i = 0; i < ir_read_count(value->inst); i++)
            add_use(values->arena, &uses, values_source(values, user, i), user);
        if (ir_is_guarded(value->inst))
            add_use(values->arena, &uses, values_previous(values, user), user);
    }
    return uses;
}

void values_revisit(Values *values, ValueRange range) {
    for (uint32_t value = range.first; value < range.end; value++)
        bitset_add(values->pending, value);
}

void values_solve(Values *values, ValueUpdate *update, void *context) {
    Uses uses = find_uses(values);
    values->pending = bitset_create(values->arena, values->count);
    values_revisit(values, (ValueRange){0, values->count});
    for (uint32_t value = 0; value != NONE;) {
        bitset_remove(values->pending, value);
        if (update(context, value))
            for (uint32_t use = uses.first[value]; use != NONE; use = uses.links.items[use].next)
                bitset_add(values->pending, uses.links.items[use].user);
        value = bitset_next(values->pending, value + 1);
        if (value == NONE) value = bitset_next(values->pending, 0);
    }
}

static uint32_t epoch_on_entry(const Values *values, const uint32_t *on_exit, uint32_t block) {
    uint32_t found = block ? NONE : 0;
    VECTOR_EACH (from, values->flow.predecessors[block]) {
        if (on_exit[*from] == NONE) continue;
        if (found != NONE && found != on_exit[*from]) return values->count + block;
        found = on_exit[*from];
    }
    return found;
}

// An epoch is named by the instruction that begins it, or by the block where two others meet.
uint32_t *values_epochs(const Values *values, InstTest *divides) {
    uint32_t block_count = values->function->blocks.count;
    uint32_t *epochs = none_array(values->arena, values->count);
    uint32_t *on_entry = none_array(values->arena, block_count);
    uint32_t *on_exit = none_array(values->arena, block_count);
    uint32_t *last = none_array(values->arena, block_count);
    for (uint32_t value = 0; value < values->count; value++) {
        const Value *item = &values->items[value];
        epochs[value] = last[item->block];
        if (item->inst && divides(values->module, item->inst)) last[item->block] = value;
    }
    for (bool changed = true; changed;) {
        changed = false;
        VECTOR_EACH (block, values->flow.order) {
            if (on_entry[*block] == values->count + *block) continue;
            uint32_t epoch = epoch_on_entry(values, on_exit, *block);
            changed |= epoch != on_entry[*block];
            on_entry[*block] = epoch;
            on_exit[*block] = last[*block] == NONE ? epoch : last[*block];
        }
    }
    for (uint32_t value = 0; value < values->count; value++)
        if (epochs[value] == NONE) epochs[value] = on_entry[values->items[value].block];
    return epochs;
}
