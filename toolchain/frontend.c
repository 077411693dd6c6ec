// Builds a request: chooses the compiler, compiles the sources side by side, and links them.
#include "toolchain/frontend.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <xxhash.h>

#include "base/error.h"
#include "base/numbers.h"
#include "base/path.h"
#include "base/words.h"
#include "isa/services.h"
#include "toolchain/compiler.h"
#include "toolchain/lacking.h"
#include "toolchain/shield.h"

// Products that say something about a compilation.
#define WANTS_LINKING_FILE "wants-linking"
#define REASON_FILE "reason"

// How far a request is taken.
typedef enum { STAGE_PREPROCESS, STAGE_COMPILE, STAGE_LINK } Stage;

// An attempt at a request with one compiler.
typedef struct {
    Arena *arena;
    const BuildRequest *request;
    Compiler compiler;
    CompileOptions options;
    VECTOR(Job) jobs;          // for the sources that are not objects already
    StringVector preprocessed; // their texts, at STAGE_PREPROCESS
    const char *executable;
    const char *failure; // NULL after success
    StringVector messages;
    bool leaves_nvcc_untried;
} Build;

static const char *messages_of(const Build *build) {
    return words_join(build->arena, build->messages, "");
}

static const char *source_path(Arena *arena, const char *source) {
    const char *resolved = real_path_required(arena, source);
    struct stat status;
    if (stat(resolved, &status) != 0 || !S_ISREG(status.st_mode))
        fail_input("%s is not a file", source);
    return resolved;
}

static void add_job(Build *build, const char *source) {
    const char *resolved = source_path(build->arena, source);
    Language language = language_of(source);
    if (language == LANGUAGE_OBJECT) return;
    if (build->options.language) language = build->options.language;
    if (language == LANGUAGE_UNKNOWN) fail_input("%s is not a .cu, .c or .cpp file", source);

    Arena *arena = arena_child(build->arena); // a thread will have it to itself
    Job job = job_create(arena, &build->compiler, build->options.relocatable ? "part" : "whole");
    job.options = &build->options;
    job.source = path_as_operand(arena, source);
    job.language = language;
    WORDS_ADD(arena, &job.step.recipe, source, resolved, frontend_data_folder(arena));
    if (language == LANGUAGE_CUDA)
        WORDS_ADD(arena, &job.step.recipe,
                  arena_format(arena, "sm_%u", build->options.architecture));
    words_append(arena, &job.step.recipe, build->request->compile_flags);
    WORDS_ADD(arena, &job.step.header_folders, path_folder(arena, source));
    words_append(arena, &job.step.header_folders, build->options.header_folders);
    VECTOR_PUSH(build->arena, build->jobs, job);
}

// Whether the source uses a device function or variable of another file.
static bool wants_linking(const Job *job) {
    const IrModule *module = job_read_ptx(job);
    if (!module) return false;
    VECTOR_EACH (function, module->functions)
        if (!(*function)->blocks.count && !service_of(*function) &&
            !text_after((*function)->name, "__"))
            return true;
    VECTOR_EACH (variable, module->variables)
        if (variable->is_external && variable->space != SPACE_SHARED) return true;
    return false;
}

static void run_job(void *context) {
    Job *job = context;
    if (job_find(job)) return;
    cache_begin(job->arena, &job->step);
    WORDS_ADD(job->arena, &job->step.inputs, job->source);
    bool is_compiled = job->compiler->compile(job);
    if (!is_compiled && shield_headers(job)) {
        job->messages.count = 0;
        is_compiled = job->compiler->compile(job);
    }
    if (!is_compiled) {
        cache_abandon(&job->step);
        job->step.folder = NULL;
        return;
    }
    shield_remove(job);
    if (job->language == LANGUAGE_CUDA && wants_linking(job))
        job_write(job, WANTS_LINKING_FILE, "");
    job_publish(job);
}

static void add_jobs(Build *build, bool relocatable) {
    build->options.relocatable = relocatable;
    build->jobs.count = build->messages.count = 0;
    build->failure = NULL;
    VECTOR_EACH (source, build->request->sources) add_job(build, *source);
}

