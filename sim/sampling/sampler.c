// When to time. A kernel gets a window when it first runs, whenever it does something unlike its
// samples, and otherwise at gaps that grow while its windows hold no surprise.
#include <math.h>

#include "sim/sampling/state.h"

enum {
    // A window's two parts, in cycles and in instructions for each SM.
    WARMING_CYCLES = 2000,
    WARMING_INSTRUCTIONS = 4000,
    MEASURED_CYCLES = 3000,
    MEASURED_INSTRUCTIONS = 8000,
    LARGE_CODE_LENGTHENING = 12, // see has_large_code and begins_to_follow_code
    POLICY_LENGTHENING = 12,     // of both parts; see lengthening
    LONGEST_PART = 10,           // times those cycles, where few warps run
    LONGEST_WAIT = 50000,        // for which a part is lengthened; see begins_again

    SHORT_LAUNCH = 36000,    // instructions for each SM; such a launch is timed whole or not at all
    REPEATED_LAUNCH = 90000, // the same for one whose timing skipped launches will take
    WHOLE_LAUNCH_CYCLES = 200000,
    MOST_POSTPONEMENTS = 3,

    FIRST_GAP = 4, // in windows' lengths
    LONGEST_GAP = 1024,
    // What a kernel may spend on windows for unlike work: so much for each SM, and a share.
    SPARE_INSTRUCTIONS = 60000,
    SPARE_DIVISOR = 64,
};

static const double slight_error = 0.015, unsurprising_error = 0.03, surprising_error = 0.08;
// Of a launch that is timed whole, on caches that were only warmed, and the least of any other.
static const double window_error = 0.01, stretch_error = 0.025;

Sampler *sampler_create(Chip *chip) {
    Sampler *sampler = ARENA_NEW(chip->arena, Sampler, 1);
    *sampler = (Sampler){.chip = chip, .arena = chip->arena};
    sampler->interval.spans = ARENA_NEW(chip->arena, Span, chip->model->sm_count);
    return sampler;
}

static void enter(Sampler *sampler, Phase phase, uint64_t cycle) {
    sampler->phase = phase;
    sampler->phase_cycle = cycle;
    sampler->phase_instruction = sampler->chip->instructions;
}

static void set_mode(Chip *chip, ChipMode mode) {
    chip->mode = mode;
    VECTOR_EACH (sm, chip->active) sm_set_timed(*sm, mode == CHIP_TIMED);
}

// How far the SM whose last stretch took longest is ahead of the chip.
static uint64_t lead_of(const Chip *chip) {
    uint64_t latest = chip->now;
    VECTOR_EACH (sm, chip->active) latest = MAX(latest, (*sm)->paced_until);
    return latest - chip->now;
}

// Has a window begin with the warps where they are, but not before `cycle`.
static void begin_window(Sampler *sampler, uint64_t cycle, uint64_t whole_instructions) {
    Chip *chip = sampler->chip;
    marks_warm(sampler);
    memory_mark(&chip->memory, false);
    set_mode(chip, CHIP_TIMED);
    cycle = MAX(cycle, chip->now + MIN(lead_of(chip), LONGEST_PART * WARMING_CYCLES));
    enter(sampler, PHASE_WARMING, cycle);
    sampler->window_instruction = chip->instructions;
    sampler->whole_instructions = whole_instructions;
    sampler->postponements = 0;
    sampler->settling = 0;
    sampler->has_begun_again = sampler->follows_code = false;
    VECTOR_EACH (grid, chip->grids) interval_take(sampler, *grid);
    interval_open(sampler, cycle);
    priorities_open(chip);
}

static bool can_spare_window(const Sampler *sampler, const History *history) {
    return history->timed <
           for_all_sms(sampler, SPARE_INSTRUCTIONS) + history->untimed / SPARE_DIVISOR;
}

static uint32_t next_gap(uint32_t gap, double surprise) {
    double error = fabs(surprise - 1);
    if (surprise > 0 && error > surprising_error) return MAX(gap, FIRST_GAP);
    uint32_t growth = error < slight_error ? 8 : error < unsurprising_error ? 4 : 2;
    return MIN(MAX(gap * growth, FIRST_GAP), LONGEST_GAP);
}

