// What passes L1 on its way to L2: stores, atomics, prefetches and copies. And L2's answers.
#include "sim/memory/port.h"

#include "sim/fiber/fiber.h"
#include "sim/remedy/remedy.h"
#include "sim/sm/copy_engine.h"

// Byte masks take one more sector's time to send.
static inline uint32_t store_flits(uint32_t sectors, uint32_t partial) {
    return sector_count(sectors) + (partial != 0);
}

// Returns whether an earlier store that is still in the SM takes this one along. One that L2 has
// timed already can only take words that it has. Those of the warp in `barred` take nothing.
static inline bool join_store(Sm *sm, Line line, uint32_t words, uint32_t partial,
                              uint32_t barred) {
    StoreQueue *queue = &sm->l1.stores;
    uint32_t entry = store_queue_find(queue, line, sm->now);
    if (entry == MOST_QUEUED_STORES) return false;
    bool is_barred = queue->slots[entry] == barred;
    if (!is_barred && !(words & ~queue->words[entry])) return true;
    if (is_barred || !(queue->open >> entry & 1)) {
        queue->lines[entry] = 0;
        return false;
    }
    Request *request = request_named(sm, queue->requests[entry]);
    double before = store_flits(request->sectors, request->partial);
    queue->words[entry] = request->words |= words;
    request->sectors = (uint8_t)sectors_touched(request->words);
    request->partial = (uint8_t)((request->partial | partial) & ~sectors_covered(request->words));
    double more = store_flits(request->sectors, request->partial) - before;
    sm->l1.send_free += MAX(more, 0) * sm->model->l1_send_cycles;
    return true;
}

void port_send_store(Sm *sm, Sending *sending, Line line, uint32_t words, uint32_t sectors,
                     uint32_t partial, uint32_t barred) {
    const GpuModel *model = sm->model;
    if (join_store(sm, line, words, partial, barred)) return;
    Outbox *outbox = sm_outbox(sm, line);
    uint32_t name = next_request_name(sm, outbox);
    Request *request = send(sm, sending, outbox, line, sectors, store_flits(sectors, partial));
    request->partial = (uint8_t)partial;
    request->words = words;
    if (!model->l1_store_lines) return;
    uint32_t leaves = (uint32_t)sm->now + request->delay + model->l1_store_cycles;
    uint32_t entry =
        store_queue_add(&sm->l1.stores, model->l1_store_lines, line, words, leaves, name);
    sm->l1.stores.slots[entry] = sending->warp->exec.slot;
}

void l1_prefetch(Sm *sm, SmWarp *warp, const Line *lines, uint32_t count) {
    uint32_t passes = (uint32_t)divide_up(count, sm->model->l1_tags_per_cycle);
    uint64_t start = sm_use_data_path(sm, &warp->counters->total, passes);
    Sending sending = sending_from(sm, warp, ACCESS_LOAD, NO_WARP, NO_SCOREBOARD, start);
    for (const Line *line = lines; line < lines + count; line++)
        send(sm, &sending, sm_outbox(sm, *line), *line, ALL_SECTORS, 1)->warp = FOR_PREFETCH;
    throttle(sm);
}

// Atomics beyond the first on the busiest word of each sector.
static uint32_t count_repeats(const Access *access, uint32_t lanes) {
    if (!(lanes & (lanes - 1))) return 0;
    uint8_t uses[LINE_BYTES / 4] = {0}, most[LINE_BYTES / SECTOR_BYTES] = {0};
    EACH_LANE (lane, lanes) {
        uint32_t offset = access->low[lane] % LINE_BYTES;
        uint8_t repeats = uses[offset / 4]++;
        most[offset / SECTOR_BYTES] = MAX(most[offset / SECTOR_BYTES], repeats);
    }
    return (uint32_t)most[0] + most[1] + most[2] + most[3];
}

void l1_atomics(Sm *sm, SmWarp *warp, const Access *access, uint32_t first) {
    const Footprint *footprint = access->footprint;
    uint64_t start =
        sm->timed ? sm_use_data_path(sm, &warp->counters->total, footprint->count) : sm->now;
    Sending sending = sending_open(sm, warp, access, access->step->inst.scoreboard, start);
    for (uint32_t i = 0; i < footprint->count; i++) {
        Line line = access->first_line + footprint->lines[i];
        uint32_t sectors = footprint->sectors[i], count = lane_count(footprint->lanes[i]);
        uint32_t repeats = sm->timed ? count_repeats(access, footprint->lanes[i]) : 0;
        if (access->step->remedy == FINDING_ATOMICS && sm->timed) {
            sectors = remedy_atomic_sectors(sm, warp, line, sectors);
            repeats = 0;
        }
        Request *request = send(sm, &sending, sm_outbox(sm, line), line, sectors,
                                sm->timed && sectors ? sector_count(sectors) + 1 + repeats : 0);
        request->first_atomic = first % (1U << 26);
        request->atomic_count = count % 64;
        request->repeats = (uint8_t)repeats;
        first += count;
    }
    sending_close(sm, &sending);
}

void l1_send_untimed_atomics(Sm *sm, const SmWarp *warp, Line line, uint32_t first,
                             uint32_t count) {
    Outbox *outbox = sm_outbox(sm, line);
    VECTOR_PUSH(sm->arena, outbox->requests,
                (Request){.line = line,
                          .kind = ACCESS_ATOMIC,
                          .warp = NO_WARP,
                          .first_atomic = first % (1U << 26),
                          .atomic_count = count % 64,
                          .pc = warp->exec.pc,
                          .grid = warp->exec.grid});
}

