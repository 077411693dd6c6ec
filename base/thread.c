#include "base/thread.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/numbers.h"

#define OWN_NAME "heddle worker"

pthread_t thread_start(void *(*work)(void *context), void *context) {
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(crashes); i++) sigdelset(&blocked, crashes[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    pthread_t thread;
    int cause = pthread_create(&thread, NULL, work, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (cause) fail_input("cannot start a thread: %s", strerror(cause));
    pthread_setname_np(thread, OWN_NAME);
    return thread;
}

void thread_claim(void) {
    static _Thread_local bool is_claimed;
    if (!is_claimed) pthread_setname_np(pthread_self(), OWN_NAME);
    is_claimed = true;
}

ThreadName thread_name(void) {
    static _Thread_local ThreadName own;
    if (own.id) return own;
    own.id = gettid();
    pthread_getcpuclockid(pthread_self(), &own.cpu_clock);
    return own;
}

enum { STATUS_BYTES = 128 };

// Its number, its name in brackets, and its state. The text is empty once the thread has ended.
static const char *read_status(pid_t id, char text[STATUS_BYTES]) {
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", id);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text, STATUS_BYTES - 1);
    if (file >= 0) close(file);
    text[MAX(length, 0)] = '\0';
    return text;
}

bool thread_is_alone(void) {
    DIR *threads = opendir("/proc/self/task");
    if (!threads) return false;
    bool is_alone = true;
    char text[STATUS_BYTES];
    for (const struct dirent *entry; is_alone && (entry = readdir(threads));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        is_alone = !id || id == gettid() || strstr(read_status(id, text), "(" OWN_NAME ")");
    }
    closedir(threads);
    return is_alone;
}

// D is a wait for the disk.
static bool wants_core(pid_t id) {
    char text[STATUS_BYTES];
    const char *state = strrchr(read_status(id, text), ')');
    return state && (state[2] == 'R' || state[2] == 'D');
}

ThreadWatch thread_watch(ThreadName thread) {
    return (ThreadWatch){.thread = thread,
                         .looked = real_seconds(),
                         .cpu_seconds = (double)real_nanoseconds(thread.cpu_clock) / NANOSECONDS};
}

void thread_look(ThreadWatch *watch) {
    static const double brief_seconds = 50e-6;
    ThreadWatch now = thread_watch(watch->thread);
    double busy = MAX(now.cpu_seconds - watch->cpu_seconds, 0);
    now.is_blocked = !wants_core(watch->thread.id);
    now.busy_seconds = watch->busy_seconds + busy;
    now.brief_turns = watch->brief_turns + (busy > 0 && busy < brief_seconds && !now.is_blocked);
    now.blocked_seconds = watch->blocked_seconds;
    if (now.is_blocked && watch->is_blocked)
        now.blocked_seconds += MAX(now.looked - watch->looked - busy, 0);
    *watch = now;
}
