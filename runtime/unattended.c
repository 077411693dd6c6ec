#include "runtime/unattended.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "runtime/reporter.h"
#include "runtime/streams.h"
#include "sim/idle.h"

// Long enough that the pauses between an ordinary program's calls never reach it.
enum { PATIENCE_SECONDS = 3 };

static void run_queued(void *unused) {
    (void)unused;
    sim_run_queued(context.device);
}

static void attend(void) {
    static bool has_warned;
    if (!context.device || context.sticky_error || !sim_has_queued(context.device)) return;
    // In one stream, work takes the same cycles whenever it runs.
    if (streams_are_several() && !has_warned) {
        has_warned = true;
        reporter_warn(
            arena_format(context.arena,
                         "the program made no CUDA call for %d s, so its queued work ran; "
                         "what it queues later cannot overlap that work",
                         PATIENCE_SECONDS));
    }
    context_guard(run_queued, NULL);
}

static void *watch(void *unused) {
    (void)unused;
    uint64_t seen = 0;
    for (uint32_t quiet_seconds = 0;; sleep(1)) {
        uint64_t calls = context.api_calls;
        quiet_seconds = calls == seen ? quiet_seconds + 1 : 0;
        seen = calls;
        if (quiet_seconds != PATIENCE_SECONDS) continue;
        context_lock("queued work");
        if (context.api_calls == seen) attend();
        context_unlock();
    }
    return NULL;
}

void unattended_watch(void) {
    static bool is_watching;
    if (is_watching || !context.device->info.is_simulated || context.settings.diff) return;
    is_watching = true;
    // The program's signals must still go to its own threads.
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    int cause = pthread_create(&thread, NULL, watch, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (cause) fail_input("cannot start a thread: %s", strerror(cause));
    pthread_detach(thread);
}
