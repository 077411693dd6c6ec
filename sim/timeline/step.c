// One step of the timeline: the chip runs up to the next start or end, and then that happens.
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "device/counters.h"
#include "isa/lanes.h"
#include "sim/nested/nest.h"
#include "sim/observe/check.h"
#include "sim/observe/trace.h"
#include "sim/sampling/repeats.h"
#include "sim/sampling/sampler.h"
#include "sim/timeline/next.h"

static void release(Timeline *timeline, Stream *stream, uint64_t end) {
    stream->is_running = false;
    stream->free_at.cycle = end;
    timeline->now = MAX(timeline->now, end);
}

static void note_idle(Timeline *timeline, const Stream *stream) {
    IndexVector *busy = &timeline->busy_streams;
    uint32_t at = 0;
    while (busy->items[at] != stream - timeline->streams.items) at++;
    busy->items[at] = busy->items[--busy->count];
}

void timeline_finish_head(Timeline *timeline, Stream *stream, uint64_t end) {
    release(timeline, stream, end);
    timeline->visible[stream_head(stream)->visibility]--;
    if (++stream->head == stream->work.count) note_idle(timeline, stream);
    if (stream->head < stream->work.count / 2) return;
    VECTOR_DROP_FRONT(stream->work, stream->head);
    stream->head = 0;
}

static void read_counters(Chip *chip, Grid *grid, bool has_ended) {
    HdLaunchNote *note = &grid->launch.note;
    if (!note->counted) return;
    const void *words = memory_view(&chip->memory, note->counted, sizeof note->counts);
    note_take_reading(note, words, has_ended);
}

static void report(Chip *chip, Grid *grid, uint64_t end, bool completed) {
    read_counters(chip, grid, true);
    if (!completed)
        VECTOR_EACH (sm, chip->active) sm_compute_deferred(*sm);
    check_tell_findings(chip->checker);
    counters_settle(grid, chip->threads.limit);
    if (chip->options.recorder) trace_last_counts(chip, grid);
    counters_close(grid, chip->threads.limit);
    if (chip->options.recorder) trace_launch_end(chip, grid, end, completed);
    grid_report(grid, &chip->options.policies, &chip->options.listener, end, completed);
    arena_destroy(grid->arena);
}

// Nothing more runs, except that the host functions which were queued are told why.
static _Noreturn void stop_at_fault(Timeline *timeline) {
    Chip *chip = timeline->chip;
    output_release(&timeline->output, NEVER);
    VECTOR_EACH (stopped, chip->grids)
        report(chip, *stopped, MAX(chip->now, (*stopped)->start), false);
    chip->grids.count = 0;
    VECTOR_EACH (stream, timeline->streams) {
        for (stream->head += stream->is_running; stream_head(stream); stream->head++) {
            const Work *work = stream_head(stream);
            if (work->kind == WORK_FUNCTION && !timeline->functions.are_dropped)
                functions_start(&timeline->functions, work->function, chip->fault);
            if (work->kind == WORK_COPY && work->copy.host == HD_HOST_STAGED)
                free((void *)work->copy.from);
        }
        stream->is_running = false;
    }
    timeline->busy_streams.count = 0;
    timeline->next_signal_look = NEVER;
    memset(timeline->visible, 0, sizeof timeline->visible);
    hd_raise(&chip->fault_error);
}

static void start_launch(Timeline *timeline, Grid *grid, uint64_t cycle) {
    Chip *chip = timeline->chip;
    if (chip->grids.count) chip->now = MAX(chip->now, cycle);
    read_counters(chip, grid, false);
    // A launch that the chip had to refuse for a while starts when it is let in.
    chip_start(chip, grid, chip->now > cycle + grid->launch_cycles ? chip->now : cycle);
    polling_restart(&timeline->polling, grid->start);
}

static void start_child(Timeline *timeline, uint64_t cycle) {
    timeline->now = MAX(timeline->now, cycle);
    start_launch(timeline, nest_take_launch(timeline->chip), cycle);
}

static void start_function(Timeline *timeline, HdStream stream, const Work *work, uint64_t cycle) {
    Functions *functions = &timeline->functions;
    output_release(&timeline->output, cycle);
    functions_start(functions, work->function, HD_FAULT_NONE);
    functions->is_busy = true;
    functions->stream = stream;
    functions->due = cycle + timeline_cycles(timeline, timeline->chip->model->function_us);
}

static void start_transfer(Timeline *timeline, HdStream stream, const Work *work, uint64_t cycle) {
    if (!transfer_check(timeline, work)) stop_at_fault(timeline);
    Transfer transfer = transfer_run(timeline, work);
    transfer.record.stream = stream;
    engine_start(&timeline->engines, timeline->chip->model, transfer, cycle);
}

