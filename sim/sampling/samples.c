// A kernel's samples: making them from windows, finding the one that fits, and using its rates.
#include <math.h>
#include <string.h>

#include "sim/sampling/state.h"

// Those that only timing counts, other than L1's cycles and the stalls.
static const size_t timed_counters[TIMED_COUNTERS] = {
    offsetof(Counts, l1_hits),           offsetof(Counts, l2_sectors),
    offsetof(Counts, l2_hits),           offsetof(Counts, l2_busy_hundredths),
    offsetof(Counts, dram_read_sectors), offsetof(Counts, dram_write_sectors),
    offsetof(Counts, atomic_wait_cycles)};

static const double first_error = 0.025; // until a second window tells

static uint64_t *timed_counter(Counts *counts, uint32_t index) {
    return (uint64_t *)((char *)counts + timed_counters[index]);
}

static Sample *sample_create(Arena *arena, uint32_t steps) {
    Sample *sample = ARENA_NEW(arena, Sample, 1);
    sample->mix = ARENA_NEW(arena, float, steps);
    sample->cycles = ARENA_NEW(arena, float, steps);
    sample->free_cycles = ARENA_NEW(arena, float, steps);
    sample->fetch_cycles = ARENA_NEW(arena, float, steps);
    sample->pace = ARENA_NEW(arena, uint32_t, steps + 2);
    return sample;
}

static void set_pace(Sample *sample, uint32_t steps) {
    double sum = 0;
    for (uint32_t pc = 0; pc <= steps; pc++) {
        sum += pc < steps ? MAX(sample->free_cycles[pc], 1) : 1;
        sample->pace[pc + 1] = (uint32_t)(uint64_t)sum;
    }
}

// The wait before a step that no other warp and no memory has a part in.
static double fixed_cycles(const History *history, const GpuModel *model, uint32_t pc) {
    if (!pc) return 1;
    const Step *before = &history->kernel->steps[pc - 1];
    return before->inst.stall + (before->action == ACTION_BARRIER ? model->barrier_latency : 0);
}

// Untimed warps, too, wait to start, at a block's barriers and in sleep.
static bool waits_untimed(const History *history, uint32_t pc) {
    uint8_t before = pc ? history->kernel->steps[pc - 1].action : ACTION_SLEEP;
    return before == ACTION_BARRIER || before == ACTION_SLEEP;
}

void history_guess(Sampler *sampler, History *history) {
    const GpuModel *model = sampler->chip->model;
    uint32_t steps = step_count(history);
    Sample *guess = history->sample = sample_create(sampler->arena, steps);
    for (uint32_t pc = 0; pc < steps; pc++) {
        uint32_t wait = history->kernel->steps[pc].inst.waits ? model->l1_latency : 0;
        guess->cycles[pc] = guess->free_cycles[pc] =
            (float)fixed_cycles(history, model, pc) + (float)wait;
    }
    set_pace(guess, steps);
    guess->rates = (Rates){.instructions = model->sm_count,
                           .slot_factor = 1,
                           .chance_factor = 1,
                           .live_share = 1,
                           .correction = 1,
                           .dilation = 1};
    // Until a window has seen any, sectors pass through L1 and hit in their home in L2.
    for (uint32_t i = 0; i < TIMED_COUNTERS; i++)
        if (timed_counters[i] == offsetof(Counts, l2_sectors) ||
            timed_counters[i] == offsetof(Counts, l2_hits))
            guess->rates.counts[i] = (1.0 + model->l2_halves) / 2;
    for (uint32_t i = 0; i < HD_POLICY_WARPS; i++) guess->rates.speeds[i] = 1;
    guess->variance = 1;
    history->distance = 1;
}

// Another mix of steps that the sample knows matters less than steps that it has hardly seen.
static double distance_from(const Sample *sample, const History *history, Load load) {
    const Load *known = &sample->rates.load;
    double shifted = 0, unseen = 0, each = 1 / (double)history->recent.instructions;
    for (uint32_t pc = 0; pc < step_count(history); pc++) {
        double share = (double)history->recent.issues[pc] * each;
        shifted += MAX(share - sample->mix[pc], 0);
        unseen += MAX(share - 16 * sample->mix[pc], 0);
    }
    return 0.4 * shifted + 0.6 * unseen + 0.7 * apart(load.warps_per_sm, known->warps_per_sm, 0) +
           0.4 * apart(load.busy_sms, known->busy_sms, 0) + 0.4 * fabs(load.share - known->share) +
           apart(load.sectors, known->sectors, 0.15) +
           apart(load.wavefronts, known->wavefronts, 0.2);
}

