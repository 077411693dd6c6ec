#include "runtime/process/process.h"

#include <stdlib.h>

#include "device/diff/request.h"
#include "runtime/process/background.h"
#include "runtime/process/clocks.h"
#include "runtime/process/host.h"
#include "runtime/process/progress.h"
#include "runtime/process/reporter.h"
#include "runtime/process/signals.h"

// A loop that waits for a result from a device that has faulted would never end.
enum { MOST_CALLS_AFTER_FAULT = 10 * 1000 * 1000 };

Runtime *runtime;
_Thread_local CaptureMode thread_capture_mode;
_Thread_local bool thread_is_in_function;

static bool has_opened, is_forked; // a child must not finish its parent's work
static uint32_t calls_after_fault;
static pthread_key_t thread_stream;
static void (*last_word)(void);

static void drop_thread_stream(void *stream) {
    process_lock("the end of a thread");
    if (!is_forked) stream_destroy(runtime, stream);
    process_unlock();
}

// Another thread may have been in a call, so the child can trust nothing of the device's.
static void note_fork(void) {
    is_forked = has_opened;
    pthread_mutex_init(&runtime->lock, NULL);
    runtime->call = NULL;
    runtime->contenders = 0;
    host_forked();
}

static void create_runtime(void) {
    Arena *arena = arena_create();
    error_set_last_resort(reporter_stop_program);
    RuntimeListener listener = reporter_open(arena);
    RunSettings settings = settings_from_environment(arena);
    pthread_key_create(&thread_stream, drop_thread_stream);
    listener.stepped = host_stepped;
    runtime = runtime_create(arena, &settings, listener);
    pthread_atfork(NULL, NULL, note_fork);
}

void process_lock(const char *call) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_runtime);
    host_enter();
    runtime_lock(runtime, call);
    host_begin_call();
}

void process_unlock(void) {
    host_end_call();
    runtime_unlock(runtime);
    host_leave();
}

static Status require_permission(void) {
    if (is_forked)
        return REFUSE(runtime, STATUS_FORKED, "a forked child cannot use its parent's device");
    if (!thread_is_in_function) return STATUS_OK;
    return REFUSE(runtime, STATUS_NOT_PERMITTED, "a host function must not call CUDA");
}

static void finish_program(void);

Status process_enter(const char *call) {
    process_lock(call);
    TRY(require_permission());
    if (runtime->device) return STATUS_OK;
    has_opened = true;
    calls_after_fault = 0;
    signals_install();
    runtime_open_device(runtime);
    // A GPU's driver is gone by the time that destructors run.
    if (!runtime->device->info.is_simulated) atexit(finish_program);
    host_note_device();
    return STATUS_OK;
}

void process_leave(void) {
    if (runtime->fault.kind && ++calls_after_fault > MOST_CALLS_AFTER_FAULT)
        hd_fail(HD_ERROR_FAULT, "stopped the program: it keeps calling %s, and ignores the fault",
                runtime->call);
    if (host_has_queued()) streams_relieve(runtime);
    process_unlock();
}

Status process_reset(void) {
    TRY(require_permission());
    if (runtime->device && wait_for_device(runtime) == STATUS_OK) runtime_report_memory(runtime);
    background_forget();
    runtime_outwait_others(runtime);
    background_forget(); // they may have queued more
    clocks_hide(false);  // closing waits for the host functions that were told of a fault
    runtime_close_device(runtime);
    return STATUS_OK;
}

Handle process_thread_stream(void) {
    Handle stream = pthread_getspecific(thread_stream);
    Stream *found;
    if (stream && stream_find(runtime, stream, &found) == STATUS_OK) return stream;
    stream = stream_create(runtime, true, 0);
    pthread_setspecific(thread_stream, stream);
    return stream;
}

void process_at_exit(void (*farewell)(void)) {
    last_word = farewell;
}

static void drain(void *unused) {
    (void)unused;
    background_forget();
    wait_for_last_work(runtime);
}

void process_salvage(void) {
    if (!has_opened || is_forked) return;
    static HdError ignored;
    // A crash within a call may have left the device half changed.
    if (!host_is_in_heddle()) {
        process_lock("a crash");
        if (runtime->device) hd_protect(drain, NULL, &ignored);
    }
    progress_clear();
    tracer_save(runtime->tracer);
}

static void finish_work(void) {
    background_forget();
    if (runtime->device->info.is_simulated) sim_note_host_faults(runtime->device);
    Status status = wait_for_last_work(runtime);
    if (status == STATUS_OK && runtime->device->info.is_simulated) sim_check_waits(runtime->device);
    if (status == STATUS_OK) runtime_report_memory(runtime);
    if (status == STATUS_NOT_READY)
        reporting_warn(
            runtime,
            "the program ended with a host function still to run, or with a kernel, a stream or a "
            "graph's loop still waiting for the host; that work, and what followed, was dropped");
}

// This runs after the program's own exit handlers and destructors, which may still use the device.
__attribute__((destructor)) static void finish_program(void) {
    static bool has_finished;
    // A signal's handler may exit in the middle of a call.
    if (!has_opened || is_forked || has_finished || host_is_in_heddle()) return;
    has_finished = true;
    process_lock("exit");
    if (runtime->device) finish_work();
    if (runtime->settings.diff) diff_request_finish();
    tracer_save(runtime->tracer);
    if (last_word) last_word();
    if (runtime->debugger) debugger_detach(runtime->debugger, true);
    host_finish();
    process_unlock();
    reporter_finish();
}
