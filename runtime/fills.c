// cudaMemset and its relatives.
#include <string.h>

#include "runtime/boxes.h"
#include "runtime/streams.h"

static cudaError_t fill_box(Box box, int value, struct cudaExtent extent, Queuing queuing) {
    Place target;
    HdStream stream;
    TRY(box_locate("destination", box, extent, true, &target));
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

// A node that fills no bytes is left as an empty node.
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
cudaError_t fill_replay(const Work *work, cudaStream_t stream) {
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
