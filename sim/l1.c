// An SM's L1, which writes through, and its port to L2.
#include <string.h>

#include "sim/access.h"
#include "sim/chip.h"
#include "sim/fiber/fiber.h"
#include "sim/trace.h"

// While a fill is unanswered, a way's arrival holds its outbox above its index there.
enum { REQUEST_INDEX_BITS = 22 };

uint64_t sm_use_data_path(Sm *sm, Counts *counts, uint32_t passes) {
    uint64_t start = MAX(sm->now, sm->data_path_free);
    sm->data_path_free = start + passes;
    counts->l1_cycles += passes;
    return start;
}

void sm_clear_l1(Sm *sm) {
    if (sm->l1_is_used) memset(sm->l1, 0, sm->l1_sets * sizeof *sm->l1);
    sm->l1_is_used = false;
}

Outbox *sm_outbox(Sm *sm, Line line) {
    sm->has_traffic = true;
    if (sm->outbox_count == 1) return sm->outboxes;
    return &sm->outboxes[l2_group(&sm->chip->l2, line) % sm->outbox_count];
}

static void await_answer(Sm *sm, Warp *warp, uint32_t scoreboard) {
    sm->awaiting |= UINT64_C(1) << warp->slot;
    warp->unanswered[scoreboard]++;
    warp->unanswered_mask |= (uint8_t)(1U << scoreboard);
}

static inline uint8_t scoreboard_of(const Warp *warp, const MachineInst *inst) {
    return inst->form.op == OP_COPY ? (uint8_t)copy_open_group(warp) : inst->scoreboard;
}

// The port's backlog holds up the data path once its queue is full.
static void throttle(Sm *sm) {
    int64_t bound = (int64_t)sm->send_free - sm->model->l1_send_queue_cycles;
    sm->data_path_free = (uint64_t)MAX((int64_t)sm->data_path_free, bound);
}

// Queues a request that is ready to leave at `start`, and takes `flits` sectors' time to send.
static inline Request *send(Sm *sm, Warp *warp, const Access *access, Outbox *outbox, Line line,
                            uint32_t sectors, double start, uint32_t flits) {
    const MachineInst *inst = &access->step->inst;
    double leaves = MAX(start, sm->send_free), now = (double)(int64_t)sm->now;
    sm->send_free = leaves + flits * sm->model->l1_send_cycles;
    bool is_answered = inst->result_count || access->kind == ACCESS_LOAD;
    if (is_answered) {
        leaves = MAX(leaves, sm->fill_free);
        sm->fill_free = leaves + sector_count(sectors) * sm->model->l1_fill_cycles;
        await_answer(sm, warp, inst->scoreboard);
    }
    VECTOR_PUSH(sm->arena, outbox->requests,
                (Request){.line = line,
                          .cycle = (uint16_t)(sm->timed ? sm->now - sm->quantum_start : 0),
                          .kind = (uint8_t)access->kind,
                          .sectors = (uint8_t)sectors,
                          .warp = is_answered ? warp->slot : NO_WARP,
                          .scoreboard = scoreboard_of(warp, inst),
                          .delay = (uint32_t)(int64_t)(leaves - now),
                          .way = NONE,
                          .pc = warp->pc,
                          .grid = warp->grid});
    return &VECTOR_LAST(outbox->requests);
}

static inline uint64_t look_up(Sm *sm, const Access *access, const Footprint *footprint) {
    uint32_t passes = 1, per_cycle = sm->model->l1_tags_per_cycle;
    Form form = access->step->inst.form;
    bool moves_data = form.op != OP_COPY || form.cache != CACHE_CG;
    if (footprint->count > 1 && moves_data) passes = bank_passes(footprint);
    if (footprint->count > per_cycle * passes)
        passes = (footprint->count + per_cycle - 1) / per_cycle;
    if (access->size > 8 && moves_data) passes = MAX(passes, 2); // registers take 256 bytes a cycle
    return sm_use_data_path(sm, &access->tally->counts, passes) + passes - 1;
}

static void tell_policy(Sm *sm, void (*event)(void *, uint32_t, uint32_t), uint32_t slot,
                        Line line) {
    if (event) event(sm_scheduler(sm, &sm->warps[slot])->policy_state, slot, line);
}

static inline CacheSet *l1_set(const Sm *sm, Line line) {
    return &sm->l1[scale(spread(line), sm->l1_sets)];
}

