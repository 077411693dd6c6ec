// The list of schedulers, and choosing one by its name.
#include "sched/choice.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <threads.h>

#include "base/error.h"
#include "sched/builtin.h"
#include "sched/keys.h"
#include "sched/regrouping.h"
#include "sched/sched.h"

const char *const layout_names[] = {[HD_AOS] = "aos", [HD_SOA] = "soa", NULL};

static const HdScheduler megakernel_scheduler = {
    .name = "megakernel",
    .description = "the kernel as written, with its marks erased",
};

static const HdScheduler *const schedulers[] = {
    &megakernel_scheduler, &state_machine_scheduler, &wavefront_scheduler, &persistent_scheduler,
    &reorder_scheduler,    &compaction_scheduler,    &formation_scheduler};

static bool is_hardware(const HdScheduler *scheduler) {
    return scheduler == &reorder_scheduler || scheduler == &compaction_scheduler ||
           scheduler == &formation_scheduler;
}

static SchedInfo infos[COUNT_OF(schedulers)];

static void describe_schedulers(void) {
    static NameList keys[COUNT_OF(schedulers)];
    for (size_t i = 0; i < COUNT_OF(schedulers); i++) {
        keys[i] = keys_describe(schedulers[i]->keys);
        infos[i] = (SchedInfo){schedulers[i]->name, schedulers[i]->description, keys[i].text,
                               is_hardware(schedulers[i])};
    }
}

const SchedInfo *sched_builtin(uint32_t index) {
    static once_flag described = ONCE_FLAG_INIT;
    call_once(&described, describe_schedulers);
    return index < COUNT_OF(schedulers) ? &infos[index] : NULL;
}

static SchedChoice find_scheduler(const char *text, size_t length) {
    NameList known = {{0}};
    for (size_t i = 0; i < COUNT_OF(schedulers); i++) {
        if (name_matches(schedulers[i]->name, text, length))
            return (SchedChoice){.scheduler = schedulers[i], .name = schedulers[i]->name};
        name_list_add(&known, ", ", schedulers[i]->name);
    }
    char path[PATH_MAX];
    if (length > 3 && name_matches(".so", text + length - 3, 3) && length < sizeof path - 2) {
        snprintf(path, sizeof path, "%s%.*s", *text == '/' ? "" : "./", (int)length, text);
        return sched_open_library(path);
    }
    fail_input("--sched: unknown scheduler '%.*s'; choose from %s, or give the heddle command a "
               ".cu or .c file",
               (int)length, text, known.text);
}

size_t sched_name_length(const char *text) {
    const char *last = strrchr(text, '/');
    if (!last) last = text;
    return (size_t)(last - text) + strcspn(last, ":");
}

SchedChoice sched_choose(const char *text, const HdDeviceInfo *device) {
    if (!text) text = megakernel_scheduler.name;
    size_t length = sched_name_length(text);
    SchedChoice choice = find_scheduler(text, length);
    for (uint32_t i = 0; i < key_count(choice.scheduler->keys); i++)
        choice.settings[i] = choice.scheduler->keys[i].least;
    if (device && choice.scheduler->defaults) choice.scheduler->defaults(device, choice.settings);
    keys_read("--sched", choice.scheduler->name, choice.scheduler->keys, text + length,
              choice.settings);
    return choice;
}

void sched_check(const char *scheduler, bool on_gpu, bool checks_races) {
    SchedChoice choice = sched_choose(scheduler, NULL);
    if (!is_hardware(choice.scheduler)) return;
    if (on_gpu)
        fail_input("--sched %s models hardware that CUDA kernels cannot use, so it runs only "
                   "in the simulator",
                   choice.name);
    if (checks_races)
        fail_input("--check race cannot follow threads that --sched %s moves between warps; "
                   "check under another scheduler",
                   choice.name);
}

const char *sched_label(Arena *arena, const char *scheduler) {
    return arena_format(arena, "%s%s", sched_choose(scheduler, NULL).name,
                        scheduler ? scheduler + sched_name_length(scheduler) : "");
}

const char *sched_resolve(Arena *arena, const char *scheduler, const HdDeviceInfo *device) {
    SchedChoice choice = sched_choose(scheduler, device);
    return keys_text(arena, choice.name, choice.scheduler->keys, choice.settings);
}
