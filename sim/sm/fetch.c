// Instruction fetch. A warp asks for the next few lines with the one that it enters, even if it
// then jumps away. Two neighbouring SMs share a cache. It is filled from an outer cache, through a
// port that a whole GPC shares, and that port is what limits large divergent kernels.
#include <math.h>
#include <string.h>

#include "sim/chip/chip.h"

enum { CODE_WAYS = 4, CODE_LINE_BYTES = FETCH_STEPS * BYTES_PER_STEP };

typedef struct {
    Line line;
    uint32_t arrival; // the cycle's low bits
} CodeWay;

// The line that was used last comes first.
typedef struct {
    CodeWay ways[CODE_WAYS];
} CodeSet;

// SMs cannot write to one cache within a quantum. So each has a copy, to which the lines that its
// neighbour brought in are added at the quantum's end.
typedef struct CodeCaches {
    CodeSet *sets;
    Line *outer; // the outer cache's tags, as far as this SM has filled them
    uint32_t set_count, outer_count;
    double port_share;     // of a line's time that this SM bears, and not its neighbour
    VECTOR(CodeWay) fills; // in this quantum
} CodeCaches;

static uint32_t count_sets(const GpuModel *model) {
    return MAX(model->icache_bytes / CODE_LINE_BYTES / CODE_WAYS, 1);
}

void fetch_open(Sm *sm) {
    CodeCaches *caches = sm->fetcher.caches = POOL_NEW(&sm->chip->pool, CodeCaches, 1);
    caches->set_count = count_sets(sm->model);
    caches->outer_count = sm->model->icache_outer_bytes / CODE_LINE_BYTES;
    caches->port_share = sm->model->icache_is_paired ? 0.5 : 1; // a pair begins in step
    caches->sets = POOL_NEW(&sm->chip->pool, CodeSet, caches->set_count);
    caches->outer = POOL_NEW(&sm->chip->pool, Line, caches->outer_count);
}

void fetch_flush(Sm *sm) {
    CodeCaches *caches = sm->fetcher.caches;
    memset(caches->sets, 0, caches->set_count * sizeof *caches->sets);
    memset(caches->outer, 0, caches->outer_count * sizeof *caches->outer);
    memset(sm->fetcher.settled, 0, sizeof sm->fetcher.settled);
}

static uint32_t count_lines(const HdKernel *kernel) {
    return kernel->code->code.count / FETCH_STEPS + 1;
}

bool kernel_overflows_icache(const HdKernel *kernel, const GpuModel *model) {
    return kernel->code->code.count * BYTES_PER_STEP > model->icache_bytes;
}

void fetch_place(Chip *chip, HdKernel *kernel) {
    kernel->first_code_line = chip->code_lines + 1;
    chip->code_lines += count_lines(kernel);
    uint32_t room = MIN(count_sets(chip->model) * CODE_WAYS, SETTLED_LINES - 1);
    if (chip->code_overflows || chip->code_lines <= room) return;
    chip->code_overflows = true;
    for (Sm *sm = chip->sms; sm < chip->sms + chip->model->sm_count; sm++) {
        memset(sm->fetcher.settled, 0, sizeof sm->fetcher.settled);
        for (uint64_t rest = sm->residency.used_slots; rest; rest &= rest - 1)
            sm->warps[__builtin_ctzll(rest)].private_end = 0;
    }
}

static inline CodeWay *ways_for(const CodeCaches *caches, Line line) {
    return caches->sets[line % caches->set_count].ways;
}

// Returns CODE_WAYS if the line is absent.
static inline uint32_t find_way(const CodeWay *ways, Line line) {
    uint32_t way = 0;
    while (way < CODE_WAYS && ways[way].line != line) way++;
    return way;
}

// Puts a line first in its set, in place of the one at `way` or else of the last.
static inline void promote(CodeWay *ways, uint32_t way, CodeWay first) {
    for (way = MIN(way, CODE_WAYS - 1); way; way--) ways[way] = ways[way - 1];
    ways[0] = first;
}

typedef struct {
    uint32_t index; // of a line of the warp's kernel
    bool is_jump;
    uint64_t asked;
} CodeRequest;

typedef struct {
    uint32_t latency;
    double slowdown; // of the port
} OuterVisit;

// A launch begins by loading the start of its kernel into the outer cache, so only the first line
// of that is waited for. In straight code, that cache fetches ahead too, and hides half of a miss.
static OuterVisit visit_outer(const Sm *sm, const SmWarp *warp, CodeRequest request) {
    const GpuModel *model = sm->model;
    const CodeCaches *caches = sm->fetcher.caches;
    Line line = warp->first_code_line + request.index;
    Line *tag = &caches->outer[line % caches->outer_count], held = *tag;
    *tag = line;
    if (held == line) return (OuterVisit){model->icache_latency, 1};
    bool was_lost = held - warp->first_code_line < count_lines(warp->exec.grid->kernel);
    bool was_loaded = request.index && request.index < model->icache_launch_bytes / CODE_LINE_BYTES;
    uint32_t miss =
        was_loaded && !was_lost ? 0 : model->icache_miss_cycles / (request.is_jump ? 1 : 2);
    return (OuterVisit){MAX(model->icache_latency, miss),
                        was_lost ? model->icache_outer_factor : 1};
}

// The card retries requests that find no room, so those that meet other warps' are served in no
// order. Warps that began apart thus drift until they find each other's lines.
static uint64_t retry_cycles(const Sm *sm, uint64_t start, uint64_t wait, uint32_t port_cycles) {
    enum { SHARES = 256 };
    uint64_t own_wait = (uint64_t)(sm->model->icache_lines_ahead + 1) * port_cycles;
    return (MAX(wait, own_wait) - own_wait) * (scramble(start + sm->index) % SHARES) / SHARES;
}

