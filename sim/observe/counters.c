#include "sim/observe/counters.h"

#include "sim/observe/callers.h"

void counters_add(void *sum, const void *part, size_t bytes, int64_t times) {
    for (size_t i = 0; i < bytes / sizeof(uint64_t); i++)
        ((uint64_t *)sum)[i] += ((const uint64_t *)part)[i] * (uint64_t)times;
}

Counters *counters_create(Arena *arena, const HdKernel *kernel) {
    uint32_t steps = kernel->code->code.count;
    size_t calls = callers_table_size(kernel->callers);
    size_t bytes = sizeof(Counters) + (steps + 1) * sizeof(StepCounts);
    Counters *counters = arena_allocate(arena, 1, bytes, _Alignof(Counters));
    counters->runs = ARENA_NEW(arena, RunCounts, steps + 2);
    counters->fetch_cycles = ARENA_NEW(arena, uint64_t, steps + 1);
    if (calls) counters->calls = ARENA_NEW(arena, uint64_t, calls);
    return counters;
}

void counters_merge(Counters *sum, const Counters *part, const HdKernel *kernel) {
    counters_add(&sum->total, &part->total, sizeof sum->total, 1);
    counters_add(sum->calls, part->calls, callers_table_size(kernel->callers) * sizeof *sum->calls,
                 1);
    counters_add(sum->steps, part->steps, kernel->code->code.count * sizeof *sum->steps, 1);
}

void counters_open(Grid *grid, uint32_t workers) {
    grid->activity = ARENA_NEW(grid->arena, Activity, grid->model->sm_count);
    grid->counters = ARENA_NEW(grid->arena, Counters *, workers);
    for (uint32_t i = 0; i < workers; i++)
        grid->counters[i] = counters_create(grid->arena, grid->kernel);
}

static void add_accesses(Counts *total, StepCounts *step, Space space, AccessKind kind,
                         Tally tally) {
    if (space == SPACE_GENERIC) {
        total->other_wavefronts += tally.units;
        return;
    }
    step->accessing_lanes += tally.lanes;
    if (space == SPACE_SHARED) {
        total->shared_requests[kind] += tally.times;
        total->shared_wavefronts[kind] += tally.units;
        total->bank_conflicts[kind] += tally.extra;
        step->wavefronts += tally.units;
        step->conflicts += tally.extra;
    } else if (space == SPACE_GLOBAL || space == SPACE_LOCAL) {
        (space == SPACE_GLOBAL ? total->global_sectors : total->local_sectors)[kind] += tally.units;
        total->global_requests[kind] += space == SPACE_GLOBAL ? tally.times : 0;
        total->global_bytes[kind] += tally.extra;
        step->requests += tally.times;
        step->sectors += tally.units;
    }
}

static void add_path(Counters *counters, const Step *steps, const TallyKey *key, Tally tally) {
    RunCounts run = {tally.times, tally.lanes};
    for (uint32_t i = 0; i < key->steps.count; i++) {
        uint32_t pc = key->steps.items[i];
        uint32_t next = i + 1 < key->steps.count ? key->steps.items[i + 1] : key->next;
        counters->runs[pc] += run;
        counters->runs[pc + 1] -= run;
        if (steps[pc].action == ACTION_BRANCH && next == steps[pc].inst.target)
            counters->steps[pc].guarded_lanes += tally.lanes;
    }
}

static void settle_tallies(Counters *counters, const Step *steps) {
    for (uint32_t i = 0; counters->keys && i < counters->keys->count; i++) {
        const TallyKey *key = &counters->keys->items[i];
        Tally tally = counters->tallies[i];
        if (!tally.times) continue;
        counters->tallies[i] = (Tally){0};
        if (key->is_path)
            add_path(counters, steps, key, tally);
        else if (key->is_guarded)
            VECTOR_EACH (pc, key->steps) counters->steps[*pc].guarded_lanes += tally.lanes;
        else
            VECTOR_EACH (pc, key->steps)
                add_accesses(&counters->total, &counters->steps[*pc], key->space,
                             steps[*pc].access_kind, tally);
    }
}

void counters_use_tallies(const Grid *grid, uint32_t workers) {
    const TallyKeys *keys = grid->kernel->tallies;
    if (grid->counters[0]->keys == keys) return;
    for (uint32_t i = 0; i < workers; i++) {
        Counters *counters = grid->counters[i];
        settle_tallies(counters, grid->kernel->steps);
        counters->keys = keys;
        counters->tallies =
            arena_allocate(grid->arena, keys->count + 1, sizeof(Tally), _Alignof(Counters));
    }
}

void counters_settle(const Grid *grid, uint32_t workers) {
    for (uint32_t i = 0; i < workers; i++) {
        Counters *counters = grid->counters[i];
        settle_tallies(counters, grid->kernel->steps);
        RunCounts open = {0};
        uint64_t waited = 0, *stalls = counters->total.stalls;
        for (uint32_t pc = 0; pc <= grid->kernel->code->code.count; pc++) {
            StepCounts *step = &counters->steps[pc];
            open += counters->runs[pc];
            counters->runs[pc] = (RunCounts){0};
            step->instructions += open[0];
            step->lanes += open[1];
            // Compiled code cannot tell whether such a branch was taken.
            const Step *decoded = &grid->kernel->steps[pc];
            if (decoded->action == ACTION_BRANCH && decoded->inst.target == pc + 1)
                step->guarded_lanes = step->lanes;
            if (grid->timed) step->warp_cycles += open[0];
            waited += step->warp_cycles - step->instructions;
        }
        if (!grid->timed) continue;
        stalls[STALL_NOT_SELECTED] = 0;
        for (Stall stall = 0; stall < STALL_COUNT; stall++) waited -= stalls[stall];
        stalls[STALL_NOT_SELECTED] = waited;
    }
}

// What the step waited on the occasions on which the warp came from a barrier.
static double wait_after_barrier(const Step *steps, const StepCounts *counts, uint32_t pc) {
    if (!follows_barrier(steps, pc) || counts[pc].warp_cycles <= counts[pc].instructions) return 0;
    return (double)(counts[pc].warp_cycles - counts[pc].instructions) *
           MIN((double)counts[pc - 1].instructions / (double)counts[pc].instructions, 1);
}

void counters_close(Grid *grid, uint32_t workers) {
    Counters *sum = grid->counters[0];
    for (uint32_t i = 1; i < workers; i++) counters_merge(sum, grid->counters[i], grid->kernel);
    if (!sum->total.stalls[STALL_BARRIER]) return;
    const Step *steps = grid->kernel->steps;
    uint32_t count = grid->kernel->code->code.count;
    double waited = 0;
    for (uint32_t pc = 0; pc < count; pc++) waited += wait_after_barrier(steps, sum->steps, pc);
    double share = MIN((double)sum->total.stalls[STALL_BARRIER] / MAX(waited, 1), 1);
    for (uint32_t pc = 1; pc < count; pc++) {
        uint64_t moved = (uint64_t)(share * wait_after_barrier(steps, sum->steps, pc));
        sum->steps[pc].warp_cycles -= moved;
        sum->steps[pc - 1].warp_cycles += moved;
    }
}
