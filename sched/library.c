// Loading a user's scheduler or queue policy. Its library stays open until the program ends.
#include <dlfcn.h>
#include <string.h>

#include "base/error.h"
#include "sched/builtin.h"
#include "sched/choice.h"

SchedChoice sched_open_library(const char *path) {
    // Only a running program has the functions that a host loop calls, so they are bound late.
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (!library) fail_input("--sched: %s", dlerror());
    const int *version = dlsym(library, "hd_scheduler_version");
    SchedChoice choice = {.scheduler = dlsym(library, "hd_scheduler"),
                          .name = dlsym(library, "hd_scheduler_source")};
    if (!version || *version != HD_SCHEDULER_VERSION || !choice.name)
        fail_input("--sched: %s is not a scheduler that this version of Heddle compiled", path);
    void *policy = dlsym(library, "hd_pick_queue");
    memcpy(&choice.policy, &policy, sizeof policy);
    if (!choice.scheduler && !policy)
        fail_input("--sched: %s defines neither hd_scheduler nor hd_pick_queue", choice.name);
    if (!choice.scheduler) choice.scheduler = &wavefront_scheduler;
    if (!choice.scheduler->name || !choice.scheduler->ptx || !choice.scheduler->run)
        fail_input("--sched: hd_scheduler in %s needs a name, ptx and run", choice.name);
    return choice;
}
