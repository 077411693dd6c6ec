// An SM's L1, which writes through: its tags, and the time that loads and stores take in it.
#include <string.h>

#include "sim/memory/banks.h"
#include "sim/memory/port.h"
#include "sim/memory/replacement.h"
#include "sim/observe/trace.h"

void l1_open(Sm *sm) {
    Chip *chip = sm->chip;
    const Policies *policies = &chip->options.policies;
    L1 *l1 = &sm->l1;
    l1->line_size = line_size_of(sm->model->l1_line_bytes);
    l1->sets = POOL_NEW(&chip->pool, CacheSet,
                        line_size_sets(l1->line_size, sm->model->l1_bytes, sm->model->l1_ways));
    l1->miss_entries = ARENA_NEW(sm->arena, uint64_t, sm->model->l1_max_misses);
    l1->is_custom = policies->l1 || policies->prefetcher || !line_size_is_usual(l1->line_size) ||
                    sm->model->l1_fill_sectors > 1;
    if (policies->l1)
        l1->policy_state = policy_open(sm->arena, &chip->policy_host, POLICY_L1, sm->index,
                                       policies->l1->state_bytes);
    if (policies->prefetcher)
        l1->prefetcher_state = policy_open(sm->arena, &chip->policy_host, POLICY_PREFETCH,
                                           sm->index, policies->prefetcher->state_bytes);
}

// The instruction takes the place of the oldest, and the queue is full until the next has started.
// An opening is for every sub-core, or else the first in order would take them all.
static inline void join_queue(Sm *sm, uint64_t start) {
    const GpuModel *model = sm->model;
    AccessQueue *queue = &sm->l1.queue;
    queue->starts[queue->next] = (uint32_t)start;
    queue->next = (uint16_t)(queue->next + 1U < model->l1_queue_entries ? queue->next + 1 : 0);
    if (queue->opens == sm->now && ++queue->entrants < model->schedulers) return;
    queue->entrants = 0;
    uint64_t room = sm->now + cycles_until(queue->starts[queue->next], sm->now);
    uint64_t opens =
        MIN(room, MAX(sm->l1.data_path_free, model->l1_queue_cycles) - model->l1_queue_cycles);
    queue->opens = opens > sm->now ? opens : 0;
}

uint64_t sm_use_data_path(Sm *sm, Counts *counts, uint32_t passes) {
    uint64_t start = MAX(sm->now, sm->l1.data_path_free);
    bool is_shared = start < sm->l1.shared_until;
    sm->l1.data_path_free =
        start +
        (is_shared ? (passes * sm->l1.shared_stretch + STRETCH_UNIT / 2) / STRETCH_UNIT : passes);
    counts->l1_cycles += passes;
    sm->l1.returns.passes += passes;
    if (start > sm->now) join_queue(sm, start);
    return start;
}

void l1_begin_quantum(Sm *sm) {
    uint64_t banks_free = returns_settle(&sm->l1.returns, sm->now);
    sm->l1.data_path_free = MAX(sm->l1.data_path_free, banks_free);
}

void l1_clear(L1 *l1) {
    if (l1->is_used) memset(l1->sets, 0, l1->set_count * sizeof *l1->sets);
    l1->is_used = false;
    l1->queue.pressure = 0;
}

// Tags lie in four banks. Each bit of a bank's number is the parity of some bits of the line's.
static inline uint32_t tag_passes(const GpuModel *model, const Footprint *footprint, Line first) {
    enum { TAG_BANKS = 4, LOW_BITS = 0xbbab5, HIGH_BITS = 0xed5da };
    uint32_t uses = 0, most = 0; // a byte for each bank
    for (uint32_t i = 0; i < footprint->count; i++) {
        Line line = first + footprint->lines[i];
        uses += 1U << 8 * (lane_count(line & LOW_BITS) % 2 + lane_count(line & HIGH_BITS) % 2 * 2);
    }
    for (uint32_t bank = 0; bank < TAG_BANKS; bank++)
        most = MAX(most, uses >> 8 * bank & UINT8_MAX);
    if (model->l1_tags_per_cycle == TAG_BANKS) return most;
    return MIN((uint32_t)divide_up(most * TAG_BANKS, model->l1_tags_per_cycle), footprint->count);
}

