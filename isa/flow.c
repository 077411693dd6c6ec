// Block order, dominators, post-dominators and natural loops.
#include "isa/flow.h"

// A directed graph. Dominators are found on the function's, and post-dominators on its reverse.
typedef struct {
    uint32_t count, root;
    IndexVector *successors, *predecessors;
    IndexVector order;
    uint32_t *position;
} Graph;

// Fills in the order, the positions and the predecessors, which are then in order too.
static void walk_graph(Arena *arena, Graph *graph) {
    uint32_t *taken = ARENA_NEW(arena, uint32_t, graph->count);
    uint32_t *stack = ARENA_NEW(arena, uint32_t, graph->count), depth = 0;
    uint32_t *order = ARENA_NEW(arena, uint32_t, graph->count), first = graph->count;
    graph->position = none_array(arena, graph->count);
    graph->position[graph->root] = 0;
    stack[depth++] = graph->root;
    while (depth) {
        uint32_t node = stack[depth - 1];
        const IndexVector *successors = &graph->successors[node];
        if (taken[node] == successors->count) {
            order[--first] = stack[--depth];
            continue;
        }
        // The last successor is walked first, so that the first comes first in the order.
        uint32_t next = successors->items[successors->count - ++taken[node]];
        if (graph->position[next] != NONE) continue;
        graph->position[next] = 0;
        stack[depth++] = next;
    }
    graph->order = (IndexVector){order + first, graph->count - first, graph->count - first};
    graph->predecessors = ARENA_NEW(arena, IndexVector, graph->count);
    for (uint32_t i = 0; i < graph->order.count; i++) {
        uint32_t node = graph->order.items[i];
        graph->position[node] = i;
        VECTOR_EACH (next, graph->successors[node])
            VECTOR_PUSH(arena, graph->predecessors[*next], node);
    }
}

static uint32_t common_dominator(const Graph *graph, const uint32_t *dominator, uint32_t left,
                                 uint32_t right) {
    while (left != right) {
        if (graph->position[left] > graph->position[right])
            left = dominator[left];
        else
            right = dominator[right];
    }
    return left;
}

// Cooper, Harvey and Kennedy's iteration. Taking the latest predecessor first keeps it linear on
// a long chain of early exits.
static uint32_t *find_dominators(Arena *arena, const Graph *graph) {
    uint32_t *dominator = none_array(arena, graph->count);
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t i = 1; i < graph->order.count; i++) {
            uint32_t node = graph->order.items[i], found = NONE;
            for (uint32_t p = graph->predecessors[node].count; p-- > 0;) {
                uint32_t from = graph->predecessors[node].items[p];
                if (from != graph->root && dominator[from] == NONE) continue;
                found = found == NONE ? from : common_dominator(graph, dominator, found, from);
            }
            changed |= dominator[node] != found;
            dominator[node] = found;
        }
    }
    return dominator;
}

// A block's subtree takes the numbers from tree_enter up to, but not including, tree_leave.
static void number_tree(Arena *arena, Flow *flow, uint32_t block_count) {
    uint32_t *size = ARENA_NEW(arena, uint32_t, block_count);
    flow->tree_enter = none_array(arena, block_count);
    flow->tree_leave = ARENA_NEW(arena, uint32_t, block_count);
    for (uint32_t i = flow->order.count; i-- > 0;) {
        uint32_t block = flow->order.items[i];
        size[block]++;
        if (i) size[flow->dominator[block]] += size[block];
    }
    VECTOR_EACH (block, flow->order) {
        uint32_t parent = flow->dominator[*block];
        flow->tree_enter[*block] = parent == NONE ? 0 : flow->tree_leave[parent];
        flow->tree_leave[*block] = flow->tree_enter[*block] + 1;
        if (parent != NONE) flow->tree_leave[parent] += size[*block];
    }
}

bool flow_dominates(const Flow *flow, uint32_t above, uint32_t below) {
    return flow->tree_enter[above] <= flow->tree_enter[below] &&
           flow->tree_enter[below] < flow->tree_leave[above];
}

// Walks back from the loop's latches, stepping over the inner loops, which are already known.
static void fill_loop(Arena *arena, Flow *flow, uint32_t index, IndexVector *pending) {
    uint32_t header = flow->loops.items[index].header;
    flow->loop[header] = index;
    VECTOR_EACH (from, flow->predecessors[header])
        if (flow_dominates(flow, header, *from)) VECTOR_PUSH(arena, *pending, *from);
    while (pending->count) {
        uint32_t block = pending->items[--pending->count], inner = flow->loop[block];
        if (inner == NONE) {
            flow->loop[block] = index;
        } else {
            while (flow->loops.items[inner].parent != NONE) inner = flow->loops.items[inner].parent;
            if (inner == index) continue;
            flow->loops.items[inner].parent = index;
            block = flow->loops.items[inner].header;
        }
        VECTOR_EACH (from, flow->predecessors[block]) VECTOR_PUSH(arena, *pending, *from);
    }
}