typedef struct {
    Build *build;
    HdError *errors; // for each job
    _Atomic uint32_t taken;
} JobQueue;

static void *run_jobs(void *context) {
    JobQueue *queue = context;
    for (uint32_t i; (i = queue->taken++) < queue->build->jobs.count;) {
        Job *job = &queue->build->jobs.items[i];
        if (!hd_protect(run_job, job, &queue->errors[i])) cache_abandon(&job->step);
    }
    return NULL;
}

// Not with OpenMP, whose threads would outlive the build, take the command's signals, and with
// LLVM's runtime break its fork.
static HdError *run_jobs_side_by_side(Build *build) {
    JobQueue queue = {build, ARENA_NEW(build->arena, HdError, build->jobs.count), 0};
    uint32_t wanted = MIN(build->jobs.count, (uint32_t)get_nprocs()), started = 0;
    pthread_t *threads = ARENA_NEW(build->arena, pthread_t, wanted);
    while (started + 1 < wanted && pthread_create(&threads[started], NULL, run_jobs, &queue) == 0)
        started++;
    run_jobs(&queue);
    while (started) pthread_join(threads[--started], NULL);
    return queue.errors;
}

static void compile_sources(Build *build, bool relocatable) {
    add_jobs(build, relocatable);
    uint32_t count = build->jobs.count;
    const HdError *errors = run_jobs_side_by_side(build);
    for (uint32_t i = 0; i < count; i++) {
        const Job *job = &build->jobs.items[i];
        if (errors[i].kind != HD_ERROR_NONE) hd_raise(&errors[i]);
        words_append(build->arena, &build->messages, job->messages);
        if (!job->step.folder && !build->failure)
            build->failure = arena_format(build->arena, "%s does not compile", job->source);
    }
}

// The texts are large and quickly made, so the cache does not keep them.
static void preprocess_sources(Build *build) {
    add_jobs(build, build->options.relocatable);
    VECTOR_EACH (job, build->jobs) {
        cache_begin(job->arena, &job->step);
        job_add_input(job, job->source);
        if (build->compiler.preprocess(job))
            VECTOR_PUSH(build->arena, build->preprocessed, job_read(job, PREPROCESSED_FILE));
        else if (!build->failure)
            build->failure = arena_format(build->arena, "cannot preprocess %s", job->source);
        cache_abandon(&job->step);
        words_append(build->arena, &build->messages, job->messages);
    }
}

// Whether a job's products, or nvcc's complaint about an extern variable, ask for relocatable code.
static bool asks_for_linking(const Job *job) {
    return (job->step.folder && path_exists(job_path(job, WANTS_LINKING_FILE))) ||
           strstr(words_join(job->arena, job->messages, ""), "treated as a static definition");
}

static bool has_several_cuda_sources(const Build *build) {
    uint32_t count = 0;
    VECTOR_EACH (job, build->jobs) count += job->language == LANGUAGE_CUDA;
    return count > 1;
}

// Several .cu files are compiled each for itself, unless one turns out to use another's device
// code. The cache is asked first, since a source that needs linking may not compile without it.
static void compile_with_linking_if_needed(Build *build) {
    add_jobs(build, true);
    bool may_link = has_several_cuda_sources(build), is_needed = false;
    VECTOR_EACH (job, build->jobs) is_needed |= may_link && job_find(job) && asks_for_linking(job);
    compile_sources(build, is_needed);
    if (is_needed || !may_link) return;
    VECTOR_EACH (job, build->jobs) is_needed |= asks_for_linking(job);
    if (is_needed) compile_sources(build, true);
}

static void link_objects(Build *build) {
    Arena *arena = build->arena;
    StringVector sources = build->request->sources, objects = {0};
    const Job *next = build->jobs.items;
    VECTOR_EACH (source, sources)
        WORDS_ADD(arena, &objects,
                  language_of(*source) == LANGUAGE_OBJECT ? path_as_operand(arena, *source)
                                                          : job_path(next++, OBJECT_FILE));
    const char *name = path_stem(arena, sources.items[0]);
    Job job = job_create(arena, &build->compiler, "link");
    job.options = &build->options;
    build->executable = link_program(&job, arena_format(arena, "%s.out", name), objects,
                                     build->request->link_flags);
    words_append(arena, &build->messages, job.messages);
    if (!build->executable)
        build->failure = arena_format(arena, "%s does not link", words_join(arena, sources, ", "));
}

