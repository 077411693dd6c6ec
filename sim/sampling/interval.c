// Counting what kernels and SMs do in an interval, in the same way whether or not it is timed.
#include <string.h>

#include "sim/sampling/state.h"

static KernelCounts kernel_counts_create(Arena *arena, uint32_t steps) {
    return (KernelCounts){.issues = ARENA_NEW(arena, uint64_t, steps),
                          .cycles = ARENA_NEW(arena, uint64_t, steps),
                          .fetch_cycles = ARENA_NEW(arena, uint64_t, steps)};
}

static void kernel_counts_clear(KernelCounts *counts, uint32_t steps) {
    size_t bytes = steps * sizeof(uint64_t);
    *counts = (KernelCounts){.issues = memset(counts->issues, 0, bytes),
                             .cycles = memset(counts->cycles, 0, bytes),
                             .fetch_cycles = memset(counts->fetch_cycles, 0, bytes)};
}

// `times` is 1 or -1.
static void kernel_counts_add(KernelCounts *sum, const KernelCounts *part, uint32_t steps,
                              int64_t times) {
    counters_add(sum->issues, part->issues, steps * sizeof *sum->issues, times);
    counters_add(sum->cycles, part->cycles, steps * sizeof *sum->cycles, times);
    counters_add(sum->fetch_cycles, part->fetch_cycles, steps * sizeof *sum->fetch_cycles, times);
    sum->instructions += part->instructions * (uint64_t)times;
    counters_add(&sum->counts, &part->counts, sizeof(Counts), times);
}

History *history_of(Sampler *sampler, const HdKernel *kernel) {
    uint32_t known = map_get(&sampler->history_indices, &kernel, sizeof(HdKernel *));
    if (known != NONE) return sampler->histories.items[known];
    History *history = ARENA_NEW(sampler->arena, History, 1);
    history->kernel = kernel;
    history->recent = kernel_counts_create(sampler->arena, step_count(history));
    history_guess(sampler, history);
    map_put(sampler->arena, &sampler->history_indices, &kernel, sizeof(HdKernel *),
            sampler->histories.count);
    VECTOR_PUSH(sampler->arena, sampler->histories, history);
    return history;
}

GridSampling *grid_sampling(Sampler *sampler, Grid *grid) {
    if (grid->sampling) return grid->sampling;
    GridSampling *sampling = grid->sampling = ARENA_NEW(grid->arena, GridSampling, 1);
    sampling->history = history_of(sampler, grid->kernel);
    sampling->seen = kernel_counts_create(grid->arena, step_count(sampling->history));
    sampling->added = kernel_counts_create(grid->arena, step_count(sampling->history));
    return sampling;
}

double counted_sectors(const Counts *counts) {
    return (double)(l1_sectors(counts) + all_kinds(counts->bulk_sectors));
}

double counted_wavefronts(const Counts *counts) {
    return (double)(all_kinds(counts->shared_wavefronts) + counts->other_wavefronts +
                    counts->copy_wavefronts + counts->tensor_wavefronts);
}

void interval_open(Sampler *sampler, uint64_t from) {
    Interval *interval = &sampler->interval;
    const Chip *chip = sampler->chip;
    VECTOR_EACH (history, interval->kernels)
        kernel_counts_clear(&(*history)->recent, step_count(*history));
    interval->kernels.count = 0;
    *interval = (Interval){.kernels = interval->kernels, .spans = interval->spans};
    for (uint32_t i = 0; i < chip->model->sm_count; i++) {
        Span *span = &interval->spans[i];
        span->from = MAX(from, chip->sms[i].paced_until);
        span->before = sm_usage(&chip->sms[i], span->from);
    }
}

