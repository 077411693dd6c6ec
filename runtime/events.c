// Events. Their times are the device's, so on the simulator a program measures simulated time.
#include "runtime/capture.h"
#include "runtime/streams.h"

typedef struct {
    bool exists, is_recorded, has_timing;
    HdEvent point;
    CapturePoint captured; // if it was last recorded in a capture
} Event;

// A handle is an index from here on, and is never given out twice.
enum { FIRST_HANDLE = 0x10000 };

static VECTOR(Event) events;

void events_reset(void) {
    VECTOR_EACH (event, events) event->exists = false;
}

static cudaError_t find(cudaEvent_t handle, Event **event) {
    uintptr_t index = (uintptr_t)handle - FIRST_HANDLE;
    *event = index < events.count && events.items[index].exists ? &events.items[index] : NULL;
    if (*event) return cudaSuccess;
    fail_call(cudaErrorInvalidResourceHandle, "event %p was destroyed or never created",
              (void *)handle);
    return cudaErrorInvalidResourceHandle;
}

static cudaError_t create(cudaEvent_t *handle, unsigned flags) {
    TRY(require_flags(flags,
                      cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess));
    TRY(GIVE(handle, (cudaEvent_t)((uintptr_t)events.count + FIRST_HANDLE)));
    Event event = {.exists = true, .has_timing = !(flags & cudaEventDisableTiming)};
    VECTOR_PUSH(context.process_arena, events, event);
    return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
    return API_CALL(create(event, cudaEventDefault));
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    return API_CALL(create(event, flags));
}

static cudaError_t destroy(cudaEvent_t handle) {
    Event *event;
    TRY(find(handle, &event));
    event->exists = false;
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    return API_CALL(destroy(event));
}

static cudaError_t record(cudaEvent_t handle, cudaStream_t stream_handle, unsigned flags) {
    Event *event;
    HdStream stream;
    TRY(require_flags(flags, cudaEventRecordDefault));
    TRY(find(handle, &event));
    if (is_capturing(stream_handle)) {
        event->captured = capture_point(stream_handle);
        event->is_recorded = false;
        return cudaSuccess;
    }
    TRY(streams_begin_work(stream_handle, &stream));
    event->captured.capture = NULL;
    event->point = context.device->record(context.device, stream);
    event->is_recorded = true;
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return API_CALL(record(event, stream, cudaEventRecordDefault));
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
    return API_CALL(record(event, stream, flags));
}

static cudaError_t await(cudaStream_t stream_handle, cudaEvent_t handle, unsigned flags) {
    Event *event;
    HdStream stream;
    TRY(require_flags(flags, cudaEventWaitDefault));
    TRY(find(handle, &event));
    if (event->captured.capture) return capture_join(stream_handle, event->captured);
    if (is_capturing(stream_handle))
        return event->is_recorded ? capture_spoil(stream_handle, cudaErrorStreamCaptureIsolation,
                                                  "its event was recorded outside the capture")
                                  : cudaSuccess;
    TRY(streams_begin_work(stream_handle, &stream));
    if (event->is_recorded) context.device->await(context.device, stream, event->point);
    return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    return API_CALL(await(stream, event, flags));
}

static cudaError_t finish(cudaEvent_t handle) {
    Event *event;
    TRY(find(handle, &event));
    if (event->captured.capture)
        return fail_call(cudaErrorCapturedEvent, "its event was last recorded in a capture");
    return event->is_recorded ? context_finish(event->point, NULL) : cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return API_CALL(finish(event));
}

// Like cudaStreamQuery, this waits.
cudaError_t cudaEventQuery(cudaEvent_t event) {
    return API_CALL(finish(event));
}

static cudaError_t time_of(cudaEvent_t handle, double *seconds) {
    Event *event;
    TRY(find(handle, &event));
    if (event->is_recorded && event->has_timing) return context_finish(event->point, seconds);
    return fail_call(cudaErrorInvalidResourceHandle, "one of the events %s",
                     event->has_timing ? "was never recorded" : "has its timing disabled");
}

static cudaError_t measure(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
    double from = 0, to = 0;
    TRY(time_of(start, &from));
    TRY(time_of(end, &to));
    return GIVE(milliseconds, (float)((to - from) * 1e3));
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
    return API_CALL(measure(milliseconds, start, end));
}

cudaError_t cudaEventElapsedTime_v2(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
    return cudaEventElapsedTime(milliseconds, start, end);
}
