// An SM's own caches, and its port to L2.
#pragma once

#include "sim/memory/line_size.h"
#include "sim/memory/returns.h"
#include "sim/memory/store_queue.h"
#include "sim/memory/traffic.h"
#include "sim/sm/completion.h"

enum {
    CONSTANT_LINE_BYTES = 64,
    CONSTANT_LINES = 128,
    CONSTANT_FILL_BYTES = 256, // that the cache behind it fetches from L2 together
    CONSTANT_FILLS = 256,
};

enum { STRETCH_UNIT = 16, MOST_STRETCH = 6 };

// A load that hit a line whose fill was asked for in the same quantum.
typedef struct {
    uint32_t request; // as a way's arrival names it
    Completion completion;
    uint8_t warp;
} Follower;

// The load that asked for a line has the data path first when it comes.
enum { FOLLOWER_DELAY = 1 };

enum { MOST_QUEUE_ENTRIES = 64 };

// The latest instructions that had to wait for the data path.
typedef struct {
    uint64_t opens; // when there is room for another, or 0 if there was at the last
    uint16_t next;
    uint16_t entrants; // that have come in the cycle in which it opened
    uint32_t pressure; // the stores that lately found it full, less those that did not
    uint32_t starts[MOST_QUEUE_ENTRIES]; // the low bits of a cycle
} AccessQueue;

enum { SWAP_CLAIMS = 256 };

// A word of shared memory that a lane has loaded, and is about to swap.
typedef struct {
    uint32_t word;
    uint32_t until; // the low bits of the swap's cycle
} SwapClaim;

typedef struct {
    uint64_t data_path_free; // which it shares with shared memory
    uint64_t shared_until;   // with tensor cores, which make a pass take
    uint32_t shared_stretch; // this long, in parts of STRETCH_UNIT
    double send_free, fill_free;
    CacheSet *sets;
    uint32_t set_count;
    bool is_used;
    bool is_custom; // it has a user's policy or prefetcher, or unusual lines or fills
    LineSize line_size;
    uint64_t awaiting; // warps that requests of the latest quantum will answer
    VECTOR(Follower) followers;
    uint64_t cached_launch; // one more than the launch that it last saw
    IndexVector misses; // under l1.max_misses: the latest quantum's, as a way's arrival names them
    uint64_t *miss_entries; // a heap of the cycles from which each is free
    void *policy_state, *prefetcher_state;
    Returns returns;
    AccessQueue queue;
    StoreQueue stores;
    SwapClaim claims[SWAP_CLAIMS];
} L1;

// What an SM has sent in the latest quantum.
typedef struct {
    Outbox *outboxes; // for each host thread
    uint32_t outbox_count;
    VECTOR(AtomicLane) atomics;
} Traffic;

typedef struct {
    uint64_t arrive; // of the latest fill from L2
    uint64_t filled[CONSTANT_FILLS / 64];
    uint32_t tags[CONSTANT_LINES];
} ConstantCache;

// sim/memory/l1.c

PER_LEVEL void l1_open(Sm *sm);
PER_LEVEL void l1_clear(L1 *l1);
// Begins a timed quantum.
PER_LEVEL void l1_begin_quantum(Sm *sm);

// Occupies the data path, and returns when the first pass starts.
PER_LEVEL uint64_t sm_use_data_path(Sm *sm, Counts *counts, uint32_t passes);

// These time an access that has been located. A load may name only some of its lines.
PER_LEVEL void l1_load(Sm *sm, SmWarp *warp, const Access *access, Footprint *footprint,
                       Completion completion);
PER_LEVEL void l1_store(Sm *sm, SmWarp *warp, const Access *access);
static inline void l1_access(Sm *sm, SmWarp *warp, const Access *access, Completion completion) {
    if (access->kind == ACCESS_LOAD)
        l1_load(sm, warp, access, access->footprint, completion);
    else
        l1_store(sm, warp, access);
}

// sim/memory/port.c

// Brings whole lines into L2. No warp waits for them.
PER_LEVEL void l1_prefetch(Sm *sm, SmWarp *warp, const Line *lines, uint32_t count);
// Its lanes' atomics are in Traffic.atomics, from `first` on.
PER_LEVEL void l1_atomics(Sm *sm, SmWarp *warp, const Access *access, uint32_t first);
// Atomics on one line that have no results.
PER_LEVEL void l1_send_untimed_atomics(Sm *sm, const SmWarp *warp, Line line, uint32_t first,
                                       uint32_t count);

// Passes on a request of the copy engine's, which goes round L1.
PER_LEVEL void l1_send_for_copy(Sm *sm, Request request);

// Hands L2 the lines that the SM has stored to in its quantum: StoreBuffer.lines from `first` on.
PER_LEVEL void l1_send_stores(Sm *sm, uint32_t first);
PER_LEVEL void l1_take_answers(Sm *sm);

static inline CacheWay *l1_filled_way(const L1 *l1, const Request *request) {
    return (CacheWay *)((char *)l1->sets + request->way);
}

// sim/memory/constant.c. Returns when the access's last address has been served.
PER_LEVEL uint64_t constant_serve(Sm *sm, const SmWarp *warp, const Access *access, Space space);
// Returns when the constants arrive that are operands of these steps.
PER_LEVEL uint64_t constant_fetch_operands(Sm *sm, const HdKernel *kernel, uint32_t pc,
                                           uint32_t count, uint64_t now);
