// Waiting for work and asking about it, and what those do to the host's clocks.
#include <math.h>

#include "base/error.h"
#include "sim/timeline/next.h"

// A poll takes at least one part in so many of the time that polling has already taken, so that a
// long wait needs few of them.
enum { POLL_GROWTH = 1024 };

SimGoal sim_event_goal(HdDevice *device, HdEvent event) {
    if (!event) return (SimGoal){0};
    const Event *recorded = &timeline_of(device)->events.items[event - 1];
    return (SimGoal){recorded->stream, recorded->serial, event};
}

SimGoal sim_stream_goal(HdDevice *device, HdStream stream, uint32_t spared) {
    const Timeline *timeline = timeline_of(device);
    if (!spared) return (SimGoal){stream, timeline->host.queued, 0};
    const Stream *queue =
        stream < timeline->streams.count ? &timeline->streams.items[stream] : NULL;
    if (!queue || queue->work.count - queue->head <= spared) return (SimGoal){0};
    return (SimGoal){stream, queue->work.items[queue->work.count - spared - 1].serial, 0};
}

// The goal's one stream or, if it has them all, those of the list in turn. NULL after the last.
static const Stream *stream_of(const Timeline *timeline, SimGoal goal, IndexVector list,
                               uint32_t nth) {
    if (goal.stream == SIM_ALL_STREAMS)
        return nth < list.count ? &timeline->streams.items[list.items[nth]] : NULL;
    return nth == 0 && goal.stream < timeline->streams.count ? &timeline->streams.items[goal.stream]
                                                             : NULL;
}

static bool has_ended(const Timeline *timeline, SimGoal goal) {
    const Stream *each;
    for (uint32_t i = 0; (each = stream_of(timeline, goal, timeline->busy_streams, i)); i++)
        if (stream_head(each) && stream_head(each)->serial <= goal.serial) return false;
    return true;
}

bool sim_has_reached(HdDevice *device, SimGoal goal) {
    const Timeline *timeline = timeline_of(device);
    if (timeline->chip->fault) hd_raise(&timeline->chip->fault_error);
    return has_ended(timeline, goal);
}

static void free_unused(Timeline *timeline) {
    PendingFree *frees = timeline->frees.items;
    uint32_t done = 0;
    while (done < timeline->frees.count &&
           has_ended(timeline, (SimGoal){SIM_ALL_STREAMS, frees[done].serial, 0}))
        memory_release(&timeline->chip->memory, frees[done++].address);
    VECTOR_DROP_FRONT(timeline->frees, done);
}

void timeline_release_later(HdDevice *device, HdAddress address) {
    Timeline *timeline = timeline_of(device);
    VECTOR_PUSH(timeline->chip->arena, timeline->frees,
                (PendingFree){address, timeline->host.queued});
    free_unused(timeline);
}

SimState sim_step(HdDevice *device, SimGoal goal, uint64_t until, SimHostState host) {
    Timeline *timeline = timeline_of(device);
    if (!timeline->chip->fault && has_ended(timeline, goal)) return SIM_DONE;
    SimState state = timeline_step(timeline, until, host);
    free_unused(timeline);
    return state;
}

// The host learns of work that it had to wait for a little after that ends.
static void catch_up(Timeline *timeline, Moment end, uint64_t *cycle, double *program) {
    uint64_t known = end.cycle + timeline_cycles(timeline, timeline->chip->model->synchronize_us);
    if (end.cycle > timeline->host.cycle) *cycle = MAX(*cycle, known);
    if (timeline_seconds(timeline, end.cycle) + end.lag > timeline->host.program)
        *program = MAX(*program, timeline_seconds(timeline, known) + end.lag);
}

// A stream that stays idle has nothing more to tell a later wait.
static void note_all_awaited(Timeline *timeline) {
    uint32_t kept = 0;
    VECTOR_EACH (index, timeline->unawaited_streams) {
        Stream *stream = &timeline->streams.items[*index];
        stream->is_unawaited = stream_head(stream) != NULL;
        if (stream->is_unawaited) timeline->unawaited_streams.items[kept++] = *index;
    }
    timeline->unawaited_streams.count = kept;
}

