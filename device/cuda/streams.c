// Streams, copies, and the device's clock. The driver gives the time between two events as a float,
// so each point is measured from the one before it, and its event is then used again.
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "device/cuda/gpu.h"
#include "device/fill.h"

CuStream gpu_stream(Gpu *gpu, HdStream stream) {
    while (gpu->streams.count <= stream) VECTOR_PUSH(gpu->arena, gpu->streams, NULL);
    if (!gpu->streams.items[stream])
        GPU_CALL(gpu, stream_create, &gpu->streams.items[stream], CU_STREAM_NON_BLOCKING);
    return gpu->streams.items[stream];
}

static HdEvent record_in(Gpu *gpu, CuStream stream) {
    Point point = {.seconds = -gpu->skipped_seconds};
    if (gpu->spare_events.count)
        point.event = gpu->spare_events.items[--gpu->spare_events.count];
    else
        GPU_CALL(gpu, event_create, &point.event, 0);
    GPU_CALL(gpu, event_record, point.event, stream);
    *ORDERED_ADD(gpu->arena, &gpu->points, ++gpu->last_point, Point) = point;
    return gpu->last_point;
}

Point *gpu_point(const Gpu *gpu, HdEvent event) {
    return ordered_find(&gpu->points, event);
}

void gpu_forget(Gpu *gpu, HdEvent event) {
    if (!event) return;
    Point *point = gpu_point(gpu, event);
    point->is_forgotten = true;
    if (!point->event) ordered_remove(&gpu->points, event);
}

// A point in each stream tells when the device falls idle, so that nothing need wait for it.
static void pause_clock(HdDevice *device) {
    Gpu *gpu = gpu_enter(device);
    if (gpu->paused || device->fault) return;
    gpu->paused = record_in(gpu, gpu->own_stream);
    VECTOR_EACH (stream, gpu->streams)
        if (*stream) record_in(gpu, *stream);
}

static void resume_clock(Gpu *gpu) {
    HdEvent first = gpu->paused;
    if (!first) return;
    gpu->paused = 0;
    HdEvent now = record_in(gpu, gpu->own_stream);
    GPU_CALL(gpu, stream_finish, gpu->own_stream);
    gpu_poll(gpu);
    double idle = gpu->first_unreached <= now ? 0 : INFINITY; // the device may still be busy
    for (HdEvent each = first; each < now; each++) {
        idle = fmin(idle, gpu_seconds(gpu, now) - gpu_seconds(gpu, each));
        gpu_forget(gpu, each);
    }
    gpu_forget(gpu, now);
    gpu->skipped_seconds += fmax(idle, 0);
}

static void note_write(Gpu *gpu, HdAddress address) {
    VECTOR_EACH (constant, gpu->constants)
        gpu->constant_writes += address - constant->address < constant->bytes;
}

static CuRows rows_at(uint64_t address, uint64_t pitch, bool is_host) {
    return (CuRows){.memory_type = is_host ? CU_MEMORY_HOST : CU_MEMORY_UNIFIED,
                    .host = address,
                    .device = address,
                    .pitch = pitch};
}

// The driver's copies are not timed, since the events round each would slow small ones down.
static void report_transfer(Gpu *gpu, HdTransferRecord record, HdAddress on_device) {
    const HdListener *listener = &gpu->options.listener;
    const Heap *scratch = &gpu->heaps[HEAP_SCRATCH];
    record.is_scratch = on_device >= scratch->base && on_device < scratch->end;
    if (listener->transferred) listener->transferred(listener->context, &record);
}

static void copy(HdDevice *device, HdStream stream, const HdCopy *what) {
    Gpu *gpu = gpu_enter(device);
    CuStream queue = gpu_stream(gpu, stream);
    gpu_require_driver();
    if (!what->bytes) return;
    resume_clock(gpu);
    note_write(gpu, what->to);
    static const HdTransferKind kinds[] = {[HD_HOST_TO_DEVICE] = HD_TRANSFER_TO_DEVICE,
                                           [HD_DEVICE_TO_HOST] = HD_TRANSFER_TO_HOST,
                                           [HD_DEVICE_TO_DEVICE] = HD_TRANSFER_WITHIN_DEVICE};
    bool is_pageable = what->direction != HD_DEVICE_TO_DEVICE && what->host != HD_HOST_PINNED;
    report_transfer(gpu,
                    (HdTransferRecord){kinds[what->direction], stream, what->rows * what->bytes,
                                       .is_pageable = is_pageable},
                    what->direction == HD_DEVICE_TO_HOST ? what->from : what->to);
    gpu_read_surfaces(gpu, (Rows){what->from, what->bytes, what->rows, what->from_pitch}, queue);
    if (what->rows > 1 &&
        MAX(what->to_pitch, what->from_pitch) <= gpu_attribute(gpu, CU_DEVICE_MAX_PITCH)) {
        CuRowCopy rows = {
            rows_at(what->from, what->from_pitch, what->direction == HD_HOST_TO_DEVICE),
            rows_at(what->to, what->to_pitch, what->direction == HD_DEVICE_TO_HOST), what->bytes,
            what->rows};
        GPU_CALL(gpu, copy_rows, &rows, queue);
    } else {
        for (uint64_t row = 0; row < what->rows; row++)
            GPU_CALL(gpu, copy, what->to + row * what->to_pitch,
                     what->from + row * what->from_pitch, what->bytes, queue);
    }
    gpu_update_arrays(gpu, (Rows){what->to, what->bytes, what->rows, what->to_pitch}, queue);
}

