// Copies and fills. Each is a box of bytes: one row for the plain calls, one slice for the 2D ones.
#include <string.h>

#include "runtime/capture.h"
#include "runtime/memory.h"
#include "runtime/modules.h"
#include "runtime/streams.h"

// How a call is ordered: in which stream, and whether it may return before its work is done.
typedef struct {
    cudaStream_t stream;
    bool is_async;
    Work *description; // if this is set, the call is only checked, and described there
} Queuing;

static const Queuing BLOCKING = {NULL, false, NULL};

static Queuing queued(cudaStream_t stream) {
    return (Queuing){stream, true, NULL};
}

static bool is_for_graph(Queuing queuing) {
    return queuing.description || (queuing.is_async && is_capturing(queuing.stream));
}

static cudaError_t give_to_graph(Queuing queuing, Work work) {
    return queuing.description ? GIVE(queuing.description, work)
                               : capture_work(queuing.stream, &work);
}

static bool is_empty(struct cudaExtent extent) {
    return !extent.width || !extent.height || !extent.depth;
}

static bool is_on_device(Place place) {
    return place.type == cudaMemoryTypeDevice || place.type == cudaMemoryTypeManaged;
}

// The bytes from a box's first to its last, or SIZE_MAX if that overflows.
static size_t span_of(Box box, struct cudaExtent extent) {
    size_t rows, slices, span;
    bool overflows = __builtin_mul_overflow(box.pitch, extent.height - 1, &rows) ||
                     __builtin_mul_overflow(box.slice_pitch, extent.depth - 1, &slices) ||
                     __builtin_add_overflow(rows, slices, &span) ||
                     __builtin_add_overflow(span, extent.width, &span);
    return overflows ? SIZE_MAX : span;
}

static cudaError_t locate(const char *role, Box box, struct cudaExtent extent, bool must_be_known,
                          Place *place) {
    *place = memory_locate(box.pointer);
    if (box.pitch < extent.width && extent.height * extent.depth > 1)
        return fail_call(cudaErrorInvalidPitchValue,
                         "the %s has a pitch of %zu bytes, and rows of %zu", role, box.pitch,
                         extent.width);
    if (!box.pointer) return fail_call(cudaErrorInvalidValue, "the %s is null", role);
    if (place->type == cudaMemoryTypeUnregistered)
        return must_be_known
                   ? fail_call(cudaErrorInvalidValue, "the %s, %p, is in no live device allocation",
                               role, box.pointer)
                   : cudaSuccess;
    size_t offset = place->address - place->start, span = span_of(box, extent);
    if (span <= place->bytes - offset) return cudaSuccess;
    return fail_call(cudaErrorInvalidValue,
                     "the %s is %zu bytes from offset %zu of an allocation of %lu", role, span,
                     offset, place->bytes);
}

static void copy_on_host(const HdCopy *copy) {
    for (uint64_t row = 0; row < copy->rows; row++)
        memmove((void *)(uintptr_t)(copy->to + row * copy->to_pitch),
                (const void *)(uintptr_t)(copy->from + row * copy->from_pitch), copy->bytes);
}

// As under CUDA's unified addressing, the addresses decide the direction. `kind` only says which
// ends must be known to the device.
static cudaError_t copy_box(Box to, Box from, struct cudaExtent extent, enum cudaMemcpyKind kind,
                            Queuing queuing) {
    if (kind > cudaMemcpyDefault)
        return fail_call(cudaErrorInvalidMemcpyDirection, "%d is not a kind of copy", kind);
    if (is_empty(extent)) return streams_require(queuing.stream);
    Place target, source;
    HdStream stream;
    bool is_within = kind == cudaMemcpyDeviceToDevice;
    TRY(locate("destination", to, extent, is_within || kind == cudaMemcpyHostToDevice, &target));
    TRY(locate("source", from, extent, is_within || kind == cudaMemcpyDeviceToHost, &source));
    if (is_for_graph(queuing))
        return give_to_graph(
            queuing, (Work){cudaGraphNodeTypeMemcpy, .transfer = {to, from, extent, kind, 0, 0}});
    TRY(streams_begin_work(queuing.stream, &stream));

    bool is_on_host = !is_on_device(target) && !is_on_device(source);
    if (is_on_host) TRY(streams_finish(stream));
    HdDirection direction = !is_on_device(source)  ? HD_HOST_TO_DEVICE
                            : is_on_device(target) ? HD_DEVICE_TO_DEVICE
                                                   : HD_DEVICE_TO_HOST;
    for (size_t slice = 0; slice < extent.depth; slice++) {
        HdCopy copy = {direction,
                       target.address + slice * to.slice_pitch,
                       source.address + slice * from.slice_pitch,
                       extent.width,
                       extent.height,
                       to.pitch,
                       from.pitch};
        if (is_on_host)
            copy_on_host(&copy);
        else
            context.device->copy(context.device, stream, &copy);
    }

    // The program may reuse pageable memory as soon as the call returns.
    bool is_pageable =
        target.type == cudaMemoryTypeUnregistered || source.type == cudaMemoryTypeUnregistered;
    bool host_can_tell = target.type != cudaMemoryTypeDevice || source.type != cudaMemoryTypeDevice;
    return is_pageable || (!queuing.is_async && host_can_tell) ? streams_finish(stream)
                                                               : cudaSuccess;
}

