// The order that a block's instructions must keep, for the scheduler.
#pragma once

#include "isa/lower/lives.h"

// No instruction moves before one that is this far ahead of it.
enum { SCHEDULING_WINDOW = 256 };

// Loads from global memory leave this many registers to the loads from shared memory that they
// pass.
enum { NEAR_LOAD_ROOM = 4 };

typedef struct {
    uint32_t task, delay;
} Edge;

// An instruction, numbered by its old place in the block.
typedef struct {
    VECTOR(Edge) followers;
    uint32_t awaited;       // edges from tasks that have not been issued
    uint32_t ready;         // the cycle from which its sources are there
    uint32_t height;        // cycles from its issue to the end of the longest chain after it
    IndexVector spans;      // those that it reads
    int32_t births;         // general registers that it makes live
    uint32_t predicate_end; // the last reader of a predicate that it writes, or 0
    Unit unit;
    Timing timing;
    uint32_t load;  // the first load from global memory that it is, or works towards; or NONE
    bool is_queued; // its result waits until its pipe has taken it, and all that came before
    bool is_access; // which has edges only from the accesses within the window
    bool is_barrier, either_pipe, issued;
} Task;

// The life of one value in a general register.
typedef struct {
    IndexVector readers; // in ascending order
    uint32_t waiting;    // those not issued
    bool lasts;          // past the end of the block
} Span;

typedef struct {
    Task *tasks;
    uint32_t count;
    VECTOR(Span) spans;
} Dependences;

// What is known of a register so far in one block.
typedef struct {
    uint32_t block; // plus 1; for any other, the rest is stale
    uint32_t writer, span;
    IndexVector readers; // since the writer
} Mention;

// How many more registers are live once the task has gone.
static inline int32_t task_growth(const Dependences *graph, uint32_t index) {
    const Task *task = &graph->tasks[index];
    int32_t growth = task->births;
    VECTOR_EACH (read, task->spans) {
        const Span *span = &graph->spans.items[*read];
        growth -= !span->lasts && span->waiting == 1;
    }
    return growth;
}

// `mentions` has room for every register, and is kept from block to block.
Dependences dependences_of(Arena *arena, const Routine *routine, uint32_t block,
                           const IndexVector *live_out, Mention *mentions);