void history_choose(Sampler *sampler, History *history) {
    Load load = interval_load(&sampler->interval, history);
    history->is_lighter = true;
    VECTOR_EACH (sample, history->samples) {
        const Load *known = &(*sample)->rates.load;
        history->is_lighter &=
            2 * load.warps_per_sm * load.busy_sms < known->warps_per_sm * known->busy_sms;
        double distance = distance_from(*sample, history, load);
        if (sample > history->samples.items && distance >= history->distance) continue;
        history->distance = distance;
        history->sample = *sample;
    }
    history->sample->last_used = sampler->chip->instructions;
}

static double queueing_cycles(const Counts *counts) {
    // The first is worked out as a remainder, which steps in flight can leave below zero.
    return (double)(MAX((int64_t)counts->stalls[STALL_NOT_SELECTED], 0)) +
           (double)(counts->stalls[STALL_MATH_PIPE] + counts->stalls[STALL_MEMORY_PIPE] +
                    counts->stalls[STALL_GLOBAL_QUEUE]);
}

static double chip_cycles(const Sampler *sampler, const Counts *counts) {
    const Chip *chip = sampler->chip;
    double sectors = (double)(counts->dram_read_sectors + counts->dram_write_sectors);
    return MAX(sectors * chip->l2.sector_cycles, (double)counts->l2_busy_hundredths / 100) /
           chip->model->l2_slices;
}

// The share of the waits for memory that would remain if its busiest part had no queue.
static double unqueued_share(const Sampler *sampler) {
    const Interval *interval = &sampler->interval;
    double shared = 0, own = 0;
    VECTOR_EACH (history, interval->kernels) {
        shared += chip_cycles(sampler, &(*history)->recent.counts) / interval->mean_cycles;
        own += (double)(*history)->recent.counts.l1_cycles / interval->cycles;
    }
    double use = MIN(MAX(MAX(shared, own), fetch_use(sampler)), 0.99);
    return sqrt(sqrt(1 - use * use * use * use));
}

static double spent_cycles(const History *history) {
    double cycles = 0;
    for (uint32_t pc = 0; pc < step_count(history); pc++)
        cycles += (double)history->recent.cycles[pc];
    return cycles;
}

// Fills in the steps' cycles. Returns their sum, without the waits that untimed warps also have.
static double measure_steps(const Sampler *sampler, const History *history, Sample *sample) {
    const GpuModel *model = sampler->chip->model;
    const KernelCounts *work = &history->recent;
    double queueing = queueing_cycles(&work->counts);
    double each_queueing = queueing / (double)work->instructions;
    double own = 0, fixed = 0, beyond = 0;
    for (uint32_t pc = 0; pc < step_count(history); pc++) {
        double issues = (double)work->issues[pc], least = fixed_cycles(history, model, pc);
        sample->mix[pc] = (float)(issues / (double)work->instructions);
        double cycles =
            issues > 0 ? (double)work->cycles[pc] / issues : history->sample->cycles[pc];
        sample->cycles[pc] = (float)cycles;
        sample->fetch_cycles[pc] = issues > 0 ? (float)((double)work->fetch_cycles[pc] / issues)
                                              : history->sample->fetch_cycles[pc];
        if (waits_untimed(history, pc)) cycles = MIN(cycles, least + each_queueing);
        sample->free_cycles[pc] = (float)MAX(cycles - least - each_queueing, 0);
        own += issues * cycles;
        fixed += issues * least;
        beyond += issues * sample->free_cycles[pc];
    }
    double kept =
        MIN(quotient(MAX(own - queueing - fixed, 0), beyond), 1) * unqueued_share(sampler);
    for (uint32_t pc = 0; pc < step_count(history); pc++)
        sample->free_cycles[pc] =
            work->issues[pc]
                ? (float)(fixed_cycles(history, model, pc) + kept * sample->free_cycles[pc])
                : history->sample->free_cycles[pc];
    return own;
}

double longest_wait(const Interval *interval, const History *history) {
    const double least_share = 0.25;
    double longest = 0;
    for (uint32_t pc = 0; pc < step_count(history); pc++) {
        double cycles = (double)history->recent.cycles[pc];
        if (cycles > least_share * interval->slot_cycles)
            longest = MAX(longest, cycles / (double)MAX(history->recent.issues[pc], 1));
    }
    return longest;
}

double expected_l1_cycles(const Rates *rates, const Counts *counts) {
    return counted_wavefronts(counts) + counted_sectors(counts) * rates->l1_cycles +
           (double)counts->shared_requests[ACCESS_ATOMIC] * rates->swap_cycles;
}