void interval_take(Sampler *sampler, Grid *grid) {
    GridSampling *sampling = grid_sampling(sampler, grid);
    History *history = sampling->history;
    KernelCounts *added = &sampling->added;
    uint32_t steps = step_count(history), workers = sampler->chip->threads.limit;
    counters_settle(grid, workers);
    kernel_counts_clear(added, steps);
    for (uint32_t i = 0; i < workers; i++) {
        const Counters *counters = grid->counters[i];
        counters_add(&added->counts, &counters->total, sizeof(Counts), 1);
        for (uint32_t pc = 0; pc < steps; pc++) {
            added->issues[pc] += counters->steps[pc].instructions;
            added->cycles[pc] += counters->steps[pc].warp_cycles;
            added->fetch_cycles[pc] += counters->fetch_cycles[pc];
            added->instructions += counters->steps[pc].instructions;
        }
    }
    kernel_counts_add(added, &sampling->seen, steps, -1);
    kernel_counts_add(&sampling->seen, added, steps, 1);
    if (!added->instructions) return;
    bool is_timed = sampler->chip->mode == CHIP_TIMED;
    *(is_timed ? &sampling->was_timed : &sampling->was_untimed) = true;
    if (sampler->phase != PHASE_EXACT)
        *(is_timed ? &history->timed : &history->untimed) += added->instructions;
    if (!history->recent.instructions)
        VECTOR_PUSH(sampler->arena, sampler->interval.kernels, history);
    kernel_counts_add(&history->recent, added, steps, 1);
    double blocks = (double)added->counts.finished_blocks;
    sampler->interval.ended_warps += blocks * grid->occupancy.warps;
    sampler->interval.dispatch_cycles += blocks * grid->dispatch_interval;
}

static void close_span(Span *span, const Sm *sm, uint64_t end) {
    if (!sm->residency.used_slots) end = sm->usage.last_end;
    end = MAX(end, span->from);
    Usage after = sm_usage(sm, end);
    span->cycles = (double)(end - span->from);
    span->slot_cycles = (double)(int64_t)(after.slot_cycles - span->before.slot_cycles);
    span->instructions = (double)(after.instructions - span->before.instructions);
}

void interval_close(Sampler *sampler) {
    Interval *interval = &sampler->interval;
    const Chip *chip = sampler->chip;
    VECTOR_EACH (grid, chip->grids) interval_take(sampler, *grid);
    bool is_timed = chip->mode == CHIP_TIMED;
    double longest = 0, ended = 0;
    for (uint32_t i = 0; i < chip->model->sm_count; i++) {
        const Sm *sm = &chip->sms[i];
        Span *span = &interval->spans[i];
        close_span(span, sm, is_timed ? chip->now : sm->horizon);
        interval->cycles += span->cycles;
        interval->slot_cycles += span->slot_cycles;
        interval->instructions += span->instructions;
        interval->mean_cycles += span->cycles * span->instructions;
        double real = span->cycles * (is_timed ? 1 : span->dilation);
        longest = MAX(longest, real);
        if (sm->residency.used_slots)
            interval->busy_sms++;
        else
            ended += real;
    }
    interval->mean_cycles = quotient(interval->mean_cycles, interval->instructions);
    interval->busy_sms += quotient(ended, longest);
}

Load interval_load(const Interval *interval, const History *history) {
    double instructions = (double)history->recent.instructions;
    return (Load){.busy_sms = interval->busy_sms,
                  .warps_per_sm = quotient(interval->slot_cycles, interval->cycles),
                  .share = quotient(instructions, interval->instructions),
                  .sectors = counted_sectors(&history->recent.counts) / instructions,
                  .wavefronts = counted_wavefronts(&history->recent.counts) / instructions};
}

double fetch_use(const Sampler *sampler) {
    uint64_t cycles = 0;
    VECTOR_EACH (history, sampler->interval.kernels)
        for (uint32_t pc = 0; pc < step_count(*history); pc++)
            cycles += (*history)->recent.fetch_cycles[pc];
    return quotient((double)cycles, sampler->interval.mean_cycles * sampler->chip->model->sm_count);
}
