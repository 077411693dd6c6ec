// Register allocation by optimistic graph colouring. Needs words and the calling convention. Gives
// each register a colour in its file, using as few as it can and never more than the limit.
//
// Nodes leave the graph by least degree and are coloured in the opposite order. Where every degree
// is over the limit, the cheapest to spill leaves; it is spilled only if it then finds no colour.
#include "isa/lower/allocate.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    float price;
    uint32_t low, index; // the words of a wide value have one price, and so are spilled together
} Candidate;

typedef struct {
    Arena *arena;
    Routine *routine;
    Graph graph;
    uint32_t limit, first_temporary;
    uint32_t *degree;     // NONE once the node has left
    IndexVector *buckets; // by degree, up to the limit; entries may be stale
    uint32_t lowest;      // no bucket under this one has an entry
    uint32_t *colours;
    bool has_spilled;
} Colouring;

static int by_price(const void *left, const void *right) {
    const Candidate *a = left, *b = right;
    if (a->price != b->price) return a->price < b->price ? -1 : 1;
    if (a->low != b->low) return a->low < b->low ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static void file_by_degree(Colouring *colouring, uint32_t index) {
    uint32_t degree = colouring->degree[index];
    if (degree >= colouring->limit) return;
    VECTOR_PUSH(colouring->arena, colouring->buckets[degree], index);
    colouring->lowest = MIN(colouring->lowest, degree);
}

static uint32_t take_least_degree(Colouring *colouring) {
    for (; colouring->lowest < colouring->limit; colouring->lowest++) {
        IndexVector *bucket = &colouring->buckets[colouring->lowest];
        while (bucket->count) {
            uint32_t index = bucket->items[--bucket->count];
            if (colouring->degree[index] != NONE) return index;
        }
    }
    return NONE;
}

// The nodes to colour, in the order in which they leave the graph.
static IndexVector simplify(Colouring *colouring) {
    const Graph *graph = &colouring->graph;
    VECTOR(Candidate) candidates = {0};
    for (uint32_t i = 0; i < graph->count; i++) {
        const Node *node = &graph->nodes[i];
        colouring->degree[i] = NONE;
        if (node->leader != i || node->cost == 0 || is_fixed(colouring->routine, i)) continue;
        colouring->degree[i] =
            node->neighbours.count + MIN(node->floor, colouring->limit) + node->barred;
        file_by_degree(colouring, i);
        uint32_t low = node->low == NONE ? i : node->low;
        const Node *priced = &graph->nodes[low];
        float price = priced->cost /
                      (float)(priced->neighbours.count + MIN(priced->floor, colouring->limit) + 1);
        VECTOR_PUSH(colouring->arena, candidates,
                    (Candidate){i < colouring->first_temporary ? price : INFINITY, low, i});
    }
    IndexVector order = {0};
    const Candidate *cheapest = NULL;
    while (order.count < candidates.count) {
        uint32_t index = take_least_degree(colouring);
        if (index == NONE && !cheapest) {
            qsort(candidates.items, candidates.count, sizeof(Candidate), by_price);
            cheapest = candidates.items;
        }
        for (; index == NONE; cheapest++)
            if (colouring->degree[cheapest->index] != NONE) index = cheapest->index;
        colouring->degree[index] = NONE;
        VECTOR_PUSH(colouring->arena, order, index);
        VECTOR_EACH (other, graph->nodes[index].neighbours) {
            if (colouring->degree[*other] == NONE) continue;
            colouring->degree[*other]--;
            file_by_degree(colouring, *other);
        }
    }
    return order;
}

static void select_colours(Colouring *colouring, const IndexVector *order) {
    uint32_t *taken_for = ARENA_NEW(colouring->arena, uint32_t, colouring->limit);
    uint32_t *colours = colouring->colours;
    for (uint32_t turn = order->count; turn > 0; turn--) {
        uint32_t index = order->items[turn - 1];
        Node *node = &colouring->graph.nodes[index];
        VECTOR_EACH (other, node->neighbours)
            if (colours[*other] != NONE) taken_for[colours[*other]] = turn;
        uint32_t colour = node->floor, limit = colouring->limit - node->barred;
        while (colour < limit && taken_for[colour] == turn) colour++;
        VECTOR_EACH (partner, node->partners) {
            uint32_t wished = colours[*partner];
            if (wished >= limit || wished < node->floor || taken_for[wished] == turn) continue;
            colour = wished;
            break;
        }
        if (colour < limit) {
            colours[index] = colour;
        } else {
            ENSURE(index < colouring->first_temporary);
            node->spilled = colouring->has_spilled = true;
        }
    }
}

// Tries to colour a file. Nodes that find no colour are marked as spilled.
static Colouring colour_graph(Arena *arena, const Allocation *allocation, RegisterFile file,
                              uint32_t limit, uint32_t first_temporary) {
    Routine *routine = allocation->routine;
    Graph graph = graph_build(arena, allocation, file, first_temporary);
    Colouring colouring = {arena,
                           routine,
                           graph,
                           limit,
                           first_temporary,
                           .degree = ARENA_NEW(arena, uint32_t, graph.count),
                           .buckets = ARENA_NEW(arena, IndexVector, limit),
                           .colours = ARENA_NEW(arena, uint32_t, graph.count)};
    for (uint32_t i = 0; i < graph.count; i++)
        colouring.colours[i] = is_fixed(routine, i) ? i - routine->first_fixed : NONE;
    IndexVector order = simplify(&colouring);
    select_colours(&colouring, &order);
    return colouring;
}

// One round of colouring. If it spills, it returns false, and the code needs another.
static bool colour_file(const Allocation *allocation, RegisterFile file, uint32_t limit,
                        uint32_t first_temporary, IndexVector *result) {
    Routine *routine = allocation->routine;
    Arena *arena = arena_child(routine->module->arena);
    Colouring colouring = colour_graph(arena, allocation, file, limit, first_temporary);
    const Graph *graph = &colouring.graph;
    if (colouring.has_spilled) {
        spill_registers(arena, allocation, graph, file, 0);
    } else {
        while (result->count < graph->count) VECTOR_PUSH(routine->module->arena, *result, 0);
        for (uint32_t i = 0; i < graph->count; i++) {
            if (graph->nodes[i].cost == 0) continue;
            result->items[i] = colouring.colours[graph->nodes[i].leader];
            routine->used[file] = MAX(routine->used[file], result->items[i] + 1);
        }
    }
    arena_destroy(arena);
    return !colouring.has_spilled;
}

// Where spills are certain, this makes them ahead of allocation and schedules the code again, so
// that they are fetched early like any load. It keeps a share of the registers free for that.
void lower_spill_early(Routine *routine) {
    enum { FREE_SHARE = 8 };
    uint32_t limit = routine->program->register_limit, spare = limit / FREE_SHARE;
    // With setmaxnreg, each part of the code has a limit of its own.
    if (routine->most_live <= limit || routine->program->launch_registers) return;
    Arena *arena = arena_child(routine->module->arena);
    Allocation allocation = {routine, .flow = flow_analyse(arena, routine->function)};
    allocation.lives = lives_analyse(arena, routine->function, &allocation.flow);
    Colouring colouring = colour_graph(arena, &allocation, FILE_GENERAL, limit - spare,
                                       routine->function->registers.count);
    spill_registers(arena, &allocation, &colouring.graph, FILE_GENERAL, spare / 2);
    arena_destroy(arena);
    lower_schedule(routine);
    routine->least_charged = limit;
}

void lower_allocate(Routine *routine) {
    const uint32_t limits[] = {[FILE_PREDICATE] = PREDICATE_COUNT - FIRST_PREDICATE,
                               [FILE_UNIFORM] = UNIFORM_REGISTERS,
                               [FILE_GENERAL] = routine->program->register_limit};
    IndexVector colours = {0};
    Arena *arena = arena_child(routine->module->arena);
    Allocation allocation = {routine, .flow = flow_analyse(arena, routine->function)};
    allocation.lives = lives_analyse(arena, routine->function, &allocation.flow);
    // Each file spills into a later one.
    for (RegisterFile file = FILE_PREDICATE; file <= FILE_GENERAL; file++) {
        uint32_t first_temporary = routine->function->registers.count;
        while (!colour_file(&allocation, file, limits[file], first_temporary, &colours))
            allocation.lives = lives_analyse(arena, routine->function, &allocation.flow);
    }
    routine->colours = colours.items;
    arena_destroy(arena);
}
