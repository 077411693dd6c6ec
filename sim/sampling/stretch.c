// An untimed stretch. Warps run at the pace that they would have with nothing to queue for, so
// blocks end and are replaced much as they would if timed. Each SM's time is then stretched to what
// its work costs.
#include <math.h>

#include "sim/observe/trace.h"
#include "sim/sampling/state.h"

enum {
    SHORTEST_STRETCH = 8000,  // cycles
    SHORTEST_CUT = 1000,      // to which another stream may cut one
    LONGEST_STRETCH = 250000, // instructions for each SM
};

// The likely error of any estimate, and what each unit of distance from its sample adds.
static const double least_error = 0.02, distance_error = 0.3;
// Which of several kernels gets an SM's free slots turns on small differences.
static const double sharing_error = 0.2;
// A launch ends with its slowest warps, whose steps need not cost what the average one's do.
static const double tail_error = 0.25;
// Where loops just overflow a cache, the hit rate turns on which warps get ahead of the rest.
static const double revisiting_error = 0.2;
static const double most_repaid = 0.3; // of a stretch

// Blocks are dealt in the right order only to within a stretch, and an SM's load is taken to be
// even throughout one. So stretches shorten towards the last block, and lengthen again after it.
static double grid_stretch(const Sampler *sampler, const Grid *grid) {
    const Chip *chip = sampler->chip;
    GridSampling *sampling = grid->sampling;
    const History *history = sampling->history;
    const Rates *rates = &history->sample->rates;
    double cycles = (double)(chip->now - MIN(chip->now, grid->first_dispatch));
    double left = (double)(grid->block_count - grid->next_block);
    double ended = (double)sampling->seen.counts.finished_blocks;
    if (left > 0 || !sampling->dealt_at) sampling->dealt_at = chip->now;
    double length = (double)(chip->now - sampling->dealt_at) / (priorities_matter(chip) ? 16 : 8);
    if (left > 0) {
        double expected = quotient(sampling->expected.cycles, sampling->expected.blocks);
        bool has_turned_over = 2 * ended >= (double)grid->next_block;
        double each = has_turned_over ? cycles / ended : ended > 0 ? 0 : expected;
        length = each > 0 ? MAX(0.75 * left * each, cycles / 64) : cycles / 4;
    }
    // Another stream's next launch can begin only between stretches.
    if (sampling->was_shared) length = MIN(length, cycles / 16);
    double instructions = (double)for_all_sms(sampler, LONGEST_STRETCH);
    if (!sampling->is_short || sampling->was_timed)
        instructions =
            MIN(instructions, (double)(history->due - MIN(history->due, history->untimed)));
    return MIN(length, instructions / rates->instructions / MAX(rates->load.share, 0.01));
}

uint64_t stretch_length(const Sampler *sampler) {
    const Chip *chip = sampler->chip;
    double cycles = (double)chip_cycle_limit(chip) / 4;
    VECTOR_EACH (grid, chip->grids)
        if ((*grid)->next_block) cycles = MIN(cycles, grid_stretch(sampler, *grid));
    uint64_t length = MAX((uint64_t)cycles, SHORTEST_STRETCH);
    if (sampler->expected_cycle > chip->now)
        length = MIN(length, MAX(sampler->expected_cycle - chip->now, SHORTEST_CUT));
    VECTOR_EACH (grid, chip->grids)
        if (!(*grid)->next_block && (*grid)->first_dispatch > chip->now)
            length = MIN(length, (*grid)->first_dispatch - chip->now);
    return length;
}

// The grid that has the chip to itself, if some of its blocks still wait for an SM; or NULL.
static const Grid *filling_grid(const Chip *chip) {
    const Grid *grid = chip->grids.items[0];
    return chip->grids.count == 1 && grid->next_block < grid->block_count ? grid : NULL;
}

