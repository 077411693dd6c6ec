// A scheduler with a value for each of its keys, from text such as "wavefront:pool=4096".
#pragma once

#include "heddle/scheduler.h"

typedef struct {
    const HdScheduler *scheduler; // the megakernel's has no `run`
    uint32_t settings[HD_MAX_KEYS];
} SchedChoice;

// `text` is NULL for the megakernel. Without a device, the keys that are not given stay 0.
SchedChoice sched_choose(const char *text, const HdDeviceInfo *device);
