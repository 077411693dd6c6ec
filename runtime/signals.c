#include "runtime/signals.h"

#include <signal.h>
#include <unistd.h>

#include "runtime/context.h"
#include "runtime/memory.h"
#include "runtime/reporter.h"

static _Atomic int pending;

static void end_by(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

static void on_interrupt(int number, siginfo_t *info, void *unused) {
    (void)info, (void)unused;
    pending = number;
    if (!context_current_call()) end_by(number);
}

// Formatting is not safe in every handler, but this process is ending anyway.
static void on_crash(int number, siginfo_t *info, void *unused) {
    (void)unused;
    char where[256];
    const char *call = context_current_call();
    if (memory_explain_host_access((uintptr_t)info->si_addr, where, sizeof where))
        dprintf(STDERR_FILENO, "heddle: error: host code used address %p, %s\n", info->si_addr,
                where);
    else if (call)
        dprintf(STDERR_FILENO,
                "heddle: error: %s could not reach host address %p; if the program passed it no "
                "bad pointer or size, this is a bug in Heddle\n",
                call, info->si_addr);
    end_by(number);
}

static void install(int number, void (*handler)(int, siginfo_t *, void *)) {
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESTART}, old;
    if (sigaction(number, NULL, &old) == 0 && old.sa_handler == SIG_DFL)
        sigaction(number, &action, NULL);
}

void signals_install(void) {
    install(SIGINT, on_interrupt);
    install(SIGTERM, on_interrupt);
    install(SIGSEGV, on_crash);
}

bool signals_pending(void) {
    return pending != 0;
}

void signals_deliver(void) {
    if (!pending) return;
    reporter_clear_progress();
    fflush(stdout);
    end_by(pending);
}
