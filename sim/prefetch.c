#include "sim/prefetch.h"

// The registers of all warps have room, whatever else is added.
enum { RANGE_ROOM = PREFETCH_ROOM - SM_WARPS * (64 + 2) };

static void add_range(Prefetcher *prefetcher, const void *start, size_t bytes) {
    uint32_t count = prefetcher->count;
    size_t places = MIN((bytes + sizeof(Row) - 1) / sizeof(Row), RANGE_ROOM - count);
    for (size_t i = 0; i < places; i++)
        prefetcher->places[count + i] = (const char *)start + i * sizeof(Row);
    prefetcher->count = count + (uint32_t)places;
}

OUT_OF_LINE void prefetcher_add_state(Prefetcher *prefetcher, Sm *sm) {
    for (uint32_t i = 0; i < sm->outbox_count; i++) {
        const Outbox *outbox = &sm->outboxes[i];
        add_range(prefetcher, outbox->requests.items, outbox->requests.count * sizeof(Request));
    }
    add_range(prefetcher, sm->schedulers, sizeof sm->schedulers);
    add_range(prefetcher, sm->fetcher.settled, sizeof(Row));
    add_range(prefetcher, sm->warps, sm->slot_end * sizeof *sm->warps);
    sm->l1_is_prefetched = 3 * sm->l1_lookups > sm->l1_sets;
    if (sm->l1_is_prefetched) add_range(prefetcher, sm->l1, sm->l1_sets * sizeof *sm->l1);
    const StoreBuffer *stores = &sm->stores;
    if (!stores->lines.count) return;
    add_range(prefetcher, stores->table, stores->table_size * sizeof *stores->table);
    add_range(prefetcher, stores->lines.items, stores->lines.count * sizeof(PendingLine));
}

OUT_OF_LINE void prefetcher_add_registers(Prefetcher *prefetcher, Sm *sm, uint64_t end) {
    const char **place = prefetcher->places + prefetcher->count;
    // A warp that has been passed over for a whole quantum is likely to be again.
    uint64_t starved = sm->now - MIN(sm->now, end - sm->now);
    for (uint64_t rest = sm->used_slots; rest; rest &= rest - 1) {
        Warp *warp = &sm->warps[__builtin_ctzll(rest)];
        warp->prefetched = 0;
        if (warp->ready - starved >= end - starved) continue;
        warp->prefetched = warp->steps[warp->pc - warp->deferred].rows_ahead;
        for (uint64_t rows = warp->prefetched; rows; rows &= rows - 1)
            *place++ = (const char *)&warp->file.registers[__builtin_ctzll(rows)];
        *place = (const char *)warp->paths;
        place += (warp->path_count | warp->join_count) != 0;
        *place = (const char *)warp->joins;
        place += warp->join_count != 0;
    }
    prefetcher->count = (uint32_t)(place - prefetcher->places);
}

void prefetcher_start(Prefetcher *prefetcher, const Sm *sm) {
    prefetcher->pace = prefetcher->count / (sm->turns + 1) + 1;
}

OUT_OF_LINE void prefetcher_finish(Prefetcher *prefetcher) {
    prefetcher->pace = prefetcher->count;
    prefetcher_advance(prefetcher);
    prefetcher->done = prefetcher->count = 0;
}