static cudaError_t copy_rows(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                             size_t width, size_t height, enum cudaMemcpyKind kind,
                             Queuing queuing) {
    return copy_box((Box){to, to_pitch, 0}, (Box){from, from_pitch, 0},
                    make_cudaExtent(width, height, 1), kind, queuing);
}

static cudaError_t copy_bytes(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                              Queuing queuing) {
    return copy_rows(to, bytes, from, bytes, bytes, 1, kind, queuing);
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind) {
    return API_CALL(copy_bytes(to, from, bytes, kind, BLOCKING));
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
    return API_CALL(copy_bytes(to, from, bytes, kind, queued(stream)));
}

cudaError_t cudaMemcpy2D(void *to, size_t toPitch, const void *from, size_t fromPitch, size_t width,
                         size_t height, enum cudaMemcpyKind kind) {
    return API_CALL(copy_rows(to, toPitch, from, fromPitch, width, height, kind, BLOCKING));
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t toPitch, const void *from, size_t fromPitch,
                              size_t width, size_t height, enum cudaMemcpyKind kind,
                              cudaStream_t stream) {
    return API_CALL(copy_rows(to, toPitch, from, fromPitch, width, height, kind, queued(stream)));
}

static cudaError_t box_at(struct cudaPitchedPtr pitched, struct cudaPos position,
                          struct cudaExtent extent, Box *box) {
    size_t slice_pitch = pitched.pitch * pitched.ysize;
    uintptr_t first =
        (uintptr_t)pitched.ptr + position.z * slice_pitch + position.y * pitched.pitch + position.x;
    *box = (Box){pitched.ptr ? (const void *)first : NULL, pitched.pitch, slice_pitch};
    if (extent.depth <= 1 || position.y + extent.height <= pitched.ysize) return cudaSuccess;
    return fail_call(cudaErrorInvalidValue, "it reaches row %zu of slices that have %zu",
                     position.y + extent.height, pitched.ysize);
}

static cudaError_t copy_volume(const struct cudaMemcpy3DParms *copy, Queuing queuing) {
    if (!copy || copy->srcArray || copy->dstArray)
        return fail_call(cudaErrorInvalidValue,
                         "its parameters are null, or name an array; zero them first");
    Box to, from;
    TRY(box_at(copy->dstPtr, copy->dstPos, copy->extent, &to));
    TRY(box_at(copy->srcPtr, copy->srcPos, copy->extent, &from));
    return copy_box(to, from, copy->extent, copy->kind, queuing);
}

cudaError_t cudaMemcpy3D(const struct cudaMemcpy3DParms *copy) {
    return API_CALL(copy_volume(copy, BLOCKING));
}

cudaError_t cudaMemcpy3DAsync(const struct cudaMemcpy3DParms *copy, cudaStream_t stream) {
    return API_CALL(copy_volume(copy, queued(stream)));
}

static cudaError_t copy_to_peer(void *to, int to_device, const void *from, int from_device,
                                size_t bytes, Queuing queuing) {
    TRY(require_device(to_device));
    TRY(require_device(from_device));
    return copy_bytes(to, from, bytes, cudaMemcpyDeviceToDevice, queuing);
}

