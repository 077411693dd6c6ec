// Copies between host, device and variables.
#include <string.h>

#include "runtime/boxes.h"
#include "runtime/modules.h"
#include "runtime/streams.h"

static bool is_on_device(Place place) {
    return place.type == cudaMemoryTypeDevice || place.type == cudaMemoryTypeManaged;
}

static void copy_on_host(const HdCopy *copy) {
    for (uint64_t row = 0; row < copy->rows; row++)
        memmove((void *)(uintptr_t)(copy->to + row * copy->to_pitch),
                (const void *)(uintptr_t)(copy->from + row * copy->from_pitch), copy->bytes);
}

// As under CUDA's unified addressing, the addresses decide the direction. `kind` only says which
// ends must be known to the device.
cudaError_t copy_box(Box to, Box from, struct cudaExtent extent, enum cudaMemcpyKind kind,
                     Queuing queuing) {
    if (kind > cudaMemcpyDefault)
        return fail_call(cudaErrorInvalidMemcpyDirection, "%d is not a kind of copy", kind);
    if (is_empty(extent)) return streams_require(queuing.stream);
    Place target, source;
    HdStream stream;
    bool is_within = kind == cudaMemcpyDeviceToDevice;
    TRY(box_locate("destination", to, extent, is_within || kind == cudaMemcpyHostToDevice,
                   &target));
    TRY(box_locate("source", from, extent, is_within || kind == cudaMemcpyDeviceToHost, &source));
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

// Nodes of graphs. One that moves no bytes is left as an empty node.

cudaError_t describe_copy(const struct cudaMemcpy3DParms *copy, Work *work) {
    work->type = cudaGraphNodeTypeEmpty;
    return copy_volume(copy, (Queuing){.description = work});
}

cudaError_t copy_replay(const Work *work, cudaStream_t stream) {
    return copy_box(work->transfer.to, work->transfer.from, work->transfer.extent,
                    work->transfer.kind, queued(stream));
}
