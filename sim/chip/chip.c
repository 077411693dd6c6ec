// Running grids: quantum after quantum, skipping the time in which nothing happens.
#include "sim/chip/chip.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "sim/chip/cluster.h"
#include "sim/host/core/core.h"
#include "sim/memory/parcels.h"
#include "sim/observe/check.h"
#include "sim/observe/probes.h"
#include "sim/observe/trace.h"
#include "sim/remedy/remedy.h"
#include "sim/sampling/repeats.h"
#include "sim/sampling/sampler.h"

enum { MOST_THREADS = 4096, LONG_RUN_INSTRUCTIONS = 50 * 1000 * 1000 };

static const double progress_seconds = 0.1;

// Tests turn each way of speeding up a long run off by itself, with HEDDLE_SAMPLE=never or
// HEDDLE_SKIP_REPEATS=never. HEDDLE_LONG_RUN=N makes a run long after N warp instructions.
static bool is_off(const char *variable) {
    const char *value = getenv(variable);
    if (value && *value && strcmp(value, "never") != 0)
        fail_input("%s is '%s', but it can only be never", variable, value);
    return value && *value;
}

static void prepare_long_run(Chip *chip, bool is_checked) {
    const char *length = getenv("HEDDLE_LONG_RUN");
    char *end = NULL;
    chip->long_run = length && *length ? strtoull(length, &end, 10) : LONG_RUN_INSTRUCTIONS;
    if (end && *end) fail_input("HEDDLE_LONG_RUN is '%s', which is no number", length);
    if (!is_off("HEDDLE_SAMPLE") && !chip->options.regrouping.kind)
        chip->sampler = sampler_create(chip);
    if (!is_off("HEDDLE_SKIP_REPEATS") && !is_checked) chip->repeats = repeats_create(chip);
}

void chip_open(Chip *chip, Arena *arena, const SimOptions *options) {
    *chip = (Chip){.arena = arena, .options = *options};
    const GpuModel *model = chip->model = &chip->options.model;
    chip->options.model.quantum = chip->longest_quantum =
        MIN(model->quantum, MIN(model->l2_latency, model->dispatch_latency));
    bool is_checked = options->check_races || options->check_init;
    memory_open(&chip->memory, arena, (uint64_t)model->dram_mib << 20,
                options->check_init || (!is_checked && !options->check_none));
    chip->memory.is_sampled = !is_checked;
    chip->core = core_select();
    chip_rank_warps(chip);
    // Compiled code and sampling take a warp's threads to stay together.
    bool regroups = options->regrouping.kind;
    if (regroups)
        chip->options.policies =
            policies_with_counters_of(options->policies, options->regrouping.scheduler);
    chip->stacks.is_sparse = true;
    chip->policy_host.policies = &chip->options.policies;
    l2_open(&chip->l2, &chip->pool, model);
    l2_open_policies(&chip->l2, arena, &chip->policy_host);
    dispatch_open(chip);
    bool is_observed = options->policies.observer;
    chip->threads = threads_create(is_observed ? 1 : (uint32_t)MIN(options->threads, MOST_THREADS));
    chip->compiler = compiler_create(
        arena, is_checked || regroups ? "never" : getenv("HEDDLE_COMPILE"), chip->threads.limit);
    chip->workers = ARENA_NEW(arena, Worker, chip->threads.limit);
    for (uint32_t i = 0; i < chip->threads.limit; i++)
        chip->workers[i].arena = chip->workers[i].backlog.arena = arena_child(arena);
    chip->checker = checker_create(chip);
    if (!options->exact && !is_observed) prepare_long_run(chip, is_checked);
    chip->sms = POOL_NEW(&chip->pool, Sm, model->sm_count);
    for (uint32_t i = 0; i < model->sm_count; i++) {
        Sm *sm = &chip->sms[i];
        sm->chip = chip;
        sm->model = model;
        sm->index = i;
        sm->issue.is_perturbed = options->seed != 0;
        sm->residency.room =
            (Room){model->max_warps, model->max_blocks, model->registers, model->shared_bytes};
    }
}

