// The two phases of a quantum. The SMs run apart; then L2 applies what they sent, in order of cycle
// and SM.
#include <string.h>

#include "sim/access.h"
#include "sim/chip.h"
#include "sim/prefetch.h"

enum { LONGEST_QUANTUM = 1000, PREFETCH_DISTANCE = 8, SMS_AHEAD = 2, SMS_IN_HOST_CACHE = 8 };

static void begin_sm(Sm *sm, Worker *worker, uint32_t workers) {
    const Chip *chip = sm->chip;
    uint32_t index = (uint32_t)(worker - chip->workers);
    if (sm->worker != index)
        for (uint64_t rest = sm->used_slots; rest; rest &= rest - 1) {
            Warp *warp = &sm->warps[__builtin_ctzll(rest)];
            warp->tally = warp->grid->tallies[index];
        }
    sm->worker = index;
    sm->memo = worker->memo;
    sm->prefetcher = worker->prefetcher;
    sm->stores = &worker->stores;
    sm->work = 0;
    if (sm->has_traffic) sm_take_answers(sm);
    sm->timed = chip->grids.items[0]->timed;
    sm->outbox_count = workers;
    sm->now = sm->quantum_start = chip->now;
    for (; sm->waking; sm->waking &= sm->waking - 1)
        sm_wake(sm, &sm->warps[__builtin_ctzll(sm->waking)], chip->now);
    if (!sm->timed) return;
    VECTOR_EACH (arrival, sm->arrivals) sm_start_block(sm, arrival);
    sm->arrivals.count = 0;
}

static void run_sm(Sm *sm, Worker *worker) {
    if (sm->timed) {
        sm_run_timed(sm, sm->now + sm->model->quantum);
    } else {
        uint64_t latest = sm_run_functional(sm);
        worker->latest = MAX(worker->latest, latest);
    }
    store_buffer_forget(&worker->stores);
    worker->work += sm->work;
    worker->has_traffic |= sm->has_traffic;
}

// Each SM goes through stages, and each stage prefetches what the next one reads.
static void run_cold_sms(const Chip *chip, Worker *worker, uint32_t workers) {
    enum { STAGES = 6 };
    Prefetcher *prefetcher = worker->prefetcher;
    Sm **due = worker->due.items;
    uint32_t count = worker->due.count;
    for (uint32_t i = 0; i < count + STAGES - 1; i++) {
        if (i < count) prefetch_bytes(&due[i]->chip, offsetof(Sm, fetcher) - offsetof(Sm, chip));
        if (i - 1 < count) prefetch_bytes(due[i - 1]->outboxes, workers * sizeof(Outbox));
        if (i - 2 < count) prefetcher_add_schedulers(prefetcher, due[i - 2]);
        if (i - 3 < count) prefetcher_add_warps(prefetcher, due[i - 3], chip->now);
        if (i - 4 < count) {
            begin_sm(due[i - 4], worker, workers);
            prefetcher_add_registers(prefetcher, due[i - 4]);
        }
        if (i - 5 < count) run_sm(due[i - 5], worker);
        prefetcher_finish(prefetcher);
    }
}

// Orders this worker's requests by cycle, and within a cycle by SM.
OUT_OF_LINE static void sort_requests(const Chip *chip, Worker *worker, uint32_t index) {
    uint32_t starts[LONGEST_QUANTUM + 1], quantum = chip->model->quantum;
    memset(starts, 0, (quantum + 1) * sizeof *starts);
    for (uint32_t i = 0; i < chip->active.count; i++) {
        if (i + SMS_AHEAD < chip->active.count) {
            const Outbox *ahead = &chip->active.items[i + SMS_AHEAD]->outboxes[index];
            prefetch_bytes(ahead->requests.items, ahead->requests.count * sizeof(Request));
        }
        VECTOR_EACH (request, chip->active.items[i]->outboxes[index].requests)
            starts[request->cycle + 1]++;
    }
    for (uint32_t cycle = 0; cycle < quantum; cycle++) starts[cycle + 1] += starts[cycle];
    worker->order.count = 0;
    VECTOR_RESERVE(worker->arena, worker->order, starts[quantum]);
    worker->order.count = starts[quantum];
    VECTOR_EACH (sm, chip->active)
        VECTOR_EACH (request, (*sm)->outboxes[index].requests)
            worker->order.items[starts[request->cycle]++] =
                (Ordered){request, l2_place(&chip->l2, request->line), (uint16_t)(*sm)->index,
                          request->kind == ACCESS_STORE};
}