static void pace_grid(Grid *grid) {
    const Sample *sample = grid->sampling->history->sample;
    double gap = quotient(1, sample->rates.block_ends * sample->rates.dilation);
    grid->pace = sample->pace;
    grid->end_gap = (uint32_t)MIN(ceil(gap), UINT32_MAX);
}

// Timed blocks drift apart, but paced ones that begin together stay together. A window that is
// shorter than their lives would then see only one part of their code. So once in a launch, they
// are delayed by even shares of a life. Returns its real cycles, or 0 if this is not the time.
static double life_to_stagger(const Sampler *sampler, uint64_t cycles) {
    enum { LEAST_LIFE = 4000, LEAST_WAVES = 6 };
    const Grid *grid = filling_grid(sampler->chip);
    if (!grid || grid->sampling->is_staggered) return 0;
    uint64_t wave = for_all_sms(sampler, grid->occupancy.blocks);
    uint64_t ended = grid->sampling->seen.counts.finished_blocks;
    if (ended < wave || grid->block_count - grid->next_block < LEAST_WAVES * wave) return 0;
    double life = (double)(sampler->chip->now - grid->first_dispatch) * (double)wave /
                  ((double)ended + (double)wave / 2);
    return life >= LEAST_LIFE && life <= (double)cycles ? life : 0;
}

// Returns the cycles for which slots are held in vain.
static double stagger_blocks(Sm *sm, uint32_t blocks, double life) {
    double sum = 0, turn = spread(sm->index) * 0x1p-32;
    for (const SmBlock *block = NULL; (block = sm_next_oldest(sm, block)); turn++) {
        uint64_t delay = (uint64_t)(life * MIN(turn / blocks, 1));
        EACH_LANE (index, block->exec.live_warps) {
            SmWarp *warp = sm_warp(sm, block, index);
            warp->stalled_until = MAX(warp->stalled_until, sm->paced_until) + delay;
        }
        sum += (double)delay * lane_count(block->held_warps);
    }
    return sum;
}

void stretch_open(Sampler *sampler, uint64_t cycles) {
    Chip *chip = sampler->chip;
    VECTOR_EACH (grid, chip->grids) pace_grid(*grid);
    if (chip->options.recorder) trace_begin_stretch(chip);
    interval_open(sampler, chip->now);
    const Rates *rates = &chip->grids.items[0]->sampling->history->sample->rates;
    uint64_t end = chip->now + cycles;
    bool has_priorities = priorities_matter(chip);
    // An SM that is taken to be faster than the rest would be dealt more than its share.
    bool are_alike = filling_grid(chip);
    Grid *first = chip->grids.items[0];
    double life = life_to_stagger(sampler, cycles) / rates->dilation;
    first->sampling->is_staggered |= life > 0;
    for (uint32_t i = 0; i < chip->model->sm_count; i++) {
        Sm *sm = &chip->sms[i];
        Span *span = &sampler->interval.spans[i];
        if (are_alike || !sm->residency.used_slots || span->dilation == 0)
            span->dilation = rates->dilation * MAX(first->sampling->excess_dilation, 1);
        sm->paced_until = span->from;
        sm->horizon =
            span->from + (uint64_t)ceil((double)(end - MIN(end, span->from)) / span->dilation);
        span->speed = has_priorities ? priorities_apply(sm, rates->speeds) : 1;
        if (life > 0)
            sampler->interval.staggered_cycles += stagger_blocks(sm, first->occupancy.blocks, life);
    }
}

// The cycles that the steps added to the warps' clocks.
static double paced_cycles(const Chip *chip) {
    double cycles = 0;
    VECTOR_EACH (each, chip->grids) {
        const Grid *grid = *each;
        for (uint32_t pc = 0; pc < grid->kernel->code->code.count; pc++)
            cycles +=
                (double)grid->sampling->added.issues[pc] * (grid->pace[pc + 1] - grid->pace[pc]);
    }
    return cycles;
}