void sim_arrive(HdDevice *device, SimGoal goal) {
    if (!goal.serial) return;
    Timeline *timeline = timeline_of(device);
    SimHost host = timeline->host;
    // Another thread may have recorded the event anew.
    if (goal.event && timeline->events.items[goal.event - 1].serial == goal.serial) {
        // The host's own wait needs no time stamp, so what a record costs is left out of it.
        Moment end = timeline->events.items[goal.event - 1].reached;
        end.cycle -= MIN(end.cycle, timeline_cycles(timeline, timeline->chip->model->event_us));
        catch_up(timeline, end, &host.cycle, &host.program);
    } else {
        const Stream *each;
        for (uint32_t i = 0; (each = stream_of(timeline, goal, timeline->unawaited_streams, i));
             i++)
            catch_up(timeline, each->free_at, &host.cycle, &host.program);
        if (goal.stream == SIM_ALL_STREAMS) note_all_awaited(timeline);
    }
    timeline->host = host;
    output_release(&timeline->output, host.cycle);
    unawaited_arrive(&timeline->unawaited, goal.serial);
    managed_show(&timeline->managed, goal.serial);
}

void sim_check_waits(HdDevice *device) {
    unawaited_end_program(&timeline_of(device)->unawaited);
}

void sim_lend_waiting(HdDevice *device, void (*reach)(void *context, SimGoal goal), void *context) {
    timeline_of(device)->reach = reach;
    timeline_of(device)->reach_context = context;
}

void timeline_wait(HdDevice *device, SimGoal goal) {
    const Timeline *timeline = timeline_of(device);
    if (timeline->reach) timeline->reach(timeline->reach_context, goal);
    for (SimState state; (state = sim_step(device, goal, SIM_FOREVER, SIM_WAITING)) != SIM_DONE;)
        if (state == SIM_CALLING || state == SIM_HELD) sim_await_function(device);
    sim_arrive(device, goal);
}

uint64_t sim_poll(HdDevice *device, uint64_t polled_cycles) {
    Timeline *timeline = timeline_of(device);
    const GpuModel *model = timeline->chip->model;
    timeline->host.cycle +=
        MAX(timeline_cycles(timeline, model->query_us), polled_cycles / POLL_GROWTH + 1);
    uint64_t delay = timeline_cycles(timeline, model->synchronize_us);
    return timeline->host.cycle - MIN(timeline->host.cycle, delay);
}

bool sim_is_polling(HdDevice *device) {
    return timeline_of(device)->polling.began;
}

void sim_release_output(HdDevice *device) {
    output_release(&timeline_of(device)->output, NEVER);
}

bool sim_watches_host(HdDevice *device) {
    return timeline_of(device)->managed.watched.count;
}

void sim_note_host_faults(HdDevice *device) {
    timeline_note_host_faults(timeline_of(device));
}

void sim_await_function(HdDevice *device) {
    functions_await(&timeline_of(device)->functions);
}

void sim_function_sleeps(HdDevice *device, double seconds) {
    functions_note_sleep(&timeline_of(device)->functions, seconds, true);
}

void sim_function_wakes(HdDevice *device) {
    functions_note_sleep(&timeline_of(device)->functions, 0, false);
}

void sim_drop_functions(HdDevice *device) {
    Functions *functions = &timeline_of(device)->functions;
    functions->are_dropped = functions->is_overtaken = true;
}

SimHost *sim_host(HdDevice *device) {
    return &timeline_of(device)->host;
}

uint64_t sim_cycle(HdDevice *device) {
    return timeline_of(device)->now;
}

double sim_lag(HdDevice *device, SimGoal goal) {
    const Timeline *timeline = timeline_of(device);
    double lag = INFINITY;
    const Stream *each;
    for (uint32_t i = 0; (each = stream_of(timeline, goal, timeline->busy_streams, i)); i++)
        if (stream_head(each)) lag = MIN(lag, stream_start(timeline, each).lag);
    return lag;
}

uint64_t sim_untimed_before(HdDevice *device, HdEvent event) {
    return event ? timeline_of(device)->events.items[event - 1].untimed_before : 0;
}
