// A request takes the sum of the latencies on its way, plus the longest wait at any slice or
// channel that it needs. An SM reads through its own half, which keeps copies of the far half's
// lines. Writes go to the line's home, and stay there until their set has too many.
#include "sim/memory/l2_visit.h"

static inline void use_slice(Visit *visit, uint32_t half, uint32_t sectors, double cycles) {
    Slice *slice = &visit->group->slices[half];
    double start = MAX(slice->free, visit->now);
    slice->free = start + cycles;
    visit->wait = MAX(visit->wait, start - visit->now);
    visit->counts->l2_sectors += sector_count(sectors);
    visit->counts->l2_busy_hundredths += (uint64_t)(int64_t)(100 * cycles);
}

// Far reads and far writes share a link, which a stream of writes just fills. Of four writes, two
// cross it and each slice takes three.
static inline void use_link(Visit *visit, uint32_t sectors) {
    double start = MAX(visit->group->link_free, visit->now);
    visit->group->link_free =
        start + 1.5 * visit->l2->model->l2_write_cycles * sector_count(sectors);
    visit->wait = MAX(visit->wait, start - visit->now);
}

static inline uint32_t pending_fill(const Visit *visit, const CacheWay *way, uint32_t sectors) {
    return sectors & way->filling ? cache_fill_wait(way, visit->cycle) : 0;
}

static inline void await_fill(Visit *visit, CacheWay *way, uint32_t sectors) {
    if (visit->backlog)
        put_off(visit, (LaterStep){LATER_AWAIT, sectors, .way = way});
    else
        visit->wait = MAX(visit->wait, pending_fill(visit, way, sectors));
}

static inline void time_fill(const Visit *visit, CacheWay *way, uint32_t sectors,
                             uint32_t latency) {
    uint32_t earlier = pending_fill(visit, way, 15), wait = latency + (uint32_t)visit->wait;
    way->filling = ((earlier ? way->filling : 0) | sectors) & 15;
    *cache_arrival(way) = (uint32_t)visit->cycle + MAX(earlier, wait);
}

static inline void fill(const Visit *visit, CacheWay *way, uint32_t sectors, uint32_t latency) {
    way->valid |= (uint8_t)sectors;
    if (visit->backlog)
        put_off(visit, (LaterStep){LATER_FILL, sectors, latency, .way = way});
    else
        time_fill(visit, way, sectors, latency);
}

// Brings sectors into the line's home, and returns what that adds to the latency.
static inline uint32_t fetch(Visit *visit, CacheWay *way, uint32_t sectors) {
    const GpuModel *model = visit->l2->model;
    visit->counts->l2_hits += sector_count(sectors & way->valid);
    await_fill(visit, way, sectors);
    if (!(sectors & ~way->valid)) return 0;
    uint32_t fetched = whole_fills(sectors & ~way->valid, visit->fill_sectors) & ~way->valid;
    use_channel(visit, visit->line, fetched, visit->is_posted);
    visit->has_missed = true;
    visit->counts->dram_read_sectors += sector_count(fetched);
    uint32_t latency = dram_latency(model, visit->line, visit->cycle);
    fill(visit, way, fetched, latency);
    return latency;
}

// A fill of more than a line goes on to its neighbours, which have the same home. Nothing waits.
OUT_OF_LINE __attribute__((flatten)) static void fetch_neighbours(Visit visit) {
    Line line = visit.line;
    uint64_t hits = visit.counts->l2_hits;
    for (uint32_t i = 1; i < visit.fill_sectors / LINE_SECTORS; i++) {
        visit.line = line ^ i;
        visit.sets = &visit.l2->sets[l2_place(visit.l2, visit.line).sets];
        fetch(&visit, claim(&visit, visit.home), ALL_SECTORS);
    }
    visit.counts->l2_hits = hits;
}

static inline double read_cycles(const GpuModel *model, uint32_t sectors) {
    return (sector_count(sectors) > 2 ? 2 : 1) * model->l2_read_cycles;
}

// Whether an earlier read answers this one too. If not, later ones may share it.
static inline bool shares_read(Visit *visit, uint32_t half, uint32_t sectors) {
    const GpuModel *model = visit->l2->model;
    Slice *slice = &visit->group->slices[half];
    uint32_t neighbourhood = neighbourhood_of(visit->l2, visit->sm);
    RecentRead *read = recent_read(slice, visit->line, neighbourhood);
    // The line comes first, since the host can predict that test.
    uint32_t left = read->line == visit->line ? cycles_until(read->until, visit->cycle) : 0;
    if (left && read->neighbourhood == neighbourhood && !(sectors & ~read->sectors) &&
        read->readers < model->l2_merged_reads) {
        read->readers++;
        visit->wait = MAX(visit->wait, (double)left - model->l2_merge_cycles);
        return true;
    }
    uint32_t start = (uint32_t)MAX((int64_t)slice->free, (int64_t)visit->cycle);
    *read = (RecentRead){visit->line, start + model->l2_merge_cycles, (uint8_t)neighbourhood,
                         (uint8_t)sectors, 1};
    return false;
}

