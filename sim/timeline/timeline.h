// The device's timeline: streams of queued work, what each piece occupies while it runs, and the
// host's clock. It moves from one start or end to the next, and runs the chip in between.
#pragma once

#include "sim/chip/chip.h"
#include "sim/pacing.h"
#include "sim/timeline/engines.h"
#include "sim/timeline/functions.h"
#include "sim/timeline/managed.h"
#include "sim/timeline/output.h"
#include "sim/timeline/polling.h"
#include "sim/timeline/stopwatch.h"
#include "sim/timeline/unawaited.h"

typedef enum {
    WORK_LAUNCH,
    WORK_COPY,
    WORK_FILL,
    WORK_PREFETCH,
    WORK_FAULTS, // what a launch turns into, when it has used managed memory that was elsewhere
    WORK_FUNCTION,
    WORK_SIGNAL,
    // The rest cost the host nothing.
    WORK_RECORD,
    WORK_AWAIT,
    WORK_RIGHTS,
    WORK_BRANCH
} WorkKind;

// It stays at the head of its stream while the work that it has chosen runs in others.
typedef struct {
    SimBranch given;
    HdEvent turn_end;    // of that work
    uint32_t late_turns; // since the program ended
} Branch;

typedef struct {
    WorkKind kind;
    SimVisibility visibility;
    bool is_in_graph;
    uint64_t serial; // in the order of queuing, from 1
    uint64_t queued; // the host's cycle
    double lag;      // of the host's clock behind the program's, then
    union {
        Grid *grid;
        HdCopy copy; // for a fill, `from` is the word; for a prefetch, only `to` counts
        Migration faults;
        HostFunction function;
        HdSignal signal;
        HdEvent event;
        Stretch stretch;
        Branch branch;
    };
} Work;

// A moment on the timeline. The program's clock reaches it `lag` seconds later, since work cannot
// start before the program's own code has come to queue it.
typedef struct {
    uint64_t cycle;
    double lag;
} Moment;

typedef struct {
    VECTOR(Work) work;
    uint32_t head;
    bool is_unawaited;
    bool is_running;     // its head
    Moment free_at;      // when what came before the head ended
    Migration faults;    // of the running launch and its descendants, so far
    HdAddress workspace; // that its cooperative launches use in turn; 0 until there is one
} Stream;

typedef struct {
    Moment reached; // its cycle is NEVER until then
    uint64_t serial;
    HdStream stream;
    uint32_t untimed_before;
    uint32_t holders; // its caller, and the queued work that names it
} Event;

// An allocation that goes once the work up to `serial` has ended.
typedef struct {
    HdAddress address;
    uint64_t serial;
} PendingFree;

typedef struct {
    Chip *chip;
    VECTOR(Stream) streams;
    // So that idle streams cost nothing: those that have work, and those that have had some since
    // the host last waited for all.
    IndexVector busy_streams, unawaited_streams;
    VECTOR(Event) events;
    IndexVector spare_events;
    VECTOR(PendingFree) frees; // oldest first
    SimHost host;
    uint64_t now;              // of the latest step
    uint64_t next_signal_look; // at the words for which streams wait; NEVER if none does
    uint64_t launch_count;
    uint64_t visible[SIM_SIGNALS + 1]; // queued pieces of each visibility
    bool is_in_graph;
    const Work
        *chooser; // the branch that is queuing work, with the moment at which it does; or NULL
    void (*reach)(void *context, SimGoal goal); // may be NULL
    void *reach_context;
    Engines engines;
    Functions functions;
    Managed managed;
    Output output;
    Polling polling;
    Stopwatch stopwatch;
    Unawaited unawaited;
} Timeline;

// sim/timeline/queue.c
void timeline_queue(Timeline *timeline, HdStream stream, Work work);
HdEvent timeline_record(Timeline *timeline, HdStream stream);
void timeline_release_event(Timeline *timeline, HdEvent event);
void timeline_mark_graph(Timeline *timeline, bool is_inside);
// Lets the sampler see what is queued, from now on.
void timeline_show_queue(Timeline *timeline);
// The host's clocks move on.
void timeline_spend(Timeline *timeline, double microseconds);

// sim/timeline/step.c
// Does the next thing that is due by cycle `limit`.
SimState timeline_step(Timeline *timeline, uint64_t limit, SimHostState host);
void timeline_finish_head(Timeline *timeline, Stream *stream, uint64_t end);

// sim/timeline/transfers.c
// Moves the bytes of a copy, a fill or a migration, and returns what that costs.
Transfer transfer_run(Timeline *timeline, const Work *work);
// Stops the chip, and returns false, if a copy or a fill goes against the rights of its memory.
bool transfer_check(Timeline *timeline, const Work *work);
HdTransferKind transfer_kind(const Work *work);
void transfer_report(Timeline *timeline, HdTransferRecord record);
// Charges the host for the managed memory that it has taken back from the device.
void timeline_note_host_faults(Timeline *timeline);

// sim/timeline/waits.c
// Steps until the goal is reached, and then arrives there.
void timeline_wait(HdDevice *device, SimGoal goal);
void timeline_release_later(HdDevice *device, HdAddress address);

// sim/timeline/signals.c
// Writes a word, or begins to wait for one.
void signal_start(Timeline *timeline, HdStream stream, uint64_t cycle);
// At Timeline.next_signal_look. `is_idle` says that nothing else is under way or due.
SimState signals_look(Timeline *timeline, bool is_idle, SimHostState host);

// sim/timeline/device.c
Timeline *timeline_of(HdDevice *device);

static inline uint64_t timeline_cycles(const Timeline *timeline, double microseconds) {
    return (uint64_t)(microseconds * timeline->chip->model->clock_mhz);
}

static inline double timeline_seconds(const Timeline *timeline, uint64_t cycles) {
    return (double)cycles / timeline->chip->model->clock_mhz / 1e6;
}

// NULL if the stream is empty.
static inline Work *stream_head(const Stream *stream) {
    return stream->head < stream->work.count ? &stream->work.items[stream->head] : NULL;
}
