// Starting a thread of Heddle's own, and watching what one of the program's does.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <sys/types.h>

// The thread takes none of the program's signals, except those of its own crashes.
pthread_t thread_start(void *(*work)(void *context), void *context);

// Names the calling thread as one of Heddle's, if something else has started it.
void thread_claim(void);
// Whether every other thread of the process is Heddle's.
bool thread_is_alone(void);

typedef struct {
    pid_t id;
    clockid_t cpu_clock;
} ThreadName;

ThreadName thread_name(void);

// How a thread has spent its time. Waiting for a core is in neither sum, so a loaded machine does
// not make a thread look idle.
typedef struct {
    ThreadName thread;
    double busy_seconds, blocked_seconds;
    int brief_turns; // looks before which it had hardly run, as happens to one that yields
    bool is_blocked; // or has ended
    double looked, cpu_seconds;
} ThreadWatch;

ThreadWatch thread_watch(ThreadName thread);

// Adds the time since the last look.
void thread_look(ThreadWatch *watch);
