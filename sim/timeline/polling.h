// Noticing that the running kernels do nothing but wait for memory to change, as one that serves
// the host does. Simulating that wait at length would gain nothing.
#pragma once

#include "sim/chip/chip.h"
#include "sim/pacing.h"

typedef struct {
    uint64_t next_look;       // the chip pauses at this cycle
    uint64_t polls, progress; // requests that read what others may change, and all else, by then
    uint64_t began, first_poll, latest; // of the stretch with only polls; `began` is 0 outside one
} Polling;

// The running grids have changed.
void polling_restart(Polling *polling, uint64_t cycle);

// When the chip has paused for it. Returns SIM_BUSY, SIM_POLLING or SIM_STUCK.
SimState polling_look(Polling *polling, const Chip *chip);
// When no kernel runs, and streams have waited for words in vain. Returns one of the last two.
SimState polling_note_idle(Polling *polling, uint64_t cycle);
