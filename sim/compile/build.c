#include "sim/compile/build.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/cache.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/thread.h"
#include "base/words.h"
#include "isa/lanes.h"
#include "sim/compile/frame.h"

// The cache keeps the library and the two files of C, and not what is in this folder.
#define SCRATCH "scratch/"
#define LIBRARY "kernel.so"

// The headers that generated code includes: a path, its text, the next path and so on.
extern const char *const compiled_headers[];

struct Build {
    Arena *arena;
    const char *meanings, *regions;
    StringVector level; // the compiler's flags for the host's SIMD
    CacheStep step;
    bool has_succeeded;
    HdError error;
    atomic_bool has_ended;
    atomic_int owners;
};

static const char *field_macros(Arena *arena) {
    StringVector lines = {0};
#define FIELD(name, Type, base, Struct, member)                                                    \
    WORDS_ADD(arena, &lines,                                                                       \
              arena_format(arena, "#define " #name " (*(" #Type " *)(" #base " + %zu))",           \
                           offsetof(Struct, member)));
#include "sim/compile/fields.def"
#undef FIELD
    return words_join(arena, lines, "\n");
}

static StringVector level_flags(Arena *arena) {
    const char *level = lanes_level();
    return words_split(arena,
                       !strcmp(level, "avx512") ? HEDDLE_AVX512
                       : !strcmp(level, "avx2") ? HEDDLE_AVX2
                                                : "",
                       " ");
}

static const char *put_file(Build *build, const char *name, const char *text) {
    char *path = arena_format(build->arena, "%s/%s", build->step.folder, name);
    folders_create(path);
    file_create(path, text, strlen(text));
    return path;
}

static void run_clang(Build *build, const char *const *words) {
    Arena *arena = build->arena;
    const char *clang = process_find_clang(arena), *log = put_file(build, SCRATCH "messages", "");
    if (!clang) fail_input("clang is missing");
    StringVector command = {0};
    WORDS_ADD(arena, &command, clang, "-w", "-fPIC", "-fsigned-char", "-fno-strict-aliasing",
              "-ffp-contract=off", "-fno-math-errno", "-fno-stack-protector", "-fno-slp-vectorize",
              "-I", cache_product(arena, &build->step, SCRATCH));
    words_append(arena, &command, build->level);
    words_add_list(arena, &command, words);
    if (!process_run_unseen(arena, command, log))
        fail_internal("%s did not compile a kernel: %s", clang, file_read(arena, log, NULL));
}

// The first run vectorises the meanings, and the second inlines them.
static void compile(Build *build) {
    for (const char *const *header = compiled_headers; *header; header += 2)
        put_file(build, arena_format(build->arena, SCRATCH "%s", header[0]), header[1]);
    const char *bitcode = put_file(build, SCRATCH "meanings.bc", "");
    const char *library = cache_product(build->arena, &build->step, LIBRARY);
    run_clang(build, (const char *[]){"-O2", "-c", "-emit-llvm", "-o", bitcode,
                                      put_file(build, "meanings.c", build->meanings), NULL});
    run_clang(build, (const char *[]){"-O1", "-Xclang", "-disable-lifetime-markers", "-shared",
                                      "-nostartfiles", "-Xclang", "-mlink-builtin-bitcode",
                                      "-Xclang", bitcode, "-o", library,
                                      put_file(build, "regions.c", build->regions), "-lm", NULL});
    folder_remove(cache_product(build->arena, &build->step, SCRATCH));
}

// Any clang gives the same results, so the recipe does not name it.
static void find_or_compile(void *context) {
    Build *build = context;
    Arena *arena = build->arena;
    StringVector *recipe = &build->step.recipe;
    WORDS_ADD(arena, recipe, "host code", HEDDLE_HOST, build->meanings, build->regions);
    words_add_list(arena, recipe, compiled_headers);
    words_append(arena, recipe, build->level);
    if (cache_find(arena, &build->step)) return;
    cache_begin(arena, &build->step);
    compile(build);
    cache_publish(arena, &build->step);
}

static void *run_build(void *context) {
    Build *build = context;
    build->has_succeeded = hd_protect(find_or_compile, build, &build->error);
    cache_abandon(&build->step);
    build->has_ended = true;
    build_release(build);
    return NULL;
}

static void start_thread(void *build) {
    pthread_detach(thread_start(run_build, build));
}

Build *build_start(const Translation *translation, bool waits) {
    Arena *arena = arena_create();
    Build *build = ARENA_NEW(arena, Build, 1);
    build->arena = arena;
    build->owners = 2;
    build->level = level_flags(arena);
    build->meanings = arena_format(arena, "#include \"sim/compile/source/meanings.h\"\n%s\n",
                                   translation->meanings);
    build->regions = arena_format(arena, "%s\n#include \"sim/compile/source/region.h\"\n%s\n",
                                  field_macros(arena), translation->regions);
    HdError no_thread;
    if (waits || !hd_protect(start_thread, build, &no_thread)) run_build(build);
    return build;
}

bool build_has_ended(const Build *build) {
    return build->has_ended;
}

void *build_load(Build *build, HdError *error) {
    *error = build->error;
    if (!build->has_succeeded) return NULL;
    void *library = dlopen(cache_product(build->arena, &build->step, LIBRARY), RTLD_NOW);
    if (!library) snprintf(error->message, sizeof error->message, "%s", dlerror());
    return library;
}

void build_release(Build *build) {
    if (--build->owners == 0) arena_destroy(build->arena);
}