static bool reads_clock(const Chip *chip) {
    VECTOR_EACH (grid, chip->grids)
        if ((*grid)->kernel->reads_clock) return true;
    return false;
}

// Timed warps end one by one, and paced ones together, so they leave other gaps before the next
// block fits. Returns the slots that timed warps would have filled, over the stretch's. More than a
// block's worth of difference must have another cause.
static double filled_share(const Sampler *sampler) {
    const double most_gap = 0.25;
    const Grid *grid = filling_grid(sampler->chip);
    double held = quotient(sampler->interval.slot_cycles, sampler->interval.cycles);
    if (!grid || held <= 0) return 1;
    double timed = grid->sampling->history->sample->rates.load.warps_per_sm;
    double gap = MIN(grid->occupancy.warps / held, most_gap);
    return MIN(MAX(timed / held, 1 - gap), 1 + gap);
}

// Where blocks end faster than the dispatcher can replace them, timed slots stand empty for long.
// Returns the share of the stretch's that would have been held.
static double held_share(const Sampler *sampler, double filled) {
    const double saturated = 0.9;
    const Interval *interval = &sampler->interval;
    const Rates *rates = &sampler->chip->grids.items[0]->sampling->history->sample->rates;
    if (sampler->chip->grids.count > 1 ||
        interval->dispatch_cycles * rates->instructions <= saturated * interval->instructions)
        return filled;
    return MIN(quotient(rates->load.warps_per_sm * interval->cycles, interval->slot_cycles),
               filled);
}

// Returns the real cycles for which slots were held.
static double dilate_sms(Sampler *sampler, const Demand *demand) {
    Chip *chip = sampler->chip;
    Interval *interval = &sampler->interval;
    // The sample may not be the one that set the pace.
    double repacing = quotient(demand->free_cycles, paced_cycles(chip)) *
                      (1 - quotient(interval->staggered_cycles, interval->slot_cycles));
    // Timed warps also wait for each other by chance, at barriers and at their blocks' ends, which
    // paced ones do not.
    double idling = quotient(demand->chance_cycles, interval->slot_cycles);
    double filled = filled_share(sampler), held = held_share(sampler, filled);
    double expected =
        interval->mean_cycles * chip->grids.items[0]->sampling->history->sample->rates.dilation;
    double repaid = MAX(MIN(quotient(sampler->debt, expected), most_repaid), -most_repaid);
    sampler->debt -= repaid * expected;
    double real_cycles = 0;
    double least = reads_clock(chip) ? 1 : 1.0 / 16, slot_cycles = 0; // a clock must not go back
    for (uint32_t i = 0; i < chip->model->sm_count; i++) {
        Span *span = &interval->spans[i];
        span->real_slot_cycles = 0;
        if (span->cycles == 0) continue;
        double pace = MAX(repacing * span->speed / MAX(filled, 1), idling / filled);
        double cost = span_cost(interval, demand, span, span->cycles * pace);
        if (span->speed < 1)
            cost = MAX(cost, span->cycles * repacing); // what the oldest warp needs
        cost = MAX(cost * (1 + repaid), span_dispatch_cycles(interval, span));
        double dilation = interval->instructions > 0 ? MAX(cost / span->cycles, least) : 1;
        span->real_slot_cycles = span->slot_cycles * dilation * held;
        slot_cycles += span->real_slot_cycles;
        real_cycles += span->cycles * dilation;
        sm_dilate(&chip->sms[i], span->from, (uint64_t)span->cycles,
                  (uint64_t)ceil(span->cycles * dilation));
        // An SM that is expected to be too fast would run far ahead of the rest.
        span->dilation = MAX(dilation, span->dilation / 2);
    }
    GridSampling *first = chip->grids.items[0]->sampling;
    first->excess_dilation =
        quotient(real_cycles, interval->cycles * first->history->sample->rates.dilation);
    return slot_cycles;
}

