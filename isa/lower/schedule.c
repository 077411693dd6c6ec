// List scheduling within each block, which moves loads early and fills the gaps between dependent
// instructions. Needs words, before the calling convention.
//
// The number of live registers is tracked at every point of the order that remains. An instruction
// may jump the queue only if that stays within a budget all the way to its old place, which is set
// so that scheduling costs no occupancy.
#include "isa/lower/schedule.h"

// Matrix products keep their pipe busy for long, and all else would pass them to fill the gaps. A
// result that is made more than this many products early only takes registers.
enum { MOST_PRODUCTS_PASSED = 8 };

// Other work leaves the next load this many registers for its address. Otherwise half-made
// addresses could take them all, and the loads would go one at a time.
enum { ADDRESS_ROOM = 3 };

// Hardware has seven predicates. With this many live, a comparison waits its turn.
enum { MOST_EARLY_PREDICATES = 6 };

typedef struct {
    Dependences graph;
    const MachineTarget *target;
    int32_t budget;
    int32_t *pressure; // live general registers just before each instruction that remains
    uint32_t first;    // the earliest that remains
    uint32_t now;
    IndexVector predicate_ends; // the tasks that the live predicates wait for
    bool has_products;
    uint32_t pipe_free[UNIT_COUNT];
    uint32_t drained[UNIT_COUNT]; // when a pipe that has a queue will have taken all that is in it
} Scheduler;

// The latest reader of a span that remains once `task` has gone, or NONE.
static uint32_t last_other_reader(const Scheduler *scheduler, const Span *span, uint32_t task) {
    for (uint32_t i = span->readers.count; i-- > 0;) {
        uint32_t reader = span->readers.items[i];
        if (reader < scheduler->first) break;
        if (reader != task && !scheduler->graph.tasks[reader].issued) return reader;
    }
    return NONE;
}

static bool is_urgent(const Task *task) {
    return task->load != NONE;
}

static bool is_near_load(const Task *task) {
    return task->unit == UNIT_MEMORY && task->births && !is_urgent(task);
}

static uint32_t start_of(const Scheduler *scheduler, const Task *task) {
    return MAX(MAX(task->ready, scheduler->now), scheduler->pipe_free[task->unit]);
}

// Whether a task can use a short wait that ends at `end`, and takes no register to do so.
static bool fills_gap(const Scheduler *scheduler, const Task *task, uint32_t end) {
    return !task->births && start_of(scheduler, task) < end &&
           end - scheduler->now < scheduler->target->global_latency / 4;
}

// Loads from global memory go first, even if they must wait. Otherwise the task that can start
// sooner does, or the one with the longer way to go.
static bool goes_before(const Scheduler *scheduler, const Task *task, const Task *other) {
    uint32_t start = start_of(scheduler, task), other_start = start_of(scheduler, other);
    if (is_urgent(task) && !is_urgent(other)) return !fills_gap(scheduler, other, start);
    if (is_urgent(other) && !is_urgent(task)) return fills_gap(scheduler, task, other_start);
    if (start != other_start) return start < other_start;
    // Out of order, those that are needed last could take all the registers.
    if (is_near_load(task) && is_near_load(other)) return false;
    // A product takes many cycles to issue, so whatever can get its own pipe going comes first.
    if (other->unit == UNIT_TENSOR && task->unit != UNIT_TENSOR)
        return scheduler->drained[task->unit] <= start;
    if (task->unit == UNIT_TENSOR && other->unit != UNIT_TENSOR)
        return scheduler->drained[other->unit] > start;
    return task->height > other->height;
}

static uint32_t choose(const Scheduler *scheduler) {
    const Task *tasks = scheduler->graph.tasks;
    uint32_t end = MIN(scheduler->graph.count - 1, scheduler->first + SCHEDULING_WINDOW);
    uint32_t best = scheduler->first;
    bool starved = false; // a better task lacks registers, so those behind it may not take any
    bool passes_load = false, passes_barrier = false;
    int32_t peak = 0, near_loads = 0;
    uint32_t products = 0, next_load = NONE;
    for (uint32_t i = best; i < MIN(end, next_load); i++)
        if (!tasks[i].issued && !tasks[i].awaited) next_load = MIN(next_load, tasks[i].load);
    for (uint32_t i = best; i < end; i++) {
        const Task *task = &tasks[i];
        if (task->issued) continue;
        peak = MAX(peak, scheduler->pressure[i]);
        products += task->unit == UNIT_TENSOR;
        near_loads += is_near_load(task);
        passes_load |= task->load == i;
        // A barrier keeps its order with the loads that it need not wait for, once it is ready.
        if ((task->is_barrier && passes_load) || (is_urgent(task) && passes_barrier)) continue;
        passes_barrier |= task->is_barrier && !task->awaited;
        if (task->awaited || !goes_before(scheduler, task, &tasks[best])) continue;
        if (task->predicate_end && scheduler->predicate_ends.count >= MOST_EARLY_PREDICATES)
            continue;
        int32_t growth = task_growth(&scheduler->graph, i);
        if (growth > 0 && products > MOST_PRODUCTS_PASSED && !is_urgent(task)) continue;
        int32_t room = is_urgent(task) ? MIN(near_loads, NEAR_LOAD_ROOM) : 0;
        if (task->load > next_load && !is_near_load(task)) room += ADDRESS_ROOM;
        if (growth > 0 && peak + growth + room > scheduler->budget) {
            starved |= !room;
        } else if (growth <= 0 || !starved) {
            best = i;
        }
    }
    return best;
}