static Build *attempt(Arena *arena, const BuildRequest *request, Compiler compiler, Stage stage) {
    Build *build = ARENA_NEW(arena, Build, 1);
    *build = (Build){.arena = arena, .request = request, .compiler = compiler};
    build->options = compile_options(arena, request->compile_flags, request->gpu);
    if (stage == STAGE_PREPROCESS)
        preprocess_sources(build);
    else if (build->options.relocatable)
        compile_sources(build, true);
    else
        compile_with_linking_if_needed(build);
    // nvcc and newer clangs compile a launch from the device only as relocatable code.
    if (build->failure &&
        text_match(arena, messages_of(build), "requires (separate compilation mode|-fgpu-rdc)"))
        compile_sources(build, true);
    if (build->failure || stage != STAGE_LINK) return build;
    link_objects(build);
    // Only the link shows that host code names another file's device variable.
    if (build->failure && !build->options.relocatable && has_several_cuda_sources(build)) {
        compile_sources(build, true);
        if (!build->failure) link_objects(build);
    }
    return build;
}

#define PIP_COMMAND "`pip install nvidia-cuda-nvcc nvidia-cuda-cccl`"

static const char *missing_toolkit_header(const Build *build) {
    return lacking_header(build->arena, messages_of(build),
                          strcmp(build->compiler.name, "clang") == 0);
}

// Tries clang, and nvcc only if the toolkit is needed. A step of the cache remembers that, and why.
static Build *attempt_either(Arena *arena, const BuildRequest *request, Compiler clang,
                             Compiler nvcc, Stage stage) {
    Job choice = job_create(arena, &clang, arena_format(arena, "choice for stage %d", stage));
    VECTOR_EACH (source, request->sources)
        WORDS_ADD(arena, &choice.step.recipe, source_path(arena, *source));
    words_append(arena, &choice.step.recipe, request->compile_flags);
    words_append(arena, &choice.step.recipe, request->link_flags);

    Build *build = NULL;
    if (!cache_find(arena, &choice.step)) {
        Build *first = attempt(arena, request, clang, stage);
        const char *reason = first->failure ? reason_for_nvcc(arena, messages_of(first)) : NULL;
        first->leaves_nvcc_untried = !reason;
        if (!reason) return first;
        build = attempt(arena, request, nvcc, stage);
        if (build->failure) return missing_toolkit_header(first) ? build : first;
        cache_begin(arena, &choice.step);
        VECTOR_EACH (job, build->jobs)
            words_append(arena, &choice.step.inputs, job_own_inputs(job));
        job_write(&choice, REASON_FILE, reason);
        cache_publish(arena, &choice.step);
    }
    fprintf(stderr, "heddle: building with nvcc, because %s\n", job_read(&choice, REASON_FILE));
    return build ? build : attempt(arena, request, nvcc, stage);
}

static Build *choose_and_attempt(Arena *arena, const BuildRequest *request, Stage stage) {
    const char *wanted = request->compiler;
    Compiler clang = clang_compiler(arena), nvcc = nvcc_compiler(arena);
    if (wanted && strcmp(wanted, "nvcc") == 0) {
        if (!nvcc.path)
            fail_input("nvcc is not in PATH: add its folder, set HEDDLE_NVCC, or get it "
                       "with " PIP_COMMAND);
        return attempt(arena, request, nvcc, stage);
    }
    if (wanted && strcmp(wanted, "clang") != 0)
        fail_input("there is no compiler '%s': choose clang or nvcc", wanted);
    if (!clang.path && !wanted && nvcc.path) return attempt(arena, request, nvcc, stage);
    if (!clang.path)
        fail_input("clang is missing: install it, or set HEDDLE_CLANG%s",
                   wanted ? "" : ", or get nvcc with " PIP_COMMAND);
    if (wanted || !nvcc.path) return attempt(arena, request, clang, stage);
    return attempt_either(arena, request, clang, nvcc, stage);
}