typedef struct {
    uint64_t end;       // the cycle of its last pass
    uint32_t conflicts; // of those, the ones due to banks of data
} Lookup;

// Takes the data path for an access's tags and data.
static inline Lookup look_up(Sm *sm, const SmWarp *warp, const Access *access,
                             Footprint *footprint) {
    bool moves_data =
        access->step->action != ACTION_COPY || access->step->inst.form.cache != CACHE_CG;
    uint32_t banks = 1;
    if (moves_data && (footprint->count > 1 || access->size > 4))
        banks = l1_bank_passes(access, footprint);
    uint32_t passes = banks;
    if (footprint->count > banks)
        passes = MAX(banks, tag_passes(sm->model, footprint, access->first_line));
    return (Lookup){sm_use_data_path(sm, &warp->counters->total, passes) + passes - 1, banks - 1};
}

// Tells the scheduler of the warp in `slot` what an access of `cause` has led to.
static void tell_policy(Sm *sm, void (*event)(void *, uint32_t, uint32_t), const SmWarp *cause,
                        uint32_t slot, Line line) {
    if (!event) return;
    void *state = sm_scheduler(sm, &sm->warps[slot])->policy_state;
    event(policy_counting(state, cause->counters->total.policy), slot, line);
}

static inline CacheSet *l1_set(const Sm *sm, Line line) {
    return &sm->l1.sets[scale(spread(line), sm->l1.set_count)];
}

// Missing on all of an access's sets at once is quicker for the host than on one after another.
static inline void preload_sets(const Sm *sm, const Footprint *footprint, Line first) {
    if (sm->host.l1_is_prefetched) return;
    for (uint32_t i = 0; i < footprint->count; i++)
        preload_bytes(l1_set(sm, first + footprint->lines[i]), offsetof(CacheSet, arrivals));
}

static inline void l1_replace(Sm *sm, const SmWarp *warp, CacheSet *set, uint32_t way, Line line) {
    if (sm->issue.policy && set->lines[way])
        tell_policy(sm, sm->issue.policy->evicted, warp, set->ways[way].owner & ~PREFETCHED,
                    set->lines[way]);
    set->lines[way] = line;
    set->ways[way] = (CacheWay){.owner = warp->exec.slot};
    sm->l1.is_used = true;
}

// The line's way, which is taken from another line if need be.
static inline CacheWay *l1_claim(Sm *sm, const SmWarp *warp, Line line) {
    CacheSet *set = l1_set(sm, line);
    uint32_t way = cache_find(set, line);
    if (way == CACHE_WAYS) {
        way = cache_victim(set, sm->model->l1_ways);
        l1_replace(sm, warp, set, way, line);
    }
    return cache_touch(set, way);
}

// The set that holds a part of a line, whatever the size of lines.
static inline CacheSet *l1_custom_set(const Sm *sm, Line line, uint32_t part) {
    uint32_t span = sm->l1.line_size.span;
    uint32_t first = scale(spread(line / span), sm->l1.set_count / span) * span;
    return &sm->l1.sets[(first + line % span) ^ part];
}

// Claims a way for any L1. Returns NULL for a load that bypasses it.
static inline CacheWay *l1_claim_custom(Sm *sm, const SmWarp *warp, Line line, uint32_t part,
                                        HdAccessKind kind) {
    uint32_t span = sm->l1.line_size.span, offset = line % span;
    Line first = line - offset;
    CacheSet *sets = l1_custom_set(sm, first, part);
    Replacing replacing = {.hooks = &(HdCachePolicy){0},
                           .set = sets,
                           .access = {sm->now, kind, first, warp->exec.pc, sm->index,
                                      (uint32_t)(sets - sm->l1.sets), sm->l1.set_count,
                                      .ways = sm->model->l1_ways}};
    if (sm->l1.policy_state) {
        replacing.hooks = sm->chip->options.policies.l1;
        replacing.state = policy_counting(sm->l1.policy_state, warp->counters->total.policy);
    }
    uint32_t way = replacing_choose(&replacing, kind == HD_LOAD);
    if (way == WAY_BYPASSED) return NULL;
    bool is_hit = sets->lines[way] == first;
    for (uint32_t i = 0; i < span && !is_hit; i++) l1_replace(sm, warp, &sets[i], way, first + i);
    replacing_touch(&replacing, way, is_hit);
    return &sets[offset].ways[way];
}