static void count_predicates(Arena *arena, Scheduler *scheduler, uint32_t index) {
    IndexVector *ends = &scheduler->predicate_ends;
    for (uint32_t i = ends->count; i-- > 0;)
        if (ends->items[i] == index) ends->items[i] = ends->items[--ends->count];
    uint32_t end = scheduler->graph.tasks[index].predicate_end;
    if (end && !scheduler->graph.tasks[end].issued) VECTOR_PUSH(arena, *ends, end);
}

static void issue(Scheduler *scheduler, uint32_t index) {
    Task *tasks = scheduler->graph.tasks, *task = &tasks[index];
    for (uint32_t i = scheduler->first; i < index; i++) scheduler->pressure[i] += task->births;
    VECTOR_EACH (read, task->spans) {
        Span *span = &scheduler->graph.spans.items[*read];
        span->waiting--;
        if (span->lasts) continue;
        uint32_t last = last_other_reader(scheduler, span, index);
        for (uint32_t i = last == NONE ? scheduler->first : last + 1; i < index; i++)
            scheduler->pressure[i]--;
    }
    uint32_t start = start_of(scheduler, task);
    scheduler->now = start + task->timing.issue;
    // Memory instructions queue up instead of waiting for their pipe, and other warps cover the
    // wait for a special function, but not in code of products, which has few warps.
    bool is_paced = task->unit == UNIT_TRANSCENDENTAL && scheduler->has_products;
    if (is_paced || (!unit_is_variable(task->unit) && !task->either_pipe))
        scheduler->pipe_free[task->unit] = start + task->timing.interval;
    uint32_t *drained = &scheduler->drained[task->unit];
    *drained = MAX(*drained, start) + task->timing.interval;
    VECTOR_EACH (edge, task->followers) {
        uint32_t from = task->is_queued && edge->delay > 1 ? *drained : start;
        tasks[edge->task].ready = MAX(tasks[edge->task].ready, from + edge->delay);
        tasks[edge->task].awaited--;
    }
    task->issued = true;
    while (scheduler->first + 1 < scheduler->graph.count && tasks[scheduler->first].issued)
        scheduler->first++;
}

static void schedule_block(Arena *arena, Scheduler scheduler, IrBlock *block) {
    const Inst *old = arena_copy(arena, block->insts.items, block->insts.count * sizeof(Inst));
    for (uint32_t i = 0; i < scheduler.graph.count; i++)
        scheduler.has_products |= scheduler.graph.tasks[i].unit == UNIT_TENSOR;
    for (uint32_t place = 0; place + 1 < block->insts.count; place++) {
        uint32_t index = choose(&scheduler);
        block->insts.items[place] = old[index];
        issue(&scheduler, index);
        count_predicates(arena, &scheduler, index);
    }
}

void lower_schedule(Routine *routine) {
    Arena *arena = arena_child(routine->module->arena);
    IrFunction *function = routine->function;
    const Program *program = routine->program;
    Flow flow = flow_analyse(arena, function);
    Pressure pressure = pressure_measure(arena, routine, &flow);
    routine->most_live = (uint32_t)pressure.most;
    EACH_INST (inst, function)
        if (scratch_of(inst)) routine->least_charged = (uint32_t)pressure.most;
    Mention *mentions = ARENA_NEW(arena, Mention, function->registers.count);
    VECTOR_EACH (index, flow.order) {
        IrBlock *block = &function->blocks.items[*index];
        if (block->insts.count < 3) continue;
        Scheduler scheduler = {
            dependences_of(arena, routine, *index, &pressure.lives.out[*index], mentions),
            program->target, pressure.budget[*index], .pressure = pressure.before[*index]};
        scheduler.has_products = program->kernel->has_warpgroups; // which outlast a block
        schedule_block(arena, scheduler, block);
    }
    arena_destroy(arena);
}