// A study builds one program many times, and its warnings are news only once.
static void show_warnings(const Build *build) {
    static uint64_t shown;
    if (build->options.hides_warnings) return;
    const char *text =
        arena_format(build->arena, "%s%s", words_join(build->arena, build->options.notes, ""),
                     messages_of(build));
    uint64_t hash = XXH3_64bits(text, strlen(text));
    if (!*text || hash == shown) return;
    shown = hash;
    fputs(text, stderr);
}

// Shows the compiler's messages, and raises if the build failed.
static Build *build_or_raise(Arena *arena, const BuildRequest *request, Stage stage) {
    if (request->sources.count == 0) fail_input("there is no source file to build");
    Build *build = choose_and_attempt(arena, request, stage);
    if (!build->failure) {
        show_warnings(build);
        return build;
    }
    const char *messages = messages_of(build);
    const char *header = missing_toolkit_header(build), *lacking = lacking_feature(arena, messages);
    if (header && !lacking)
        fail_input("%s: <%s> is part of the CUDA toolkit, so it needs nvcc, which " PIP_COMMAND
                   " brings",
                   build->failure, header);
    fputs(messages, stderr);

    const char *library = build->compiler.library;
    if (library && strstr(messages, library))
        fail_input("%s cannot read %s: install the libclc of its own version, or name one in "
                   "HEDDLE_LIBCLC",
                   build->compiler.path, library);
    if (lacking) fail_input("%s: Heddle lacks %s", build->failure, lacking);
    const char *call =
        text_match(arena, messages, "undefined reference to .((cu|nv)[A-Za-z0-9_]*)");
    if (call) fail_input("%s: Heddle does not provide %s", build->failure, call);
    bool suggests = build->leaves_nvcc_untried && strstr(build->failure, "does not compile");
    fail_input("%s%s", build->failure,
               suggests ? " with clang; if only nvcc accepts it, add --compiler nvcc" : "");
}

static const char *compiler_version(Arena *arena, const Compiler *compiler) {
    const char *number = text_match(arena, compiler_answer(arena, compiler, "--version"),
                                    "([0-9]+\\.[0-9]+\\.[0-9]+)");
    return arena_format(arena, "%s %s", compiler->name, number ? number : "of unknown version");
}

BuildResult frontend_build(Arena *arena, const BuildRequest *request) {
    Build *build = build_or_raise(arena, request, STAGE_LINK);
    BuildResult result = {build->executable, .compiler = compiler_version(arena, &build->compiler)};
    VECTOR_EACH (job, build->jobs) {
        words_append(arena, &result.inputs, job_own_inputs(job));
        if (job->language == LANGUAGE_CUDA)
            VECTOR_PUSH(arena, result.ptx, (SourcePtx){job->source, job_path(job, PTX_FILE)});
    }
    result.source_hash = cache_hash_files(arena, result.inputs);
    return result;
}

StringVector frontend_ptx(Arena *arena, const BuildRequest *request) {
    Build *build = build_or_raise(arena, request, STAGE_COMPILE);
    StringVector paths = {0};
    VECTOR_EACH (job, build->jobs)
        if (job->language == LANGUAGE_CUDA) VECTOR_PUSH(arena, paths, job_path(job, PTX_FILE));
    return paths;
}

CompiledSource frontend_compile(Arena *arena, const BuildRequest *request) {
    Build *build = build_or_raise(arena, request, STAGE_COMPILE);
    if (build->jobs.count != 1) fail_input("expected one source file to compile");
    const Job *job = build->jobs.items;
    return (CompiledSource){job_path(job, OBJECT_FILE),
                            job->language == LANGUAGE_CUDA ? job_path(job, PTX_FILE) : NULL,
                            job->step.inputs, job_own_inputs(job)};
}

const char *frontend_preprocess(Arena *arena, const BuildRequest *request) {
    return words_join(arena, build_or_raise(arena, request, STAGE_PREPROCESS)->preprocessed, "");
}