// Waits for sectors that an earlier load asked for. Returns how long, if that is known yet.
static inline uint32_t follow(Sm *sm, Sending *sending, CacheWay *way) {
    if (!way->unanswered) {
        uint32_t wait = cache_fill_wait(way, sm->now);
        if (!wait) way->filling = 0; // so that later hits need not ask
        return wait ? wait + FOLLOWER_DELAY : 0;
    }
    VECTOR_PUSH(sm->arena, sm->l1.followers,
                (Follower){*cache_arrival(way), sending->completion, sending->slot});
    sending->answers++;
    return 0;
}

// `way` is NULL for a load that bypasses L1.
static inline void request_fill(Sm *sm, Sending *sending, CacheWay *way, Line line,
                                uint32_t sectors) {
    Outbox *outbox = sm_outbox(sm, line);
    uint32_t name = next_request_name(sm, outbox);
    Request *request = send(sm, sending, outbox, line, sectors, 1);
    if (sm->model->l1_max_misses) VECTOR_PUSH(sm->arena, sm->l1.misses, name);
    if (!way) return;
    request->way = (uint32_t)((char *)way - (char *)sm->l1.sets);
    bool has_filled = way->filling && !way->unanswered && !cache_fill_wait(way, sm->now);
    way->valid |= (uint8_t)sectors;
    way->filling = ((has_filled ? 0 : way->filling) | sectors) & 15;
    way->unanswered = true;
    *cache_arrival(way) = name;
}

// What a load has found so far.
typedef struct {
    Sending sending;
    uint32_t hits;
    uint32_t longest; // wait for a line that was on its way already
} Loading;

// `way` is NULL for a load that bypasses L1. Returns whether L2 had to be asked.
static inline bool load_line(Sm *sm, Loading *loading, CacheWay *way, Line line, uint32_t sectors) {
    Sending *sending = &loading->sending;
    if (way) {
        loading->hits += sector_count(sectors & way->valid);
        uint32_t wait = sectors & way->filling ? follow(sm, sending, way) : 0;
        loading->longest = MAX(loading->longest, wait);
        sectors &= ~(uint32_t)way->valid;
    }
    if (!sectors) return false;
    if (sm->recorder) trace_miss(sm, line, sectors);
    if (sm->issue.policy)
        tell_policy(sm, sm->issue.policy->missed, sending->warp, sending->slot, line);
    request_fill(sm, sending, way, line, sectors);
    return true;
}

// Returns when the last line that was on its way already arrives.
static inline uint64_t loading_close(Sm *sm, const Loading *loading) {
    loading->sending.warp->counters->total.l1_hits += loading->hits;
    sm->l1.returns.unanswered += loading->sending.answers;
    sending_close(sm, &loading->sending);
    return sm->now + loading->longest;
}

// Loads the lines from index `next` on.
OUT_OF_LINE __attribute__((flatten)) static uint64_t
load_with_misses(Sm *sm, SmWarp *warp, const Access *access, const Footprint *footprint,
                 Completion completion, uint32_t next, uint64_t start) {
    Loading loading = {.sending = sending_open(sm, warp, access, completion, start)};
    Line first = access->first_line;
    for (uint32_t i = next; i < footprint->count; i++) {
        Line line = first + footprint->lines[i];
        load_line(sm, &loading, access->step->bypasses_l1 ? NULL : l1_claim(sm, warp, line), line,
                  footprint->sectors[i]);
    }
    return loading_close(sm, &loading);
}

// Asks for those of the sectors that L1 lacks, on behalf of no warp.
static inline void prefetch_line(Sm *sm, Sending sending, Line line, uint32_t sectors) {
    sending.slot = FOR_PREFETCH;
    for (uint32_t part = 0; part < sm->l1.line_size.parts && line; part++) {
        const CacheSet *set = l1_custom_set(sm, line, part);
        uint32_t found = cache_find(set, line);
        uint32_t missing = sectors & line_part(sm->l1.line_size, part) &
                           ~(found < CACHE_WAYS ? set->ways[found].valid : 0U);
        if (!missing) continue;
        CacheWay *way = l1_claim_custom(sm, sending.warp, line, part, HD_PREFETCH);
        way->owner |= PREFETCHED;
        request_fill(sm, &sending, way, line, missing);
    }
}

