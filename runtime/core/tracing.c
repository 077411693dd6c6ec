#include "runtime/core/tracing.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#include "base/demangle.h"
#include "base/error.h"
#include "sim/observe/trace.h"
#include "sim/pacing.h"

enum { MOST_RANGES = 100000 };

struct Tracer {
    Arena *arena;
    Recorder *recorder;
    const char *path;
    Map coroutine_indices; // for each kernel seen, 1 more than its index in the trace, or 0
    HdLaunch counting;
    _Atomic uint64_t omitted_ranges; // since the trace was last saved
};

static TraceOptions options_of(const RunSettings *settings, const GpuModel *model) {
    if (settings->trace_sm >= model->sm_count)
        fail_input("--trace-sm takes 0 to %u on %s, not %lu", model->sm_count - 1, model->name,
                   settings->trace_sm);
    TraceOptions options = {.sm = (uint32_t)settings->trace_sm, .to = UINT64_MAX};
    const char *window = settings->trace_window;
    if (!window) return options;
    options.has_window = true;
    char from[32];
    size_t length = strcspn(window, ":");
    snprintf(from, sizeof from, "%.*s", (int)length, window);
    options.from = parse_count("--trace-window", from);
    if (window[length]) options.to = parse_count("--trace-window", window + length + 1);
    if (options.to < options.from) fail_input("--trace-window %s ends before it starts", window);
    return options;
}

void tracing_check(const RunSettings *settings, const GpuModel *model) {
    options_of(settings, model);
}

Tracer *tracer_open(Arena *parent, const RunSettings *settings) {
    Arena *arena = arena_child(parent);
    GpuModel model = settings_model(settings);
    Tracer *tracer = ARENA_NEW(arena, Tracer, 1);
    *tracer = (Tracer){arena, recorder_create(arena, &model, options_of(settings, &model)),
                       .path = settings->trace};
    Trace *trace = recorder_trace(tracer->recorder);
    trace->header.program = trace_add_text(arena, trace, program_invocation_name);
    trace->header.label = trace_add_text(arena, trace, sched_label(arena, settings->scheduler));
    return tracer;
}

Recorder *tracer_begin_device(Tracer *tracer) {
    if (!tracer) return NULL;
    recorder_begin_device(tracer->recorder);
    return tracer->recorder;
}

static uint32_t add_file(Arena *arena, Trace *trace, const Coroutine *coroutine, Origin origin) {
    const StringVector *files = &coroutine->module->files;
    return trace_add_file(arena, trace,
                          origin.file < files->count ? files->items[origin.file] : "");
}

static void add_field(Arena *arena, Trace *trace, const Coroutine *coroutine, uint32_t index) {
    const CoroField *field = &coroutine->fields.items[index];
    TraceField added = {.bit = field->bit, .width = field->width, .line = field->origin.line};
    added.name = trace_add_text(arena, trace, field->name);
    added.file = add_file(arena, trace, coroutine, field->origin);
    for (uint32_t i = 0; i < MIN(coroutine->subroutines.count, 64); i++)
        added.live |= (uint64_t)bitset_has(coroutine->subroutines.items[i].live, index) << i;
    VECTOR_PUSH(arena, trace->fields, added);
}

static void add_coroutine(Tracer *tracer, const Coroutine *coroutine) {
    Arena *arena = tracer->arena;
    Trace *trace = recorder_trace(tracer->recorder);
    TraceCoroutine added = {trace_add_text(arena, trace, demangle(arena, coroutine->name)),
                            coroutine->frame_bytes,
                            {trace->subroutines.count, coroutine->subroutines.count},
                            {trace->edges.count, coroutine->edges.count},
                            {trace->fields.count, coroutine->fields.count}};
    VECTOR_EACH (each, coroutine->subroutines) {
        TraceSubroutine subroutine = {.line = each->origin.line, .finishes = each->finishes};
        subroutine.name = trace_add_text(arena, trace, each->name);
        subroutine.file = add_file(arena, trace, coroutine, each->origin);
        VECTOR_PUSH(arena, trace->subroutines, subroutine);
    }
    VECTOR_EACH (edge, coroutine->edges)
        VECTOR_PUSH(arena, trace->edges,
                    (TraceEdge){edge->from, edge->to, coro_field_bytes(coroutine, edge->stores)});
    for (uint32_t i = 0; i < coroutine->fields.count; i++) add_field(arena, trace, coroutine, i);
    recorder_name_coroutine(tracer->recorder, coroutine->name, trace->coroutines.count);
    VECTOR_PUSH(arena, trace->coroutines, added);
}

