#include "device/diff/judge.h"

#include <math.h>
#include <string.h>

#include "device/diff/values.h"

enum {
    // What changes in half of them is missed once in 16 million. Other orders are tried until so
    // many in a row have changed no further element, if that row begins within so many.
    RERUNS = 24,
    LANE_BITS = 5,
    NEARBY_ELEMENTS = 32,
    FEW_ULPS = 4,
};

static const double MARGIN = 4; // on the furthest that the reruns moved an element

// A change by more than this share of a value is no rounding, but another path or order.
static const double JUMP_SHARE = 0.01;

typedef struct {
    uint64_t offset;
    uint32_t site; // indexes Trial.sites
    double spread; // the furthest that a rerun moved it
    bool moves_by_order;
} Element;

// What the reruns did to the elements that one instruction wrote.
typedef struct {
    Type type;
    Cause cause;
    double largest;       // finite value, of the simulator's
    double order_spread;  // the furthest that another order moved one
    uint32_t latest_news; // the last rerun in another order that moved one for the first time
    bool moves;
} SiteRecord;

// The buffer's values without their places, which the order of a queue does not change.
typedef struct {
    Type type; // TYPE_NONE until some site is seen to reorder
    const uint64_t *simulated, *recorded;
    double gap, spread; // between the two, and the furthest between the first and a rerun's
    bool is_settled;    // in the GPU's favour
} Contents;

typedef struct {
    uint32_t done, failed;
} Series;

typedef struct {
    Arena *arena;
    const Evidence *evidence;
    SiteRecord *sites; // the tracer's, and last one for what no thread wrote
    uint32_t unwritten;
    VECTOR(Element) elements;
    IndexVector differing, doubtful; // the second are those that nothing excuses yet
    Contents contents;
    Series orders, roundings;
} Trial;

static uint64_t simulated_bits(const Trial *trial, const Element *element) {
    return bits_at(trial->evidence->simulated, element->offset, trial->sites[element->site].type);
}

static uint64_t recorded_bits(const Trial *trial, const Element *element) {
    return bits_at(trial->evidence->recorded, element->offset, trial->sites[element->site].type);
}

static double size_of(Type type, uint64_t bits) {
    double size = fabs(value_of(type, bits));
    return isfinite(size) ? size : 0;
}

// Cuts the range into what each store wrote. What none did is taken in words where they fit.
static void find_elements(Trial *trial, const Trace *trace) {
    const Evidence *evidence = trial->evidence;
    const Causes *causes = &evidence->tracer->causes;
    trial->unwritten = causes->sites.count;
    trial->sites = ARENA_NEW(trial->arena, SiteRecord, trial->unwritten + 2);
    for (uint32_t i = 0; i < trial->unwritten; i++)
        trial->sites[i] =
            (SiteRecord){causes->sites.items[i].type, .cause = causes->sites.items[i].cause};
    trial->sites[trial->unwritten] = (SiteRecord){TYPE_U32, .cause = causes->stray};
    trial->sites[trial->unwritten + 1] = (SiteRecord){TYPE_U8, .cause = causes->stray};
    uint64_t start = trace->address - evidence->allocation.address;
    for (uint64_t at = 0; at < trace->bytes;) {
        const Site *site = trace_site_at(evidence->tracer, trace, at);
        bool is_word = at % 4 == 0 && at + 4 <= trace->bytes;
        for (uint32_t i = 1; !site && is_word && i < 4; i++) is_word = !trace->notes[at + i];
        Element element = {start + at, .site = site ? (uint32_t)(site - causes->sites.items)
                                                    : trial->unwritten + !is_word};
        SiteRecord *record = &trial->sites[element.site];
        record->largest =
            fmax(record->largest, size_of(record->type, simulated_bits(trial, &element)));
        if (simulated_bits(trial, &element) != recorded_bits(trial, &element))
            VECTOR_PUSH(trial->arena, trial->differing, trial->elements.count);
        VECTOR_PUSH(trial->arena, trial->elements, element);
        at += type_bytes(record->type);
    }
}

// Whether another order gives the site's elements other values, and not just other roundings.
static bool reorders(const SiteRecord *site) {
    return site->order_spread > (is_real_number(site->type) ? JUMP_SHARE * site->largest : 0);
}

// Reruns

