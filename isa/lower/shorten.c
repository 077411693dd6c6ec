// Reorders the blocks that need the most registers so that they need fewer, where that gains
// occupancy or saves spills. Needs words. Scheduling then uses what room the new occupancy leaves.
//
// Work that frees registers goes as soon as it can. Work that takes them waits until its result is
// needed. So does a load from global memory in any block that is nearly full, since ptxas starts
// from that order.
#include "isa/lower/schedule.h"

typedef struct {
    Arena *arena;
    Dependences graph;
    IndexVector *leaders; // for each task, those that must go before it
    IndexVector order, wanted, freeing;
    uint32_t first_access; // none before this one remains
    int32_t live, peak;
} Shortener;

static void note_if_freeing(Shortener *shortener, uint32_t index) {
    const Task *task = &shortener->graph.tasks[index];
    if (!task->issued && !task->awaited && !task->is_access && index + 1 < shortener->graph.count &&
        task_growth(&shortener->graph, index) < 0)
        VECTOR_PUSH(shortener->arena, shortener->freeing, index);
}

static void append(Shortener *shortener, uint32_t index) {
    Dependences *graph = &shortener->graph;
    Task *task = &graph->tasks[index];
    shortener->live += task_growth(graph, index);
    shortener->peak = MAX(shortener->peak, shortener->live);
    task->issued = true;
    VECTOR_PUSH(shortener->arena, shortener->order, index);
    VECTOR_EACH (read, task->spans) {
        Span *span = &graph->spans.items[*read];
        if (--span->waiting == 1)
            VECTOR_EACH (reader, span->readers) note_if_freeing(shortener, *reader);
    }
    VECTOR_EACH (edge, task->followers)
        if (!--graph->tasks[edge->task].awaited) note_if_freeing(shortener, edge->task);
}

// A task that remains and must go before this one, or NONE.
static uint32_t next_leader(Shortener *shortener, uint32_t index) {
    const Task *tasks = shortener->graph.tasks;
    for (uint32_t *first = &shortener->first_access;
         tasks[index].is_access && *first + SCHEDULING_WINDOW < index; ++*first)
        if (tasks[*first].is_access && !tasks[*first].issued) return *first;
    IndexVector *leaders = &shortener->leaders[index];
    while (leaders->count && tasks[VECTOR_LAST(*leaders)].issued) leaders->count--;
    return leaders->count ? VECTOR_LAST(*leaders) : NONE;
}

// Appends a task after all that it needs.
static void demand(Shortener *shortener, uint32_t index) {
    IndexVector *wanted = &shortener->wanted, *freeing = &shortener->freeing;
    VECTOR_PUSH(shortener->arena, *wanted, index);
    while (wanted->count || freeing->count) {
        if (freeing->count)
            VECTOR_PUSH(shortener->arena, *wanted, freeing->items[--freeing->count]);
        uint32_t task = VECTOR_LAST(*wanted), leader = next_leader(shortener, task);
        if (leader != NONE) {
            VECTOR_PUSH(shortener->arena, *wanted, leader);
            continue;
        }
        wanted->count--;
        if (!shortener->graph.tasks[task].issued) append(shortener, task);
    }
}

// Lists each task's leaders so that the one that needs the most registers comes last, and so is
// done first, as Sethi and Ullman order a tree.
static void find_leaders(Shortener *shortener) {
    const Dependences *graph = &shortener->graph;
    uint32_t *needs = ARENA_NEW(shortener->arena, uint32_t, graph->count);
    for (uint32_t i = 0; i < graph->count; i++) {
        const IndexVector *own = &shortener->leaders[i];
        for (uint32_t rank = 0; rank < MIN(own->count, 2); rank++)
            needs[i] = MAX(needs[i], needs[own->items[own->count - 1 - rank]] + rank);
        VECTOR_EACH (edge, graph->tasks[i].followers) {
            IndexVector *leaders = &shortener->leaders[edge->task];
            if (leaders->count && VECTOR_LAST(*leaders) == i) continue;
            VECTOR_PUSH(shortener->arena, *leaders, i);
            for (uint32_t *at = &VECTOR_LAST(*leaders);
                 at > leaders->items && needs[at[-1]] > needs[i]; at--) {
                at[0] = at[-1];
                at[-1] = i;
            }
        }
    }
}