// The user's prefetches follow their load through the tags and the port.
static inline void prefetch_after(Sm *sm, Sending sending, const HdLine *lines, uint32_t count) {
    SmWarp *warp = sending.warp;
    Counts *counts = &warp->counters->total;
    void *state = policy_counting(sm->l1.prefetcher_state, counts->policy);
    HdLine wanted[HD_MOST_PREFETCHES];
    count = sm->chip->options.policies.prefetcher->loaded(
        state, &(HdLoad){sm->now, warp->exec.pc, warp->exec.slot, count, lines}, wanted);
    if (count > HD_MOST_PREFETCHES) {
        policy_refuse(state, "asked for %u lines, and the most is %d", count, HD_MOST_PREFETCHES);
        return;
    }
    if (!count) return;
    sm_use_data_path(sm, counts, (uint32_t)divide_up(count, sm->model->l1_tags_per_cycle));
    for (const HdLine *each = wanted; each < wanted + count; each++) {
        if (!each->sectors || each->sectors > 15) {
            policy_refuse(state, "set `sectors` to %u, which is not from 1 to 15", each->sectors);
            return;
        }
        prefetch_line(sm, sending, each->line, each->sectors);
    }
    throttle(sm);
}

// What a miss fetches beyond the sectors that it needs.
static inline void fill_around(Sm *sm, Sending sending, Line line, uint32_t sectors) {
    uint32_t count = MIN(sm->model->l1_fill_sectors, sm->model->l1_line_bytes / SECTOR_BYTES);
    for (uint32_t i = 0; i < divide_up(count, LINE_SECTORS); i++)
        prefetch_line(sm, sending, line ^ i, whole_fills(sectors, count));
}

static inline HdLine load_custom_line(Sm *sm, Loading *loading, Line line, uint32_t sectors) {
    bool has_missed = false, is_prefetched = false;
    for (uint32_t part = 0; part < sm->l1.line_size.parts; part++) {
        uint32_t own = sectors & line_part(sm->l1.line_size, part);
        if (!own) continue;
        CacheWay *way = l1_claim_custom(sm, loading->sending.warp, line, part, HD_LOAD);
        uint32_t missing = way ? own & ~way->valid : 0;
        is_prefetched |= way && way->owner & PREFETCHED;
        has_missed |= load_line(sm, loading, way, line, own);
        if (missing) fill_around(sm, loading->sending, line, missing);
        if (way) way->owner &= (uint8_t)~PREFETCHED;
    }
    return (HdLine){line, (uint8_t)sectors, has_missed, is_prefetched};
}

OUT_OF_LINE __attribute__((flatten)) static uint64_t
load_custom(Sm *sm, SmWarp *warp, const Access *access, const Footprint *footprint,
            Completion completion, uint64_t start) {
    Loading loading = {.sending = sending_open(sm, warp, access, completion, start)};
    HdLine lines[COUNT_OF(footprint->lines)];
    for (uint32_t i = 0; i < footprint->count; i++)
        lines[i] = load_custom_line(sm, &loading, access->first_line + footprint->lines[i],
                                    footprint->sectors[i]);
    if (sm->l1.prefetcher_state) prefetch_after(sm, loading.sending, lines, footprint->count);
    return loading_close(sm, &loading);
}

// Loads lines for as long as their sectors are simply there, and returns how many that was.
static inline uint32_t load_hits(Sm *sm, const SmWarp *warp, const Footprint *footprint,
                                 Line first) {
    uint32_t i = 0, hits = 0, count = footprint->count;
    for (; i < count; i++) {
        Line line = first + footprint->lines[i];
        CacheSet *set = l1_set(sm, line);
        uint32_t found = words_equal(set->lines, line), sectors = footprint->sectors[i];
        if (!found) break;
        CacheWay way = set->ways[first_lane(found)];
        if (sectors & (way.filling | ~way.valid)) break;
        cache_touch(set, first_lane(found));
        hits += sector_count(sectors);
    }
    warp->counters->total.l1_hits += hits;
    return i;
}