void chip_close(Chip *chip) {
    compiler_close(&chip->compiler);
    memory_close(&chip->memory);
    pool_close(&chip->pool);
    pool_close(&chip->stacks);
}

bool chip_accepts(const Chip *chip, const Grid *grid) {
    if (chip->grids.count == 0) return true;
    if (chip->probes) return false;
    return !chip->options.flush_caches && chip->grids.items[0]->timed == grid->timed;
}

// SMs run apart for no longer than it takes one to affect another.
static void choose_quantum(Chip *chip) {
    uint32_t *quantum = &chip->options.model.quantum;
    *quantum = chip->longest_quantum;
    VECTOR_EACH (grid, chip->grids)
        if ((*grid)->timed) *quantum = MIN(*quantum, (*grid)->quantum);
}

void chip_start(Chip *chip, Grid *grid, uint64_t cycle) {
    if (chip->probes) probes_start_grid(chip, grid, cycle);
    if (chip->grids.count == 0) {
        chip->mode = grid->timed ? CHIP_TIMED : CHIP_FUNCTIONAL;
        chip->dispatch_cursor = 0;
        // All its SMs begin by fetching.
        chip->fetch_load = MIN((double)grid->block_count / chip->model->sm_count, 1);
        if (chip->options.flush_caches) l2_flush(&chip->l2);
    }
    chip->memory.era++;
    chip->is_paused = false;
    chip->l2.is_used |= grid->timed;
    grid_fill_rows(grid, memory_view(&chip->memory, grid->kernel->module->layout.bank, 0));
    counters_open(grid, chip->threads.limit);
    if (!grid->launch.kernel->first_code_line) fetch_place(chip, grid->launch.kernel);
    grid->start = cycle;
    grid->first_dispatch = cycle + grid->launch_cycles;
    VECTOR_PUSH(chip->arena, chip->grids, grid);
    choose_quantum(chip);
    chip->skips_steps = (chip->skips_steps && chip->grids.count > 1) || remedy_skips_steps(grid);
    check_start_grid(chip->checker, grid);
    if (chip->repeats && repeats_start_grid(chip->repeats, grid)) return;
    if (chip->sampler && grid->timed) sampler_start_grid(chip->sampler, grid);
}

uint64_t chip_cycle_limit(const Chip *chip) {
    uint64_t two_seconds = UINT64_C(2000000) * chip->model->clock_mhz;
    return chip->options.max_cycles ? chip->options.max_cycles : two_seconds;
}

static uint64_t finished_blocks(const Chip *chip, const Grid *grid) {
    uint64_t count = 0;
    for (uint32_t i = 0; i < chip->threads.limit; i++)
        count += grid->counters[i]->total.finished_blocks;
    return count;
}

// Passes the blocks that ended in the last quantum through the dispatcher, one after another.
// Returns when the grid's work so far is done.
static uint64_t retire_blocks(const Chip *chip, Grid *grid) {
    uint64_t finished = finished_blocks(chip, grid), end = 0;
    for (uint32_t i = 0; i < chip->threads.limit; i++)
        end = MAX(end, grid->counters[i]->last_cycle);
    if (finished > grid->retired_blocks && chip->mode == CHIP_TIMED && !grid->is_skipped) {
        double ended = MIN((double)chip->now - chip->model->quantum / 2.0, (double)end);
        grid->retired_at = MAX(grid->retired_at, ended - grid->dispatch_interval) +
                           (double)(finished - grid->retired_blocks) * grid->dispatch_interval;
    }
    grid->retired_blocks = finished;
    return MAX(end, (uint64_t)MAX(grid->retired_at, 0));
}

