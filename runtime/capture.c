#include "runtime/capture.h"

#include "runtime/graph.h"
#include "runtime/streams.h"

struct Capture {
    Graph *graph; // NULL once it has ended
    HdStream origin;
    bool is_spoilt;
};

// A stream that takes part in a capture.
typedef struct {
    HdStream stream;
    bool is_blocking;
    CapturePoint point;
} Member;

static VECTOR(Member) members;

void captures_reset(void) {
    members.count = 0;
}

static Member *member_of(cudaStream_t handle) {
    HdStream stream;
    bool is_blocking;
    if (!members.count || streams_identify(handle, &stream, &is_blocking)) return NULL;
    VECTOR_EACH (member, members)
        if (member->stream == stream) return member;
    return NULL;
}

static cudaError_t enrol(cudaStream_t handle, Capture *capture) {
    Member member = {.point.capture = capture};
    TRY(streams_identify(handle, &member.stream, &member.is_blocking));
    if (member.stream == LEGACY_STREAM)
        return fail_call(cudaErrorStreamCaptureUnsupported,
                         "the legacy default stream cannot be captured");
    VECTOR_PUSH(context.process_arena, members, member);
    return cudaSuccess;
}

bool is_capturing(cudaStream_t stream) {
    return member_of(stream);
}

static cudaError_t require_unspoilt(const Capture *capture) {
    if (!capture->is_spoilt) return cudaSuccess;
    return fail_call(cudaErrorStreamCaptureInvalidated, "an earlier call spoilt the capture");
}

cudaError_t capture_work(cudaStream_t stream, const Work *work) {
    CapturePoint *point = &member_of(stream)->point;
    Graph *graph = point->capture->graph;
    TRY(require_unspoilt(point->capture));
    uint32_t node = graph_add(graph, work, point->nodes);
    point->nodes.count = 0;
    VECTOR_PUSH(graph->arena, point->nodes, node);
    return cudaSuccess;
}

CapturePoint capture_point(cudaStream_t stream) {
    const CapturePoint *point = &member_of(stream)->point;
    CapturePoint copy = {.capture = point->capture};
    VECTOR_EACH (node, point->nodes) VECTOR_PUSH(point->capture->graph->arena, copy.nodes, *node);
    return copy;
}

cudaError_t capture_spoil(cudaStream_t stream, cudaError_t error, const char *reason) {
    member_of(stream)->point.capture->is_spoilt = true;
    return fail_call(error, "%s", reason);
}

cudaError_t capture_join(cudaStream_t stream, CapturePoint point) {
    Graph *graph = point.capture->graph;
    if (!graph) return fail_call(cudaErrorInvalidValue, "its event is of a capture that has ended");
    if (!is_capturing(stream)) TRY(enrol(stream, point.capture));
    CapturePoint *own = &member_of(stream)->point;
    if (own->capture != point.capture)
        return capture_spoil(stream, cudaErrorStreamCaptureMerge, "it would merge two captures");
    VECTOR_EACH (node, point.nodes) indices_include(graph->arena, &own->nodes, *node);
    return cudaSuccess;
}

cudaError_t capture_require_none(bool only_blocking) {
    VECTOR_EACH (member, members) {
        if (only_blocking && !member->is_blocking) continue;
        member->point.capture->is_spoilt = true;
        return fail_call(only_blocking ? cudaErrorStreamCaptureImplicit
                                       : cudaErrorStreamCaptureUnsupported,
                         "it would wait for a stream that is being captured");
    }
    return cudaSuccess;
}

static cudaError_t begin(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    if (mode > cudaStreamCaptureModeRelaxed)
        return fail_call(cudaErrorInvalidValue, "%d is not a mode of capture", mode);
    if (is_capturing(stream))
        return fail_call(cudaErrorIllegalState, "the stream is being captured already");
    Capture *capture = ARENA_NEW(context.arena, Capture, 1);
    TRY(enrol(stream, capture));
    *capture = (Capture){graph_create(), VECTOR_LAST(members).stream, false};
    return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    return API_CALL(begin(stream, mode));
}

// Every node must lead to the end of the stream that began the capture.
static cudaError_t require_joined(const CapturePoint *end) {
    const Graph *graph = end->capture->graph;
    bool *is_followed = ARENA_NEW(graph->arena, bool, graph->nodes.count);
    VECTOR_EACH (last, end->nodes) is_followed[*last] = true;
    VECTOR_EACH (node, graph->nodes)
        VECTOR_EACH (earlier, node->dependencies) is_followed[*earlier] = true;
    for (uint32_t i = 0; i < graph->nodes.count; i++)
        if (!is_followed[i])
            return fail_call(cudaErrorStreamCaptureUnjoined,
                             "another stream has captured work that this one does not await");
    return cudaSuccess;
}

static cudaError_t end(cudaStream_t stream, cudaGraph_t *handle) {
    TRY(streams_require(stream));
    const Member *own = member_of(stream);
    if (!own) return fail_call(cudaErrorIllegalState, "the stream is not being captured");
    Capture *capture = own->point.capture;
    if (capture->origin != own->stream)
        return capture_spoil(stream, cudaErrorStreamCaptureUnmatched,
                             "the capture began in another stream");
    if (!handle) return fail_null_result();
    cudaError_t result = require_unspoilt(capture);
    if (result == cudaSuccess) result = require_joined(&own->point);
    *handle = result == cudaSuccess ? (cudaGraph_t)capture->graph->handle : NULL;
    if (result != cudaSuccess) graph_destroy(capture->graph);
    capture->graph = NULL;
    uint32_t kept = 0;
    VECTOR_EACH (member, members)
        if (member->point.capture != capture) members.items[kept++] = *member;
    members.count = kept;
    return result;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
    return API_CALL(end(stream, graph));
}

static cudaError_t describe(cudaStream_t stream, enum cudaStreamCaptureStatus *status) {
    TRY(streams_require(stream));
    const Member *member = member_of(stream);
    if (!member) return GIVE(status, cudaStreamCaptureStatusNone);
    return GIVE(status, member->point.capture->is_spoilt ? cudaStreamCaptureStatusInvalidated
                                                         : cudaStreamCaptureStatusActive);
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status) {
    return API_CALL(describe(stream, status));
}
