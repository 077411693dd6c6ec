// A scheduler with a value for each of its keys, from text such as "wavefront:pool=4096".
#pragma once

#include "base/arena.h"
#include "heddle/scheduler.h"

typedef struct {
    const HdScheduler *scheduler; // the megakernel's has no `run`
    const char *name;             // the scheduler's, or the source file of a user's
    HdQueuePolicy *policy;        // a user's, or NULL
    uint32_t settings[HD_MAX_KEYS];
} SchedChoice;

// Loads a user's scheduler or queue policy, which frontend_scheduler has compiled.
SchedChoice sched_open_library(const char *path);

// `text` is NULL for the megakernel. Without a device, the keys that are not given have their least
// values.
SchedChoice sched_choose(const char *text, const HdDeviceInfo *device);