// A load takes its passes through the banks when it has all its data.
static inline void defer_passes(Sm *sm, uint32_t passes, bool is_unanswered, uint64_t filled) {
    Returns *returns = &sm->l1.returns;
    returns->passes -= passes;
    if (is_unanswered)
        returns->unanswered_passes += passes;
    else
        returns_expect(returns, filled, (float)passes);
}

OUT_OF_LINE void l1_load(Sm *sm, SmWarp *warp, const Access *access, Footprint *footprint,
                         Completion completion) {
    Line first = access->first_line;
    Lookup lookup = look_up(sm, warp, access, footprint);
    uint64_t start = lookup.end;
    // As in shared memory, a conflict delays its own load by more than it holds up the next.
    uint64_t ready = start + sm->model->l1_latency +
                     lookup.conflicts * (MAX(sm->model->wavefront_latency, 1) - 1);
    preload_sets(sm, footprint, first);
    bool bypasses = access->step->bypasses_l1, is_custom = sm->l1.is_custom && !bypasses;
    uint32_t done = bypasses || is_custom ? 0 : load_hits(sm, warp, footprint, first);
    if (done < footprint->count) {
        uint32_t unanswered = sm->l1.returns.unanswered;
        uint64_t filled =
            is_custom ? load_custom(sm, warp, access, footprint, completion, start)
                      : load_with_misses(sm, warp, access, footprint, completion, done, start);
        ready = MAX(ready, filled);
        defer_passes(sm, lookup.conflicts + 1, sm->l1.returns.unanswered > unanswered, filled);
    }
    completion_at(sm, warp, completion, ready, true);
}

// Returns how many of the sectors were there.
static inline uint32_t write_way(CacheWay *way, uint32_t sectors) {
    uint32_t hits = sector_count(sectors & way->valid);
    way->valid |= (uint8_t)sectors;
    return hits;
}

OUT_OF_LINE static uint32_t store_custom(Sm *sm, const SmWarp *warp, Line line, uint32_t sectors) {
    uint32_t hits = 0;
    for (uint32_t part = 0; part < sm->l1.line_size.parts; part++) {
        uint32_t own = sectors & line_part(sm->l1.line_size, part);
        if (own) hits += write_way(l1_claim_custom(sm, warp, line, part, HD_STORE), own);
    }
    return hits;
}

// How many warps take turns in the data path, and so push out each other's waiting stores. In a
// queue it is one from each sub-core. Once it has been full for long, they all do.
static inline uint32_t count_rivals(Sm *sm, const Sending *sending) {
    enum { LASTING_PRESSURE = 256 };
    AccessQueue *queue = &sm->l1.queue;
    bool is_full = queue->opens >= sm->now;
    queue->pressure =
        is_full ? MIN(queue->pressure + 1, 2 * LASTING_PRESSURE) : MAX(queue->pressure, 1) - 1;
    if (is_full && queue->pressure > LASTING_PRESSURE)
        return (uint32_t)__builtin_popcountll(sm->residency.used_slots);
    bool has_queued = 2 * (sending->start - sending->now) > sm->model->l1_queue_cycles;
    return has_queued ? sm->model->schedulers : 0;
}

OUT_OF_LINE __attribute__((flatten)) void l1_store(Sm *sm, SmWarp *warp, const Access *access) {
    Footprint *footprint = access->footprint;
    Line first = access->first_line;
    Sending sending =
        sending_open(sm, warp, access, NO_SCOREBOARD, look_up(sm, warp, access, footprint).end);
    preload_sets(sm, footprint, first);
    bool is_crowded = footprint->count * count_rivals(sm, &sending) > sm->model->l1_store_lines;
    bool is_sparse = access->size < 4 && !access->is_contiguous;
    uint32_t hits = 0;
    for (uint32_t i = 0; i < footprint->count; i++) {
        Line line = first + footprint->lines[i];
        uint32_t sectors = footprint->sectors[i];
        uint32_t partial = is_sparse ? sectors : sectors & ~sectors_covered(footprint->words[i]);
        hits += sm->l1.is_custom ? store_custom(sm, warp, line, sectors)
                                 : write_way(l1_claim(sm, warp, line), sectors);
        port_send_store(sm, &sending, line, footprint->words[i], sectors, partial,
                        is_crowded ? warp->exec.slot : NO_WARP);
    }
    warp->counters->total.l1_hits += hits;
    sending_close(sm, &sending);
}