static double gap_between(const Trial *trial, const uint64_t *a, const uint64_t *b) {
    Type type = trial->contents.type;
    double gap = 0;
    for (uint64_t i = 0; i < trial->evidence->allocation.bytes / type_bytes(type); i++)
        gap = fmax(gap, distance_between(type, a[i], b[i]));
    return gap;
}

static void observe_contents(Trial *trial, const uint8_t *bytes) {
    const Evidence *evidence = trial->evidence;
    Contents *contents = &trial->contents;
    uint64_t size = evidence->allocation.bytes;
    for (uint32_t i = 0; !contents->type && i < trial->unwritten; i++) {
        if (!reorders(&trial->sites[i])) continue;
        contents->type = trial->sites[i].type;
        contents->simulated = sorted_bits(trial->arena, evidence->simulated, size, contents->type);
        contents->recorded = sorted_bits(trial->arena, evidence->recorded, size, contents->type);
        contents->gap = gap_between(trial, contents->simulated, contents->recorded);
        contents->is_settled = contents->gap == 0;
    }
    if (!contents->type || contents->is_settled) return;
    Arena *scratch = arena_child(trial->arena);
    const uint64_t *sorted = sorted_bits(scratch, bytes, size, contents->type);
    contents->spread = fmax(contents->spread, gap_between(trial, contents->simulated, sorted));
    arena_destroy(scratch);
    double largest =
        fmax(size_of(contents->type, contents->simulated[0]),
             size_of(contents->type, contents->simulated[size / type_bytes(contents->type) - 1]));
    contents->is_settled =
        contents->gap <= MARGIN * contents->spread ||
        contents->spread > (is_real_number(contents->type) ? JUMP_SHARE * largest : 0);
}

static void observe(Trial *trial, const uint8_t *bytes, bool is_order) {
    VECTOR_EACH (element, trial->elements) {
        SiteRecord *site = &trial->sites[element->site];
        double distance = distance_between(site->type, simulated_bits(trial, element),
                                           bits_at(bytes, element->offset, site->type));
        if (distance == 0) continue;
        site->moves = true;
        element->spread = fmax(element->spread, distance);
        if (!is_order) continue;
        site->order_spread = fmax(site->order_spread, distance);
        if (!element->moves_by_order) site->latest_news = trial->orders.done;
        element->moves_by_order = true;
    }
    observe_contents(trial, bytes);
}

// After each failure, the boldest way of disturbing the order is left out. One kernel may wait for
// the blocks before it, and another have too many atomics to be delayed at each.
enum { FAILURES_TO_KEEP_BLOCKS = 1, FAILURES_TO_SKIP_NAPS, FAILURES_TO_GIVE_UP };

static Disturbance next_order(const Trial *trial) {
    const Series *series = &trial->orders;
    bool may_reverse = series->failed < FAILURES_TO_KEEP_BLOCKS &&
                       !trial->evidence->tracer->has_clusters &&
                       !trial->evidence->launch->cluster.x;
    uint64_t chance = scramble(scramble(series->done) + series->failed);
    // The first few let each lane go before each lower one.
    return (Disturbance){.order = chance | 1,
                         .turns = series->done < LANE_BITS ? 1U << series->done : chance >> 8,
                         .naps = series->failed < FAILURES_TO_SKIP_NAPS,
                         .reverses = may_reverse && series->done % 2,
                         .parts =
                             series->failed < FAILURES_TO_KEEP_BLOCKS && series->done % 4 == 2};
}

// In the first two, every result moves the same way.
static Disturbance next_rounding(const Trial *trial) {
    uint64_t number = trial->roundings.done + trial->roundings.failed;
    return (Disturbance){.rounds = true,
                         .multiplier = number < 2 ? 0 : scramble(number / 2) | 1,
                         .addend = number << 63};
}

static bool has_given_up(const Series *series) {
    return series->failed >= FAILURES_TO_GIVE_UP;
}

static uint32_t orders_needed(const Trial *trial) {
    uint32_t needed = RERUNS;
    VECTOR_EACH (index, trial->doubtful) {
        const SiteRecord *site = &trial->sites[trial->elements.items[*index].site];
        if (reorders(site) && site->latest_news <= RERUNS)
            needed = MAX(needed, site->latest_news + RERUNS);
    }
    return needed;
}

