// Queuing work, and what that costs the host.
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "sim/sampling/sampler.h"
#include "sim/timeline/timeline.h"

enum { WORKSPACE_BYTES = 16 };

void timeline_spend(Timeline *timeline, double microseconds) {
    timeline->host.cycle += timeline_cycles(timeline, microseconds);
    timeline->host.program += microseconds / 1e6;
}

// Kernels that talk to the host are handed pinned memory, or else order their use of managed
// memory.
static SimVisibility launch_visibility(const Memory *memory, const Grid *grid) {
    if (!memory_is_shared_with_host(memory)) return SIM_UNSEEN;
    const HdKernel *kernel = grid->kernel;
    if (kernel->has_fence || kernel->has_ordered_access) return SIM_SIGNALS;
    for (uint32_t at = 0; at + sizeof(HdAddress) <= grid->launch.argument_bytes;
         at += sizeof(HdAddress)) {
        HdAddress address;
        memcpy(&address, (const char *)grid->launch.arguments + at, sizeof address);
        address = memory_translate(memory, address);
        const HeapBlock *block = address >= HOST_HEAP_BASE ? memory_find(memory, address) : NULL;
        if (block && block->allocation.kind == HD_MEMORY_PINNED) return SIM_SIGNALS;
    }
    return SIM_VISIBLE;
}

static SimVisibility visibility_of(const Timeline *timeline, const Work *work) {
    switch (work->kind) {
    case WORK_LAUNCH: return launch_visibility(&timeline->chip->memory, work->grid);
    case WORK_COPY:
    case WORK_FILL:
        return work->copy.direction == HD_DEVICE_TO_HOST || work->copy.to >= HOST_HEAP_BASE
                   ? SIM_VISIBLE
                   : SIM_UNSEEN;
    case WORK_FUNCTION: return SIM_SIGNALS;
    case WORK_SIGNAL: return work->signal.address >= HOST_HEAP_BASE ? SIM_SIGNALS : SIM_UNSEEN;
    case WORK_BRANCH:
        return memory_is_shared_with_host(&timeline->chip->memory) ? SIM_SIGNALS : SIM_UNSEEN;
    default: return SIM_UNSEEN;
    }
}

// The copy then reads from a buffer of its own. Returns the microseconds that the host takes.
static double stage(Timeline *timeline, HdCopy *copy) {
    uint8_t *staged = malloc(MAX(copy->rows * copy->bytes, 1));
    if (!staged) fail_input("there is no memory left to stage a copy");
    for (uint64_t row = 0; row < copy->rows; row++)
        memcpy(staged + row * copy->bytes, (const void *)(copy->from + row * copy->from_pitch),
               copy->bytes);
    copy->from = (uintptr_t)staged;
    copy->from_pitch = copy->bytes;
    return (double)(copy->rows * copy->bytes) / timeline->chip->model->pageable_gb_per_s / 1000;
}

// A scheduler's launches come from its host loop, wherever its kernel was launched.
static bool is_node(const Timeline *timeline, const Work *work) {
    bool is_schedulers = work->kind == WORK_LAUNCH && work->grid->launch.note.coroutine;
    return timeline->chooser || (work->is_in_graph && !is_schedulers);
}

static void take_from_host(Timeline *timeline, Work *work) {
    const GpuModel *model = timeline->chip->model;
    timeline_note_host_faults(timeline);
    work->is_in_graph = timeline->is_in_graph;
    if (work->kind < WORK_RECORD && !is_node(timeline, work))
        timeline_spend(timeline,
                       work->kind == WORK_LAUNCH ? model->launch_call_us : model->copy_call_us);
    work->serial = ++timeline->host.queued;
    work->queued = timeline->host.cycle;
    work->lag = timeline->host.program - timeline_seconds(timeline, work->queued);
    if (work->kind == WORK_COPY && work->copy.host == HD_HOST_STAGED)
        timeline_spend(timeline, stage(timeline, &work->copy));
    if (work->visibility == SIM_SIGNALS)
        unawaited_queue_signal(&timeline->unawaited);
    else if (work->kind == WORK_LAUNCH)
        unawaited_queue_launch(&timeline->unawaited, work->grid, work->serial);
}

// To the host, such work is a part of its branch.
static void take_from_branch(const Work *chooser, Work *work) {
    work->is_in_graph = true;
    work->serial = chooser->serial;
    work->queued = chooser->queued;
    work->lag = chooser->lag;
}

