#include "runtime/streams.h"

#include "runtime/capture.h"
#include "runtime/graph.h"

enum {
    // Reusing a slot orders the new stream after the old one's work, so it is put off.
    FRESH_SLOTS = 128,
    SLOT_BITS = 24,
    GREATEST_PRIORITY = -5,
};

// Its index is the device's number for it.
typedef struct {
    uint64_t id; // unique in the process, so that a stale handle is known; 0 when destroyed
    unsigned flags;
    int priority;
    bool holds_up_legacy;      // it has work that the legacy stream has not yet been told to await
    uint64_t legacy_work_seen; // how much of the legacy stream's work it has been told to await
} Stream;

_Thread_local bool default_stream_is_per_thread;

static VECTOR(Stream) streams;
static uint64_t last_id = 1, legacy_work;
static uint32_t last_reused;
static _Thread_local cudaStream_t thread_stream;

static void add_legacy_stream(void) {
    if (!streams.count) VECTOR_PUSH(context.arena, streams, (Stream){.id = 1});
}

static uint32_t free_slot(void) {
    add_legacy_stream();
    for (uint32_t tried = 0; streams.count >= FRESH_SLOTS && tried < streams.count; tried++) {
        last_reused = (last_reused + 1) % streams.count;
        if (!streams.items[last_reused].id) return last_reused;
    }
    VECTOR_PUSH(context.arena, streams, (Stream){0});
    return streams.count - 1;
}

cudaError_t streams_create(cudaStream_t *handle, unsigned flags, int priority) {
    if (!handle) return fail_null_result();
    TRY(require_flags(flags, cudaStreamNonBlocking));
    uint32_t slot = free_slot();
    if (slot >> SLOT_BITS)
        return fail_call(cudaErrorMemoryAllocation, "there are too many streams");
    Stream *stream = &streams.items[slot];
    stream->id = ++last_id;
    stream->flags = flags;
    stream->priority = MIN(0, MAX(priority, GREATEST_PRIORITY));
    *handle = (cudaStream_t)(uintptr_t)(stream->id << SLOT_BITS | slot);
    return cudaSuccess;
}

static Stream *created_stream(cudaStream_t handle) {
    uintptr_t slot = (uintptr_t)handle & ((1 << SLOT_BITS) - 1),
              id = (uintptr_t)handle >> SLOT_BITS;
    return id && slot < streams.count && streams.items[slot].id == id ? &streams.items[slot] : NULL;
}

static cudaError_t fail_handle(cudaStream_t handle) {
    return fail_call(cudaErrorInvalidResourceHandle, "stream %p was destroyed or never created",
                     (void *)handle);
}

static cudaError_t find(cudaStream_t handle, Stream **stream) {
    add_legacy_stream();
    if (!handle) handle = default_stream_is_per_thread ? cudaStreamPerThread : cudaStreamLegacy;
    if (handle == cudaStreamPerThread) {
        if (!created_stream(thread_stream))
            TRY(streams_create(&thread_stream, cudaStreamDefault, 0));
        handle = thread_stream;
    }
    *stream = handle == cudaStreamLegacy ? &streams.items[LEGACY_STREAM] : created_stream(handle);
    return *stream ? cudaSuccess : fail_handle(handle);
}

cudaError_t streams_require(cudaStream_t handle) {
    Stream *stream;
    return find(handle, &stream);
}

cudaError_t streams_identify(cudaStream_t handle, HdStream *number, bool *is_blocking) {
    Stream *stream;
    TRY(find(handle, &stream));
    *number = (HdStream)(stream - streams.items);
    *is_blocking = !(stream->flags & cudaStreamNonBlocking);
    return cudaSuccess;
}

static cudaError_t require_uncaptured(cudaStream_t handle) {
    if (!is_capturing(handle)) return cudaSuccess;
    return capture_spoil(handle, cudaErrorStreamCaptureUnsupported, "its stream is being captured");
}

static void order_after(HdStream later, HdStream earlier) {
    HdDevice *device = context.device;
    device->await(device, later, device->record(device, earlier));
}

