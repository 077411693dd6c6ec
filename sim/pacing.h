// Moving a simulated device on in small steps, for a runtime whose program runs beside it.
//
// The device's timeline has a clock for the host, which only modelled costs advance. How far the
// device has been stepped changes no time on it, as long as that is not beyond the host's clock.
#pragma once

#include "heddle/device.h"

#define SIM_ALL_STREAMS UINT32_MAX
#define SIM_FOREVER UINT64_MAX

// The work of a stream, or of all, that was queued up to some moment.
typedef struct {
    HdStream stream;
    uint64_t serial; // of the last piece of that work
    HdEvent event;   // if that piece records one
} SimGoal;

SimGoal sim_event_goal(HdDevice *device, HdEvent event);
// All that is queued now, but for the newest `spared` pieces of a stream.
SimGoal sim_stream_goal(HdDevice *device, HdStream stream, uint32_t spared);

// Raises a fault.
bool sim_has_reached(HdDevice *device, SimGoal goal);

typedef enum {
    SIM_DONE,    // the goal is reached
    SIM_DUE,     // the time is reached
    SIM_BUSY,    // there is more to do
    SIM_POLLING, // the same, but the device only reads memory that someone else must change
    SIM_STUCK,   // it has done so for long
    SIM_CALLING, // a host function must return first
    SIM_HELD,    // the same, but it seems to wait for the program
} SimState;

// What the host is doing meanwhile. Kernels' output is held back unless it waits, and the watchdog
// spares kernels that poll while it is away.
typedef enum { SIM_WAITING, SIM_ASKING, SIM_AWAY } SimHostState;

// Does the next thing that is due by cycle `until`, and raises a fault.
SimState sim_step(HdDevice *device, SimGoal goal, uint64_t until, SimHostState host);

// A point at which the device reads a word of its memory, and has `choose` queue work in other
// streams. That returns the work's end, at which it is called again, or 0 to let the stream go on.
// It is called within a step, and must not wait.
typedef struct {
    HdAddress condition;
    HdEvent (*choose)(void *context, uint32_t value);
    void *context;
} SimBranch;

void sim_queue_branch(HdDevice *device, HdStream stream, SimBranch branch);

// Whether the latest news of the device was SIM_POLLING or SIM_STUCK.
bool sim_is_polling(HdDevice *device);

// Shows all that kernels have printed.
void sim_release_output(HdDevice *device);

// After SIM_CALLING or SIM_HELD. Blocks for a millisecond at most.
void sim_await_function(HdDevice *device);
// For a host function to call round a sleep, which then takes time on the timeline.
void sim_function_sleeps(HdDevice *device, double seconds);
void sim_function_wakes(HdDevice *device);
// Host functions that have not started never will, and one that runs is not waited for.
void sim_drop_functions(HdDevice *device);

// Has the device's own functions that wait call `reach`, which steps until the goal is reached.
void sim_lend_waiting(HdDevice *device, void (*reach)(void *context, SimGoal goal), void *context);

// The host learns that a goal is reached, and its clocks move on to that moment.
void sim_arrive(HdDevice *device, SimGoal goal);

typedef struct {
    uint64_t cycle; // the host's clock on the timeline
    // The program's clock, which also counts its own code. The runtime sets it as a call begins,
    // and the device adds modelled costs and waits.
    double program;
    uint64_t queued;           // pieces of work so far
    uint64_t untimed_launches; // that have ended
} SimHost;

SimHost *sim_host(HdDevice *device);

// The host has looked for a result, which takes it some time.
// Returns the cycle up to which it can see.
uint64_t sim_poll(HdDevice *device, uint64_t polled_cycles);

// How far the device has come.
uint64_t sim_cycle(HdDevice *device);

// The seconds by which the program's clock is ahead of the timeline, for the oldest work in the
// goal's streams. Infinite if they have none.
double sim_lag(HdDevice *device, SimGoal goal);

// The untimed launches that had ended when an event was reached.
uint64_t sim_untimed_before(HdDevice *device, HdEvent event);

// Whether the host's use of managed memory could bring pages back from the device.
bool sim_watches_host(HdDevice *device);
// Charges the host for those that it has. Queuing work does so too.
void sim_note_host_faults(HdDevice *device);

// Whether the program could notice the queued work being done, without a call.
typedef enum {
    SIM_UNSEEN,
    SIM_VISIBLE, // it may write pinned or managed memory
    SIM_SIGNALS, // it seems meant to tell the host something
} SimVisibility;

SimVisibility sim_visibility(HdDevice *device);