// From the interval, which is closed.
static void learn(Sampler *sampler) {
    const Interval *interval = &sampler->interval;
    if (!interval->kernels.count || interval->mean_cycles <= 0 || interval->slot_cycles <= 0)
        return;
    double surprise = learn_samples(sampler);
    // The change is taken to have come halfway between the two windows.
    if (surprise > 0) sampler->debt += (surprise - 1) * sampler->estimated_cycles / 2;
    sampler->estimated_cycles = 0;
    uint64_t length = sampler->chip->instructions - sampler->window_instruction;
    if (sampler->chip->grids.count && !sampler->settling)
        length = MIN(length, for_all_sms(sampler, WARMING_INSTRUCTIONS + MEASURED_INSTRUCTIONS));
    VECTOR_EACH (each, interval->kernels) {
        History *history = *each;
        history->revisits |= sampler->settling && interval->ended_warps == 0;
        if (history->untimed < history->due) continue;
        history->gap = next_gap(history->gap, surprise);
        if (!can_spare_window(sampler, history)) history->gap = MIN(2 * history->gap, LONGEST_GAP);
        double share = interval_load(interval, history).share;
        history->due = history->untimed + (uint64_t)((double)(history->gap * length) * share);
    }
}

static bool needs_window(const Sampler *sampler, const History *history) {
    return history->untimed >= history->due ||
           (history->distance > unlike_distance &&
            (history->is_lighter || can_spare_window(sampler, history)));
}

// Fibers keep timing state of their own, and a child launch could not begin within a stretch.
static bool must_time(const Chip *chip) {
    VECTOR_EACH (grid, chip->grids)
        if ((*grid)->kernel->fibers || (*grid)->kernel->calls_runtime) return true;
    return false;
}

// The most instructions for which a launch that starts now is to be timed whole; or 0.
static uint64_t whole_limit(const Sampler *sampler, const Grid *grid) {
    const History *history = grid->sampling->history;
    double expected = grid->sampling->expected.instructions;
    bool can_spare = can_spare_window(sampler, history);
    if (grid->will_repeat && history->untimed >= history->next_repeat &&
        expected < (double)for_all_sms(sampler, REPEATED_LAUNCH))
        return REPEATED_LAUNCH;
    if (!grid->sampling->is_short) return 0;
    return needs_window(sampler, history) || (can_spare && !anchors_cover(history, grid))
               ? SHORT_LAUNCH
               : 0;
}

void sampler_start_grid(Sampler *sampler, Grid *grid) {
    Chip *chip = sampler->chip;
    bool is_alone = chip->grids.count == 1;
    sampler->grid_instruction = is_alone ? chip->instructions : NEVER;
    if (sampler->phase == PHASE_EXACT) return;
    GridSampling *sampling = grid_sampling(sampler, grid);
    History *history = sampling->history;
    sampling->expected = precedent_for(history, grid);
    if (sampling->expected.sample != NONE)
        history->sample = history->samples.items[sampling->expected.sample];
    sampling->is_short =
        sampling->expected.instructions < (double)for_all_sms(sampler, SHORT_LAUNCH);
    grid->is_sampled = chip->has_estimated;
    if (is_alone) {
        sampler->debt = sampler->estimated_cycles = 0;
        sampler->postponements = 0;
        for (uint32_t i = 0; i < chip->model->sm_count; i++)
            sampler->interval.spans[i].dilation = 0;
        marks_begin_launch(sampler);
    } else {
        VECTOR_EACH (each, chip->grids) (*each)->sampling->was_shared = true;
        if (chip->mode == CHIP_TIMED) return;
    }
    uint64_t whole = is_alone ? whole_limit(sampler, grid) : 0;
    if (whole == REPEATED_LAUNCH)
        history->next_repeat =
            history->untimed + SPARE_DIVISOR * (uint64_t)sampling->expected.instructions;
    // Any other launch gets its windows on the way, and one that will be repeated gets more.
    if (grid->will_repeat && !whole && can_spare_window(sampler, history))
        history->due = history->gap = 0;
    if (whole || must_time(chip) || !history->samples.count) {
        begin_window(sampler, grid->first_dispatch, whole);
    } else {
        chip->mode = CHIP_PACED;
        sampler->phase = PHASE_STRETCH;
    }
}

static uint64_t phase_instructions(const Sampler *sampler) {
    return sampler->chip->instructions - sampler->phase_instruction;
}

static bool has_lasted(const Sampler *sampler, uint64_t cycles, uint64_t instructions,
                       uint64_t most_cycles) {
    const Chip *chip = sampler->chip;
    if (chip->now < sampler->phase_cycle + cycles) return false;
    return chip->now >= sampler->phase_cycle + most_cycles ||
           phase_instructions(sampler) >= for_all_sms(sampler, instructions);
}

// A stretch leaves warps at the heads of loops, where they share their code. They take long to
// spread out again, and only then do they crowd each other out of the instruction cache.
static bool has_large_code(const Chip *chip) {
    VECTOR_EACH (grid, chip->grids)
        if (kernel_overflows_icache((*grid)->kernel, chip->model)) return true;
    return false;
}