typedef struct {
    Tracer *tracer;
    SchedModule *module;
    const char *symbol;
    const HdLaunch *launch;
} Noted;

static void note_coroutine(void *argument) {
    const Noted *noted = argument;
    Tracer *tracer = noted->tracer;
    size_t length = strlen(noted->symbol);
    uint32_t number = map_get(&tracer->coroutine_indices, noted->symbol, length);
    if (number == 0) return;
    // It counts as an ordinary kernel if any of the rest raises.
    map_put(tracer->arena, &tracer->coroutine_indices, noted->symbol, length, 0);
    const Coroutine *coroutine = sched_coroutine(noted->module, noted->symbol);
    if (!coroutine) return;
    if (number == NONE) {
        add_coroutine(tracer, coroutine);
        number = recorder_trace(tracer->recorder)->coroutines.count;
    }
    tracer->counting = *noted->launch;
    tracer->counting.kernel = sched_counting_kernel(noted->module, noted->symbol);
    if (tracer->counting.kernel)
        recorder_expect_census(tracer->recorder, &tracer->counting, number - 1);
    map_put(tracer->arena, &tracer->coroutine_indices, noted->symbol, length, number);
}

void tracer_note_launch(Tracer *tracer, SchedModule *module, const char *symbol,
                        const HdLaunch *launch) {
    if (!tracer) return;
    recorder_expect_census(tracer->recorder, NULL, 0);
    // The megakernel runs even a kernel that cannot be split. Any other scheduler refuses it later.
    HdError refusal;
    hd_protect(note_coroutine, &(Noted){tracer, module, symbol, launch}, &refusal);
}

void tracer_omit_range(Tracer *tracer) {
    if (tracer) tracer->omitted_ranges++;
}

uint64_t tracer_begin_range(Tracer *tracer, HdDevice *device, const char *name, uint32_t colour) {
    Trace *trace = tracer ? recorder_trace(tracer->recorder) : NULL;
    if (!trace || trace->annotations.count >= MOST_RANGES) {
        tracer_omit_range(tracer);
        return 0;
    }
    uint64_t now = recorder_cycle(tracer->recorder, sim_host(device)->cycle);
    TraceAnnotation range = {now, now, trace_add_text(tracer->arena, trace, name), colour};
    VECTOR_PUSH(tracer->arena, trace->annotations, range);
    return trace->annotations.count;
}

void tracer_end_range(Tracer *tracer, HdDevice *device, uint64_t number) {
    Trace *trace = tracer ? recorder_trace(tracer->recorder) : NULL;
    if (!trace || number - 1 >= trace->annotations.count) return;
    TraceAnnotation *range = &trace->annotations.items[number - 1];
    uint64_t now = recorder_cycle(tracer->recorder, sim_host(device)->cycle);
    range->end = MAX(range->start, now);
}

// A mark after the last range says so too, for whoever views the trace later.
static void tell_of_omitted_ranges(Tracer *tracer) {
    uint64_t count = atomic_exchange(&tracer->omitted_ranges, 0);
    if (!count) return;
    Trace *trace = recorder_trace(tracer->recorder);
    const char *text = arena_format(tracer->arena, "NVTX ranges left out of the trace: %lu", count);
    uint64_t cycle = trace->annotations.count ? VECTOR_LAST(trace->annotations).start : 0;
    VECTOR_PUSH(tracer->arena, trace->annotations,
                (TraceAnnotation){cycle, cycle, trace_add_text(tracer->arena, trace, text), 0});
    message_print(
        "warning",
        arena_format(tracer->arena,
                     "%s; it keeps %d, and none that is in a host function or nested too deeply",
                     text, MOST_RANGES));
}

static void save(void *argument) {
    Tracer *tracer = argument;
    tell_of_omitted_ranges(tracer);
    trace_save(tracer->arena, tracer->path, recorder_trace(tracer->recorder), 1);
}

void tracer_save(Tracer *tracer) {
    HdError error;
    if (tracer && !hd_protect(save, tracer, &error)) message_print("warning", error.message);
}