cudaError_t streams_begin_work(cudaStream_t handle, HdStream *number) {
    Stream *stream;
    TRY(find(handle, &stream));
    *number = (HdStream)(stream - streams.items);
    TRY(require_uncaptured(handle));
    if (*number == LEGACY_STREAM) {
        TRY(capture_require_none(true));
        for (HdStream other = LEGACY_STREAM + 1; other < streams.count; other++) {
            if (streams.items[other].holds_up_legacy) order_after(LEGACY_STREAM, other);
            streams.items[other].holds_up_legacy = false;
        }
        legacy_work++;
    } else if (!(stream->flags & cudaStreamNonBlocking)) {
        if (stream->legacy_work_seen != legacy_work) order_after(*number, LEGACY_STREAM);
        stream->legacy_work_seen = legacy_work;
        stream->holds_up_legacy = true;
    }
    return cudaSuccess;
}

cudaError_t streams_finish(HdStream stream) {
    return context_finish(context.device->record(context.device, stream), NULL);
}

bool streams_are_several(void) {
    return streams.count > 1;
}

void streams_reset(void) {
    streams.items = NULL;
    streams.count = streams.capacity = 0;
    legacy_work = 0;
    events_reset();
    captures_reset();
    graphs_reset();
}

cudaError_t cudaStreamCreate(cudaStream_t *stream) {
    return API_CALL(streams_create(stream, cudaStreamDefault, 0));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    return API_CALL(streams_create(stream, flags, 0));
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority) {
    return API_CALL(streams_create(stream, flags, priority));
}

cudaError_t streams_destroy(cudaStream_t handle) {
    Stream *stream = created_stream(handle);
    if (!stream) return fail_handle(handle);
    stream->id = 0;
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    return API_CALL(streams_destroy(stream));
}

static cudaError_t synchronize(cudaStream_t handle) {
    Stream *stream;
    TRY(find(handle, &stream));
    HdStream number = (HdStream)(stream - streams.items);
    TRY(require_uncaptured(handle));
    if (number == LEGACY_STREAM) TRY(streams_begin_work(handle, &number));
    return streams_finish(number);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return API_CALL(synchronize(stream));
}

// The device works only while the host waits, so a query that did not wait could never succeed.
cudaError_t cudaStreamQuery(cudaStream_t stream) {
    return API_CALL(synchronize(stream));
}

// Any of the results may be NULL, but not all.
static cudaError_t describe(cudaStream_t handle, unsigned *flags, int *priority,
                            unsigned long long *id) {
    Stream *stream;
    TRY(find(handle, &stream));
    if (flags) return GIVE(flags, stream->flags);
    if (priority) return GIVE(priority, stream->priority);
    return GIVE(id, stream->id);
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned *flags) {
    return API_CALL(describe(stream, flags, NULL, NULL));
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int *priority) {
    return API_CALL(describe(stream, NULL, priority, NULL));
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long *id) {
    return API_CALL(describe(stream, NULL, NULL, id));
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int *device) {
    return API_CALL(streams_require(stream) ? fail_handle(stream) : GIVE(device, 0));
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
    if (least) *least = 0;
    if (greatest) *greatest = GREATEST_PRIORITY;
    return API_CALL(cudaSuccess);
}

// A host function runs in the caller's thread, once the work before it has run.
static cudaError_t reach_host_function(cudaStream_t handle, bool is_given, unsigned flags) {
    if (!is_given) return fail_call(cudaErrorInvalidValue, "its function is null");
    HdStream stream;
    TRY(require_flags(flags, 0));
    TRY(streams_begin_work(handle, &stream));
    streams_finish(stream);
    return cudaSuccess;
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void *data,
                                  unsigned flags) {
    TRY(API_CALL(reach_host_function(stream, callback != NULL, flags)));
    callback(stream, API_CALL(cudaSuccess), data);
    return cudaSuccess;
}

static cudaError_t take_host_function(cudaStream_t handle, struct cudaHostNodeParams host,
                                      bool *is_captured) {
    *is_captured = host.fn && is_capturing(handle);
    return *is_captured ? capture_work(handle, &(Work){cudaGraphNodeTypeHost, .host = host})
                        : reach_host_function(handle, host.fn != NULL, 0);
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *data) {
    bool is_captured = false;
    TRY(API_CALL(
        take_host_function(stream, (struct cudaHostNodeParams){function, data}, &is_captured)));
    if (!is_captured && API_CALL(cudaSuccess) == cudaSuccess) function(data);
    return cudaSuccess;
}
