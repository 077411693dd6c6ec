#include "sim/timeline/functions.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"

// A function that has been blocked, or busy, for this long is taken to be waiting for something.
static const double blocked_patience = 0.003, busy_patience = 0.1;
// On a loaded machine, one that waits by yielding would take minutes to be busy for so long.
enum { PATIENT_TURNS = 50 };

struct Turn {
    Turn *next;
    HostFunction function;
    HdFaultKind fault;
};

static void *serve(void *context) {
    Functions *functions = context;
    pthread_mutex_lock(&functions->lock);
    functions->name = thread_name();
    while (functions->first || !functions->is_closing) {
        Turn *turn = functions->first;
        if (!turn) {
            pthread_cond_wait(&functions->changed, &functions->lock);
            continue;
        }
        pthread_mutex_unlock(&functions->lock);
        turn->function.run(turn->function.data, turn->fault);
        pthread_mutex_lock(&functions->lock);
        functions->first = turn->next;
        free(turn);
        pthread_cond_broadcast(&functions->changed);
    }
    pthread_mutex_unlock(&functions->lock);
    return NULL;
}

void functions_start(Functions *functions, HostFunction function, HdFaultKind fault) {
    if (!functions->has_thread) {
        pthread_mutex_init(&functions->lock, NULL);
        pthread_cond_init(&functions->changed, NULL);
        functions->thread = thread_start(serve, functions);
        functions->has_thread = true;
    }
    Turn *turn = malloc(sizeof *turn);
    if (!turn) fail_input("there is no memory left to run a host function");
    *turn = (Turn){NULL, function, fault};
    functions->is_overtaken = false;
    functions->watch = (ThreadWatch){0};
    pthread_mutex_lock(&functions->lock);
    functions->slept_seconds = 0;
    *(functions->first ? &functions->last->next : &functions->first) = turn;
    functions->last = turn;
    pthread_mutex_unlock(&functions->lock);
    pthread_cond_broadcast(&functions->changed);
}

FunctionState functions_state(Functions *functions) {
    pthread_mutex_lock(&functions->lock);
    FunctionState state = {!functions->first, functions->slept_seconds};
    pthread_mutex_unlock(&functions->lock);
    return state;
}

static void judge(Functions *functions, ThreadName name) {
    ThreadWatch *watch = &functions->watch;
    if (watch->thread.id)
        thread_look(watch);
    else
        *watch = thread_watch(name);
    functions->is_overtaken |= watch->blocked_seconds > blocked_patience ||
                               watch->busy_seconds > busy_patience ||
                               watch->brief_turns > PATIENT_TURNS;
}

void functions_await(Functions *functions) {
    struct timespec deadline = timespec_of(real_nanoseconds(CLOCK_MONOTONIC) + NANOSECONDS / 1000);
    pthread_mutex_lock(&functions->lock);
    bool is_silent =
        functions->first &&
        pthread_cond_clockwait(&functions->changed, &functions->lock, CLOCK_MONOTONIC, &deadline);
    is_silent &= functions->first && !functions->is_asleep && functions->name.id;
    ThreadName name = functions->name;
    pthread_mutex_unlock(&functions->lock);
    if (is_silent)
        judge(functions, name);
    else
        functions->watch.is_blocked = false;
}

void functions_note_sleep(Functions *functions, double seconds, bool is_asleep) {
    pthread_mutex_lock(&functions->lock);
    functions->slept_seconds += seconds;
    functions->is_asleep = is_asleep;
    pthread_mutex_unlock(&functions->lock);
    pthread_cond_broadcast(&functions->changed);
}

void functions_close(Functions *functions) {
    if (!functions->has_thread) return;
    pthread_mutex_lock(&functions->lock);
    functions->is_closing = true;
    pthread_mutex_unlock(&functions->lock);
    pthread_cond_broadcast(&functions->changed);
    pthread_join(functions->thread, NULL);
    pthread_cond_destroy(&functions->changed);
    pthread_mutex_destroy(&functions->lock);
}