static void fill_rows(HdDevice *device, HdStream stream, const HdFill *what) {
    Gpu *gpu = gpu_enter(device);
    CuStream queue = gpu_stream(gpu, stream);
    uint32_t size = fill_element_bytes(what->word);
    resume_clock(gpu);
    note_write(gpu, what->address);
    for (uint64_t row = 0, count = what->bytes / size; row < what->rows && count; row++) {
        HdAddress to = what->address + row * what->pitch;
        if (size == 1) GPU_CALL(gpu, fill, to, (uint8_t)what->word, count, queue);
        if (size == 2) GPU_CALL(gpu, fill_halves, to, (uint16_t)what->word, count, queue);
        if (size == 4) GPU_CALL(gpu, fill_words, to, what->word, count, queue);
    }
    HdTransferRecord record = {HD_TRANSFER_FILL, stream, .bytes = what->rows * what->bytes};
    report_transfer(gpu, record, what->address);
}

static void fill(HdDevice *device, HdStream stream, HdAddress address, uint8_t value,
                 uint64_t bytes) {
    fill_rows(device, stream, &(HdFill){address, bytes, .rows = 1, .word = fill_word(value, 1)});
}

static void queue_signal(HdDevice *device, HdStream stream, const HdSignal *signal) {
    Gpu *gpu = gpu_enter(device);
    CuStream queue = gpu_stream(gpu, stream);
    HdAddress address = signal->address;
    bool is_word = signal->bytes == sizeof(uint32_t), writes = signal->kind == HD_SIGNAL_WRITE;
    resume_clock(gpu);
    if (writes) note_write(gpu, address);
    if (writes && is_word) GPU_CALL(gpu, write_word, queue, address, (uint32_t)signal->value, 0);
    if (writes && !is_word) GPU_CALL(gpu, write_pair, queue, address, signal->value, 0);
    if (!writes && is_word)
        GPU_CALL(gpu, await_word, queue, address, (uint32_t)signal->value, signal->kind);
    if (!writes && !is_word) GPU_CALL(gpu, await_pair, queue, address, signal->value, signal->kind);
}

// These two are hints, which a GPU that cannot migrate pages on demand refuses.
static void prefetch(HdDevice *device, HdStream stream, HdAddress address, uint64_t bytes,
                     HdDirection direction) {
    Gpu *gpu = gpu_enter(device);
    resume_clock(gpu);
    gpu->driver.prefetch(address, bytes,
                         direction == HD_DEVICE_TO_HOST ? CU_DEVICE_CPU : gpu->ordinal,
                         gpu_stream(gpu, stream));
}

static void advise(HdDevice *device, HdAddress address, uint64_t bytes, HdAdvice advice,
                   bool holds) {
    int set = advice == HD_ADVICE_READ_MOSTLY ? CU_ADVISE_READ_MOSTLY : CU_ADVISE_LOCATION;
    gpu_enter(device)->driver.advise(address, bytes, holds ? set : set + 1, CU_DEVICE_CPU);
}

typedef struct {
    HdHostFunction *function;
    void *data;
} Call;

static void call_back(CuStream stream, CuResult status, void *data) {
    (void)stream;
    Call call = *(Call *)data;
    free(data);
    call.function(call.data, gpu_fault_kind(status));
}

static void call(HdDevice *device, HdStream stream, HdHostFunction *function, void *data) {
    Gpu *gpu = gpu_enter(device);
    resume_clock(gpu);
    CuStream queue = gpu_stream(gpu, stream);
    Call *kept = malloc(sizeof *kept);
    if (!kept) fail_input("there is no memory left to queue a host function");
    *kept = (Call){function, data};
    if (!GPU_CALL(gpu, stream_call, queue, call_back, kept, 0)) free(kept);
}

static HdEvent record(HdDevice *device, HdStream stream) {
    Gpu *gpu = gpu_enter(device);
    resume_clock(gpu);
    return record_in(gpu, gpu_stream(gpu, stream));
}

static void forget(HdDevice *device, HdEvent event) {
    gpu_forget((Gpu *)device, event);
}

static bool gpu_has_reached(const Gpu *gpu, HdEvent event) {
    return !gpu_point(gpu, event)->event;
}

double gpu_seconds(const Gpu *gpu, HdEvent event) {
    return gpu_point(gpu, event)->seconds;
}

