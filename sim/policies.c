// Loading the user's policies, and checking what they declare.
#include "sim/policies.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "sched/keys.h"
#include "sched/sched.h"

static void *open_library(const char *text, size_t length) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%.*s", *text == '/' ? "" : "./", (int)length, text);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) fail_input("cannot load a policy, which must be a shared library: %s", dlerror());
    return library;
}

// Returns NULL if the file has no such table. `earlier` is the one that the run has so far.
static const void *find_table(Policies *policies, void *library, PolicyKind kind,
                              const char *symbol, const void *earlier) {
    const void *table = dlsym(library, symbol);
    if (!table) return NULL;
    if (earlier)
        fail_input("%s and %s both define %s", policies->files[policies->file_of[kind]].name,
                   dlsym(library, "hd_policy_source") ? (char *)dlsym(library, "hd_policy_source")
                                                      : "another policy",
                   symbol);
    policies->file_of[kind] = (uint8_t)policies->file_count;
    return table;
}

// Names go into options, JSON and CSV as they are.
static void require_name(const PolicyFile *file, const char *name) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    if (!*name || name[strspn(name, allowed)])
        fail_input("%s: the name '%s' may have only letters, digits and underscores", file->name,
                   name);
}

static void read_parameters(PolicyFile *file, const HdParameter *parameters) {
    for (uint32_t i = 0; parameters && i < HD_POLICY_PARAMETERS && parameters[i].name; i++) {
        const HdParameter *each = &parameters[i];
        require_name(file, each->name);
        if (each->value < each->least || each->value > each->most)
            fail_input("%s: the default of %s, %u, is not from %u to %u", file->name, each->name,
                       each->value, each->least, each->most);
        file->keys[i] = (HdSchedulerKey){each->name, .least = each->least, .most = each->most};
        file->settings[file->key_count++] = each->value;
    }
}

static void read_counters(Policies *policies, PolicyFile *file, const char *const *names,
                          uint32_t most) {
    file->first_counter = policies->counter_count;
    for (uint32_t i = 0; names && i < most && names[i]; i++) {
        require_name(file, names[i]);
        for (uint32_t j = 0; j < policies->counter_count; j++)
            if (strcmp(policies->counters[j], names[i]) == 0)
                fail_input("%s: there is a counter named %s already", file->name, names[i]);
        if (policies->counter_count == HD_POLICY_COUNTERS)
            fail_input("%s: a run's policies and scheduler may have at most %d counters",
                       file->name, HD_POLICY_COUNTERS);
        policies->counters[policies->counter_count++] = names[i];
        file->counter_count++;
    }
}

// "none" changes no decision, but has a long run sampled as any policy does. It makes a baseline.
void policies_add(Policies *policies, const char *text) {
    if (policies->file_count == COUNT_OF(policies->files))
        fail_input("a run may have at most %d policies", POLICY_KINDS);
    if (strcmp(text, "none") == 0) {
        policies->files[policies->file_count++] = (PolicyFile){.name = "none"};
        return;
    }
    size_t length = sched_name_length(text);
    void *library = open_library(text, length);
    PolicyFile file = {.name = dlsym(library, "hd_policy_source")};
    const void *any = NULL, *table;
#define POLICY(kind, Type, member, symbol, ...)                                                    \
    table = find_table(policies, library, POLICY_##kind, symbol, policies->member);                \
    if (table) any = policies->member = table;
#include "sim/policies.def"
#undef POLICY
    if (!any)
        fail_input("%.*s has no policy: it must define `const HdWarpPolicy hd_warp_policy`, or "
                   "another table of heddle/policy.h",
                   file.name ? INT_MAX : (int)length, file.name ? file.name : text);
    Dl_info found;
    if (!file.name && dladdr(any, &found)) file.name = found.dli_fname;
    read_parameters(&file, dlsym(library, "hd_parameters"));
    read_counters(policies, &file, dlsym(library, "hd_counters"), HD_POLICY_COUNTERS);
    keys_read("--policy", file.name, file.keys, text + length, file.settings);
    policies->files[policies->file_count++] = file;
    policies_check(policies);
}

Policies policies_with_counters_of(Policies policies, const HdScheduler *scheduler) {
    read_counters(&policies, &(PolicyFile){.name = scheduler->name}, scheduler->counters,
                  HD_MAX_COUNTERS);
    return policies;
}

const char *policy_file_text(Arena *arena, const PolicyFile *file) {
    return keys_text(arena, file->name, file->keys, file->settings);
}

void policies_check(const Policies *policies) {
#define POLICY(kind, Type, member, symbol, ...)                                                    \
    if (policies->member && policies->member->state_bytes > HD_POLICY_STATE_BYTES)                 \
        fail_input("%s may have at most %d bytes of state", symbol, HD_POLICY_STATE_BYTES);
#include "sim/policies.def"
#undef POLICY
    const HdWarpPolicy *warp = policies->warp;
    if (warp && !warp->pick && !warp->prefers)
        fail_input("hd_warp_policy needs a pick function, or else `prefers`");
    if (warp && warp->prefers && (warp->pick || warp->started || warp->missed || warp->evicted))
        fail_input("hd_warp_policy has `prefers`, so it can have no other hook");
    if (policies->dram && !policies->dram->pick) fail_input("hd_dram_policy needs a pick function");
    if (policies->prefetcher && !policies->prefetcher->loaded)
        fail_input("hd_prefetcher needs a loaded function");
}