// What a user's policy does to caches and queues takes a whole reuse of the data to show.
static uint64_t lengthening(const Chip *chip) {
    return chip->options.policies.file_count ? POLICY_LENGTHENING : 1;
}

static bool has_outlasted_waits(const Sampler *sampler, uint64_t waits) {
    enum { INSTRUCTIONS_FOR_A_WAIT = 32000 }; // at most, for each SM
    uint64_t wait = 0;
    VECTOR_EACH (grid, sampler->chip->grids)
        wait = MAX(wait, (*grid)->sampling->history->long_wait);
    return has_lasted(sampler, 0, waits * INSTRUCTIONS_FOR_A_WAIT, waits * wait);
}

static bool is_warm(const Sampler *sampler) {
    if (sampler->whole_instructions)
        return has_lasted(sampler, WARMING_CYCLES, sampler->whole_instructions,
                          WHOLE_LAUNCH_CYCLES);
    uint64_t times = sampler->chip->has_estimated && has_large_code(sampler->chip)
                         ? LARGE_CODE_LENGTHENING
                         : lengthening(sampler->chip);
    return has_lasted(sampler, times * WARMING_CYCLES, times * WARMING_INSTRUCTIONS,
                      times * LONGEST_PART * WARMING_CYCLES) &&
           has_outlasted_waits(sampler, 2);
}

// Begins the next part of a window, once the last is closed.
static void go_on(Sampler *sampler, Phase phase) {
    interval_open(sampler, sampler->chip->now);
    priorities_open(sampler->chip);
    enter(sampler, phase, sampler->chip->now);
}

// Either of a window's usual parts may show that the caches must settle first.
static bool begins_to_settle(Sampler *sampler) {
    interval_close(sampler);
    if (sampler->settling) return false;
    sampler->settling = settling_instructions(sampler);
    if (sampler->settling) go_on(sampler, PHASE_SETTLING);
    return sampler->settling;
}

// A part that is shorter than its warps' waits sees them begin or end, and not what they cost. So
// it is measured again, and the kernel's parts are longer for as long as the waits remain. The
// interval is closed.
static bool begins_again(Sampler *sampler) {
    // So is one in which more blocks ended than could start, since a stretch leaves SMs too full.
    const double draining = 1.05;
    bool is_too_short =
        sampler->interval.dispatch_cycles > draining * sampler->interval.mean_cycles;
    VECTOR_EACH (each, sampler->interval.kernels) {
        History *history = *each;
        double wait = longest_wait(&sampler->interval, history);
        if (!history->long_wait && wait < sampler->interval.mean_cycles) continue;
        is_too_short |= !history->long_wait;
        history->long_wait = wait < MEASURED_CYCLES ? 0 : (uint64_t)MIN(wait, LONGEST_WAIT);
    }
    if (!is_too_short || sampler->has_begun_again) return false;
    sampler->has_begun_again = true;
    go_on(sampler, PHASE_MEASURING);
    return true;
}

// What large code costs to fetch depends on where all the warps are, and a usual part sees each of
// them in only one place. The interval is closed.
static bool begins_to_follow_code(Sampler *sampler) {
    const double least_use = 0.1;
    if (sampler->follows_code || !has_large_code(sampler->chip) || fetch_use(sampler) < least_use)
        return false;
    sampler->follows_code = true;
    go_on(sampler, PHASE_MEASURING);
    return true;
}

static bool has_measured(const Sampler *sampler) {
    uint64_t times = sampler->follows_code ? LARGE_CODE_LENGTHENING : lengthening(sampler->chip);
    return 2 * phase_instructions(sampler) >= sampler->settling &&
           has_lasted(sampler, times * MEASURED_CYCLES, times * MEASURED_INSTRUCTIONS,
                      times * LONGEST_PART * MEASURED_CYCLES) &&
           has_outlasted_waits(sampler, 4);
}