static void apply_atomics(Chip *chip, const Request *request, uint32_t sm) {
    if (request->atomic_count)
        atomics_apply(&chip->sms[sm].atomics.items[request->first_atomic], request->atomic_count,
                      request_inst(request)->form, SPACE_GLOBAL);
}

static void serve_request(Chip *chip, const Ordered *ordered, uint32_t worker) {
    Request *request = ordered->request;
    apply_atomics(chip, request, ordered->sm);
    Tally *tally = request->grid->tallies[worker];
    uint64_t cycle = chip->now + request->cycle;
    l2_serve(&chip->l2, request, ordered->place, ordered->sm, cycle, &tally->counts);
    if (chip->options.seed)
        request->answer +=
            (uint32_t)scramble(chip->options.seed ^ scramble(cycle) ^ request->line) %
            (chip->model->l2_latency / 2 + 1);
    if (request->warp == NO_WARP)
        tally->last_cycle =
            MAX(tally->last_cycle, cycle + request->answer + chip->model->l2_latency);
}

OUT_OF_LINE static void commit_stores(const Sm *sm, const IndexVector *chosen) {
    if (!chosen->count) return;
    const PendingLine *lines = sm->stores->lines.items;
    VECTOR_EACH (line, *chosen) prefetch_bytes(lines[*line].target, LINE_BYTES);
    VECTOR_EACH (line, *chosen) pending_commit(&lines[*line]);
}

__attribute__((flatten)) void chip_run_slices(Chip *chip, uint32_t index) {
    VECTOR_EACH (sm, chip->active) commit_stores(*sm, &(*sm)->outboxes[index].stores);
    if (!chip->grids.items[0]->timed) {
        VECTOR_EACH (sm, chip->active)
            VECTOR_EACH (request, (*sm)->outboxes[index].requests)
                apply_atomics(chip, request, (*sm)->index);
        return;
    }
    Worker *worker = &chip->workers[index];
    sort_requests(chip, worker, index);
    const Ordered *order = worker->order.items;
    for (uint32_t i = 0; i < worker->order.count; i++) {
        if (i + PREFETCH_DISTANCE < worker->order.count) {
            const Ordered *ahead = &order[i + PREFETCH_DISTANCE];
            __builtin_prefetch(ahead->request, 1);
            l2_prefetch(&chip->l2, ahead->place, ahead->sm, ahead->is_store);
        }
        serve_request(chip, &order[i], index);
    }
}

void chip_run_sms(Chip *chip, uint32_t index, uint32_t workers) {
    Worker *worker = &chip->workers[index];
    worker->work = worker->latest = 0;
    worker->has_traffic = false;
    if (!worker->memo) {
        worker->memo = POOL_NEW(&chip->pool, AccessMemo, 1);
        worker->prefetcher = POOL_NEW(&chip->pool, Prefetcher, 1);
    }
    AccessMemo *memo = worker->memo;
    if (memo->as_of != chip->memory.free_count)
        memset(memo->allocations, 0, sizeof memo->allocations);
    memo->as_of = chip->memory.free_count;

    bool is_cold = chip->grids.items[0]->timed && chip->active.count > SMS_IN_HOST_CACHE;
    uint64_t end = chip->now + chip->model->quantum;
    worker->due.count = worker->stores.lines.count = 0;
    for (uint32_t i = index; i < chip->active.count; i += workers) {
        Sm *sm = chip->active.items[i];
        if (sm->has_traffic || sm->waking || sm->arrivals.count || sm->next_event < end)
            VECTOR_PUSH(worker->arena, worker->due, sm);
    }
    // The SMs that ran last are the likeliest to be in the host's cache. The checks see the order.
    worker->runs_backwards = !worker->runs_backwards && !chip->checker;
    for (Sm **low = worker->due.items, **high = low + worker->due.count;
         worker->runs_backwards && high - low > 1; low++) {
        Sm *swapped = *--high;
        *high = *low;
        *low = swapped;
    }
    if (is_cold) {
        run_cold_sms(chip, worker, workers);
        return;
    }
    VECTOR_EACH (sm, worker->due) {
        begin_sm(*sm, worker, workers);
        (*sm)->l1_is_prefetched = true;
        for (uint32_t i = 0; i < SM_SCHEDULERS; i++) (*sm)->schedulers[i].prefetched = UINT32_MAX;
        run_sm(*sm, worker);
    }
}