// Returns false if the series is over.
static bool rerun(Trial *trial, Series *series) {
    bool is_order = series == &trial->orders;
    if (series->done >= (is_order ? orders_needed(trial) : RERUNS) || has_given_up(series))
        return false;
    const uint8_t *bytes = trial->evidence->rerun(
        trial->evidence->context, is_order ? next_order(trial) : next_rounding(trial));
    ++*(bytes ? &series->done : &series->failed);
    if (bytes) observe(trial, bytes, is_order);
    return true;
}

// Excuses

static bool is_within(const Trial *trial, const Element *element, uint64_t ulps) {
    Type type = trial->sites[element->site].type;
    return ulps && is_real_number(type) &&
           ulps_between(type, simulated_bits(trial, element), recorded_bits(trial, element)) <=
               ulps;
}

static bool has_other_nan(const Trial *trial, const Element *element) {
    return are_double_nans(trial->sites[element->site].type, simulated_bits(trial, element),
                           recorded_bits(trial, element));
}

static bool has_jumped(const Trial *trial, const Element *element) {
    Type type = trial->sites[element->site].type;
    return element->spread > JUMP_SHARE * size_of(type, simulated_bits(trial, element));
}

// The most that rounding moved the elements nearby that the same instruction wrote.
static double nearby_spread(const Trial *trial, uint32_t index) {
    double spread = 0;
    uint32_t end = MIN(index + NEARBY_ELEMENTS + 1, trial->elements.count);
    for (uint32_t i = index - MIN(index, NEARBY_ELEMENTS); i < end; i++) {
        const Element *other = &trial->elements.items[i];
        if (other->site == trial->elements.items[index].site && !has_jumped(trial, other))
            spread = fmax(spread, other->spread);
    }
    return spread;
}

// Each back end has its own heap. Its addresses lie between 4 GiB and the top of user space.
static bool is_part_of_pointer(const Evidence *evidence, uint64_t offset) {
    offset -= offset % sizeof(uint64_t);
    if (offset + sizeof(uint64_t) > evidence->allocation.bytes) return false;
    uint64_t ours = bits_at(evidence->simulated, offset, TYPE_U64);
    uint64_t theirs = bits_at(evidence->recorded, offset, TYPE_U64);
    return MIN(ours, theirs) >> 32 && !(MAX(ours, theirs) >> 47);
}

static bool is_excused(const Trial *trial, uint32_t index) {
    const Element *element = &trial->elements.items[index];
    const SiteRecord *site = &trial->sites[element->site];
    uint64_t simulated = simulated_bits(trial, element), recorded = recorded_bits(trial, element);
    if (site->cause.freedoms & FREE_ADDRESS && is_part_of_pointer(trial->evidence, element->offset))
        return true;
    bool is_anywhere = reorders(site) || element->site >= trial->unwritten;
    if (element->spread > 0 && (is_anywhere || has_jumped(trial, element))) return true;
    double distance = distance_between(site->type, simulated, recorded);
    double reach = MARGIN * element->spread + (is_anywhere ? 0 : site->order_spread);
    if (site->cause.freedoms && distance <= reach) return true;
    if (!is_real_number(site->type) || !site->moves) return false;
    // A last rounding may hide an error in every rerun and show it on the GPU.
    bool goes_by_others = element->spread == 0 || site->cause.freedoms & FREE_SUM;
    return is_within(trial, element, FEW_ULPS) ||
           (goes_by_others && distance <= nearby_spread(trial, index));
}

// Drops what is excused from the doubtful, and returns the freedoms that are still worth trying.
static unsigned narrow_doubts(Trial *trial) {
    unsigned freedoms = 0;
    uint32_t kept = 0;
    VECTOR_EACH (index, trial->doubtful) {
        if (is_excused(trial, *index)) continue;
        freedoms |= trial->sites[trial->elements.items[*index].site].cause.freedoms;
        trial->doubtful.items[kept++] = *index;
    }
    trial->doubtful.count = kept;
    for (uint32_t i = 0;
         trial->contents.type && !trial->contents.is_settled && i < trial->unwritten; i++)
        if (trial->sites[i].moves) freedoms |= trial->sites[i].cause.freedoms;
    return freedoms;
}

// Verdicts