// The chip has come as far as its slowest busy SM, or else to where the last one went idle.
static uint64_t reached(const Chip *chip) {
    uint64_t first = NEVER, last = chip->now;
    for (const Sm *sm = chip->sms; sm < chip->sms + chip->model->sm_count; sm++) {
        if (sm->residency.used_slots) first = MIN(first, sm->paced_until);
        last = MAX(last, sm->paced_until);
    }
    return MIN(first, last);
}

// Its stores are taken to need one trip to L2.
static void find_last_cycle(const Chip *chip, Grid *grid) {
    uint64_t last = 0;
    for (uint32_t i = 0; i < chip->model->sm_count; i++) last = MAX(last, grid->activity[i].until);
    for (uint32_t i = 0; i < chip->threads.limit; i++)
        grid->counters[i]->last_cycle = last + chip->model->l2_latency;
}

static double measured_cycles(const Sample *sample, const KernelCounts *work, uint32_t steps) {
    double cycles = 0;
    for (uint32_t pc = 0; pc < steps; pc++) cycles += (double)work->issues[pc] * sample->cycles[pc];
    return cycles;
}

// The share of the grid's last wave that had ended before the stretch.
static double drained_share(const Sampler *sampler, const Grid *grid) {
    const GridSampling *sampling = grid->sampling;
    uint64_t ended = sampling->seen.counts.finished_blocks - sampling->added.counts.finished_blocks;
    uint64_t wave = MIN(grid->block_count, for_all_sms(sampler, grid->occupancy.blocks));
    return 1 - MIN((double)(grid->block_count - ended) / (double)wave, 1);
}

static double likely_error(const Sampler *sampler, const Grid *grid) {
    const History *history = grid->sampling->history;
    const double parts[] = {least_error, history->distance * distance_error,
                            drained_share(sampler, grid) * tail_error,
                            history->revisits ? revisiting_error : 0,
                            sampler->chip->grids.count > 1 ? sharing_error : 0};
    double variance = history->sample->variance;
    for (size_t i = 0; i < COUNT_OF(parts); i++) variance += parts[i] * parts[i];
    return sqrt(variance);
}

// The grids share the slots' cycles as their samples' steps would.
static void settle_grids(Sampler *sampler, double slot_cycles, uint64_t cycles) {
    const Chip *chip = sampler->chip;
    double whole = 0;
    VECTOR_EACH (history, sampler->interval.kernels)
        whole += measured_cycles((*history)->sample, &(*history)->recent, step_count(*history));
    VECTOR_EACH (each, chip->grids) {
        Grid *grid = *each;
        GridSampling *sampling = grid->sampling;
        const History *history = sampling->history;
        const Sample *sample = history->sample;
        double own = measured_cycles(sample, &sampling->added, step_count(history));
        sample_extrapolate(sample, grid, &sampling->added,
                           slot_cycles * sample->rates.live_share * quotient(own, whole));
        find_last_cycle(chip, grid);
        if (sampling->added.instructions)
            sampling->error_cycles += (double)cycles * likely_error(sampler, grid);
        grid->is_sampled = true;
    }
}

uint64_t stretch_close(Sampler *sampler) {
    Chip *chip = sampler->chip;
    interval_close(sampler);
    VECTOR_EACH (history, sampler->interval.kernels) history_choose(sampler, *history);
    Demand demand = demand_of(sampler);
    double slot_cycles = dilate_sms(sampler, &demand);
    uint64_t cycles = reached(chip) - chip->now;
    chip->now += cycles;
    chip->dispatch_clock = (double)chip->now;
    settle_grids(sampler, slot_cycles, cycles);
    double live_share = chip->grids.items[0]->sampling->history->sample->rates.live_share;
    for (uint32_t i = 0; chip->options.recorder && i < chip->model->sm_count; i++) {
        const Span *span = &sampler->interval.spans[i];
        trace_stretch_load(chip, i, span->instructions, span->real_slot_cycles * live_share);
    }
    return cycles;
}
