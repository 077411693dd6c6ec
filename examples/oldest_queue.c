// A queue policy for the wavefront scheduler: the queue that has waited longest.
//
//     heddle compare pathtracer --gpu mini --sched wavefront --sched examples/oldest_queue.c
#include <heddle/scheduler.h>

uint32_t hd_pick_queue(const HdQueues *queues) {
    uint32_t best = 0;
    for (uint32_t i = 1; i < queues->count; i++)
        if (queues->lengths[i] && (!best || queues->ages[i] > queues->ages[best])) best = i;
    return best;
}
