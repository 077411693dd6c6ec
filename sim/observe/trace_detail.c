// Full detail for one SM: every issue with its lanes and stalls, every access, and register values.
#include <string.h>

#include "isa/swap_loop.h"
#include "sim/observe/trace_state.h"
#include "sim/sm/waits.h"

enum { MOST_ISSUES = 200000, MOST_ISSUES_OF_KERNEL = 30000, MOST_VALUES = 2 * MOST_ISSUES };

static bool wants_detail(const Recorder *recorder, const Chip *chip, uint64_t start, uint64_t end) {
    const Trace *trace = &recorder->trace;
    if (chip->mode != CHIP_TIMED || trace->header.omitted_launches ||
        trace->issues.count >= MOST_ISSUES || trace->values.count >= MOST_VALUES)
        return false;
    const TraceOptions *options = &recorder->options;
    if (options->has_window) return MAX(start, options->from) < MIN(end, options->to);
    VECTOR_EACH (traced, recorder->grids)
        if (recorder->kernel_issues.items[traced->kernel] < MOST_ISSUES_OF_KERNEL) return true;
    return false;
}

void detail_begin_quantum(Recorder *recorder, Chip *chip) {
    uint64_t start = recorder->origin + chip->now, end = start + chip->model->quantum;
    bool is_wanted = wants_detail(recorder, chip, start, end);
    if (is_wanted && !recorder->is_in_window) {
        VECTOR_PUSH(recorder->arena, recorder->trace.windows, (TraceWindow){start, end});
        for (uint32_t i = 0; i < SM_WARPS; i++) recorder->slots[i].warp = NONE;
    }
    if (is_wanted) VECTOR_LAST(recorder->trace.windows).end = end;
    recorder->is_in_window = is_wanted;
    chip->sms[recorder->options.sm].recorder = is_wanted ? recorder : NULL;
}

static void add_value(Recorder *recorder, uint32_t issue, uint32_t row, const Row *lanes) {
    TraceValue value = {.issue = issue, .row = row};
    memcpy(value.lanes, lanes->lane, sizeof value.lanes);
    VECTOR_PUSH(recorder->arena, recorder->trace.values, value);
}

// Comparing, rather than reading an instruction's results, also finds what an atomic returns later.
static void note_registers(Recorder *recorder, TracedSlot *slot, const SmWarp *warp, bool all) {
    uint32_t count = MIN(warp->exec.grid->kernel->code->row_count, TRACE_PREDICATE);
    VECTOR_RESERVE(recorder->arena, slot->rows, count);
    for (uint32_t i = 0; i < count; i++) {
        const Row *row = &warp->exec.file.registers[i];
        if (!all && memcmp(&slot->rows.items[i], row, sizeof *row) == 0) continue;
        slot->rows.items[i] = *row;
        add_value(recorder, slot->last_issue, i, row);
    }
    for (uint32_t i = PREDICATE_SINK + 1; i < PREDICATE_COUNT; i++) {
        uint32_t bits = warp->exec.file.predicates[i], before = all ? 0 : slot->predicates[i];
        slot->predicates[i] = bits;
        if (bits == before) continue;
        Row row;
        for (uint32_t lane = 0; lane < WARP_SIZE; lane++) row.lane[lane] = bits >> lane & 1;
        add_value(recorder, slot->last_issue, TRACE_PREDICATE + i - (PREDICATE_SINK + 1), &row);
    }
}

static uint32_t follow_warp(Recorder *recorder, const SmWarp *warp, uint32_t launch) {
    Trace *trace = &recorder->trace;
    TracedSlot *slot = &recorder->slots[warp->exec.slot];
    TraceWarp seen = {block_of(warp)->exec.number, launch, warp->exec.slot, warp->exec.index};
    bool is_new =
        slot->warp == NONE || memcmp(&trace->warps.items[slot->warp], &seen, sizeof seen) != 0;
    if (is_new) {
        slot->warp = trace->warps.count;
        slot->last_issue = trace->issues.count;
        VECTOR_PUSH(recorder->arena, trace->warps, seen);
    }
    note_registers(recorder, slot, warp, is_new);
    slot->last_issue = trace->issues.count;
    return slot->warp;
}

static void share_out_wait(TraceIssue *issue, const WarpScheduler *scheduler, const SmWarp *warp,
                           uint64_t now) {
    _Static_assert((int)TRACE_WAITS == WAIT_PARTS, "a trace keeps each part of a wait");
    Waits waits = warp_waits(scheduler, warp, &warp->exec.steps[warp->exec.pc], now);
    for (uint32_t i = 0; i < TRACE_WAITS; i++) {
        issue->waits[i] = (uint32_t)MIN(waits.cycles[i], UINT32_MAX);
        issue->reasons[i] = (uint8_t)traced_stall(waits.reasons[i]);
    }
}

// The tries of an atomic that is a loop are no issues. The warp knows only its wait since the last
// of them, which begins with that try, so the time before is added there.
static void add_tries(TraceIssue *issue, const Recorder *recorder, const SmWarp *warp,
                      uint32_t previous) {
    if (!is_swap_loop(warp->exec.steps[warp->exec.pc].inst.form) ||
        previous >= recorder->trace.issues.count)
        return;
    const TraceIssue *before = &recorder->trace.issues.items[previous];
    if (before->warp == issue->warp)
        issue->waits[0] += (uint32_t)(recorder->origin + warp->issued - (before->cycle + 1));
}

static void note_counts(Recorder *recorder, const Counters *counters, const StepCounts *counted) {
    recorder->sectors = counted->sectors;
    recorder->passes = counted->wavefronts;
    recorder->conflicts = all_kinds(counters->total.bank_conflicts);
    recorder->misses.count = 0;
}