static void pass_event(Timeline *timeline, Stream *stream, uint64_t cycle) {
    const Work *work = stream_head(stream);
    if (work->kind == WORK_RECORD) {
        // The edges of a graph take no time stamps.
        if (!work->is_in_graph) cycle += timeline_cycles(timeline, timeline->chip->model->event_us);
        Event *event = &timeline->events.items[work->event - 1];
        event->reached = (Moment){cycle, stream->free_at.lag};
        event->untimed_before = (uint32_t)timeline->host.untimed_launches;
    }
    timeline_release_event(timeline, work->event);
    timeline_finish_head(timeline, stream, cycle);
}

static void take_branch(Timeline *timeline, HdStream index, uint64_t cycle) {
    Stream *stream = &timeline->streams.items[index];
    Work chooser = *stream_head(stream);
    SimBranch given = chooser.branch.given;
    uint32_t value;
    memcpy(&value, memory_view(&timeline->chip->memory, given.condition, sizeof value),
           sizeof value);
    chooser.queued = cycle + timeline_cycles(timeline, timeline->chip->model->graph_branch_us);
    chooser.lag = stream->free_at.lag;
    timeline->chooser = &chooser;
    HdEvent turn_end = given.choose(given.context, value);
    timeline->chooser = NULL;

    stream = &timeline->streams.items[index]; // there may be more of them now
    Branch *branch = &stream_head(stream)->branch;
    branch->turn_end = turn_end;
    branch->late_turns += timeline->functions.are_dropped;
    (turn_end ? release : timeline_finish_head)(timeline, stream, cycle);
}

static void start_head(Timeline *timeline, HdStream index, uint64_t cycle) {
    Stream *stream = &timeline->streams.items[index];
    const Work *work = stream_head(stream);
    stream->free_at = (Moment){cycle, stream_ready_at(timeline, stream).lag};
    stream->is_running = true;
    timeline->now = MAX(timeline->now, cycle);
    managed_catch_up(&timeline->managed, work->serial);
    switch (work->kind) {
    case WORK_LAUNCH:
        unawaited_start_launch(&timeline->unawaited, work->serial);
        start_launch(timeline, work->grid, cycle);
        break;
    case WORK_FUNCTION: start_function(timeline, index, work, cycle); break;
    case WORK_SIGNAL: signal_start(timeline, index, cycle); break;
    case WORK_RECORD:
    case WORK_AWAIT: pass_event(timeline, stream, cycle); break;
    case WORK_RIGHTS:
        memory_set_rights(&timeline->chip->memory, work->stretch);
        timeline_finish_head(timeline, stream, cycle);
        break;
    case WORK_BRANCH: take_branch(timeline, index, cycle); break;
    default: start_transfer(timeline, index, work, cycle);
    }
}

static void end_transfer(Timeline *timeline, EngineName name) {
    HdTransferRecord record = engine_finish(&timeline->engines, timeline->chip->model, name);
    timeline_finish_head(timeline, &timeline->streams.items[record.stream], record.end_cycle);
    transfer_report(timeline, record);
}

static SimState end_function(Timeline *timeline, uint64_t cycle) {
    Functions *functions = &timeline->functions;
    if (!functions_state(functions).has_returned) return SIM_CALLING;
    if (timeline_function_end(timeline) != cycle) return SIM_BUSY; // it has slept since
    Stream *stream = &timeline->streams.items[functions->stream];
    // The function's own code is the program's.
    stream->free_at.lag =
        MAX(stream->free_at.lag, timeline->host.program - timeline_seconds(timeline, cycle));
    functions->is_busy = false;
    functions->due = cycle;
    timeline_finish_head(timeline, stream, cycle);
    return SIM_BUSY;
}

// The host's launch is complete, with all the work that it led to.
static void complete_launch(Timeline *timeline, Stream *stream, uint64_t end) {
    Work *work = stream_head(stream);
    unawaited_end_launch(&timeline->unawaited, work->serial);
    Migration faults = stream->faults;
    stream->faults = (Migration){0};
    if (faults.regions || faults.remote_bytes) {
        work->kind = WORK_FAULTS;
        work->faults = faults;
        release(timeline, stream, end);
    } else {
        timeline_finish_head(timeline, stream, end);
    }
}

static void end_launch(Timeline *timeline, Grid *grid, uint64_t end) {
    Stream *stream = &timeline->streams.items[grid->launch.stream];
    Migration *sum = &stream->faults;
    Migration faults =
        managed_device_faults(&timeline->managed, grid->index, stream_head(stream)->serial);
    *sum =
        (Migration){sum->bytes + faults.bytes, sum->regions + faults.regions,
                    sum->fresh_bytes + faults.fresh_bytes, sum->remote_bytes + faults.remote_bytes};
    uint64_t last = end;
    if (nest_end_grid(timeline->chip, grid, &last)) complete_launch(timeline, stream, last);
    timeline->now = MAX(timeline->now, end);
    timeline->host.untimed_launches += !grid->timed;
    polling_restart(&timeline->polling, end);
    report(timeline->chip, grid, end, true);
}