cudaError_t cudaMemcpyPeer(void *to, int toDevice, const void *from, int fromDevice, size_t bytes) {
    return API_CALL(copy_to_peer(to, toDevice, from, fromDevice, bytes, BLOCKING));
}

cudaError_t cudaMemcpyPeerAsync(void *to, int toDevice, const void *from, int fromDevice,
                                size_t bytes, cudaStream_t stream) {
    return API_CALL(copy_to_peer(to, toDevice, from, fromDevice, bytes, queued(stream)));
}

// Variables

// `usual` is the direction when the other end is on the host.
static cudaError_t copy_variable(const void *symbol, size_t offset, const void *other, size_t bytes,
                                 enum cudaMemcpyKind kind, enum cudaMemcpyKind usual,
                                 Queuing queuing) {
    HdAllocation variable;
    TRY(modules_find_variable(symbol, &variable));
    if (kind != usual && kind != cudaMemcpyDeviceToDevice && kind != cudaMemcpyDefault)
        return fail_call(cudaErrorInvalidMemcpyDirection, "the variable is on the device");
    if (offset > variable.bytes || bytes > variable.bytes - offset)
        return fail_call(cudaErrorInvalidValue,
                         "it copies %zu bytes from offset %zu of a variable of %lu", bytes, offset,
                         variable.bytes);
    void *place = (void *)(uintptr_t)(variable.address + offset);
    return usual == cudaMemcpyHostToDevice ? copy_bytes(place, other, bytes, kind, queuing)
                                           : copy_bytes((void *)other, place, bytes, kind, queuing);
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *from, size_t bytes, size_t offset,
                               enum cudaMemcpyKind kind) {
    return API_CALL(
        copy_variable(symbol, offset, from, bytes, kind, cudaMemcpyHostToDevice, BLOCKING));
}

cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *from, size_t bytes,
                                    size_t offset, enum cudaMemcpyKind kind, cudaStream_t stream) {
    return API_CALL(
        copy_variable(symbol, offset, from, bytes, kind, cudaMemcpyHostToDevice, queued(stream)));
}

cudaError_t cudaMemcpyFromSymbol(void *to, const void *symbol, size_t bytes, size_t offset,
                                 enum cudaMemcpyKind kind) {
    return API_CALL(
        copy_variable(symbol, offset, to, bytes, kind, cudaMemcpyDeviceToHost, BLOCKING));
}

cudaError_t cudaMemcpyFromSymbolAsync(void *to, const void *symbol, size_t bytes, size_t offset,
                                      enum cudaMemcpyKind kind, cudaStream_t stream) {
    return API_CALL(
        copy_variable(symbol, offset, to, bytes, kind, cudaMemcpyDeviceToHost, queued(stream)));
}

// One of the results is wanted.
static cudaError_t describe_variable(const void *symbol, void **pointer, size_t *bytes) {
    HdAllocation variable;
    TRY(modules_find_variable(symbol, &variable));
    return bytes ? GIVE(bytes, variable.bytes) : GIVE(pointer, (void *)(uintptr_t)variable.address);
}

cudaError_t cudaGetSymbolAddress(void **pointer, const void *symbol) {
    return API_CALL(describe_variable(symbol, pointer, NULL));
}

cudaError_t cudaGetSymbolSize(size_t *bytes, const void *symbol) {
    return API_CALL(describe_variable(symbol, NULL, bytes));
}

// Fills

static cudaError_t fill_box(Box box, int value, struct cudaExtent extent, Queuing queuing) {
    Place target;
    HdStream stream;
    TRY(locate("destination", box, extent, true, &target));
    if (is_for_graph(queuing))
        return give_to_graph(queuing,
                             (Work){cudaGraphNodeTypeMemset, .transfer = {.to = box,
                                                                          .extent = extent,
                                                                          .value = (uint8_t)value,
                                                                          .value_bytes = 1}});
    TRY(streams_begin_work(queuing.stream, &stream));
    if (target.is_registered) TRY(streams_finish(stream));

    if (box.pitch == extent.width)
        extent = make_cudaExtent(extent.width * extent.height, 1, extent.depth);
    for (size_t slice = 0; slice < extent.depth; slice++) {
        for (size_t row = 0; row < extent.height; row++) {
            uintptr_t address = target.address + slice * box.slice_pitch + row * box.pitch;
            if (target.is_registered)
                memset((void *)address, value, extent.width);
            else
                context.device->fill(context.device, stream, address, (uint8_t)value, extent.width);
        }
    }
    return queuing.is_async || target.type == cudaMemoryTypeDevice ? cudaSuccess
                                                                   : streams_finish(stream);
}

