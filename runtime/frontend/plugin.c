#include "runtime/frontend/plugin.h"

#include <stdio.h>

#include "base/error.h"
#include "runtime/frontend/compiler.h"
#include "runtime/frontend/words.h"

#define LIBRARY_FILE "plugin.so"

static bool link_library(Job *job, const char *object) {
    StringVector command = {0};
    cache_begin(job->arena, &job->step);
    WORDS_ADD(job->arena, &job->step.inputs, object);
    WORDS_ADD(job->arena, &command, job->compiler->path, "-shared", object, "-Wl,--no-undefined",
              "-lm", "-o", job_path(job, LIBRARY_FILE));
    bool is_linked = job_run_command(job, command);
    if (is_linked)
        cache_publish(job->arena, &job->step);
    else
        cache_abandon(&job->step);
    return is_linked;
}

Plugin plugin_build(Arena *arena, const char *source) {
    if (language_of(source) != LANGUAGE_C) fail_input("%s is not a .c file", source);
    BuildRequest request = {.compiler = "clang"};
    VECTOR_PUSH(arena, request.sources, source);
    CompiledSource compiled = frontend_compile(arena, &request);

    Compiler clang = clang_compiler(arena);
    Job job = job_create(arena, &clang, "plugin");
    WORDS_ADD(arena, &job.step.recipe, compiled.object);
    if (!cache_find(arena, &job.step) && !link_library(&job, compiled.object)) {
        fputs(words_join(arena, job.messages, ""), stderr);
        fail_input("%s does not link", source);
    }
    Job compilation = {.arena = arena, .step.inputs = compiled.inputs};
    return (Plugin){source, job_path(&job, LIBRARY_FILE),
                    cache_hash_files(arena, job_own_inputs(&compilation))};
}