void l1_send_for_copy(Sm *sm, Request request) {
    Outbox *outbox = sm_outbox(sm, request.line);
    VECTOR_PUSH(sm->arena, outbox->requests, request);
}

void l1_send_stores(Sm *sm, uint32_t first) {
    const StoreBuffer *stores = &sm->host.view->stores;
    uint32_t count = stores->lines.count - first;
    if (!count) return;
    // With one outbox there is no need to know which line is which.
    if (sm->traffic.outbox_count == 1) {
        IndexVector *sent = &sm_outbox(sm, 0)->stores;
        VECTOR_RESERVE(sm->arena, *sent, sent->count + count);
        uint32_t *items = sent->items + sent->count;
        for (uint32_t i = 0; i < count; i++) items[i] = first + i;
        sent->count += count;
        return;
    }
    VECTOR_EACH (index, stores->touched) {
        const TouchedLine *entry = &stores->table[*index];
        if (entry->pending == NONE) continue;
        Outbox *outbox = sm_outbox(sm, entry->line);
        VECTOR_PUSH(sm->arena, outbox->stores, entry->pending);
    }
}

static inline uint64_t answer_cycle(const Sm *sm, const Request *request) {
    return sm->quantum_start + request->cycle + request->answer;
}

static inline void answer(Sm *sm, uint32_t slot, Completion completion, uint64_t cycle,
                          uint64_t *answered) {
    if (completion_answer(sm, &sm->warps[slot], completion, sm->timed ? cycle : 0))
        *answered |= UINT64_C(1) << slot;
}

// Each miss takes the entry that is free first, and its answer comes as much later as it waited.
OUT_OF_LINE static void limit_misses(Sm *sm) {
    uint64_t *heap = sm->l1.miss_entries;
    uint32_t count = sm->model->l1_max_misses;
    VECTOR_EACH (name, sm->l1.misses) {
        Request *request = request_named(sm, *name);
        uint64_t issued = sm->quantum_start + request->cycle;
        request->answer += (uint32_t)(MAX(heap[0], issued) - issued);
        uint64_t free = answer_cycle(sm, request);
        uint32_t at = 0;
        for (uint32_t child; (child = 2 * at + 1) < count; at = child) {
            child += child + 1 < count && heap[child + 1] < heap[child];
            if (heap[child] >= free) break;
            heap[at] = heap[child];
        }
        heap[at] = free;
    }
    sm->l1.misses.count = 0;
}

static inline void take_answer(Sm *sm, const Request *request, uint32_t name, float passes,
                               uint64_t *answered) {
    uint64_t cycle = answer_cycle(sm, request);
    if (request->warp == NO_WARP) {
        double bound = (double)(int64_t)cycle - sm->model->l2_queue_cycles;
        sm->l1.send_free = MAX(sm->l1.send_free, bound);
        return;
    }
    if (request->warp == FOR_COPY) {
        engine_answer(sm, request, cycle);
        return;
    }
    if (request->warp != FOR_PREFETCH)
        answer(sm, request->warp, request->completion, cycle, answered);
    if (request->kind == ACCESS_ATOMIC) {
        atomics_deliver(&sm->traffic.atomics.items[request->first_atomic], request->atomic_count,
                        &sm->warps[request->warp].exec, request_inst(request));
        return;
    }
    if (request->warp != FOR_PREFETCH) returns_expect(&sm->l1.returns, cycle, passes);
    if (request->way == NONE) return;
    CacheWay *way = l1_filled_way(&sm->l1, request);
    if (way->unanswered && *cache_arrival(way) == name) {
        way->unanswered = false;
        *cache_arrival(way) = (uint32_t)cycle;
    }
}

OUT_OF_LINE void l1_take_answers(Sm *sm) {
    uint64_t answered = 0;
    bool has_answers = sm->timed || sm->l1.awaiting;
    if (sm->l1.misses.count) limit_misses(sm);
    // Requests do not say which loads they belong to, so each answer brings an equal share.
    Returns *returns = &sm->l1.returns;
    float passes = (float)returns->unanswered_passes / (float)MAX(returns->unanswered, 1);
    returns->unanswered_passes = returns->unanswered = 0;
    VECTOR_EACH (follower, sm->l1.followers) {
        const Request *request = request_named(sm, follower->request);
        returns_expect(returns, answer_cycle(sm, request), passes);
        answer(sm, follower->warp, follower->completion, answer_cycle(sm, request) + FOLLOWER_DELAY,
               &answered);
    }
    for (uint32_t i = 0; i < sm->traffic.outbox_count; i++) {
        Outbox *outbox = &sm->traffic.outboxes[i];
        for (uint32_t index = 0; has_answers && index < outbox->requests.count; index++)
            take_answer(sm, &outbox->requests.items[index], i << REQUEST_INDEX_BITS | index, passes,
                        &answered);
        outbox->requests.count = outbox->stores.count = 0;
    }
    if (sm->fibers) fiber_finish_loads(sm);
    sm->l1.followers.count = sm->traffic.atomics.count = 0;
    sm->status.has_traffic = false;
    sm->l1.awaiting = sm->l1.stores.open = 0;
    if (sm->timed) throttle(sm);
    for (; answered; answered &= answered - 1)
        sm_schedule(sm, &sm->warps[__builtin_ctzll(answered)]);
}