// With `defers` false, work that takes registers keeps its place.
static void order_tasks(Shortener *shortener, bool defers) {
    const Dependences *graph = &shortener->graph;
    for (uint32_t i = 0; defers && i + 1 < graph->count; i++)
        if (!graph->tasks[i].births || (!graph->tasks[i].awaited && task_growth(graph, i) <= 0))
            demand(shortener, i);
    for (uint32_t i = 0; i < graph->count; i++) demand(shortener, i);
}

static Shortener start_block(Arena *arena, const Routine *routine, const Pressure *pressure,
                             uint32_t block, Mention *mentions) {
    const InstVector *insts = &routine->function->blocks.items[block].insts;
    int32_t live = pressure->before[block][0] - (int32_t)scratch_of(insts->items);
    Shortener shortener = {
        arena, dependences_of(arena, routine, block, &pressure->lives.out[block], mentions),
        ARENA_NEW(arena, IndexVector, insts->count), .live = live, .peak = live};
    find_leaders(&shortener);
    return shortener;
}

static void reorder(Arena *arena, InstVector *insts, const IndexVector *order) {
    const Inst *old = arena_copy(arena, insts->items, insts->count * sizeof *old);
    for (uint32_t i = 0; i < insts->count; i++) insts->items[i] = old[order->items[i]];
}

// Returns whether it has changed the block.
static bool sink_loads(Arena *arena, const Routine *routine, const Pressure *pressure,
                       uint32_t block, Mention *mentions) {
    InstVector *insts = &routine->function->blocks.items[block].insts;
    bool has_loads = false;
    VECTOR_EACH (inst, *insts) has_loads |= is_global_load(inst->form);
    if (!has_loads || pressure->peak[block] + NEAR_LOAD_ROOM <= pressure->budget[block])
        return false;
    Shortener shortener = start_block(arena, routine, pressure, block, mentions);
    for (uint32_t i = 0; i + 1 < insts->count; i++)
        if (!is_global_load(insts->items[i].form)) demand(&shortener, i);
    for (uint32_t i = 0; i < insts->count; i++) demand(&shortener, i);
    if (shortener.peak > pressure->peak[block]) return false;
    reorder(arena, insts, &shortener.order);
    return true;
}

// Returns the block's new peak, and its new order where that is better.
static int32_t shorten_block(Arena *arena, const Routine *routine, const Pressure *pressure,
                             uint32_t block, Mention *mentions[2], IndexVector *order) {
    int32_t least = pressure->peak[block];
    for (uint32_t defers = 0; defers < 2; defers++) {
        Shortener shortener = start_block(arena, routine, pressure, block, mentions[defers]);
        order_tasks(&shortener, defers);
        if (shortener.peak >= least) continue;
        least = shortener.peak;
        *order = shortener.order;
    }
    return least;
}

void lower_shorten_lives(Routine *routine) {
    Arena *arena = arena_child(routine->module->arena);
    IrFunction *function = routine->function;
    const Program *program = routine->program;
    Flow flow = flow_analyse(arena, function);
    Pressure pressure = pressure_measure(arena, routine, &flow);
    Mention *sinking = ARENA_NEW(arena, Mention, function->registers.count);
    bool has_sunk = false;
    VECTOR_EACH (block, flow.order)
        has_sunk |= sink_loads(arena, routine, &pressure, *block, sinking);
    if (has_sunk) pressure = pressure_measure(arena, routine, &flow);
    Mention *mentions[2] = {ARENA_NEW(arena, Mention, function->registers.count),
                            ARENA_NEW(arena, Mention, function->registers.count)};
    IndexVector *orders = ARENA_NEW(arena, IndexVector, function->blocks.count);
    int32_t budget = pressure_budget(program, 0, NONE);
    VECTOR_EACH (block, flow.order) {
        if (pressure.peak[*block] <= budget) continue;
        int32_t peak = shorten_block(arena, routine, &pressure, *block, mentions, &orders[*block]);
        budget = MAX(budget, pressure_budget(program, peak, NONE));
    }
    VECTOR_EACH (block, flow.order)
        if (pressure.peak[*block] > budget && orders[*block].count)
            reorder(arena, &function->blocks.items[*block].insts, &orders[*block]);
    arena_destroy(arena);
}
