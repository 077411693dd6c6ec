// Comparing one launch with the recording's, and putting what differs into words.
#include <inttypes.h>
#include <string.h>
#include <sys/resource.h>
#include <xxhash.h>

#include "base/demangle.h"
#include "base/error.h"
#include "device/diff/session.h"
#include "device/diff/values.h"
#include "device/isolate.h"
#include "isa/ptx/spelling.h"
#include "record/report.h"

// Tracing and judging take some twenty bytes for each, so a larger range is traced in parts.
enum { TRACED_BYTES = 8 << 20 };

// A rerun counts as hung after this many seconds, and so many times the traced run's.
enum { RERUN_SECONDS = 2, RERUN_SLOWDOWN = 30 };

typedef struct {
    Session *session;
    HdModule *module;
    const char *kernel, *name; // in the module, and for people
    const HdLaunch *launch;
    const Step *step;
    uint32_t index; // of the launch
} Comparison;

static bool same_size(HdDim a, HdDim b) {
    return a.x == b.x && a.y == b.y && a.z == b.z;
}

static bool is_same_launch(const Comparison *comparison) {
    Session *session = comparison->session;
    const Step *step = comparison->step;
    if (strcmp(step->kernel, comparison->kernel) != 0)
        session_stop(session, DIFF_STALE, "its launch %u is %s, and the program's is %s",
                     comparison->index, demangle_bare(session->arena, step->kernel),
                     comparison->name);
    else if (!same_size(step->grid, comparison->launch->grid) ||
             !same_size(step->block, comparison->launch->block))
        session_stop(session, DIFF_STALE, "launch %u (%s) has another grid or block in it",
                     comparison->index, comparison->name);
    return session->outcome != DIFF_STALE;
}

// Works out what the GPU would have left in each buffer. Returns whether all is as simulated.
static bool predict(const Comparison *comparison) {
    Session *session = comparison->session;
    uint32_t used = 0;
    bool agrees = true;
    VECTOR_EACH (buffer, session->buffers) {
        HdAllocation allocation = buffer->allocation;
        const Change *own = NULL;
        VECTOR_EACH (change, comparison->step->changes)
            if (change->address == allocation.address && change->bytes == allocation.bytes)
                own = change;
        used += own != NULL;
        if (own && XXH3_64bits(buffer->after, allocation.bytes) == own->hash) continue;
        uint8_t *recorded =
            own ? arena_copy(session->launch_arena, buffer->before, allocation.bytes)
                : buffer->before;
        if (own) change_apply(own, recorded);
        if (memcmp(recorded, buffer->after, allocation.bytes) == 0) continue;
        buffer->recorded = recorded;
        agrees = false;
    }
    if (used < comparison->step->changes.count)
        session_stop(session, DIFF_STALE, "launch %u (%s) has other allocations in it",
                     comparison->index, comparison->name);
    return agrees;
}

static const Tracer *find_tracer(const Comparison *comparison) {
    Session *session = comparison->session;
    uint32_t index = 0;
    while (index < session->programs.count &&
           session->programs.items[index].loaded != comparison->module)
        index++;
    ENSURE(index < session->programs.count);
    Program program = session->programs.items[index];
    VECTOR_EACH (known, program.tracers)
        if (strcmp(known->kernel, comparison->kernel) == 0) return &known->tracer;
    // The device keeps the tracer's module, so that lives as long as the program's.
    KernelTracer made = {arena_format(session->arena, "%s", comparison->kernel),
                         tracer_create(program.code->arena, session->device, program.loaded,
                                       program.code, comparison->kernel, session->recording.gpu)};
    VECTOR_PUSH(session->arena, session->programs.items[index].tracers, made);
    return &VECTOR_LAST(session->programs.items[index].tracers).tracer;
}

