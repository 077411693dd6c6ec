// Chooses where the lanes that part at each block's end meet again: at its post-dominator, in a
// graph without the paths that only end the thread. Lanes on those paths keep nobody waiting, so an
// early return does not keep the others apart.
#include "isa/lower/lower.h"

typedef struct {
    Arena *arena;
    const IrFunction *function;
    Flow flow;
    uint32_t *tail_size; // instructions under a block from which no path rejoins the rest; else 0
    uint32_t *main_exit; // for each loop, the block after it that lanes wait at, or NONE
} Pruner;

static bool in_loop(const Flow *flow, uint32_t block, uint32_t loop) {
    uint32_t inner = flow->loop[block];
    while (inner != NONE && inner != loop) inner = flow->loops.items[inner].parent;
    return inner == loop;
}

static uint32_t forward_edges_into(const Flow *flow, uint32_t block) {
    uint32_t count = 0;
    VECTOR_EACH (before, flow->predecessors[block]) count += !flow_dominates(flow, block, *before);
    return count;
}

// A tail has one way in and dominates all that it reaches, which does not include a return.
static void find_tails(Pruner *pruner) {
    const Flow *flow = &pruner->flow;
    const IrBlock *blocks = pruner->function->blocks.items;
    uint32_t count = pruner->function->blocks.count;
    uint32_t *first = ARENA_NEW(pruner->arena, uint32_t, count); // of what is reached, in the tree
    uint32_t *last = ARENA_NEW(pruner->arena, uint32_t, count);
    uint32_t *size = ARENA_NEW(pruner->arena, uint32_t, count);
    VECTOR_EACH (block, flow->order) first[*block] = flow->tree_enter[*block];
    for (uint32_t i = flow->order.count; i-- > 1;) {
        uint32_t block = flow->order.items[i], above = flow->dominator[block];
        VECTOR_EACH (next, blocks[block].successors) {
            if (only_ends(&blocks[*next])) continue;
            first[block] = MIN(first[block], flow->tree_enter[*next]);
            last[block] = MAX(last[block], flow->tree_leave[*next]);
        }
        if (ir_terminator(&blocks[block])->form.op == OP_RETURN) last[block] = NONE;
        size[block] += blocks[block].insts.count;
        if (first[block] == flow->tree_enter[block] && last[block] <= flow->tree_leave[block] &&
            forward_edges_into(flow, block) == 1)
            pruner->tail_size[block] = size[block];
        first[above] = MIN(first[above], first[block]);
        last[above] = MAX(last[above], last[block]);
        size[above] += size[block];
    }
}

// Of several ways on, the one to keep is no tail if there is such a one, or else the longest.
static uint32_t rank_of(const Pruner *pruner, uint32_t block) {
    if (block == NONE || only_ends(&pruner->function->blocks.items[block])) return 0;
    return pruner->tail_size[block] ? pruner->tail_size[block] : NONE;
}

static void find_main_exits(Pruner *pruner) {
    const Flow *flow = &pruner->flow;
    for (uint32_t loop = 0; loop < flow->loops.count; loop++) {
        uint32_t best = NONE;
        VECTOR_EACH (block, flow->loops.items[loop].blocks)
            VECTOR_EACH (next, pruner->function->blocks.items[*block].successors)
                if (!in_loop(flow, *next, loop) && rank_of(pruner, *next) > rank_of(pruner, best))
                    best = *next;
        pruner->main_exit[loop] = best;
    }
}

static bool keeps_edge(const Pruner *pruner, uint32_t block, uint32_t next) {
    const IrBlock *blocks = pruner->function->blocks.items;
    if (only_ends(&blocks[next])) return false;
    if (!pruner->tail_size[next] || blocks[block].successors.count == 1) return true;
    uint32_t loop = pruner->flow.loop[block];
    if (loop == NONE) return false;
    // Lanes wait only where they leave the outermost loop: an inner one's would miss the rest.
    return pruner->flow.loops.items[loop].parent == NONE && pruner->main_exit[loop] == next;
}