// Missing on all of an access's sets at once is quicker for the host than on one after another.
static inline void prefetch_sets(const Sm *sm, const Footprint *footprint, Line first) {
    if (sm->l1_is_prefetched) return;
    for (uint32_t i = 0; i < footprint->count; i++)
        preload_bytes(l1_set(sm, first + footprint->lines[i]), offsetof(CacheSet, arrivals));
}

// The line's way, which is taken from another line if need be.
static inline CacheWay *l1_claim(Sm *sm, const Warp *warp, Line line) {
    CacheSet *set = l1_set(sm, line);
    uint32_t way = cache_find(set, line);
    if (way == CACHE_WAYS) {
        way = cache_victim(set);
        if (sm->policy && set->lines[way])
            tell_policy(sm, sm->policy->evicted, set->ways[way].owner, set->lines[way]);
        set->lines[way] = line;
        set->ways[way] = (CacheWay){.owner = warp->slot};
        sm->l1_is_used = true;
    }
    return cache_touch(set, way);
}

static bool bypasses_l1(Form form) {
    return form.cache == CACHE_CG || form.cache == CACHE_CV ||
           (form.order != ORDER_WEAK && form.scope != SCOPE_CTA);
}

// Waits for sectors that an earlier load asked for. Returns how long, if that is known yet.
static uint32_t follow(Sm *sm, Warp *warp, CacheWay *way, const MachineInst *inst) {
    if (!way->unanswered) {
        uint32_t wait = cache_fill_wait(way, sm->now);
        if (!wait) way->filling = 0; // so that later hits need not ask
        return wait;
    }
    VECTOR_PUSH(sm->arena, sm->followers,
                (Follower){*cache_arrival(way), warp->slot, scoreboard_of(warp, inst)});
    await_answer(sm, warp, inst->scoreboard);
    return 0;
}

// `low_line` is the line as the access's footprint has it.
static inline Request *request_fill(Sm *sm, Warp *warp, const Access *access, Line line,
                                    uint32_t sectors, uint64_t start, uint32_t low_line) {
    if (sm->recorder) trace_miss(sm, low_line, sectors);
    if (sm->policy) tell_policy(sm, sm->policy->missed, warp->slot, line);
    return send(sm, warp, access, sm_outbox(sm, line), line, sectors, (double)(int64_t)start, 1);
}

OUT_OF_LINE __attribute__((flatten)) void l1_load(Sm *sm, Warp *warp, const Access *access,
                                                  const Footprint *footprint, Line first) {
    const MachineInst *inst = &access->step->inst;
    uint64_t start = look_up(sm, access, footprint), ready = start + sm->model->l1_latency;
    bool bypasses = bypasses_l1(inst->form);
    uint32_t hits = 0;
    prefetch_sets(sm, footprint, first);
    for (uint32_t i = 0; i < footprint->count; i++) {
        Line line = first + footprint->lines[i];
        uint32_t sectors = sectors_touched(footprint->words[i]);
        if (bypasses) {
            request_fill(sm, warp, access, line, sectors, start, footprint->lines[i]);
            continue;
        }
        CacheWay *way = l1_claim(sm, warp, line);
        hits += sector_count(sectors & way->valid);
        if (sectors & way->filling) {
            uint32_t wait = follow(sm, warp, way, inst);
            ready = MAX(ready, sm->now + wait);
        }
        uint32_t missing = sectors & ~way->valid;
        if (!missing) continue;
        bool has_filled = way->filling && !way->unanswered && !cache_fill_wait(way, sm->now);
        way->valid |= (uint8_t)missing;
        way->filling = ((has_filled ? 0 : way->filling) | missing) & 15;
        way->unanswered = true;
        const Outbox *outbox = sm_outbox(sm, line);
        *cache_arrival(way) =
            (uint32_t)(outbox - sm->outboxes) << REQUEST_INDEX_BITS | outbox->requests.count;
        request_fill(sm, warp, access, line, missing, start, footprint->lines[i])->way =
            (uint32_t)((char *)way - (char *)sm->l1);
    }
    access->tally->counts.l1_hits += hits;
    warp_expect(warp, inst, ready, true);
    throttle(sm);
}