static HdAddress workspace_of(Timeline *timeline, Stream *stream) {
    if (!stream->workspace)
        stream->workspace = memory_allocate(&timeline->chip->memory, HEAP_SCRATCH, WORKSPACE_BYTES,
                                            HD_MEMORY_SCRATCH, "a grid's barrier");
    if (!stream->workspace) fail_input("the device has no memory left for a grid's barrier");
    return stream->workspace;
}

static void enrol_grid(Timeline *timeline, Stream *stream, const Work *work) {
    const GpuModel *model = timeline->chip->model;
    Grid *grid = work->grid;
    grid->launch_cycles = is_node(timeline, work) ? model->graph_node_cycles : model->launch_cycles;
    grid->index = timeline->launch_count++;
    if (grid->launch.is_cooperative) grid->workspace = workspace_of(timeline, stream);
}

void timeline_queue(Timeline *timeline, HdStream stream, Work work) {
    Arena *arena = timeline->chip->arena;
    while (timeline->streams.count <= stream) VECTOR_PUSH(arena, timeline->streams, (Stream){0});
    Stream *queue = &timeline->streams.items[stream];
    work.visibility = visibility_of(timeline, &work);
    timeline->visible[work.visibility]++;
    if (timeline->chooser)
        take_from_branch(timeline->chooser, &work);
    else
        take_from_host(timeline, &work);
    if (work.kind == WORK_LAUNCH) enrol_grid(timeline, queue, &work);
    if (work.kind == WORK_RECORD || work.kind == WORK_AWAIT)
        timeline->events.items[work.event - 1].holders++;
    if (!stream_head(queue)) VECTOR_PUSH(arena, timeline->busy_streams, stream);
    if (!queue->is_unawaited) VECTOR_PUSH(arena, timeline->unawaited_streams, stream);
    queue->is_unawaited = true;
    VECTOR_PUSH(arena, queue->work, work);
}

HdEvent timeline_record(Timeline *timeline, HdStream stream) {
    IndexVector *spare = &timeline->spare_events;
    if (!spare->count) VECTOR_PUSH(timeline->chip->arena, timeline->events, (Event){0});
    HdEvent event = spare->count ? spare->items[--spare->count] : timeline->events.count;
    timeline->events.items[event - 1] =
        (Event){{NEVER, 0}, timeline->host.queued + 1, stream, .holders = 1};
    timeline_queue(timeline, stream, (Work){WORK_RECORD, .event = event});
    return event;
}

void timeline_release_event(Timeline *timeline, HdEvent event) {
    if (event && --timeline->events.items[event - 1].holders == 0)
        VECTOR_PUSH(timeline->chip->arena, timeline->spare_events, (uint32_t)event);
}

void timeline_mark_graph(Timeline *timeline, bool is_inside) {
    if (is_inside) timeline_spend(timeline, timeline->chip->model->graph_call_us);
    timeline->is_in_graph = is_inside;
}

// Work that the program could notice may be run while the host is still queuing more. What follows
// it would then be there or not by chance, so it is left out.
static QueuedGrids read_queue(void *context, Arena *arena) {
    const Timeline *timeline = context;
    uint64_t end = UINT64_MAX;
    VECTOR_EACH (busy, timeline->busy_streams) {
        const Stream *stream = &timeline->streams.items[*busy];
        for (uint32_t i = stream->head; i < stream->work.count; i++)
            if (stream->work.items[i].visibility != SIM_UNSEEN)
                end = MIN(end, stream->work.items[i].serial);
    }
    QueuedGrids grids = {0};
    VECTOR_EACH (busy, timeline->busy_streams) {
        const Stream *stream = &timeline->streams.items[*busy];
        for (uint32_t i = stream->head + stream->is_running; i < stream->work.count; i++) {
            const Work *work = &stream->work.items[i];
            if (work->serial <= end && work->kind == WORK_LAUNCH && work->grid->timed)
                VECTOR_PUSH(arena, grids, work->grid);
        }
    }
    return grids;
}

void timeline_show_queue(Timeline *timeline) {
    if (timeline->chip->sampler) sampler_watch_queue(timeline->chip->sampler, read_queue, timeline);
}

SimVisibility sim_visibility(HdDevice *device) {
    const uint64_t *visible = timeline_of(device)->visible;
    return visible[SIM_SIGNALS] ? SIM_SIGNALS : visible[SIM_VISIBLE] ? SIM_VISIBLE : SIM_UNSEEN;
}