// Returns when the line arrives. It takes its turn at the port now, so that a request that is put
// off holds up no other warp's.
static uint64_t fill_line(Sm *sm, const SmWarp *warp, CodeRequest request) {
    Fetcher *fetcher = &sm->fetcher;
    OuterVisit outer = visit_outer(sm, warp, request);
    double steps = FETCH_STEPS * outer.slowdown;
    double shared = sm->model->icache_shared_cycles * steps * fetcher->caches->port_share;
    uint32_t port_cycles =
        (uint32_t)lround(MAX(sm->model->icache_fill_cycles * steps, shared * sm->chip->fetch_load));
    // A kernel that fits pays only once, which sampling must not take for a rate.
    if (kernel_overflows_icache(warp->exec.grid->kernel, sm->model))
        warp->counters->fetch_cycles[warp->exec.pc] += (uint32_t)shared;
    uint64_t start = MAX(fetcher->port_free, warp->issued);
    fetcher->port_free = start + port_cycles;
    return MAX(MAX(start, request.asked) + outer.latency, fetcher->port_free) +
           retry_cycles(sm, start, start - warp->issued, port_cycles);
}

OUT_OF_LINE static CodeWay fill_way(Sm *sm, const SmWarp *warp, CodeRequest request) {
    const HdKernel *kernel = warp->exec.grid->kernel;
    if (request.index >= count_lines(kernel)) return (CodeWay){0};
    uint64_t filled = fill_line(sm, warp, request);
    uint64_t supplied =
        constant_fetch_operands(sm, kernel, request.index * FETCH_STEPS, FETCH_STEPS, filled);
    CodeWay way = {warp->first_code_line + request.index, (uint32_t)MAX(filled, supplied)};
    VECTOR_PUSH(sm->arena, sm->fetcher.caches->fills, way);
    sm->fetcher.has_fills = true;
    return way;
}

// Makes the line the latest in its set. Returns the low bits of its arrival.
static inline uint32_t ask_for_code(Sm *sm, const SmWarp *warp, CodeRequest request) {
    Line line = warp->first_code_line + request.index;
    CodeWay *ways = ways_for(sm->fetcher.caches, line);
    uint32_t way = find_way(ways, line);
    CodeWay found = way < CODE_WAYS ? ways[way] : fill_way(sm, warp, request);
    if (found.line) promote(ways, way, found);
    return found.arrival;
}

// No line is numbered 0, which ends the walk.
static void settle(Fetcher *fetcher, Line line) {
    do fetcher->settled[line] = fetcher->settled[line + 1] + 1;
    while (fetcher->settled[--line]);
}

void sm_fetch(Sm *sm, SmWarp *warp) {
    uint32_t index = warp->exec.pc / FETCH_STEPS, ahead = sm->model->icache_lines_ahead;
    bool is_jump = index != warp->fetched + 1;
    uint64_t asked = warp->stall_reason == STALL_BRANCH ? warp->stalled_until : warp->issued;
    uint32_t due = ask_for_code(sm, warp, (CodeRequest){index, is_jump, asked});
    uint64_t arrival = warp->issued + cycles_until(due, warp->issued);
    for (uint32_t i = 1; is_jump && i < ahead; i++)
        ask_for_code(sm, warp, (CodeRequest){index + i, false, asked});
    // Only so many lines are on their way at once.
    if (ahead) ask_for_code(sm, warp, (CodeRequest){index + ahead, false, arrival});
    if (!sm->chip->code_overflows && !cycles_until(due, sm->now))
        settle(&sm->fetcher, warp->first_code_line + index);
    warp_stall_until(warp, arrival, STALL_NO_INSTRUCTION);
    warp->fetched = index;
}

// A line that both SMs asked for came only once. That shows too late to change its time, so the
// next lines are taken to be like these.
static void note_common_fills(CodeCaches *caches, const CodeCaches *neighbour) {
    const double weight = 0.125;
    VECTOR_EACH (fill, caches->fills) {
        bool is_common = find_way(ways_for(neighbour, fill->line), fill->line) < CODE_WAYS;
        caches->port_share += weight * ((is_common ? 0.5 : 1) - caches->port_share);
    }
}

static void pass_fills(const CodeCaches *caches, CodeCaches *neighbour) {
    VECTOR_EACH (fill, caches->fills) {
        CodeWay *ways = ways_for(neighbour, fill->line);
        if (find_way(ways, fill->line) == CODE_WAYS) promote(ways, CODE_WAYS, *fill);
    }
}

static void forget_fills(Fetcher *fetcher) {
    fetcher->caches->fills.count = 0;
    fetcher->has_fills = false;
}

void fetch_end_quantum(Sm *sm) {
    uint32_t other = sm->index ^ 1;
    if (sm->model->icache_is_paired && other < sm->model->sm_count &&
        sm->chip->sms[other].status.is_active) {
        Fetcher *neighbour = &sm->chip->sms[other].fetcher;
        note_common_fills(sm->fetcher.caches, neighbour->caches);
        note_common_fills(neighbour->caches, sm->fetcher.caches);
        pass_fills(sm->fetcher.caches, neighbour->caches);
        pass_fills(neighbour->caches, sm->fetcher.caches);
        forget_fills(neighbour);
    } else {
        sm->fetcher.caches->port_share = 1;
    }
    forget_fills(&sm->fetcher);
}