// Puts memory as it was before the launch, or as the GPU left it.
static void set_memory(const Comparison *comparison, bool as_before) {
    VECTOR_EACH (buffer, comparison->session->buffers) {
        const uint8_t *bytes = as_before          ? buffer->before
                               : buffer->recorded ? buffer->recorded
                                                  : buffer->after;
        hd_write(comparison->session->device, comparison->launch->stream,
                 buffer->allocation.address, bytes, buffer->allocation.bytes);
    }
}

typedef struct {
    const Comparison *comparison;
    const Tracer *tracer;
    HdAllocation allocation;
    uint8_t *bytes; // what it leaves there
    unsigned seconds;
    Disturbance disturbance;
} Rerun;

static void run_disturbed(void *context) {
    const Rerun *rerun = context;
    HdDevice *device = rerun->comparison->session->device;
    set_memory(rerun->comparison, true);
    tracer_disturb(device, rerun->tracer, rerun->comparison->launch, rerun->disturbance);
    device->peek(device, rerun->bytes, rerun->allocation.address, rerun->allocation.bytes);
}

static const uint8_t *rerun_apart(void *context, Disturbance disturbance) {
    Rerun *rerun = context;
    rerun->disturbance = disturbance;
    return isolate(run_disturbed, rerun, rerun->seconds) ? rerun->bytes : NULL;
}

static double processor_seconds(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e-6;
}

static Finding examine(const Comparison *comparison, const Tracer *tracer, const Buffer *buffer) {
    Session *session = comparison->session;
    HdAllocation allocation = buffer->allocation;
    Finding finding = {0};
    for (uint64_t start = 0; start < allocation.bytes && finding.verdict != VERDICT_REAL;
         start += TRACED_BYTES) {
        uint64_t bytes = MIN(allocation.bytes - start, TRACED_BYTES);
        if (memcmp(buffer->after + start, buffer->recorded + start, bytes) == 0) continue;
        Arena *arena = arena_child(session->launch_arena);
        double began = processor_seconds();
        set_memory(comparison, true);
        Trace trace = tracer_run(arena, session->device, tracer, comparison->launch,
                                 allocation.address + start, bytes);
        Rerun rerun = {comparison, tracer, allocation, isolate_memory(arena, allocation.bytes),
                       .seconds = RERUN_SECONDS +
                                  (unsigned)(RERUN_SLOWDOWN * (processor_seconds() - began))};
        Evidence evidence = {allocation,         buffer->after, buffer->recorded,
                             comparison->launch, tracer,        session->options.ulps,
                             rerun_apart,        &rerun};
        judge_range(arena, &evidence, &trace, &finding);
        arena_destroy(arena);
    }
    return finding;
}

static const char *file_of(const IrModule *module, Origin origin) {
    return origin.file < module->files.count ? module->files.items[origin.file] : "?";
}

static json_t *describe_index(HdDim index) {
    return json_pack("[III]", (json_int_t)index.x, (json_int_t)index.y, (json_int_t)index.z);
}

static json_t *describe_writer(const IrModule *module, Writer writer) {
    if (!writer.site) return json_null();
    Origin origin = writer.site->inst->origin;
    json_t *json = json_pack("{so sI}", "file", json_text(file_of(module, origin)), "line",
                             (json_int_t)origin.line);
    if (form_has(writer.site->inst->form, TRAIT_BULK)) return json; // whose thread is not known
    json_object_set_new(json, "block", describe_index(writer.block));
    json_object_set_new(json, "thread", describe_index(writer.thread));
    return json;
}