static Grid *take_finished_grid(Chip *chip, uint64_t *end) {
    for (uint32_t i = 0; i < chip->grids.count; i++) {
        Grid *grid = chip->grids.items[i];
        uint64_t done = retire_blocks(chip, grid);
        if (grid->next_block < grid->block_count || grid->retired_blocks < grid->block_count)
            continue;
        *end = done;
        for (chip->grids.count--; i < chip->grids.count; i++)
            chip->grids.items[i] = chip->grids.items[i + 1];
        choose_quantum(chip);
        if (grid->is_skipped) return grid;
        if (chip->sampler && grid->timed) *end = sampler_end_grid(chip->sampler, grid, *end);
        if (chip->repeats) repeats_end_grid(chip->repeats, grid, *end);
        return grid;
    }
    return NULL;
}

// Other threads have just written what the chip is about to read and write. Asked for one by one,
// those lines would keep all threads waiting.
static void gather_sms(const Chip *chip) {
    VECTOR_EACH (sm, chip->active) {
        preload_bytes((*sm)->residency.vacancies, 1);
        preload_bytes(&(*sm)->residency.used_slots,
                      offsetof(Sm, recorder) - offsetof(Sm, residency.used_slots));
    }
    VECTOR_EACH (sm, chip->active)
        prefetch_bytes((*sm)->residency.arrivals.items,
                       MIN((*sm)->residency.vacancy_count, (*sm)->residency.arrivals.capacity) *
                           sizeof(Arrival));
}

// Does what has to wait for the end of a quantum, in order of SM.
static void end_quantum(Chip *chip) {
    const Sm *faulted = NULL;
    uint32_t fetching = 0;
    if (chip->checked_sms) check_end_quantum(chip->checker);
    VECTOR_EACH (each, chip->active) {
        Sm *sm = *each;
        if (sm->fetcher.has_fills) fetch_end_quantum(sm);
        fetching += sm->fetcher.port_free >= chip->now;
        if (sm->status.has_parcels) parcels_deliver(sm);
        if (sm->status.serving) sm_serve(sm);
        if (sm->is_checked | sm->status.has_slipped) check_review(sm);
        if (sm->fault.warp && (!faulted || sm->fault.cycle < faulted->fault.cycle)) faulted = sm;
    }
    if (chip->mode != CHIP_PACED)
        chip->fetch_load += ((double)fetching / chip->model->sm_count - chip->fetch_load) / 2;
    if (chip->fault) return;
    if (faulted)
        chip_stop_at_fault(chip, faulted);
    else if (chip->policy_host.failed)
        chip_stop_at_policy(chip);
    else if (chip->clusters.count)
        clusters_end_quantum(chip);
}

// Drops SMs that have nothing left, and returns when any other can next move.
static uint64_t survey(Chip *chip) {
    uint64_t next = NEVER;
    uint32_t kept = 0;
    VECTOR_EACH (each, chip->active) {
        Sm *sm = *each;
        if (sm->residency.vacancy_count)
            sm->residency.vacancy_count = 0; // a needless write would take the line from its thread
        if (!sm->residency.used_slots && !sm->residency.arrivals.count) {
            if (sm->status.has_traffic) l1_take_answers(sm);
            sm->status.is_active = false;
            continue;
        }
        chip->active.items[kept++] = sm;
        next = MIN(next, sm_is_due(sm, 0) ? chip->now : sm->status.next_event);
    }
    chip->active.count = kept;
    return next;
}

static void watch(Chip *chip) {
    if (chip->probes && chip->probes->is_replay) return;
    const Grid *grid = chip->grids.items[0];
    uint64_t since = MAX(grid->start, chip->excused_until);
    if (chip->now > since && chip->now - since > chip_cycle_limit(chip)) {
        chip_stop_stuck(chip, grid, HD_FAULT_WATCHDOG);
        return;
    }
    check_progress(chip->checker);
    if (chip->fault) return;
    const HdListener *listener = &chip->options.listener;
    if (!listener->progress || real_seconds() < chip->progress_told + progress_seconds) return;
    chip->progress_told = real_seconds();
    double done = (double)finished_blocks(chip, grid) / (double)grid->block_count;
    if (!listener->progress(listener->context, grid->kernel->function->name, done))
        chip_stop_stuck(chip, grid, HD_FAULT_INTERRUPTED);
}

