// Recording a trace. One trace spans all the devices that a runtime opens and resets.
#pragma once

#include "runtime/core/settings.h"
#include "sched/sched.h"

typedef struct Tracer Tracer;

// Raises if the SM or the window that the settings name cannot be traced.
void tracing_check(const RunSettings *settings, const GpuModel *model);

Tracer *tracer_open(Arena *parent, const RunSettings *settings);

// The rest do nothing if `tracer` is NULL.

// The recorder for a device that is about to be opened.
Recorder *tracer_begin_device(Tracer *tracer);

// Call this just before each launch. If its kernel is a coroutine, that is described in the trace,
// and its transitions are counted.
void tracer_note_launch(Tracer *tracer, SchedModule *module, const char *symbol,
                        const HdLaunch *launch);

// A range of the host's time, which has no length until it is ended. Returns its number, or 0.
uint64_t tracer_begin_range(Tracer *tracer, HdDevice *device, const char *name, uint32_t colour);
void tracer_end_range(Tracer *tracer, HdDevice *device, uint64_t number);
// Counts a range that cannot be recorded. This needs no lock.
void tracer_omit_range(Tracer *tracer);

// Writes what has been recorded so far. A failure is a warning, and leaves the program running.
void tracer_save(Tracer *tracer);