static inline uint32_t serve_load(Visit *visit, uint32_t half, uint32_t sectors) {
    const GpuModel *model = visit->l2->model;
    CacheWay *near = claim(visit, half);
    if (shares_read(visit, half, sectors) && !(sectors & ~near->valid)) {
        await_fill(visit, near, sectors);
        return 0;
    }
    use_slice(visit, half, sectors, read_cycles(model, sectors));
    if (half == visit->home) return fetch(visit, near, sectors);

    visit->counts->l2_hits += sector_count(sectors & near->valid);
    await_fill(visit, near, sectors);
    uint32_t missing = sectors & ~near->valid;
    if (!missing) return 0;
    use_slice(visit, visit->home, missing, read_cycles(model, missing));
    use_link(visit, missing);
    uint32_t latency = model->l2_far_latency + fetch(visit, claim(visit, visit->home), missing);
    fill(visit, near, whole_fills(missing, visit->fill_sectors) & ~near->valid, latency);
    return latency;
}

// Sectors become valid once stores have covered them.
static inline void gather_words(Visit *visit, CacheWay *way, const Request *request) {
    const L2 *l2 = visit->l2;
    CacheSet *set = cache_set_of(way);
    uint32_t *words = &l2->written[set - l2->sets][way - set->ways];
    bool was_partial = way->dirty & ~way->valid;
    *words = (was_partial ? *words : 0) | request->words;
    way->valid |= (uint8_t)(sectors_covered(*words) & request->sectors);
    if (was_partial || !(request->sectors & ~way->valid)) return;
    Bytes partial =
        ways_field(set, offsetof(CacheWay, dirty)) & ~ways_field(set, offsetof(CacheWay, valid));
    limit_dirty(visit, set, nonzero_ways(partial), MAX(l2->partial_ways, 1) - 1);
}

// A write waits for no fill, so it always counts as a hit.
static inline void write_slice(Visit *visit, uint32_t half, const Request *request) {
    uint32_t sectors = request->sectors, count = sector_count(sectors);
    use_slice(visit, half, sectors,
              (count + (request->partial != 0)) * visit->l2->model->l2_write_cycles);
    visit->counts->l2_hits += count;
    CacheWay *way = claim(visit, half);
    way->valid |= (uint8_t)(sectors & ~request->partial);
    if (half != visit->home) return;
    if (sectors & ~way->valid) gather_words(visit, way, request);
    make_dirty(visit, way, sectors);
}

static inline void serve_store(Visit *visit, uint32_t half, const Request *request) {
    write_slice(visit, half, request);
    if (half == visit->home) {
        drop_copy(visit, request->sectors);
        return;
    }
    use_link(visit, request->sectors);
    write_slice(visit, visit->home, request);
}

static uint32_t serve_atomic(Visit *visit, uint32_t half, const Request *request) {
    if (!request->sectors) return 0; // a remedy has kept it in its block
    const GpuModel *model = visit->l2->model;
    Form form = request_inst(request)->form;
    visit->is_posted = request->warp == NO_WARP;
    // Swaps bring two operands, and doubles are added at half the rate.
    uint32_t count = sector_count(request->sectors);
    bool is_slow =
        count > 1 && (form.mode == MODE_CAS || (form.type == TYPE_F64 && !request->repeats));
    double passing =
        MAX(count * model->l2_atomic_cycles, visit->is_posted ? 0 : model->l2_atomic_return_cycles);
    double repeat =
        type_is_float(form.type) ? model->l2_float_repeat_cycles : model->l2_atomic_repeat_cycles;
    Slice *home = &visit->group->slices[visit->home];
    bool follows = home->atomic_line == visit->line && home->atomic_sectors & request->sectors;
    home->atomic_line = visit->line;
    home->atomic_sectors = request->sectors;
    double cycles = MAX(count * (1 + is_slow) * model->l2_atomic_cycles, follows ? repeat : 0) +
                    request->repeats * repeat;
    if (half != visit->home) use_slice(visit, half, 0, passing);
    use_slice(visit, visit->home, request->sectors, passing);
    double start = MAX(home->atomics_free, visit->now);
    home->atomics_free = start + cycles;
    home->free = MAX(home->free, home->atomics_free - model->l2_queue_cycles);
    visit->wait = MAX(visit->wait, start - visit->now);
    visit->counts->l2_busy_hundredths += (uint64_t)(int64_t)(100 * MAX(cycles - passing, 0));
    visit->counts->atomic_wait_cycles +=
        (uint64_t)(int64_t)(visit->wait + request->repeats * repeat);
    CacheWay *way = claim(visit, visit->home);
    uint32_t latency = fetch(visit, way, request->sectors);
    make_dirty(visit, way, request->sectors);
    drop_copy(visit, request->sectors);
    return latency + (uint32_t)cycles + (half != visit->home ? model->l2_far_latency : 0);
}

