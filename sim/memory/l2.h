// L2 and DRAM. Every line belongs to a group: one slice in each half, with a DRAM channel each.
// Groups share nothing, so host threads serve them apart.
#pragma once

#include "sim/host/pool.h"
#include "sim/memory/dram.h"
#include "sim/memory/line_size.h"
#include "sim/memory/traffic.h"

// A read that those of neighbouring SMs may still share.
typedef struct {
    Line line;
    uint32_t until; // the low bits of a cycle
    uint8_t neighbourhood, sectors, readers;
} RecentRead;

enum { RECENT_READS = 64, NEIGHBOURHOOD_SMS = 16, NEIGHBOURHOOD_SHIFT = 20 };

typedef struct {
    double free;         // when it finishes what it has been given
    double atomics_free; // the same for its atomic unit, which stalls it only with a full queue
    Line atomic_line;    // of its latest atomics
    uint32_t atomic_sectors;
    DramChannel channel;
    RecentRead reads[RECENT_READS];
} Slice;

typedef struct {
    _Alignas(64) double link_free; // when the link between the halves has carried what it was given
    Slice slices[2];
} SliceGroup;

// What a group needs under the user's policies, for each half.
typedef struct {
    CacheSet bypass; // a way for a line that passes through
    void *states[2];
    DramQueue queues[2];
} GroupPolicies;

// Under a DRAM policy, the steps of a request's timing are put off until its channel has ordered
// the quantum's queue. What L2 holds does not depend on them.
typedef struct {
    enum { LATER_BEGIN, LATER_CHANNEL, LATER_EVICT, LATER_AWAIT, LATER_FILL } kind;
    uint32_t sectors;
    uint32_t number; // the ticket, or the latency of a fill or of the request that begins
    union {
        CacheWay *way;
        Request *request;
    };
    double wait; // for slices, of the request that begins
} LaterStep;

// A host thread's.
typedef struct {
    Arena *arena;
    VECTOR(LaterStep) steps;
    VECTOR(DramTicket) tickets;
    VECTOR(DramQueue *) queues; // that are not empty
} L2Backlog;

typedef struct {
    const GpuModel *model;
    SliceGroup *groups;
    CacheSet *sets;                  // by group, then by set, then by half
    uint32_t (*written)[CACHE_WAYS]; // for each set: the words so far of partly written sectors
    uint32_t group_count, set_count;
    uint32_t neighbourhood_scale;      // neighbourhoods for each SM, times 1 << NEIGHBOURHOOD_SHIFT
    uint32_t dirty_ways, partial_ways; // the most in a set
    double sector_cycles;              // a channel's time for one
    bool is_used;
    LineSize line_size;
    uint32_t fill_sectors;
    const HdCachePolicy *policy; // these are the user's, or NULL
    const HdDramPolicy *dram_policy;
    GroupPolicies *policies; // for each group, if there is either or lines are unusual
} L2;

PER_LEVEL void l2_open(L2 *l2, Pool *pool, const GpuModel *model);
PER_LEVEL void l2_open_policies(L2 *l2, Arena *arena, PolicyHost *host);
PER_LEVEL void l2_flush(L2 *l2);

// Four lines in a row share a group.
static inline uint32_t l2_group(const L2 *l2, Line line) {
    return scale(spread(line / 4), l2->group_count);
}

// Where a line belongs.
typedef struct {
    uint32_t sets; // its first in L2.sets
    uint16_t group;
    uint8_t home; // the half
} L2Place;

PER_LEVEL L2Place l2_place(const L2 *l2, Line line);
PER_LEVEL void l2_prefetch(const L2 *l2, L2Place place, uint32_t sm, bool is_store);

// Times a request that an SM issued at `cycle`, and sets its answer.
PER_LEVEL void l2_serve(L2 *l2, Request *request, L2Place place, uint32_t sm, uint64_t cycle,
                        Counts *counts);

// The same for an L2 that has `policies`. The answer may wait for l2_finish, at the quantum's end.
PER_LEVEL void l2_serve_by_policy(L2 *l2, L2Backlog *backlog, Request *request, L2Place place,
                                  uint32_t sm, uint64_t cycle, Counts *counts);
PER_LEVEL void l2_finish(L2 *l2, L2Backlog *backlog, uint64_t quantum_start);

// Leaves a range in L2, as a copy or a fill does.
PER_LEVEL void l2_install(L2 *l2, HdAddress address, uint64_t bytes);

// An untimed access to a line.
typedef struct {
    Line line;
    uint8_t sectors;
    uint8_t half; // of L2, that it came through
    bool is_write;
} L2Touch;

// Leaves L2 holding what these would, and takes no time. Each worker does its own groups.
PER_LEVEL void l2_warm(L2 *l2, const L2Touch *touches, uint32_t count, uint32_t worker,
                       uint32_t workers);