static Rates measure_rates(const Sampler *sampler, History *history) {
    const Interval *interval = &sampler->interval;
    Counts *counts = &history->recent.counts;
    double sectors = counted_sectors(counts), waiting = 0;
    double atomics = (double)counts->shared_requests[ACCESS_ATOMIC];
    // Tries take the place of the passes that their atomics are counted with.
    double swap_cycles = counts->swap_cycles ? (double)counts->swap_cycles -
                                                   (double)counts->shared_wavefronts[ACCESS_ATOMIC]
                                             : 0;
    double l1_cycles = (double)counts->l1_cycles - counted_wavefronts(counts) - swap_cycles;
    Rates rates = {.load = interval_load(interval, history),
                   .instructions = interval->instructions / interval->mean_cycles,
                   .block_ends = (double)counts->finished_blocks / interval->cycles,
                   .correction = 1,
                   .l1_cycles = quotient(MAX(l1_cycles, 0), sectors),
                   .swap_cycles =
                       atomics > 0 ? swap_cycles / atomics : history->sample->rates.swap_cycles,
                   .chip_cycles = quotient(chip_cycles(sampler, counts), sectors)};
    for (uint32_t i = 0; i < TIMED_COUNTERS; i++)
        rates.counts[i] = sectors > 0 ? (double)*timed_counter(counts, i) / sectors
                                      : history->sample->rates.counts[i];
    for (uint32_t i = 0; i < HD_POLICY_COUNTERS; i++)
        rates.policy[i] = quotient((double)counts->policy[i], (double)history->recent.instructions);
    for (Stall stall = 0; stall < STALL_COUNT; stall++)
        waiting += rates.stalls[stall] = (double)MAX((int64_t)counts->stalls[stall], 0);
    for (Stall stall = 0; stall < STALL_COUNT; stall++)
        rates.stalls[stall] = quotient(rates.stalls[stall], waiting);
    priorities_measure(sampler->chip, sampler->phase_cycle, rates.speeds);
    return rates;
}

// Later windows count for more, since a program drifts.
static void blend(Sample *old, const Sample *new, uint32_t steps, double error) {
    const double surprise = 0.1;
    old->windows++;
    double weight = MAX(MAX(1.0 / old->windows, 0.4), MIN(error / (2 * surprise), 1));
    double *rates = (double *)&old->rates;
    for (size_t i = 0; i < sizeof(Rates) / sizeof *rates; i++)
        rates[i] += weight * (((const double *)&new->rates)[i] - rates[i]);
    old->variance = (old->variance + MIN(error, surprise) * MIN(error, surprise)) / 2;
    for (uint32_t pc = 0; pc < steps; pc++) {
        old->mix[pc] += (float)weight * (new->mix[pc] - old->mix[pc]);
        float share = (float)quotient(weight * new->mix[pc], old->mix[pc]);
        old->cycles[pc] += share * (new->cycles[pc] - old->cycles[pc]);
        old->fetch_cycles[pc] += share * (new->fetch_cycles[pc] - old->fetch_cycles[pc]);
        old->free_cycles[pc] += share * (new->free_cycles[pc] - old->free_cycles[pc]);
    }
}

// Blocks that run in step show each window only a part of their code.
static void fill_gaps(Sample *old, const Sample *new, uint32_t steps) {
    for (uint32_t pc = 0; pc < steps; pc++) {
        if (old->mix[pc] > 0 || new->mix[pc] == 0) continue;
        old->cycles[pc] = new->cycles[pc];
        old->fetch_cycles[pc] = new->fetch_cycles[pc];
        old->free_cycles[pc] = new->free_cycles[pc];
    }
}

// Merges the spare sample into one that is alike, or else keeps it, in place of the stalest.
static void keep(Sampler *sampler, History *history, double error) {
    Sample *new = history->spare;
    history_choose(sampler, history);
    if (history->samples.count && history->distance < alike_distance) {
        blend(history->sample, new, step_count(history), error);
    } else if (history->samples.count < MOST_SAMPLES) {
        VECTOR_PUSH(sampler->arena, history->samples, new);
        history->spare = NULL;
    } else {
        Sample **stalest = history->samples.items;
        VECTOR_EACH (sample, history->samples)
            if ((*sample)->last_used < (*stalest)->last_used) stalest = sample;
        history->spare = *stalest;
        *stalest = new;
    }
    VECTOR_EACH (sample, history->samples) {
        fill_gaps(*sample, new, step_count(history));
        set_pace(*sample, step_count(history));
    }
    history_choose(sampler, history);
}

