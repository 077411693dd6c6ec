#include "runtime/boxes.h"

#include "runtime/capture.h"

bool is_for_graph(Queuing queuing) {
    return queuing.description || (queuing.is_async && is_capturing(queuing.stream));
}

cudaError_t give_to_graph(Queuing queuing, Work work) {
    return queuing.description ? GIVE(queuing.description, work)
                               : capture_work(queuing.stream, &work);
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

cudaError_t box_locate(const char *role, Box box, struct cudaExtent extent, bool must_be_known,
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

cudaError_t box_at(struct cudaPitchedPtr pitched, struct cudaPos position, struct cudaExtent extent,
                   Box *box) {
    size_t slice_pitch = pitched.pitch * pitched.ysize;
    uintptr_t first =
        (uintptr_t)pitched.ptr + position.z * slice_pitch + position.y * pitched.pitch + position.x;
    *box = (Box){pitched.ptr ? (const void *)first : NULL, pitched.pitch, slice_pitch};
    if (extent.depth <= 1 || position.y + extent.height <= pitched.ysize) return cudaSuccess;
    return fail_call(cudaErrorInvalidValue, "it reaches row %zu of slices that have %zu",
                     position.y + extent.height, pitched.ysize);
}
