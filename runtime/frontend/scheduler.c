// Builds a user's scheduler. Its file is compiled twice: as CUDA for the kernels, and as C for the
// host loop, which goes into a shared library with the kernels' PTX.
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "heddle/scheduler.h"
#include "runtime/frontend/compiler.h"
#include "runtime/frontend/words.h"

#define LIBRARY_FILE "scheduler.so"
#define FACTS_FILE "facts.c"
#define RULE_FILE "code.d"

// The definition of a string, with each byte as a number.
static const char *define_text(Arena *arena, const char *name, const char *text) {
    size_t length = strlen(text), size = 4 * length + 1, used = 0;
    char *numbers = ARENA_NEW(arena, char, size);
    for (size_t i = 0; i < length; i++)
        used += (size_t)snprintf(numbers + used, size - used, "%u,", (unsigned char)text[i]);
    return arena_format(arena, "const unsigned char %s[] = {%s0};\n", name, numbers);
}

static bool build_library(Job *job, const char *ptx_path) {
    Arena *arena = job->arena;
    const char *headers = arena_format(arena, "-I%s/include", frontend_data_folder(arena));
    StringVector compile = {0}, link = {0};
    WORDS_ADD(arena, &compile, job->compiler->path, "-std=gnu17", "-O2", "-fPIC", headers,
              "-Werror=implicit-function-declaration", "-c", "-x", "c", job->source, "-MD", "-MF",
              job_path(job, RULE_FILE), "-o", job_path(job, OBJECT_FILE));
    if (!job_run_command(job, compile)) return false;
    job_add_inputs(job, RULE_FILE);
    const char *ptx = ptx_path ? file_read(arena, ptx_path, NULL) : "";
    job_write(job, FACTS_FILE,
              arena_format(arena, "const int hd_scheduler_version = %d;\n%s%s",
                           HD_SCHEDULER_VERSION,
                           define_text(arena, "hd_scheduler_source", job->source),
                           define_text(arena, "hd_scheduler_ptx", ptx)));
    WORDS_ADD(arena, &link, job->compiler->path, "-shared", "-fPIC", "-Wl,-z,lazy",
              job_path(job, OBJECT_FILE), job_path(job, FACTS_FILE), "-lm", "-o",
              job_path(job, LIBRARY_FILE));
    return job_run_command(job, link);
}

const char *frontend_scheduler(Arena *arena, const char *source) {
    char resolved[PATH_MAX];
    if (!realpath(source, resolved)) fail_input("cannot read %s: %s", source, strerror(errno));
    Compiler clang = clang_compiler(arena);
    if (!clang.path) fail_input("clang is missing: install it, or set HEDDLE_CLANG");
    const char *ptx = NULL;
    if (language_of(source) == LANGUAGE_CUDA) {
        BuildRequest request = {.compiler = "clang"};
        VECTOR_PUSH(arena, request.sources, source);
        ptx = frontend_ptx(arena, &request).items[0];
    }
    Job job = job_create(arena, &clang, "scheduler");
    job.source = source[0] == '-' ? arena_format(arena, "./%s", source) : source;
    WORDS_ADD(arena, &job.step.recipe, source, resolved, frontend_data_folder(arena),
              ptx ? ptx : "");
    if (cache_find(arena, &job.step)) return job_path(&job, LIBRARY_FILE);
    cache_begin(arena, &job.step);
    bool built = build_library(&job, ptx);
    fputs(words_join(arena, job.messages, ""), stderr);
    if (!built) {
        cache_abandon(&job.step);
        fail_input("--sched: %s does not compile", source);
    }
    cache_publish(arena, &job.step);
    return job_path(&job, LIBRARY_FILE);
}
