#include "runtime/core/work.h"

#include "runtime/core/runtime.h"

static bool moves_nothing(const Work *work) {
    return (work->kind == WORK_COPY && extent_is_empty(work->copy.extent)) ||
           (work->kind == WORK_FILL && extent_is_empty(work->fill.extent));
}

static Status check_signal(Runtime *runtime, const HdSignal *signal) {
    PlaceKind kind = memory_locate(runtime, signal->address).kind;
    if (kind != PLACE_PAGEABLE && kind != PLACE_MANAGED && signal->address % signal->bytes == 0)
        return STATUS_OK;
    return REFUSE_VALUE(runtime, "%#lx is no aligned address in device or pinned memory",
                        signal->address);
}

Status work_check(Runtime *runtime, const Work *work) {
    if (moves_nothing(work)) return REFUSE_VALUE(runtime, "it moves no bytes");
    HdDim cluster;
    Event *event;
    Resource *resource;
    switch (work->kind) {
    case WORK_LAUNCH: return launch_check(runtime, &work->launch, &cluster);
    case WORK_COPY: return copy_check(runtime, &work->copy);
    case WORK_FILL: return fill_check(runtime, &work->fill);
    case WORK_HOST:
        return work->host.function ? STATUS_OK : REFUSE_VALUE(runtime, "its function is null");
    case WORK_SIGNAL: return check_signal(runtime, &work->signal);
    case WORK_RECORD:
    case WORK_AWAIT: return event_find(runtime, work->event, &event);
    case WORK_CHILD: return graph_require_copyable(runtime, work->bodies.graphs[0]);
    case WORK_CONDITIONAL:
        return resource_find(runtime, work->bodies.condition, RESOURCE_CONDITION, &resource);
    case WORK_FREE: return resource_find(runtime, work->memory.address, RESOURCE_MEMORY, &resource);
    default: return STATUS_OK;
    }
}

static Status call_host(Runtime *runtime, const Work *work, Handle stream) {
    HdStream number;
    TRY(work_check(runtime, work));
    TRY(stream_begin_work(runtime, stream, &number));
    port_call_host(runtime, number, &work->host);
    return STATUS_OK;
}

static Status run_signal(Runtime *runtime, HdSignal signal, Handle stream) {
    HdStream number;
    TRY(check_signal(runtime, &signal));
    Place place = memory_locate(runtime, signal.address);
    TRY(memory_device_address(runtime, place, &signal.address));
    TRY(stream_begin_work(runtime, stream, &number));
    if (place.is_registered) TRY(memory_update_mirrors(runtime, HD_HOST_TO_DEVICE));
    runtime->device->signal(runtime->device, number, &signal);
    return place.is_registered ? memory_update_mirrors(runtime, HD_DEVICE_TO_HOST) : STATUS_OK;
}

static Status run(Runtime *runtime, const Work *work, Handle stream, Waiting waiting) {
    switch (work->kind) {
    case WORK_LAUNCH: return launch_run(runtime, &work->launch, stream);
    case WORK_COPY: return copy_run(runtime, &work->copy, stream, waiting);
    case WORK_FILL: return fill_run(runtime, &work->fill, stream, waiting);
    case WORK_HOST: return call_host(runtime, work, stream);
    case WORK_SIGNAL: return run_signal(runtime, work->signal, stream);
    case WORK_RECORD: return event_record(runtime, work->event, stream);
    case WORK_AWAIT: return event_await(runtime, work->event, stream);
    case WORK_CHILD: return graph_run_nodes(runtime, work->bodies.graphs[0], stream);
    case WORK_CONDITIONAL: return graph_run_conditional(runtime, work, stream);
    case WORK_ALLOCATE: return graph_memory_allocate(runtime, work->memory.address, stream);
    case WORK_FREE: return graph_memory_free(runtime, work->memory.address, stream);
    default: return STATUS_OK;
    }
}

Status work_submit(Runtime *runtime, const Work *work, Handle stream, Waiting waiting) {
    Stream *found;
    TRY(stream_find(runtime, stream, &found));
    if (moves_nothing(work)) return STATUS_OK;
    if (found->capture && waiting == ASYNCHRONOUS) return capture_work(runtime, found, work);
    return run(runtime, work, stream, waiting);
}