// Returns the latency of the request's way, without its waits.
static inline uint32_t serve(Visit *visit, const Request *request, L2Place place, uint32_t sm) {
    const L2 *l2 = visit->l2;
    uint32_t half = half_of(l2, sm), latency = 0;
    if (request->kind == ACCESS_LOAD && l2->line_size.parts == 1)
        visit->fill_sectors = MAX(visit->fill_sectors, request->fill_sectors);
    switch (request->kind) {
    case ACCESS_LOAD:
        // A prefetch that is not for L1 goes no further than the line's home.
        if (request->warp == FOR_PREFETCH && request->way == NONE) half = visit->home;
        latency = serve_load(visit, half, request->sectors);
        break;
    case ACCESS_STORE: serve_store(visit, half, request); break;
    default: latency = serve_atomic(visit, half, request);
    }
    if (visit->fill_sectors > LINE_SECTORS && visit->has_missed) fetch_neighbours(*visit);
    uint32_t distance = spread(place.group + sm / 2 * l2->group_count);
    return latency + scale(distance, l2->model->l2_latency_spread) + l2->model->l2_latency;
}

static inline void set_answer(Request *request, double waited, uint32_t latency) {
    // Time that the request spent queued in its SM was not spent waiting here.
    uint32_t wait = MAX((uint32_t)waited, request->delay);
    request->answer = request->warp == NO_WARP ? wait : wait + latency;
}

void l2_serve(L2 *l2, Request *request, L2Place place, uint32_t sm, uint64_t cycle,
              Counts *counts) {
    Visit visit = visit_of(l2, request->line, place, cycle, counts);
    visit.sm = sm;
    uint32_t latency = serve(&visit, request, place, sm);
    set_answer(request, visit.wait, latency);
}

OUT_OF_LINE __attribute__((flatten)) void l2_serve_by_policy(L2 *l2, L2Backlog *backlog,
                                                             Request *request, L2Place place,
                                                             uint32_t sm, uint64_t cycle,
                                                             Counts *counts) {
    HdAccessKind kind = request->warp == FOR_PREFETCH ? HD_PREFETCH : request->kind;
    Visit visit =
        seen_visit(visit_of(l2, request->line, place, cycle, counts), place, kind, request->pc, sm);
    visit.backlog = l2->dram_policy ? backlog : NULL;
    uint32_t begin = backlog->steps.count;
    if (visit.backlog) put_off(&visit, (LaterStep){0});
    uint32_t latency = 0;
    Request piece = *request;
    for (uint32_t part = 0; part < l2->line_size.parts; part++) {
        piece.sectors = request->sectors & enter_part(&visit, place, part);
        if (!piece.sectors && request->sectors) continue;
        uint32_t own = serve(&visit, &piece, place, sm);
        latency = MAX(latency, own);
        if (piece.kind == ACCESS_ATOMIC) piece.repeats = 0;
    }
    if (visit.backlog)
        backlog->steps.items[begin] =
            (LaterStep){LATER_BEGIN, .number = latency, .request = request, .wait = visit.wait};
    else
        set_answer(request, visit.wait, latency);
}

OUT_OF_LINE void l2_finish(L2 *l2, L2Backlog *backlog, uint64_t quantum_start) {
    VECTOR_EACH (queue, backlog->queues)
        dram_drain(*queue, l2->dram_policy, l2->model, l2->sector_cycles, backlog->tickets.items);
    const LaterStep *step = backlog->steps.items;
    for (uint32_t left = backlog->steps.count; left;) {
        const LaterStep *begin = step;
        Visit visit = {.cycle = quantum_start + begin->request->cycle, .wait = begin->wait};
        for (step++; --left && step->kind != LATER_BEGIN; step++) switch (step->kind) {
            case LATER_CHANNEL:
                visit.wait = MAX(visit.wait, backlog->tickets.items[step->number].wait);
                break;
            case LATER_EVICT: step->way->filling = 0; break;
            case LATER_AWAIT: await_fill(&visit, step->way, step->sectors); break;
            default: time_fill(&visit, step->way, step->sectors, step->number);
            }
        set_answer(begin->request, visit.wait, begin->number);
    }
    backlog->steps.count = backlog->tickets.count = backlog->queues.count = 0;
}