static double free_cycles_of(const History *history) {
    double cycles = 0;
    for (uint32_t pc = 0; pc < step_count(history); pc++)
        cycles += (double)history->recent.issues[pc] * history->spare->free_cycles[pc];
    return cycles;
}

// A stretch slows all warps of an SM alike, but kernels that share one queue differently. So their
// paces keep the proportions that were measured.
static void balance_kernels(const Interval *interval, const double *own_cycles, double own) {
    double free_cycles = 0;
    VECTOR_EACH (history, interval->kernels) free_cycles += free_cycles_of(*history);
    VECTOR_EACH (history, interval->kernels) {
        double scale = *own_cycles++ / free_cycles_of(*history) * free_cycles / own;
        for (uint32_t pc = 0; pc < step_count(*history); pc++)
            (*history)->spare->free_cycles[pc] *= (float)scale;
    }
}

double learn_samples(Sampler *sampler) {
    const Interval *interval = &sampler->interval;
    bool is_known = true;
    VECTOR_EACH (history, interval->kernels) {
        history_choose(sampler, *history);
        is_known &= (*history)->distance < unlike_distance;
    }
    double surprise = interval->cycles / window_cost(sampler).cycles, own = 0, spent = 0;
    Arena *scratch = arena_child(sampler->arena);
    double *own_cycles = ARENA_NEW(scratch, double, interval->kernels.count);
    for (uint32_t i = 0; i < interval->kernels.count; i++) {
        History *history = interval->kernels.items[i];
        if (!history->spare) history->spare = sample_create(sampler->arena, step_count(history));
        Sample *new = history->spare;
        own += own_cycles[i] = measure_steps(sampler, history, new);
        spent += spent_cycles(history);
        new->rates = measure_rates(sampler, history);
        new->windows = 1;
        new->variance = first_error *first_error;
        history->sample = new;
    }
    balance_kernels(interval, own_cycles, own);
    arena_destroy(scratch);
    // Where blocks outlast the window, the slots of warps that have exited say nothing of others.
    double exited = MAX(interval->slot_cycles - spent, 0);
    double turnover = MIN(interval->ended_warps * interval->mean_cycles / interval->slot_cycles, 1);
    VECTOR_EACH (history, interval->kernels) {
        (*history)->spare->rates.slot_factor = interval->slot_cycles / own;
        (*history)->spare->rates.chance_factor =
            (interval->slot_cycles - exited * (1 - turnover)) / own;
        (*history)->spare->rates.live_share = MIN(spent / interval->slot_cycles, 1);
    }
    WindowCost cost = window_cost(sampler);
    VECTOR_EACH (history, interval->kernels) {
        Rates *rates = &(*history)->spare->rates;
        rates->correction = interval->cycles / cost.cycles;
        rates->dilation = interval->cycles / cost.free_cycles;
        rates->use = cost.busiest_cycles / interval->cycles;
        keep(sampler, *history, fabs(surprise - 1));
    }
    return is_known ? surprise : 0;
}

void sample_extrapolate(const Sample *sample, Grid *grid, const KernelCounts *work,
                        double warp_cycles) {
    Counters *counters = grid->counters[0];
    uint32_t steps = grid->kernel->code->code.count;
    double expected = 0, waited = 0, sectors = counted_sectors(&work->counts);
    for (uint32_t pc = 0; pc < steps; pc++)
        expected += (double)work->issues[pc] * MAX(sample->cycles[pc] - 1, 0);
    // The cycles of issue are counted already.
    double scale = quotient(MAX(warp_cycles - (double)work->instructions, 0), expected);
    for (uint32_t pc = 0; pc < steps; pc++) {
        double wait = floor((double)work->issues[pc] * MAX(sample->cycles[pc] - 1, 0) * scale);
        counters->steps[pc].warp_cycles += (uint64_t)wait;
        waited += wait;
    }
    for (Stall stall = 0; stall < STALL_COUNT; stall++)
        counters->total.stalls[stall] += (uint64_t)(waited * sample->rates.stalls[stall]);
    for (uint32_t i = 0; i < TIMED_COUNTERS; i++)
        *timed_counter(&counters->total, i) += (uint64_t)(sectors * sample->rates.counts[i]);
    for (uint32_t i = 0; i < HD_POLICY_COUNTERS; i++)
        counters->total.policy[i] +=
            (uint64_t)((double)work->instructions * sample->rates.policy[i]);
    counters->total.l1_cycles += (uint64_t)expected_l1_cycles(&sample->rates, &work->counts);
}