static void find_loops(Arena *arena, Flow *flow, uint32_t block_count) {
    flow->loop = none_array(arena, block_count);
    VECTOR_EACH (block, flow->order) {
        bool is_header = false;
        VECTOR_EACH (from, flow->predecessors[*block]) {
            if (flow_dominates(flow, *block, *from))
                is_header = true;
            else if (flow->position[*from] >= flow->position[*block])
                flow->irreducible = true;
        }
        if (is_header) VECTOR_PUSH(arena, flow->loops, (Loop){.header = *block, .parent = NONE});
    }
    IndexVector pending = {0};
    for (uint32_t i = flow->loops.count; i-- > 0;) fill_loop(arena, flow, i, &pending);
    VECTOR_EACH (loop, flow->loops)
        loop->depth = loop->parent == NONE ? 1 : flow->loops.items[loop->parent].depth + 1;
    VECTOR_EACH (block, flow->order)
        for (uint32_t i = flow->loop[*block]; i != NONE; i = flow->loops.items[i].parent)
            VECTOR_PUSH(arena, flow->loops.items[i].blocks, *block);
}

// Side by side, they cost a walk far fewer cache misses than where edits have left them.
static void copy_successors(Arena *arena, const IrFunction *function, IndexVector *copies) {
    size_t total = 0;
    VECTOR_EACH (block, function->blocks) total += block->successors.count;
    uint32_t *next = ARENA_NEW(arena, uint32_t, total);
    VECTOR_EACH (block, function->blocks) {
        *copies++ = (IndexVector){next, block->successors.count, block->successors.count};
        VECTOR_EACH (successor, block->successors) *next++ = *successor;
    }
}

Flow flow_analyse(Arena *arena, const IrFunction *function) {
    uint32_t count = function->blocks.count;
    if (!count) return (Flow){0};
    Graph graph = {.count = count, .successors = ARENA_NEW(arena, IndexVector, count)};
    copy_successors(arena, function, graph.successors);
    walk_graph(arena, &graph);
    Flow flow = {.predecessors = graph.predecessors,
                 .order = graph.order,
                 .position = graph.position,
                 .dominator = find_dominators(arena, &graph)};
    number_tree(arena, &flow, count);
    find_loops(arena, &flow, count);
    return flow;
}

bool flow_loop_contains(const Flow *flow, uint32_t loop, uint32_t block) {
    uint32_t inner = flow->loop[block];
    while (inner != NONE && inner > loop) inner = flow->loops.items[inner].parent;
    return inner == loop;
}

bool flow_is_header(const Flow *flow, uint32_t block) {
    return flow->loop[block] != NONE && flow->loops.items[flow->loop[block]].header == block;
}

static void mark_ancestors(Arena *arena, const Flow *flow, Bitset marked, uint32_t block) {
    IndexVector pending = {0};
    VECTOR_PUSH(arena, pending, block);
    while (pending.count) {
        block = pending.items[--pending.count];
        if (bitset_has(marked, block)) continue;
        bitset_add(marked, block);
        VECTOR_EACH (from, flow->predecessors[block]) VECTOR_PUSH(arena, pending, *from);
    }
}

// The blocks that leave the function. An endless loop is taken to leave at its last block.
static IndexVector find_exits(Arena *arena, const IrFunction *function, const Flow *flow) {
    IndexVector exits = {0};
    Bitset leaves = bitset_create(arena, function->blocks.count);
    VECTOR_EACH (block, flow->order) {
        if (function->blocks.items[*block].successors.count) continue;
        VECTOR_PUSH(arena, exits, *block);
        mark_ancestors(arena, flow, leaves, *block);
    }
    for (uint32_t i = flow->order.count; i-- > 0;) {
        if (bitset_has(leaves, flow->order.items[i])) continue;
        VECTOR_PUSH(arena, exits, flow->order.items[i]);
        mark_ancestors(arena, flow, leaves, flow->order.items[i]);
    }
    return exits;
}

uint32_t *flow_post_dominators(Arena *arena, const IrFunction *function, const Flow *flow) {
    uint32_t count = function->blocks.count;
    Graph reverse = {.count = count + 1, .root = count};
    reverse.successors = ARENA_NEW(arena, IndexVector, count + 1);
    for (uint32_t i = 0; i < count; i++) reverse.successors[i] = flow->predecessors[i];
    reverse.successors[count] = find_exits(arena, function, flow);
    walk_graph(arena, &reverse);
    uint32_t *dominator = find_dominators(arena, &reverse);
    for (uint32_t i = 0; i < count; i++)
        if (dominator[i] == count) dominator[i] = NONE;
    return dominator;
}
