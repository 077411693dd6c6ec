// Running a module's kernels: ordinary ones as they are, coroutines under the chosen scheduler.
#pragma once

#include "heddle/device.h"
#include "isa/ir.h"

typedef struct {
    const char *scheduler; // NAME[:KEY=VALUE,...]; NULL for the megakernel
    const char *marks;     // the labels to keep, with commas between; NULL for all
    bool poison;           // fill dead frame slots and fresh pools with junk, for tests
} SchedOptions;

typedef struct {
    const char *name, *description, *keys;
} SchedInfo;

// The built-in schedulers. Returns NULL past the last.
const SchedInfo *sched_builtin(uint32_t index);

// Raises if the text does not name a scheduler with valid keys.
void sched_check(const char *scheduler);

typedef struct SchedModule SchedModule;

// Takes over a module fresh from ptx_read or ir_link: settles its rounding and loads it with marks
// erased. Coroutines are split when first launched. The result lives in the module's arena.
SchedModule *sched_load(HdDevice *device, IrModule *module, const SchedOptions *options);

// The module as loaded, for its variables and its kernels' attributes.
HdModule *sched_device_module(const SchedModule *module);

// Launches the kernel of this name; `launch->kernel` is ignored. It may wait for the stream.
void sched_launch(SchedModule *module, const char *kernel, const HdLaunch *launch);