void trace_issue(Sm *sm, const WarpScheduler *scheduler, const SmWarp *warp) {
    Recorder *recorder = sm->recorder;
    if (warp->exec.pc >= warp->exec.grid->kernel->code->code.count) return;
    const TracedGrid *traced = traced_grid(recorder, warp->exec.grid);
    uint32_t previous = recorder->slots[warp->exec.slot].last_issue;
    TraceIssue issue = {.cycle = recorder->origin + sm->now,
                        .warp = follow_warp(recorder, warp, traced->launch),
                        .step = traced->first_step + warp->exec.pc,
                        .live = warp->exec.live,
                        .mask = warp->exec.mask,
                        .guarded = warp_guarded(&warp->exec, &warp->exec.steps[warp->exec.pc].inst,
                                                warp->exec.mask)};
    share_out_wait(&issue, scheduler, warp, sm->now);
    add_tries(&issue, recorder, warp, previous);
    VECTOR_PUSH(recorder->arena, recorder->trace.issues, issue);
    recorder->kernel_issues.items[traced->kernel]++;

    recorder->trace.steps.items[issue.step].stalls[STALL_SELECTED]++;
    for (uint32_t i = 0; i < TRACE_WAITS; i++)
        if (issue.waits[i])
            samples_add_stall(recorder, warp, issue.reasons[i], (float)issue.waits[i]);
    const Counters *counters = sm_counters(sm, warp->exec.grid);
    note_counts(recorder, counters, &counters->steps[warp->exec.pc]);
}

void trace_miss(Sm *sm, Line line, uint32_t sectors) {
    VECTOR_PUSH(sm->recorder->arena, sm->recorder->misses, (TracedMiss){line, sectors});
}

// A line of local memory is one word of all 32 lanes.
static uint32_t missed_lanes(const Recorder *recorder, const Access *access, Space space) {
    uint32_t missed = 0;
    EACH_LANE (lane, access->mask) {
        bool is_local = space == SPACE_LOCAL;
        Line line = is_local ? access->first_line + access->low[lane] / 4
                             : line_of(lane_address(access, lane));
        uint32_t sector = (is_local ? lane * 4 : access->low[lane] % LINE_BYTES) / SECTOR_BYTES;
        VECTOR_EACH (miss, recorder->misses)
            if (miss->line == line) missed |= (miss->sectors >> sector & 1) << lane;
    }
    return missed;
}

void trace_access(Sm *sm, const SmWarp *warp, const Access *access, Space space) {
    static const TraceSpace spaces[SPACE_COUNT] = {[SPACE_SHARED] = TRACE_SHARED,
                                                   [SPACE_LOCAL] = TRACE_LOCAL,
                                                   [SPACE_CONST] = TRACE_CONSTANT,
                                                   [SPACE_PARAM] = TRACE_CONSTANT};
    Recorder *recorder = sm->recorder;
    uint64_t sectors = recorder->sectors, passes = recorder->passes,
             conflicts = recorder->conflicts;
    TraceAccess traced = {.issue = recorder->trace.issues.count - 1,
                          .mask = access->mask,
                          .missed = missed_lanes(recorder, access, space),
                          .high = spaces[space] == TRACE_GLOBAL ? access->high : 0,
                          .space = (uint8_t)spaces[space],
                          .kind = (uint8_t)access->kind,
                          .bytes = access->size};
    memcpy(traced.low, access->low, sizeof traced.low);
    note_counts(recorder, warp->counters, step_counts(warp));
    traced.sectors = (uint16_t)(recorder->sectors - sectors);
    traced.passes = (uint16_t)(recorder->passes - passes);
    traced.conflicts = (uint16_t)(recorder->conflicts - conflicts);
    VECTOR_PUSH(recorder->arena, recorder->trace.accesses, traced);
}

void trace_pipeline(Sm *sm, const SmBlock *block, uint32_t pc, TracePipelinePart part) {
    Recorder *recorder = sm->chip->options.recorder;
    Trace *trace = &recorder->trace;
    if (sm->index != recorder->options.sm) return;
    // One that is not recorded still takes its turn to be closed.
    OpenPart open = {block->exec.number, part.mbarrier,
                     sm->recorder ? trace->pipeline.count : NONE};
    if (part.end == NEVER) VECTOR_PUSH(recorder->arena, recorder->open_parts, open);
    if (!sm->recorder) return;
    part.end = recorder->origin + (part.end == NEVER ? part.start : MAX(part.start, part.end));
    part.start += recorder->origin;
    part.block = block->exec.number;
    part.step = traced_grid(recorder, block->exec.grid)->first_step + pc;
    if (part.issue != NONE) part.issue = trace->issues.count - 1;
    VECTOR_PUSH(recorder->arena, trace->pipeline, part);
}

void trace_close_pipeline(const Sm *sm, uint64_t block, uint32_t mbarrier, uint64_t end) {
    Recorder *recorder = sm->chip->options.recorder;
    if (sm->index != recorder->options.sm) return;
    VECTOR_EACH (open, recorder->open_parts) {
        if (open->block != block || open->mbarrier != mbarrier) continue;
        if (open->part != NONE) {
            TracePipelinePart *part = &recorder->trace.pipeline.items[open->part];
            part->end = MAX(part->start, recorder->origin + end);
        }
        memmove(open, open + 1, (size_t)(&VECTOR_LAST(recorder->open_parts) - open) * sizeof *open);
        recorder->open_parts.count--;
        return;
    }
}