static const char *describe_cause(const Session *session, const IrModule *module,
                                  const Finding *finding) {
    Arena *arena = session->launch_arena;
    Cause cause = finding->cause;
    if (finding->verdict == VERDICT_TOLERATED)
        return arena_format(arena, "it is within %" PRIu64 " units in the last place",
                            session->options.ulps);
    if (are_double_nans(finding->type, finding->simulated, finding->recorded))
        return "both are NaN, and the bits of a double's NaN depend on how ptxas compiles the code";
    static const char *const grounds[] = {
        [GROUND_NONE] = "",
        [GROUND_STEADY] = ", but comes out the same however the simulator varies that",
        [GROUND_TOO_FAR] = ", but differs by too much for that",
        [GROUND_FOREIGN] = ", but that only reorders the buffer's values, and the GPU has others",
        [GROUND_UNTRIED] =
            ", but varying that makes the launch fault or hang, so nothing excuses this much",
    };
    if (!cause.freedoms)
        return "nothing that it depends on may vary; if threads race for it, --check race finds "
               "them";
    return arena_format(arena, "it depends on %s (%s at %s:%u)%s", cause.reason,
                        spell_form(cause.form).text, file_of(module, cause.origin),
                        cause.origin.line, grounds[finding->ground]);
}

static void add_difference(const Comparison *comparison, const IrModule *module,
                           const Buffer *buffer, const Finding *finding) {
    static const char *const verdicts[] = {"tolerated", "allowed", "real"};
    Session *session = comparison->session;
    Arena *arena = session->launch_arena;
    HdAllocation allocation = buffer->allocation;
    const char *name = allocation.name ? demangle(arena, allocation.name)
                                       : arena_format(arena, "allocation %u", buffer->number);
    json_array_append_new(
        session->differences,
        json_pack("{ss si so so ss sI sI sI sI ss ss ss so so}", "verdict",
                  verdicts[finding->verdict], "launch", (int)comparison->index, "kernel",
                  json_text(comparison->name), "buffer", json_text(name), "address",
                  arena_format(arena, "%#" PRIx64, allocation.address), "bytes",
                  (json_int_t)allocation.bytes, "differing_elements", (json_int_t)finding->count,
                  "offset", (json_int_t)finding->offset, "element",
                  (json_int_t)(finding->offset / type_bytes(finding->type)), "type",
                  type_table[finding->type].name, "simulator",
                  describe_value(arena, finding->type, finding->simulated), "gpu",
                  describe_value(arena, finding->type, finding->recorded), "writer",
                  describe_writer(module, finding->writer), "reason",
                  json_text(describe_cause(session, module, finding))));
}

static void explain(const Comparison *comparison) {
    Session *session = comparison->session;
    const Tracer *tracer = find_tracer(comparison);
    Verdict worst = VERDICT_TOLERATED;
    VECTOR_EACH (buffer, session->buffers) {
        if (!buffer->recorded) continue;
        Finding finding = examine(comparison, tracer, buffer);
        add_difference(comparison, tracer->module, buffer, &finding);
        worst = MAX(worst, finding.verdict);
    }
    set_memory(comparison, false);
    session->outcome = worst == VERDICT_REAL ? DIFF_DIFFERENT : DIFF_ALLOWED;
}

void session_compare(Session *session, HdModule *module, const char *kernel,
                     const HdLaunch *launch) {
    if (session->launch_count == session->recording.steps.count) {
        session_stop(session, DIFF_STALE, "it ends after %u launches, and the program makes more",
                     session->launch_count);
        return;
    }
    Comparison comparison = {session,
                             module,
                             kernel,
                             demangle_bare(session->launch_arena, kernel),
                             launch,
                             &session->recording.steps.items[session->launch_count],
                             session->launch_count};
    session->launch_count++;
    if (!is_same_launch(&comparison)) return;
    bool gpu_faulted = comparison.step->fault, simulator_faulted = session->device->fault;
    bool agrees =
        gpu_faulted || simulator_faulted ? gpu_faulted == simulator_faulted : predict(&comparison);
    if (agrees || session->outcome == DIFF_STALE) return;
    if (comparison.step->input_hash != session->input_hash)
        session_stop(session, DIFF_STALE,
                     "launch %u (%s) had other arguments, other memory or another compiler in it",
                     comparison.index, comparison.name);
    else if (gpu_faulted || simulator_faulted)
        session_stop(session, DIFF_DIFFERENT, "launch %u (%s) faulted on the %s only",
                     comparison.index, comparison.name, gpu_faulted ? "GPU" : "simulator");
    else
        explain(&comparison);
}