OUT_OF_LINE void l1_store(Sm *sm, Warp *warp, const Access *access, const Footprint *footprint,
                          Line first) {
    double start = (double)(int64_t)look_up(sm, access, footprint);
    prefetch_sets(sm, footprint, first);
    bool is_sparse = access->size < 4 && !access->is_contiguous;
    for (uint32_t i = 0; i < footprint->count; i++) {
        Line line = first + footprint->lines[i];
        uint32_t sectors = sectors_touched(footprint->words[i]);
        uint32_t partial = is_sparse ? sectors : sectors & ~sectors_covered(footprint->words[i]);
        CacheWay *way = l1_claim(sm, warp, line);
        access->tally->counts.l1_hits += sector_count(sectors & way->valid);
        way->valid |= (uint8_t)sectors;
        // Byte masks take one more sector's time to send.
        uint32_t flits = sector_count(sectors) + (partial != 0);
        send(sm, warp, access, sm_outbox(sm, line), line, sectors, start, flits)->partial =
            (uint8_t)partial;
    }
    throttle(sm);
}

void l1_atomic(Sm *sm, Warp *warp, const Access *access, Line line, uint32_t words,
               uint32_t first_atomic, uint32_t repeats) {
    uint32_t sectors = sectors_touched(words);
    uint64_t start = sm->timed ? sm_use_data_path(sm, &access->tally->counts, 1) : sm->now;
    Request *request = send(sm, warp, access, sm_outbox(sm, line), line, sectors, (double)start,
                            sm->timed ? sector_count(sectors) + 1 + repeats : 0);
    request->first_atomic = first_atomic;
    request->atomic_count = (uint8_t)(sm->atomics.count - first_atomic);
    request->repeats = (uint8_t)repeats;
    if (sm->timed) throttle(sm);
}

static inline void answer(Sm *sm, uint32_t slot, uint32_t scoreboard, uint64_t cycle,
                          uint64_t *answered) {
    Warp *warp = &sm->warps[slot];
    if (scoreboard >= FIRST_COPY_GROUP) {
        copy_answered(warp, scoreboard, cycle);
        scoreboard = NO_SCOREBOARD;
    }
    if (sm->timed && cycle >= warp->scoreboards[scoreboard]) {
        warp->scoreboards[scoreboard] = cycle;
        warp->long_scoreboards |= (uint8_t)(1U << scoreboard);
    }
    if (--warp->unanswered[scoreboard]) return;
    warp->unanswered_mask &= (uint8_t) ~(1U << scoreboard);
    *answered |= UINT64_C(1) << slot;
}

const Request *sm_followed(const Sm *sm, const Follower *follower) {
    const Outbox *outbox = &sm->outboxes[follower->request >> REQUEST_INDEX_BITS];
    return &outbox->requests.items[follower->request % (1U << REQUEST_INDEX_BITS)];
}

static inline void take_answer(Sm *sm, const Request *request, uint32_t name, uint64_t *answered) {
    uint64_t cycle = sm_answer_cycle(sm, request);
    if (request->warp == NO_WARP) {
        double bound = (double)(int64_t)cycle - sm->model->l2_queue_cycles;
        sm->send_free = MAX(sm->send_free, bound);
        return;
    }
    answer(sm, request->warp, request->scoreboard, cycle, answered);
    if (request->atomic_count) {
        atomics_deliver(&sm->atomics.items[request->first_atomic], request->atomic_count,
                        &sm->warps[request->warp], request_inst(request));
        return;
    }
    if (request->way == NONE) return;
    CacheWay *way = sm_filled_way(sm, request);
    if (way->unanswered && *cache_arrival(way) == name) {
        way->unanswered = false;
        *cache_arrival(way) = (uint32_t)cycle;
    }
}

OUT_OF_LINE void sm_take_answers(Sm *sm) {
    uint64_t answered = 0;
    if (sm->fibers) fiber_take_answers(sm);
    VECTOR_EACH (follower, sm->followers) {
        const Request *request = sm_followed(sm, follower);
        answer(sm, follower->warp, follower->scoreboard, sm_answer_cycle(sm, request), &answered);
    }
    for (uint32_t i = 0; i < sm->outbox_count; i++) {
        Outbox *outbox = &sm->outboxes[i];
        for (uint32_t index = 0; index < outbox->requests.count; index++)
            take_answer(sm, &outbox->requests.items[index], i << REQUEST_INDEX_BITS | index,
                        &answered);
        outbox->requests.count = outbox->stores.count = 0;
    }
    sm->followers.count = sm->atomics.count = 0;
    sm->has_traffic = false;
    sm->awaiting = 0;
    if (sm->timed) throttle(sm);
    for (; answered; answered &= answered - 1)
        sm_schedule(sm, &sm->warps[__builtin_ctzll(answered)]);
}
