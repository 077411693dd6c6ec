// List scheduling within each block, which moves loads early and fills the gaps between dependent
// instructions. Needs words, before the calling convention.
//
// The number of live registers is tracked at every point of the order that remains. An instruction
// may jump the queue only if that stays within a budget all the way to its old place, so scheduling
// never costs occupancy, and never causes a spill.
#include "isa/lower/schedule.h"

// Colouring may need a register more than are live at once.
enum { COLOURING_SLACK = 1 };

typedef struct {
    Dependences graph;
    const MachineTarget *target;
    int32_t budget;
    int32_t *pressure; // live general registers just before each instruction that remains
    uint32_t first;    // the earliest that remains
    uint32_t now;
    uint32_t pipe_free[UNIT_COUNT];
} Scheduler;

// The general registers that are live before each instruction, in the order given. Returns the
// most.
static int32_t measure_pressure(const IrFunction *function, const IrBlock *block,
                                const IndexVector *out, LiveSet *live, int32_t *pressure) {
    live->count = 0;
    VECTOR_EACH (index, *out)
        if (file_of(function, *index) == FILE_GENERAL) live_set_add(live, *index);
    int32_t most = 0;
    for (uint32_t i = block->insts.count; i-- > 0;) {
        const Inst *inst = &block->insts.items[i];
        EACH_WRITTEN (result, inst)
            if (overwrites(inst, result)) live_set_remove(live, result->index);
        EACH_READ (source, inst)
            if (file_of(function, source->index) == FILE_GENERAL) live_set_add(live, source->index);
        if (pressure) pressure[i] = (int32_t)live->count;
        most = MAX(most, (int32_t)live->count);
    }
    return most;
}

// The most registers that allow as many resident warps as `needed` does.
static uint32_t occupancy_step(const MachineTarget *target, uint32_t needed) {
    for (uint32_t warps = target->max_warps_per_sm; warps > 4; warps -= 4) {
        uint32_t share = target->registers_per_sm / (warps * WARP_SIZE);
        share -= share % target->register_granule;
        if (share >= needed) return share;
    }
    return target->max_registers;
}

// The latest reader of a span that remains once `task` has gone, or NONE.
static uint32_t last_other_reader(const Scheduler *scheduler, const Span *span, uint32_t task) {
    for (uint32_t i = span->readers.count; i-- > 0;) {
        uint32_t reader = span->readers.items[i];
        if (reader < scheduler->first) break;
        if (reader != task && !scheduler->graph.tasks[reader].issued) return reader;
    }
    return NONE;
}

// How many more registers are live if the task goes now.
static int32_t growth_of(const Scheduler *scheduler, uint32_t index) {
    const Task *task = &scheduler->graph.tasks[index];
    int32_t growth = task->births;
    VECTOR_EACH (read, task->spans) {
        const Span *span = &scheduler->graph.spans.items[*read];
        growth -= !span->lasts && span->waiting == 1;
    }
    return growth;
}

static uint32_t start_of(const Scheduler *scheduler, const Task *task) {
    return MAX(MAX(task->ready, scheduler->now), scheduler->pipe_free[task->unit]);
}

// Of the tasks that can start soonest, the one with the longest way to go.
static uint32_t choose(const Scheduler *scheduler) {
    const Task *tasks = scheduler->graph.tasks;
    uint32_t end = MIN(scheduler->graph.count - 1, scheduler->first + SCHEDULING_WINDOW);
    uint32_t best = scheduler->first, best_start = start_of(scheduler, &tasks[best]);
    bool starved = false; // a better task lacks registers, so those behind it may not take any
    int32_t peak = 0;
    for (uint32_t i = best; i < end; i++) {
        const Task *task = &tasks[i];
        if (task->issued) continue;
        peak = MAX(peak, scheduler->pressure[i]);
        if (task->awaited || i == scheduler->first) continue;
        uint32_t start = start_of(scheduler, task);
        if (start > best_start || (start == best_start && task->height <= tasks[best].height))
            continue;
        int32_t growth = growth_of(scheduler, i);
        if (growth > 0 && peak + growth > scheduler->budget) {
            starved = true;
        } else if (growth <= 0 || !starved) {
            best = i;
            best_start = start;
        }
    }
    return best;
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
    scheduler->now = start + 1;
    // Memory instructions queue up instead of waiting for their pipe.
    if (!unit_is_variable(task->unit) && !task->either_pipe)
        scheduler->pipe_free[task->unit] = start + scheduler->target->interval[task->unit];
    VECTOR_EACH (edge, task->followers) {
        tasks[edge->task].ready = MAX(tasks[edge->task].ready, start + edge->delay);
        tasks[edge->task].awaited--;
    }
    task->issued = true;
    while (scheduler->first + 1 < scheduler->graph.count && tasks[scheduler->first].issued)
        scheduler->first++;
}

static void schedule_block(Arena *arena, Scheduler scheduler, IrBlock *block) {
    const Inst *old = arena_copy(arena, block->insts.items, block->insts.count * sizeof(Inst));
    for (uint32_t place = 0; place + 1 < block->insts.count; place++) {
        uint32_t index = choose(&scheduler);
        block->insts.items[place] = old[index];
        issue(&scheduler, index);
    }
}

void lower_schedule(Routine *routine) {
    Arena *arena = arena_child(routine->module->arena);
    IrFunction *function = routine->function;
    const Program *program = routine->program;
    Flow flow = flow_analyse(arena, function);
    Lives lives = lives_analyse(arena, function, &flow);
    LiveSet live = live_set_create(arena, function);
    int32_t needed = 0;
    VECTOR_EACH (index, flow.order) {
        int32_t most = measure_pressure(function, &function->blocks.items[*index],
                                        &lives.out[*index], &live, NULL);
        needed = MAX(needed, most);
    }
    uint32_t step =
        occupancy_step(program->target, (uint32_t)needed + RESERVED_REGISTERS + COLOURING_SLACK);
    int32_t budget =
        (int32_t)MIN(step - RESERVED_REGISTERS, program->register_limit) - COLOURING_SLACK;

    Mention *mentions = ARENA_NEW(arena, Mention, function->registers.count);
    VECTOR_EACH (index, flow.order) {
        IrBlock *block = &function->blocks.items[*index];
        if (block->insts.count < 3) continue;
        Scheduler scheduler = {dependences_of(arena, routine, *index, &lives.out[*index], mentions),
                               program->target, budget,
                               .pressure = ARENA_NEW(arena, int32_t, block->insts.count)};
        measure_pressure(function, block, &lives.out[*index], &live, scheduler.pressure);
        schedule_block(arena, scheduler, block);
    }
    arena_destroy(arena);
}
