// Recording a trace of the program, where the settings ask for one. Otherwise these do nothing.
#pragma once

#include "runtime/settings.h"
#include "sched/sched.h"
#include "sim/sim.h"

// Raises if the SM or the window that the settings name cannot be traced.
void tracing_check(const RunSettings *settings, const GpuModel *model);

// The recorder for a device that is about to be opened, or NULL.
Recorder *tracing_begin_device(const RunSettings *settings, const GpuModel *model);

// Describes the kernel in the trace, if it is a coroutine.
void tracing_note_kernel(SchedModule *module, const char *symbol);

// Writes what has been recorded so far. A failure is a warning, and leaves the program running.
void tracing_save(void);