void sampler_end_quantum(Sampler *sampler) {
    Chip *chip = sampler->chip;
    if (sampler->phase == PHASE_EXACT && !run_is_long(sampler)) return;
    // How many steps are deferred depends on whether the run is traced.
    VECTOR_EACH (sm, chip->active) sm_compute_deferred(*sm);
    if (sampler->phase == PHASE_EXACT) {
        VECTOR_EACH (grid, chip->grids) {
            interval_take(sampler, *grid);
            (*grid)->sampling->was_shared = chip->grids.count > 1;
        }
        begin_window(sampler, chip->now, 0);
    } else if (sampler->phase == PHASE_WARMING) {
        if (sampler->whole_instructions && chip->grids.count == 1 &&
            projected_instructions(sampler) >
                (double)for_all_sms(sampler, sampler->whole_instructions))
            sampler->whole_instructions = 0;
        if (is_warm(sampler) && !begins_to_settle(sampler)) go_on(sampler, PHASE_MEASURING);
    } else if (sampler->phase == PHASE_SETTLING) {
        if (phase_instructions(sampler) < sampler->settling) return;
        interval_close(sampler);
        go_on(sampler, PHASE_MEASURING);
    } else if (has_measured(sampler) && !must_time(chip) && !begins_to_settle(sampler) &&
               !begins_again(sampler) && !begins_to_follow_code(sampler)) {
        learn(sampler);
        set_mode(chip, CHIP_PACED);
        sampler->phase = PHASE_STRETCH;
    }
}

void sampler_begin_stretch(Sampler *sampler) {
    Chip *chip = sampler->chip;
    chip->has_estimated = true;
    enter(sampler, PHASE_STRETCH, chip->now);
    marks_begin(sampler);
    stretch_open(sampler, sampler->postponements ? MAX(lead_of(chip), 1) : stretch_length(sampler));
}

void sampler_end_stretch(Sampler *sampler) {
    Chip *chip = sampler->chip;
    uint64_t cycles = stretch_close(sampler);
    if (chip->fault) return;
    sampler->estimated_cycles += (double)cycles;
    bool is_needed = sampler->postponements;
    VECTOR_EACH (each, chip->grids) {
        const Grid *grid = *each;
        History *history = grid->sampling->history;
        if (!grid->sampling->added.instructions) continue;
        if (grid->sampling->added.instructions > grid->sampling->main_instructions) {
            grid->sampling->main_instructions = grid->sampling->added.instructions;
            grid->sampling->main_sample = sample_index(history);
        }
        // The last moments of a launch are unlike the rest, and matter little.
        if (grid->sampling->seen.counts.finished_blocks < grid->block_count)
            is_needed |= needs_window(sampler, history);
        else if (2 * cycles < chip->now - grid->first_dispatch)
            history->distance = 0;
    }
    if (!is_needed || !chip->active.count) return;
    if (lead_of(chip) < WARMING_CYCLES || sampler->postponements++ == MOST_POSTPONEMENTS)
        begin_window(sampler, chip->now, 0);
}

double sampler_dilation(const Sampler *sampler, const Sm *sm) {
    return MAX(sampler->interval.spans[sm->index].dilation, 1);
}

// Nothing may lie in the future of a chip that is empty.
static void rewind_chip(Chip *chip, uint64_t cycle) {
    chip->now = MIN(chip->now, cycle);
    chip->dispatch_clock = (double)chip->now;
    for (Sm *sm = chip->sms; sm < chip->sms + chip->model->sm_count; sm++) {
        sm->paced_until = MIN(sm->paced_until, cycle);
        sm->usage.last_end = MIN(sm->usage.last_end, cycle);
    }
}

uint64_t sampler_end_grid(Sampler *sampler, Grid *grid, uint64_t end) {
    Chip *chip = sampler->chip;
    if (sampler->phase == PHASE_EXACT) {
        interval_take(sampler, grid);
        precedent_set(grid, end - grid->first_dispatch);
        return end;
    }
    GridSampling *sampling = grid->sampling;
    if (chip->mode == CHIP_TIMED) {
        interval_take(sampler, grid);
        bool is_telling = sampler->phase == PHASE_WARMING
                              ? sampler->whole_instructions > 0
                              : has_lasted(sampler, MEASURED_CYCLES / 2, 0, 0);
        if (!chip->grids.count && is_telling) {
            // A kernel's first launch found cold caches, so the next like it takes its place.
            History *history = sampling->history;
            if (!sampling->was_untimed && history->samples.count == 1 &&
                history->anchor_count <= 1 &&
                history->precedents[0].blocks == (double)grid->block_count)
                history->samples.count = 0;
            interval_close(sampler);
            learn(sampler);
        }
    }
    uint64_t cycles = end - grid->first_dispatch;
    if (!sampling->was_shared && !sampling->was_untimed) anchors_add(grid, cycles);
    if (!sampling->was_shared && !sampling->was_timed) {
        cycles = anchors_correct(grid, cycles);
        end = MAX(grid->first_dispatch + cycles, MIN(end, sampler->phase_cycle));
        rewind_chip(chip, end);
    }
    precedent_set(grid, cycles);
    grid->cycles_error = MAX(sampling->error_cycles / (double)(end - grid->start),
                             sampling->was_untimed ? stretch_error : window_error);
    return end;
}