// The pruned graph, with block b as b + 1. Block 0 enters it and its tails, and the last leaves it.
static IrFunction prune(const Pruner *pruner) {
    Arena *arena = pruner->arena;
    const Flow *flow = &pruner->flow;
    uint32_t count = pruner->function->blocks.count;
    IrFunction pruned = {.blocks = {ARENA_NEW(arena, IrBlock, count + 2), count + 2, count + 2}};
    IrBlock *blocks = pruned.blocks.items;
    VECTOR_EACH (block, flow->order) {
        if (*block == 0 || pruner->tail_size[*block])
            VECTOR_PUSH(arena, blocks[0].successors, *block + 1);
        VECTOR_EACH (next, pruner->function->blocks.items[*block].successors)
            if (keeps_edge(pruner, *block, *next))
                VECTOR_PUSH(arena, blocks[*block + 1].successors, *next + 1);
    }
    // In a loop that is left with no way out, lanes meet for the next round.
    for (uint32_t loop = flow->loops.count; loop-- > 0;) {
        bool leaves = false;
        VECTOR_EACH (block, flow->loops.items[loop].blocks)
            VECTOR_EACH (next, blocks[*block + 1].successors)
                leaves |= *next > count || !in_loop(flow, *next - 1, loop);
        if (!leaves)
            VECTOR_PUSH(arena, blocks[flow->loops.items[loop].header + 1].successors, count + 1);
    }
    VECTOR_EACH (block, pruned.blocks) {
        Form form = PLAIN(block->successors.count ? OP_SWITCH : OP_EXIT, TYPE_NONE);
        VECTOR_PUSH(arena, block->insts, (Inst){.form = form});
    }
    return pruned;
}

void lower_find_joins(Routine *routine) {
    Arena *arena = arena_child(routine->module->arena);
    const IrFunction *function = routine->function;
    uint32_t count = function->blocks.count;
    Pruner pruner = {arena, function, flow_analyse(arena, function),
                     .tail_size = ARENA_NEW(arena, uint32_t, count)};
    pruner.main_exit = ARENA_NEW(arena, uint32_t, pruner.flow.loops.count);
    find_tails(&pruner);
    find_main_exits(&pruner);
    IrFunction pruned = prune(&pruner);
    Flow flow = flow_analyse(arena, &pruned);
    const uint32_t *below = flow_post_dominators(arena, &pruned, &flow);
    routine->joins = ARENA_NEW(routine->module->arena, uint32_t, count);
    for (uint32_t block = 0; block < count; block++) {
        uint32_t ways = pruned.blocks.items[block + 1].successors.count, join = below[block + 1];
        if (ways && VECTOR_LAST(pruned.blocks.items[block + 1].successors) > count) {
            ways--;
            join = block + 1;
        }
        routine->joins[block] = ways > 1 && join <= count ? join - 1 : NONE;
    }
    arena_destroy(arena);
}

// The block before all of a join's branches, outside the loops that the join is not in.
static uint32_t widen_opening(const Flow *flow, uint32_t opening, uint32_t branch, uint32_t join) {
    if (opening == NONE) opening = branch;
    while (!flow_dominates(flow, opening, branch)) opening = flow->dominator[opening];
    while (flow->loop[opening] != NONE && !in_loop(flow, join, flow->loop[opening]))
        opening = flow->dominator[flow->loops.items[flow->loop[opening]].header];
    return opening;
}

// Needs joins. Adds the instructions with which hardware sets up and reaches each one, unless its
// branches are known to send all lanes the same way.
void lower_mark_joins(Routine *routine) {
    Arena *arena = arena_child(routine->module->arena);
    IrFunction *function = routine->function;
    Flow flow = flow_analyse(arena, function);
    uint32_t *openings = none_array(arena, function->blocks.count);
    VECTOR_EACH (block, flow.order) {
        uint32_t join = routine->joins[*block];
        if (join != NONE &&
            !(ir_terminator(&function->blocks.items[*block])->form.flags & FLAG_UNIFORM))
            openings[join] = widen_opening(&flow, openings[join], *block, join);
    }
    VECTOR_EACH (join, flow.order) {
        if (openings[*join] == NONE) continue;
        Origin origin = ir_terminator(&function->blocks.items[openings[*join]])->origin;
        insert_at(routine, openings[*join], 0,
                  (Inst){.form = PLAIN(OP_JOIN_BEGIN, TYPE_NONE), .origin = origin});
    }
    VECTOR_EACH (join, flow.order) {
        if (openings[*join] == NONE) continue;
        Origin origin = ir_terminator(&function->blocks.items[openings[*join]])->origin;
        insert_at(routine, *join, 0,
                  (Inst){.form = PLAIN(OP_JOIN_END, TYPE_NONE), .origin = origin});
    }
    arena_destroy(arena);
}