static Finding finding_at(const Trial *trial, const Trace *trace, uint32_t index, Verdict verdict,
                          Ground ground) {
    const Evidence *evidence = trial->evidence;
    const Element *element = &trial->elements.items[index];
    const SiteRecord *site = &trial->sites[element->site];
    Writer writer =
        trace_writer_at(evidence->tracer, trace, evidence->launch,
                        evidence->allocation.address + element->offset - trace->address);
    return (Finding){verdict,
                     ground,
                     0,
                     element->offset,
                     site->type,
                     simulated_bits(trial, element),
                     recorded_bits(trial, element),
                     writer,
                     site->cause};
}

// For an element that the reruns have not excused.
static Ground ground_of(const Trial *trial, uint32_t index) {
    const Element *element = &trial->elements.items[index];
    const SiteRecord *site = &trial->sites[element->site];
    unsigned freedoms = site->cause.freedoms;
    // With no rerun to go by, only what a last rounding could do is allowed.
    if ((freedoms & FREE_ORDER && has_given_up(&trial->orders)) ||
        (freedoms & FREE_ROUNDING && has_given_up(&trial->roundings)))
        return is_within(trial, element, FEW_ULPS) ? GROUND_NONE : GROUND_UNTRIED;
    // While other orders keep reaching further elements, one more might reach this.
    if (reorders(site) && site->latest_news > RERUNS) return GROUND_NONE;
    return element->spread > 0 ? GROUND_TOO_FAR : GROUND_STEADY;
}

// An element where the GPU has a value that the simulator has nowhere, or has less often.
static uint32_t find_foreign(const Trial *trial) {
    const Contents *contents = &trial->contents;
    Type type = contents->type;
    uint64_t count = trial->evidence->allocation.bytes / type_bytes(type), ours = 0, theirs = 0;
    for (; ours < count && theirs + 1 < count; ours++) {
        uint64_t a = contents->simulated[ours], b = contents->recorded[theirs];
        if (distance_between(type, a, b) <= MARGIN * contents->spread)
            theirs++;
        else if (!(value_of(type, a) < value_of(type, b)))
            break;
    }
    VECTOR_EACH (index, trial->differing)
        if (recorded_bits(trial, &trial->elements.items[*index]) == contents->recorded[theirs])
            return *index;
    return trial->differing.items[0];
}

static void keep_worse(Finding *finding, Finding found) {
    found.count = finding->count;
    if (!finding->type || found.verdict > finding->verdict) *finding = found;
}

void judge_range(Arena *arena, const Evidence *evidence, const Trace *trace, Finding *finding) {
    Trial trial = {.arena = arena, .evidence = evidence};
    find_elements(&trial, trace);
    if (!trial.differing.count) return;
    finding->count += trial.differing.count;
    VECTOR_EACH (index, trial.differing) {
        const Element *element = &trial.elements.items[*index];
        if (is_within(&trial, element, evidence->ulps) || has_other_nan(&trial, element)) continue;
        if (!trial.sites[element->site].cause.freedoms) {
            keep_worse(finding, finding_at(&trial, trace, *index, VERDICT_REAL, GROUND_NONE));
            return;
        }
        VECTOR_PUSH(arena, trial.doubtful, *index);
    }
    uint32_t first = (trial.doubtful.count ? trial.doubtful : trial.differing).items[0];
    bool is_allowed = trial.doubtful.count || has_other_nan(&trial, &trial.elements.items[first]);
    Finding mildest = finding_at(&trial, trace, first,
                                 is_allowed ? VERDICT_ALLOWED : VERDICT_TOLERATED, GROUND_NONE);

    for (bool goes_on = true; goes_on;) {
        unsigned freedoms = narrow_doubts(&trial);
        goes_on = freedoms & FREE_ROUNDING && rerun(&trial, &trial.roundings);
        goes_on |= freedoms & FREE_ORDER && rerun(&trial, &trial.orders);
    }
    VECTOR_EACH (index, trial.doubtful) {
        Ground ground = ground_of(&trial, *index);
        if (ground == GROUND_NONE) continue;
        keep_worse(finding, finding_at(&trial, trace, *index, VERDICT_REAL, ground));
        return;
    }
    if (trial.contents.type && !trial.contents.is_settled && trial.orders.done >= RERUNS &&
        !has_given_up(&trial.roundings))
        keep_worse(finding,
                   finding_at(&trial, trace, find_foreign(&trial), VERDICT_REAL, GROUND_FOREIGN));
    keep_worse(finding, mildest);
}
