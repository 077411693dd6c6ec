// What L2 holds, apart from timed requests: its sets, flushes, copies and untimed accesses.
#include "sim/memory/l2_visit.h"

void l2_open(L2 *l2, Pool *pool, const GpuModel *model) {
    double bytes_per_cycle = model->dram_gb_per_s * 1000 / model->clock_mhz / model->l2_slices;
    LineSize size = line_size_of(model->l2_line_bytes);
    uint32_t halves = model->l2_halves, pair = halves * NEIGHBOURHOOD_SMS;
    uint32_t neighbourhoods = MAX((model->sm_count + pair / 2) / pair, 1) * halves;
    *l2 =
        (L2){.model = model,
             .line_size = size,
             .fill_sectors = MIN(model->dram_fill_sectors, model->l2_line_bytes / SECTOR_BYTES),
             .group_count = model->l2_slices / model->l2_halves,
             .neighbourhood_scale = (uint32_t)divide_up(
                 (uint64_t)neighbourhoods << NEIGHBOURHOOD_SHIFT, model->sm_count),
             .set_count = line_size_sets(size, model->l2_bytes / model->l2_slices, model->l2_ways),
             .dirty_ways = (uint32_t)ceil(model->l2_dirty_share * model->l2_ways),
             .partial_ways = (uint32_t)ceil(model->l2_partial_share * model->l2_ways),
             .sector_cycles = SECTOR_BYTES / bytes_per_cycle};
    l2->groups = POOL_NEW(pool, SliceGroup, l2->group_count);
    l2->sets = POOL_NEW(pool, CacheSet, 2 * count_all_sets(l2));
    l2->written = pool_take(pool, count_all_sets(l2) * sizeof *l2->written);
}

void l2_open_policies(L2 *l2, Arena *arena, PolicyHost *host) {
    l2->policy = host->policies->l2;
    l2->dram_policy = host->policies->dram;
    if (!l2->policy && !l2->dram_policy && line_size_is_usual(l2->line_size)) return;
    l2->policies = ARENA_NEW(arena, GroupPolicies, l2->group_count);
    for (uint32_t slice = 0; slice < l2->model->l2_slices; slice++) {
        uint32_t group = slice / l2->model->l2_halves, half = slice % l2->model->l2_halves;
        GroupPolicies *own = &l2->policies[group];
        if (l2->policy)
            own->states[half] = policy_open(arena, host, POLICY_L2, slice, l2->policy->state_bytes);
        if (l2->dram_policy)
            own->queues[half] = (DramQueue){&l2->groups[group].slices[half].channel,
                                            .state = policy_open(arena, host, POLICY_DRAM, slice,
                                                                 l2->dram_policy->state_bytes)};
    }
}

void l2_flush(L2 *l2) {
    size_t sets = count_all_sets(l2) * (l2->policies ? 2 : 1);
    if (l2->is_used) memset(l2->sets, 0, sets * sizeof(CacheSet));
    l2->is_used = false;
}

// What the choice of slice leaves of the hash picks the set. Four lines in a row take sets a
// quarter apart, which lie side by side on the host.
L2Place l2_place(const L2 *l2, Line line) {
    uint32_t slices = l2->model->l2_slices, halves = l2->model->l2_halves, count = l2->set_count;
    uint32_t hash = spread(line / 4) * slices + (line << 30), group = l2_group(l2, line);
    uint32_t set = count % 4 ? scale(hash, count) : scale(hash << 2, count / 4) * 4 + (hash >> 30);
    uint32_t span = l2->line_size.span;
    if (span > 1) set = scale(hash - (line % span << 30), count / span) * span + line % span;
    uint32_t home = scale(spread(line / 4), slices) & (halves - 1);
    return (L2Place){(group * count + set) * halves, (uint16_t)group, (uint8_t)home};
}

void l2_prefetch(const L2 *l2, L2Place place, uint32_t sm, bool is_store) {
    const CacheSet *sets = &l2->sets[place.sets], *near = &sets[half_of(l2, sm)];
    // A store also drops the other half's copy. A load needs that half only if the home is there.
    const CacheSet *far =
        &sets[is_store ? half_of(l2, sm) ^ (l2->model->l2_halves - 1) : place.home];
    prefetch_bytes(near, offsetof(CacheSet, arrivals));
    prefetch_bytes(far, offsetof(CacheSet, arrivals));
    if (is_store) return;
    prefetch_bytes(near->arrivals, sizeof near->arrivals);
    prefetch_bytes(far->arrivals, sizeof far->arrivals);
}

__attribute__((flatten)) void l2_install(L2 *l2, HdAddress address, uint64_t bytes) {
    enum { INSTALL_AHEAD = 8 * LINE_BYTES };
    Counts ignored = {0};
    uint64_t end = address + bytes;
    l2->is_used = true;
    for (address = MAX(address, end - l2->model->l2_bytes); address < end; address += LINE_BYTES) {
        l2_prefetch(l2, l2_place(l2, line_of(address + INSTALL_AHEAD)), 0, true);
        L2Place place = l2_place(l2, line_of(address));
        Visit visit = seen_visit(visit_of(l2, line_of(address), place, 0, &ignored), place,
                                 HD_STORE, HD_POLICY_NONE, 0);
        visit.is_untimed = true; // the copy's own time covers its evictions
        for (uint32_t part = 0; part < l2->line_size.parts; part++) {
            uint8_t sectors = enter_part(&visit, place, part);
            claim(&visit, visit.home)->valid = sectors;
            drop_copy(&visit, sectors);
        }
    }
}

static inline void apply_touch(Visit *visit, L2Touch touch, uint8_t sectors) {
    CacheWay *near = claim(visit, touch.half);
    if (!touch.is_write && !(sectors & ~near->valid)) return;
    near->valid |= sectors;
    CacheWay *home = claim(visit, visit->home);
    home->valid |= sectors;
    if (touch.is_write) make_dirty(visit, home, sectors);
    if (touch.is_write && touch.half == visit->home) drop_copy(visit, sectors);
}

__attribute__((flatten)) static void apply_touches(L2 *l2, const L2Touch *touches, uint32_t count) {
    enum { TOUCHES_AHEAD = 8 };
    Counts ignored = {0};
    for (uint32_t i = 0; i < count; i++) {
        L2Touch touch = touches[i], ahead = touches[MIN(i + TOUCHES_AHEAD, count - 1)];
        l2_prefetch(l2, l2_place(l2, ahead.line), 0, true);
        L2Place place = l2_place(l2, touch.line);
        Visit visit = seen_visit(visit_of(l2, touch.line, place, 0, &ignored), place,
                                 touch.is_write ? HD_STORE : HD_LOAD, HD_POLICY_NONE, 0);
        visit.is_untimed = true;
        uint32_t filled = whole_fills(touch.sectors, touch.is_write ? 1 : l2->fill_sectors);
        for (uint32_t part = 0; part < l2->line_size.parts; part++) {
            uint8_t sectors = (uint8_t)(filled & enter_part(&visit, place, part));
            if (sectors) apply_touch(&visit, touch, sectors);
        }
    }
}

void l2_warm(L2 *l2, const L2Touch *touches, uint32_t count, uint32_t worker, uint32_t workers) {
    enum { BATCH = 1024 };
    for (const L2Touch *touch = touches; touch < touches + count;) {
        L2Touch own[BATCH];
        uint32_t kept = 0;
        for (; touch < touches + count && kept < BATCH; touch++) {
            own[kept] = *touch;
            kept += workers == 1 || l2_group(l2, touch->line) % workers == worker;
        }
        apply_touches(l2, own, kept);
    }
}
