// Work for a stream. One description serves a call that runs it, a capture, and a node of a graph.
#pragma once

#include "runtime/core/launch.h"
#include "runtime/core/transfers.h"

// A function of the program's. `invoke` is its API's, and knows the function's true type.
typedef struct HostCall {
    void (*invoke)(const struct HostCall *call, HdFaultKind fault);
    void (*function)(void);
    void *data;
    Handle stream; // as the program named it
} HostCall;

typedef enum {
    WORK_EMPTY,
    WORK_LAUNCH,
    WORK_COPY,
    WORK_FILL,
    WORK_HOST,
    WORK_SIGNAL,
    // The rest are only nodes.
    WORK_RECORD, // these two act on events outside their graph
    WORK_AWAIT,
    WORK_CHILD,
    WORK_CONDITIONAL,
    WORK_ALLOCATE,
    WORK_FREE,
} WorkKind;

typedef enum { BRANCH_IF, BRANCH_WHILE, BRANCH_SWITCH } BranchKind;

// The graphs within a node. It takes copies of these, or makes empty ones if `graphs` is NULL.
typedef struct {
    struct Graph **graphs;
    uint32_t count;
    BranchKind branch;
    HdAddress condition;
    struct Choice *choice; // only in the copy that a launch makes; see graph_choice.c
} Bodies;

typedef struct {
    WorkKind kind;
    union {
        Launch launch;
        Copy copy;
        Fill fill;
        HostCall host;
        HdSignal signal;
        Handle event;
        Bodies bodies;
        struct {
            HdAddress address;
            uint64_t bytes;
        } memory;
    };
} Work;

static inline uint32_t work_body_count(const Work *work) {
    return work->kind == WORK_CHILD || work->kind == WORK_CONDITIONAL ? work->bodies.count : 0;
}

// Whether a call may return before its work is done.
typedef enum { BLOCKING, ASYNCHRONOUS } Waiting;

// Checks the work and queues it or, if the stream is being captured, adds it to the capture.
Status work_submit(Runtime *runtime, const Work *work, Handle stream, Waiting waiting);

// Checks work for a node, which must move at least one byte if it is a copy or a fill.
Status work_check(Runtime *runtime, const Work *work);

// What work_submit and work_check call for each kind.
Status launch_check(Runtime *runtime, const Launch *launch, HdDim *cluster);
Status launch_run(Runtime *runtime, const Launch *launch, Handle stream);
Status copy_check(Runtime *runtime, const Copy *copy);
Status copy_run(Runtime *runtime, const Copy *copy, Handle stream, Waiting waiting);
bool copy_is_within_host(Runtime *runtime, const Copy *copy);
Status fill_check(Runtime *runtime, const Fill *fill);
Status fill_run(Runtime *runtime, const Fill *fill, Handle stream, Waiting waiting);
