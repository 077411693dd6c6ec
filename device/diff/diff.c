// Following a program's allocations and launches, and recording them.
#include <stdarg.h>
#include <string.h>
#include <xxhash.h>

#include "base/error.h"
#include "base/file.h"
#include "device/diff/session.h"
#include "isa/verify.h"
#include "record/report.h"

static Session session;

void session_stop(Session *stopped, DiffOutcome outcome, const char *format, ...) {
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    stopped->outcome = outcome;
    stopped->message = arena_format(stopped->arena, "%s", message);
}

void diff_start(const DiffOptions *options) {
    session = (Session){.arena = arena_create(),
                        .options = *options,
                        .recording = {.gpu = "", .source = options->source}};
    if (!options->against) return;
    size_t size;
    const char *bytes = file_read(session.arena, options->against, &size);
    session.recording = recording_read(session.arena, options->against, bytes, size);
    session.differences = json_array();
    if (strcmp(session.recording.source, options->source) != 0)
        session_stop(&session, DIFF_STALE, "it was made from another source");
}

static HdAddress allocate(HdDevice *device, uint64_t bytes, HdMemoryKind kind, const char *name) {
    HdAddress address = session.original.allocate(device, bytes, kind, name);
    if (!address || kind == HD_MEMORY_SCRATCH) return address;
    VECTOR_PUSH(session.arena, session.buffers,
                (Buffer){{address, bytes, kind, NULL}, .number = ++session.allocation_count});
    device->fill(device, 0, address, 0, bytes);
    hd_wait(device, 0);
    return address;
}

static bool release(HdDevice *device, HdAddress address) {
    uint32_t kept = 0;
    VECTOR_EACH (buffer, session.buffers)
        if (buffer->allocation.address != address) session.buffers.items[kept++] = *buffer;
    session.buffers.count = kept;
    return session.original.release(device, address);
}

// Each back end has its own addresses for constant memory.
static bool is_comparable(const IrModule *code, const IrVariable *variable) {
    VECTOR_EACH (relocation, variable->relocations)
        if (ir_operand_space(code, relocation->target) == SPACE_CONST) return false;
    return variable->size;
}

static HdModule *load(HdDevice *device, const IrModule *code, HdModule *parent) {
    HdModule *loaded = session.original.load(device, code, parent);
    VECTOR_PUSH(session.arena, session.programs, (Program){.loaded = loaded, .code = code});
    Buffer buffer = {0};
    VECTOR_EACH (variable, code->variables)
        if (!parent && is_comparable(code, variable) &&
            device->variable(device, loaded, variable->name, &buffer.allocation))
            VECTOR_PUSH(session.arena, session.buffers, buffer);
    return loaded;
}

void diff_attach(HdDevice *device) {
    session.device = device;
    session.original = *device;
    session.buffers.count = session.programs.count = 0;
    if (session.options.record)
        session.recording.gpu = arena_format(session.arena, "%s", device->info.name);
    device->allocate = allocate;
    device->release = release;
    device->release_later = NULL; // both sides must free at the same points
    device->load = load;
}

static uint8_t *read_buffer(const Buffer *buffer) {
    uint8_t *bytes = ARENA_NEW(session.launch_arena, uint8_t, buffer->allocation.bytes);
    session.device->peek(session.device, bytes, buffer->allocation.address,
                         buffer->allocation.bytes);
    return bytes;
}

static void note_inputs(const HdLaunch *launch) {
    session.device->synchronize(session.device);
    arena_destroy(session.launch_arena);
    session.launch_arena = arena_child(session.arena);
    const char *compiler = session.options.compiler ? session.options.compiler : "";
    uint64_t hash = XXH3_64bits_withSeed(launch->arguments, launch->argument_bytes,
                                         XXH3_64bits(compiler, strlen(compiler)));
    VECTOR_EACH (buffer, session.buffers) {
        buffer->before = read_buffer(buffer);
        buffer->recorded = NULL;
        hash = XXH3_64bits_withSeed(buffer->before, buffer->allocation.bytes, hash);
    }
    session.input_hash = hash;
}

static void record_step(const char *kernel, const HdLaunch *launch) {
    Step step = {arena_format(session.arena, "%s", kernel),
                 launch->grid,
                 launch->block,
                 session.input_hash,
                 session.device->fault,
                 {0}};
    for (uint32_t i = 0; !step.fault && i < session.buffers.count; i++) {
        const Buffer *buffer = &session.buffers.items[i];
        Change change =
            change_between(session.arena, buffer->allocation, buffer->before, buffer->after);
        if (change.run_bytes) VECTOR_PUSH(session.arena, step.changes, change);
    }
    VECTOR_PUSH(session.arena, session.recording.steps, step);
}

static void run_to_its_end(void *argument) {
    const DiffLaunch *step = argument;
    step->run(step);
    session.device->synchronize(session.device);
}

bool diff_launch(const DiffLaunch *step) {
    const HdLaunch *launch = step->launch;
    const char *kernel = step->kernel;
    if (session.outcome > DIFF_ALLOWED) return false;
    note_inputs(launch);
    HdError error;
    bool completed = hd_protect(run_to_its_end, (void *)step, &error);
    if (!completed && error.kind != HD_ERROR_FAULT) hd_raise(&error);
    VECTOR_EACH (buffer, session.buffers)
        if (completed) buffer->after = read_buffer(buffer);
    if (session.options.record)
        record_step(kernel, launch);
    else
        session_compare(&session, step->module, kernel, launch);
    if (!completed) hd_raise(&error);
    return session.outcome <= DIFF_ALLOWED;
}

json_t *diff_finish(void) {
    static const char *const outcomes[] = {"identical", "allowed", "different", "stale"};
    json_t *result = NULL;
    if (session.options.record) {
        recording_write(&session.recording, session.options.record);
    } else {
        if (session.outcome <= DIFF_ALLOWED && session.launch_count < session.recording.steps.count)
            session_stop(&session, DIFF_STALE, "it has %u launches, and the program made %u",
                         session.recording.steps.count, session.launch_count);
        result =
            json_pack("{si ss so so* si so}", "format", 1, "outcome", outcomes[session.outcome],
                      "gpu", json_text(session.recording.gpu), "message",
                      session.message ? json_text(session.message) : NULL, "launches",
                      (int)session.launch_count, "differences", session.differences);
    }
    arena_destroy(session.arena);
    session = (Session){0};
    return result;
}
