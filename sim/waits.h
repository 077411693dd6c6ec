// Why a warp waited for the instruction that it issues now.
#pragma once

#include "sim/sm.h"

enum { WAIT_PARTS = 4 };

// In order: its own stall, its scoreboards, a busy pipe, and other warps' turns.
typedef struct {
    uint64_t cycles[WAIT_PARTS];
    Stall reasons[WAIT_PARTS];
} Waits;

static inline Waits warp_waits(const Scheduler *scheduler, const Warp *warp, const Step *step,
                               uint64_t now) {
    uint64_t contended = MAX(scheduler->pipe_free[step->pipe], warp->ready) - warp->ready;
    uint64_t throttled = contended - (contended >> step->throttle_shift);
    return (Waits){{warp->stalled_until - warp->issued, warp->ready - warp->stalled_until,
                    throttled, now - warp->ready - throttled},
                   {warp->stall_reason, warp->reason, step->throttle_reason, STALL_NOT_SELECTED}};
}