static void run_quantum(Chip *chip) {
    (chip->options.recorder ? trace_run_quantum : chip_run_quantum)(chip);
    if (chip->threads.size > 1 && chip->mode == CHIP_PACED) gather_sms(chip);
    end_quantum(chip);
    if (chip->sampler && chip->mode == CHIP_TIMED && !chip->fault)
        sampler_end_quantum(chip->sampler);
}

static bool can_pace_on(const Chip *chip) {
    VECTOR_EACH (sm, chip->active)
        if (sm_is_due(*sm, (*sm)->horizon)) return true;
    return false;
}

// A dispatch policy may be waiting for a cycle, so it is asked again even if no block's end is to
// come. One that never places a block would take the watchdog's billions of cycles to find.
static void wait_for_dispatch_policy(Chip *chip) {
    enum { MOST_EMPTY_CYCLES = 1000000 };
    if (!chip->has_declined || chip->active.count) return;
    uint64_t since = 0;
    VECTOR_EACH (each, chip->ranked) since = MAX(since, each->grid->first_dispatch);
    for (uint32_t i = 0; i < chip->model->sm_count; i++)
        since = MAX(since, chip->sms[i].usage.last_end);
    // The chip's clock stands still within a stretch, which would make such a wait far too long.
    if (chip->mode == CHIP_PACED)
        policy_refuse(
            chip->dispatcher_state,
            "placed no block, though the chip is empty; only --exact can time such a wait");
    else if (chip->now > since + MOST_EMPTY_CYCLES)
        policy_refuse(chip->dispatcher_state,
                      "placed no block, though the chip is empty and has been for %d cycles",
                      MOST_EMPTY_CYCLES);
    chip->next_dispatch = MIN(chip->next_dispatch, chip->now + chip->model->quantum);
}

static void run_stretch(Chip *chip) {
    sampler_begin_stretch(chip->sampler);
    while (!chip->fault && can_pace_on(chip)) {
        run_quantum(chip);
        sampler_age_marks(chip->sampler);
        if (chip->fault) break;
        chip_dispatch(chip);
        survey(chip);
        wait_for_dispatch_policy(chip);
        watch(chip);
    }
    // The stretch pays for its own blocks, so a window that follows must not find them queued.
    VECTOR_EACH (grid, chip->grids) retire_blocks(chip, *grid);
    sampler_end_stretch(chip->sampler);
}

Grid *chip_run(Chip *chip, uint64_t until, uint64_t *end) {
    if (chip->repeats && repeats_hold(chip->repeats, until)) return NULL;
    while (!chip->fault) {
        if (!chip->is_paused) {
            chip->next_dispatch = chip_dispatch(chip);
            uint64_t next_move = survey(chip);
            Grid *grid = take_finished_grid(chip, end);
            if (grid) return grid;
            wait_for_dispatch_policy(chip);
            chip->next = MAX(MIN(next_move, chip->next_dispatch), chip->now);
        }
        if (chip->policy_host.failed) {
            chip_stop_at_policy(chip);
            break;
        }
        if (chip->next == NEVER) {
            chip_stop_stuck(chip, chip->grids.items[0], HD_FAULT_DEADLOCK);
            break;
        }
        chip->is_paused = chip->next >= until;
        if (chip->is_paused) break;
        if (chip->next > chip->now) {
            chip->now = chip->next;
            if (chip->next_dispatch == chip->next) continue;
        }
        watch(chip);
        if (chip->fault) break;
        (chip->mode == CHIP_PACED ? run_stretch : run_quantum)(chip);
        if (chip->has_new_work) break;
    }
    return NULL;
}