static cudaError_t fill(struct cudaPitchedPtr to, int value, struct cudaExtent extent,
                        Queuing queuing) {
    if (is_empty(extent)) return streams_require(queuing.stream);
    Box box;
    TRY(box_at(to, make_cudaPos(0, 0, 0), extent, &box));
    return fill_box(box, value, extent, queuing);
}

static cudaError_t fill_rows(void *to, size_t pitch, int value, size_t width, size_t height,
                             Queuing queuing) {
    return fill(make_cudaPitchedPtr(to, pitch, width, height), value,
                make_cudaExtent(width, height, 1), queuing);
}

cudaError_t cudaMemset(void *to, int value, size_t bytes) {
    return API_CALL(fill_rows(to, bytes, value, bytes, 1, BLOCKING));
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes, cudaStream_t stream) {
    return API_CALL(fill_rows(to, bytes, value, bytes, 1, queued(stream)));
}

cudaError_t cudaMemset2D(void *to, size_t pitch, int value, size_t width, size_t height) {
    return API_CALL(fill_rows(to, pitch, value, width, height, BLOCKING));
}

cudaError_t cudaMemset2DAsync(void *to, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream) {
    return API_CALL(fill_rows(to, pitch, value, width, height, queued(stream)));
}

cudaError_t cudaMemset3D(struct cudaPitchedPtr to, int value, struct cudaExtent extent) {
    return API_CALL(fill(to, value, extent, BLOCKING));
}

cudaError_t cudaMemset3DAsync(struct cudaPitchedPtr to, int value, struct cudaExtent extent,
                              cudaStream_t stream) {
    return API_CALL(fill(to, value, extent, queued(stream)));
}

// Nodes of graphs. One that moves no bytes is left as an empty node.

cudaError_t describe_copy(const struct cudaMemcpy3DParms *copy, Work *work) {
    work->type = cudaGraphNodeTypeEmpty;
    return copy_volume(copy, (Queuing){.description = work});
}

cudaError_t describe_fill(const struct cudaMemsetParams *fill, Work *work) {
    uint32_t size = fill ? fill->elementSize : 0;
    if ((size != 1 && size != 2 && size != 4) || fill->width > SIZE_MAX / size)
        return fail_call(cudaErrorInvalidValue, "it needs a row of elements of 1, 2 or 4 bytes");
    work->type = cudaGraphNodeTypeEmpty;
    TRY(fill_rows(fill->dst, fill->pitch, 0, fill->width * size, fill->height,
                  (Queuing){.description = work}));
    work->transfer.value = fill->value;
    work->transfer.value_bytes = size;
    return cudaSuccess;
}

// A device fills with one byte, so a value of unlike bytes is copied from the host.
static cudaError_t replay_fill(const Work *work, cudaStream_t stream) {
    struct cudaExtent extent = work->transfer.extent;
    uint32_t value = work->transfer.value, size = work->transfer.value_bytes;
    uint32_t repeated = (uint8_t)value * 0x01010101U;
    if (memcmp(&value, &repeated, size) == 0)
        return fill_box(work->transfer.to, (uint8_t)value, extent, queued(stream));
    Arena *arena = arena_child(context.arena);
    size_t bytes = extent.width * extent.height;
    uint8_t *pattern = ARENA_NEW(arena, uint8_t, bytes);
    for (size_t i = 0; i < bytes; i += size) memcpy(pattern + i, &value, size);
    cudaError_t result = copy_box(work->transfer.to, (Box){pattern, extent.width, 0}, extent,
                                  cudaMemcpyDefault, queued(stream));
    arena_destroy(arena);
    return result;
}

cudaError_t transfer_replay(const Work *work, cudaStream_t stream) {
    if (work->type == cudaGraphNodeTypeMemset) return replay_fill(work, stream);
    return copy_box(work->transfer.to, work->transfer.from, work->transfer.extent,
                    work->transfer.kind, queued(stream));
}
