// The built-in queue policies. A tie goes to the earlier subroutine.
#include "sched/builtin.h"

static uint32_t pick_weighted(const HdQueues *queues, uint32_t age_weight) {
    uint32_t best = 0;
    uint64_t best_score = 0;
    for (uint32_t i = 1; i < queues->count; i++) {
        uint64_t score = queues->lengths[i] * (1 + (uint64_t)age_weight * queues->ages[i]);
        if (score <= best_score) continue;
        best = i;
        best_score = score;
    }
    return best;
}

uint32_t pick_largest(const HdQueues *queues) {
    return pick_weighted(queues, 0);
}

// A queue counts once more for each round that it has waited, so that none starves.
uint32_t pick_aged(const HdQueues *queues) {
    return pick_weighted(queues, 1);
}