static void await(HdDevice *device, HdStream stream, HdEvent event) {
    Gpu *gpu = gpu_enter(device);
    if (!gpu_has_reached(gpu, event))
        GPU_CALL(gpu, stream_await, gpu_stream(gpu, stream), gpu_point(gpu, event)->event, 0);
}

static void note_reached(Gpu *gpu, Point *point) {
    float milliseconds = 0;
    GPU_CALL(gpu, event_elapsed, &milliseconds, gpu->anchor.event, point->event);
    VECTOR_PUSH(gpu->arena, gpu->spare_events, gpu->anchor.event);
    gpu->anchor =
        (Point){.event = point->event, .seconds = gpu->anchor.seconds + milliseconds / 1e3};
    point->event = NULL;
    point->seconds += gpu->anchor.seconds;
    if (point->is_forgotten) ordered_remove(&gpu->points, ordered_key(point));
}

void gpu_poll(Gpu *gpu) {
    for (; !gpu->device.fault && gpu->first_unreached <= gpu->last_point; gpu->first_unreached++) {
        Point *point = gpu_point(gpu, gpu->first_unreached);
        if (!point || !point->event) continue;
        CuResult result = gpu->driver.event_query(point->event);
        if (result == CU_NOT_READY || !gpu_check(gpu, result, "event_query")) break;
        note_reached(gpu, point);
    }
    gpu_report_launches(gpu);
}

static void poll_and_raise(Gpu *gpu) {
    gpu_poll(gpu);
    if (gpu->device.fault) hd_fail(HD_ERROR_FAULT, "%s", gpu->fault_message);
}

static double finish(HdDevice *device, HdEvent event) {
    Gpu *gpu = gpu_enter(device);
    if (!gpu_has_reached(gpu, event)) GPU_CALL(gpu, event_finish, gpu_point(gpu, event)->event);
    poll_and_raise(gpu);
    // An earlier point of another stream may still be ahead.
    if (!gpu_has_reached(gpu, event)) note_reached(gpu, gpu_point(gpu, event));
    return gpu_seconds(gpu, event);
}

static void synchronize(HdDevice *device) {
    Gpu *gpu = gpu_enter(device);
    gpu_check(gpu, gpu->driver.synchronize(), "synchronize");
    poll_and_raise(gpu);
}

static bool answer(Gpu *gpu, CuResult result) {
    if (result == CU_NOT_READY) return false;
    gpu_check(gpu, result, "query");
    poll_and_raise(gpu);
    return true;
}

// The driver prints what kernels have printed only in a call that waits, so a query that succeeds
// is followed by one. It returns at once.
static bool has_reached(HdDevice *device, HdEvent event) {
    Gpu *gpu = gpu_enter(device);
    CuEvent asked = gpu_has_reached(gpu, event) ? gpu->anchor.event : gpu_point(gpu, event)->event;
    CuResult result = gpu->driver.event_query(asked);
    return answer(gpu, result == CU_OK ? gpu->driver.event_finish(asked) : result);
}

static bool is_idle(HdDevice *device, HdStream stream) {
    Gpu *gpu = gpu_enter(device);
    CuStream asked = gpu_stream(gpu, stream);
    CuResult result = gpu->driver.stream_query(asked);
    return answer(gpu, result == CU_OK ? gpu->driver.stream_finish(asked) : result);
}

void gpu_open_streams(Gpu *gpu) {
    GPU_CALL(gpu, stream_create, &gpu->own_stream, CU_STREAM_NON_BLOCKING);
    GPU_CALL(gpu, event_create, &gpu->anchor.event, 0);
    GPU_CALL(gpu, event_record, gpu->anchor.event, gpu->own_stream);
    GPU_CALL(gpu, event_finish, gpu->anchor.event);
    ORDERED_ADD(gpu->arena, &gpu->points, 0, Point);
    HdDevice *device = &gpu->device;
    device->launch = gpu_launch;
    device->copy = copy;
    device->fill = fill;
    device->fill_rows = fill_rows;
    device->signal = queue_signal;
    device->record = record;
    device->forget = forget;
    device->await = await;
    device->pause_clock = pause_clock;
    device->call = call;
    device->prefetch = prefetch;
    device->advise = advise;
    device->has_reached = has_reached;
    device->is_idle = is_idle;
    device->finish = finish;
    device->synchronize = synchronize;
}

void gpu_close_streams(Gpu *gpu) {
    const Driver *driver = &gpu->driver;
    ORDERED_EACH (Point, point, &gpu->points)
        if (point->event) driver->event_destroy(point->event);
    VECTOR_EACH (event, gpu->spare_events) driver->event_destroy(*event);
    driver->event_destroy(gpu->anchor.event);
    VECTOR_EACH (stream, gpu->streams)
        if (*stream) driver->stream_destroy(*stream);
    driver->stream_destroy(gpu->own_stream);
}
