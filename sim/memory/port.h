// An SM's port to L2. Requests queue in it, and leave at its pace.
#pragma once

#include "sim/chip/chip.h"

// While a fill is unanswered, a way's arrival holds its outbox above its index there.
enum { REQUEST_INDEX_BITS = 22 };

static inline Outbox *sm_outbox(Sm *sm, Line line) {
    sm->status.has_traffic = true;
    if (sm->traffic.outbox_count == 1) return sm->traffic.outboxes;
    return &sm->traffic.outboxes[l2_group(&sm->chip->l2, line) % sm->traffic.outbox_count];
}

static inline uint32_t next_request_name(const Sm *sm, const Outbox *outbox) {
    return (uint32_t)(outbox - sm->traffic.outboxes) << REQUEST_INDEX_BITS | outbox->requests.count;
}

static inline Request *request_named(const Sm *sm, uint32_t name) {
    const Outbox *outbox = &sm->traffic.outboxes[name >> REQUEST_INDEX_BITS];
    return &outbox->requests.items[name % (1U << REQUEST_INDEX_BITS)];
}

// The port's backlog holds up the data path once its queue is full.
static void throttle(Sm *sm) {
    int64_t bound = (int64_t)sm->l1.send_free - sm->model->l1_send_queue_cycles;
    sm->l1.data_path_free = (uint64_t)MAX((int64_t)sm->l1.data_path_free, bound);
}

// One access's requests on their way out.
typedef struct {
    SmWarp *warp;
    double start, now; // when they are ready to leave, and when they were issued
    uint32_t answers;  // that the warp must wait for
    uint16_t cycle;
    Completion completion;
    uint8_t kind, slot, fill_sectors; // as Request has these
} Sending;

static inline Sending sending_from(const Sm *sm, SmWarp *warp, AccessKind kind, uint8_t slot,
                                   Completion completion, uint64_t start) {
    return (Sending){.warp = warp,
                     .start = (double)(int64_t)start,
                     .now = (double)(int64_t)sm->now,
                     .cycle = (uint16_t)(sm->timed ? sm->now - sm->quantum_start : 0),
                     .kind = (uint8_t)kind,
                     .slot = slot,
                     .completion = completion};
}

static inline Sending sending_open(const Sm *sm, SmWarp *warp, const Access *access,
                                   Completion completion, uint64_t start) {
    bool is_answered = access->step->inst.result_count || access->kind == ACCESS_LOAD;
    Sending sending = sending_from(sm, warp, access->kind, is_answered ? warp->exec.slot : NO_WARP,
                                   completion, start);
    Mode mode = access->step->inst.form.mode;
    if (mode >= MODE_L2_64B && mode <= MODE_L2_256B)
        sending.fill_sectors = (uint8_t)(2U << (mode - MODE_L2_64B));
    return sending;
}

// Queues a request that takes `flits` sectors' time to send.
static inline Request *send(Sm *sm, Sending *sending, Outbox *outbox, Line line, uint32_t sectors,
                            uint32_t flits) {
    double leaves = MAX(sending->start, sm->l1.send_free);
    sm->l1.send_free = leaves + flits * sm->model->l1_send_cycles;
    if (sending->slot != NO_WARP) {
        leaves = MAX(leaves, sm->l1.fill_free);
        sm->l1.fill_free = leaves + sector_count(sectors) * sm->model->l1_fill_cycles;
        sending->answers++;
    }
    VECTOR_PUSH(sm->arena, outbox->requests,
                (Request){.line = line,
                          .cycle = sending->cycle,
                          .kind = sending->kind,
                          .sectors = (uint8_t)sectors,
                          .warp = sending->slot,
                          .fill_sectors = sending->fill_sectors,
                          .completion = sending->completion,
                          .way = NONE,
                          .delay = (uint32_t)(int64_t)(leaves - sending->now),
                          .pc = sending->warp->exec.pc,
                          .grid = sending->warp->exec.grid});
    return &VECTOR_LAST(outbox->requests);
}

static inline void sending_close(Sm *sm, const Sending *sending) {
    SmWarp *warp = sending->warp;
    if (sm->timed) throttle(sm);
    // A warp cannot exit until its stores or atomics have passed the queue and the pipe.
    uint64_t passed = (uint64_t)(int64_t)sending->start + sm->model->latency[UNIT_MEMORY];
    if (sending->slot == NO_WARP && sm->timed)
        scoreboard_expect(warp, NO_SCOREBOARD, passed, false);
    if (!sending->answers) return;
    sm->l1.awaiting |= UINT64_C(1) << warp->exec.slot;
    completion_await(sm, warp, sending->completion, sending->answers);
}

// Sends a store's line, unless an earlier store that is still in the port takes it along. Those of
// the warp in `barred` take nothing.
PER_LEVEL void port_send_store(Sm *sm, Sending *sending, Line line, uint32_t words,
                               uint32_t sectors, uint32_t partial, uint32_t barred);