// On a GPU these are kernels, so they take no copy engine.
static void step_child_copy(Timeline *timeline, uint64_t cycle) {
    Chip *chip = timeline->chip;
    ChildCopy *copy = nest_take_copy(chip);
    HdStream index = copy->record.stream;
    Stream *stream = &timeline->streams.items[index];
    timeline->now = MAX(timeline->now, cycle);
    if (copy->has_started) {
        transfer_report(timeline, copy->record);
        if (nest_end_copy(chip, copy, &cycle)) complete_launch(timeline, stream, cycle);
        return;
    }
    Work work = {copy->is_fill ? WORK_FILL : WORK_COPY, .serial = stream_head(stream)->serial,
                 .copy = copy->range};
    if (!nest_check_copy(chip, copy) || !transfer_check(timeline, &work)) stop_at_fault(timeline);
    Transfer transfer = transfer_run(timeline, &work);
    copy->record = transfer.record;
    copy->record.stream = index;
    copy->record.start_cycle = cycle;
    copy->record.end_cycle = cycle + timeline_cycles(timeline, transfer.microseconds);
    nest_start_copy(chip, copy);
}

// Returns whether the chip has come as far as `until` with no launch ending, or being queued.
static bool run_chip(Timeline *timeline, uint64_t until, bool is_waiting) {
    Chip *chip = timeline->chip;
    if (chip->grids.count == 0 || until <= chip->now) return true;
    uint64_t end, from = MAX(chip->now, timeline->now);
    chip->output = output_begin(&timeline->output, is_waiting);
    stopwatch_start(&timeline->stopwatch);
    fenv_t saved = lanes_enter();
    Grid *grid = chip_run(chip, until, &end);
    lanes_leave(&saved);
    stopwatch_stop(&timeline->stopwatch, chip->arena, grid);
    if (!is_waiting) output_end(&timeline->output, chip->arena, from);
    if (grid) end_launch(timeline, grid, end);
    if (chip->fault) stop_at_fault(timeline);
    if (!grid) timeline->now = MAX(timeline->now, chip->now);
    bool has_new_work = chip->has_new_work;
    chip->has_new_work = false;
    return !grid && !has_new_work;
}

// A launch that was going to be skipped must catch up before another joins it.
static bool must_catch_up(const Timeline *timeline, Next next) {
    Repeats *repeats = timeline->chip->repeats;
    bool is_launch = next.kind == NEXT_CHILD ||
                     (next.kind == NEXT_START &&
                      stream_head(&timeline->streams.items[next.index])->kind == WORK_LAUNCH);
    return repeats && is_launch && repeats_let_run(repeats);
}

SimState timeline_step(Timeline *timeline, uint64_t limit, SimHostState host) {
    Chip *chip = timeline->chip;
    if (chip->fault) stop_at_fault(timeline);
    Next next = timeline_next(timeline);
    bool is_idle = next.cycle == NEVER && chip->grids.count == 0;
    uint64_t signal_look = timeline->next_signal_look;
    if (is_idle && signal_look == NEVER) {
        ENSURE(timeline->functions.is_busy || timeline->functions.are_dropped);
        return SIM_HELD;
    }
    uint64_t look = chip->grids.count ? timeline->polling.next_look : NEVER;
    uint64_t until = MIN(MIN(next.cycle, limit), MIN(look, signal_look));
    if (chip->sampler)
        sampler_expect(chip->sampler, next.kind == NEXT_FUNCTION_END ? NEVER : next.cycle);
    if (!run_chip(timeline, until, host == SIM_WAITING)) return SIM_BUSY;
    if (until == look) {
        if (host == SIM_WAITING && next.cycle == NEVER && signal_look == NEVER &&
            !timeline->functions.is_busy && chip->is_paused)
            check_standstill(chip->checker);
        if (chip->fault) stop_at_fault(timeline);
        SimState state = polling_look(&timeline->polling, chip);
        if (state != SIM_BUSY && host == SIM_AWAY) chip->excused_until = chip->now;
        return state;
    }
    if (until == signal_look) return signals_look(timeline, is_idle, host);
    if (until < next.cycle) return SIM_DUE;
    if (must_catch_up(timeline, next)) return SIM_BUSY;
    if (next.kind == NEXT_FUNCTION_END) return end_function(timeline, next.cycle);
    if (next.kind == NEXT_START)
        start_head(timeline, next.index, next.cycle);
    else if (next.kind == NEXT_CHILD)
        start_child(timeline, next.cycle);
    else if (next.kind == NEXT_CHILD_COPY)
        step_child_copy(timeline, next.cycle);
    else
        end_transfer(timeline, next.index);
    return SIM_BUSY;
}
