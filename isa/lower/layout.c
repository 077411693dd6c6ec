// Orders the blocks: each after those that lead forward to it, a loop's all together, and where
// there is a choice, a block's successor next, in the order of the source.
#include "isa/lower/lower.h"

typedef struct {
    Arena *arena;
    Routine *routine;
    Flow flow;
    uint32_t *awaited;  // forward edges from blocks that are not placed yet
    IndexVector *ready; // a stack for the blocks outside any loop, then one for each loop
} Layout;

// A header waits its turn in the loop that encloses its own.
static IndexVector *stack_for(const Layout *layout, uint32_t block) {
    uint32_t loop = layout->flow.loop[block];
    if (loop != NONE && layout->flow.loops.items[loop].header == block)
        loop = layout->flow.loops.items[loop].parent;
    return &layout->ready[loop + 1];
}

static void release(Layout *layout, uint32_t from, uint32_t to) {
    if (layout->flow.position[to] > layout->flow.position[from] && --layout->awaited[to] == 0)
        VECTOR_PUSH(layout->arena, *stack_for(layout, to), to);
}

static void place(Layout *layout, uint32_t index) {
    Routine *routine = layout->routine;
    const IndexVector *next = &routine->function->blocks.items[index].successors;
    VECTOR_PUSH(routine->module->arena, routine->layout, index);
    if (next->count == 2) {
        release(layout, index, MAX(next->items[0], next->items[1]));
        release(layout, index, MIN(next->items[0], next->items[1]));
    } else {
        for (uint32_t i = next->count; i-- > 0;) release(layout, index, next->items[i]);
    }
}

void lower_lay_out(Routine *routine) {
    Arena *arena = arena_child(routine->module->arena);
    const IrFunction *function = routine->function;
    Layout layout = {arena, routine, flow_analyse(arena, function),
                     .awaited = ARENA_NEW(arena, uint32_t, function->blocks.count)};
    const Flow *flow = &layout.flow;
    layout.ready = ARENA_NEW(arena, IndexVector, flow->loops.count + 1);
    VECTOR_EACH (block, flow->order)
        VECTOR_EACH (before, flow->predecessors[*block])
            layout.awaited[*block] += flow->position[*before] < flow->position[*block];
    place(&layout, 0);
    for (uint32_t loop = NONE; loop != NONE || layout.ready[0].count;) {
        IndexVector *stack = &layout.ready[loop + 1];
        if (stack->count) {
            uint32_t block = stack->items[--stack->count];
            place(&layout, block);
            loop = flow->loop[block];
        } else {
            loop = flow->loops.items[loop].parent;
        }
    }
    ENSURE(routine->layout.count == flow->order.count);
    arena_destroy(arena);
}
