#include "sim/timeline/polling.h"

enum {
    LOOK_CYCLES = 50 * 1000,
    LONGEST_NAP_CYCLES = 5 * 1000 * 1000, // between two polls; __nanosleep gives at most 1 ms
    // A benchmark of volatile loads or of atomics also only polls, but seldom for this long.
    STUCK_CYCLES = 20 * 1000 * 1000,
    STUCK_POLLS = 1000 * 1000,
};

void polling_restart(Polling *polling, uint64_t cycle) {
    *polling = (Polling){.next_look = cycle + LOOK_CYCLES};
}

// Adds a grid's polls to the first sum, and its other requests and finished blocks to the second.
static void count(const Chip *chip, const Grid *grid, uint64_t *polls, uint64_t *progress) {
    for (uint32_t worker = 0; worker < chip->threads.limit; worker++) {
        const Counts *counts = &grid->counters[worker]->total;
        *progress += counts->finished_blocks;
        for (AccessKind kind = 0; kind < ACCESS_KINDS; kind++)
            *progress += counts->global_requests[kind];
    }
    VECTOR_EACH (pc, grid->kernel->polls)
        for (uint32_t worker = 0; worker < chip->threads.limit; worker++) {
            *polls += grid->counters[worker]->steps[*pc].requests;
            *progress -= grid->counters[worker]->steps[*pc].requests;
        }
}

static SimState polling_state(const Polling *polling) {
    if (!polling->began) return SIM_BUSY;
    bool is_long = polling->latest - polling->began > STUCK_CYCLES ||
                   polling->polls - polling->first_poll > STUCK_POLLS;
    return is_long ? SIM_STUCK : SIM_POLLING;
}

SimState polling_note_idle(Polling *polling, uint64_t cycle) {
    if (!polling->began) polling->began = cycle;
    polling->latest = cycle;
    return polling_state(polling);
}

SimState polling_look(Polling *polling, const Chip *chip) {
    uint64_t polls = 0, progress = 0, cycle = polling->next_look;
    VECTOR_EACH (grid, chip->grids) count(chip, *grid, &polls, &progress);
    if (polls > polling->polls) polling->latest = cycle;
    if (progress != polling->progress || cycle - polling->latest > LONGEST_NAP_CYCLES) {
        polling->began = 0;
    } else if (polls > polling->polls && !polling->began) {
        polling->began = cycle;
        polling->first_poll = polls;
    }
    polling->polls = polls;
    polling->progress = progress;
    polling->next_look = MAX(cycle, chip->next) + LOOK_CYCLES;
    return polling_state(polling);
}
