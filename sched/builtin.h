// The built-in schedulers. They use nothing of Heddle but its public headers.
#pragma once

#include "heddle/scheduler.h"

extern const HdScheduler state_machine_scheduler, wavefront_scheduler, persistent_scheduler;
extern const HdScheduler reorder_scheduler;

// The wavefront scheduler's kernel for the subroutine that has these tokens.
HdJobKernel wavefront_kernel(const HdJob *job, uint32_t first_token, uint32_t token_count);

// The policies of `select=largest` and `select=aged`.
HdQueuePolicy pick_largest, pick_aged;

// The choices of a `layout` key, in the order of HdLayout.
extern const char *const layout_names[];

// How many groups of `size` hold `count` items, for a count above 0.
static inline uint32_t groups_of(uint32_t count, uint32_t size) {
    return (count - 1) / size + 1;
}

static inline uint32_t lesser(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}
