#include "runtime/frontend/shield.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "runtime/frontend/words.h"

// Macros that are meant for headers, or that stand in for the C library's own.
static const char meant_for_headers[] =
    "^(_|HD_|HEDDLE_|CUDA|M_|[A-Z]+_(MIN|MAX|EPSILON)$|(NDEBUG|NULL|NAN|INFINITY|assert)$)";

typedef struct {
    Job *job;
    StringVector macros, files; // the files' real paths
} Search;

static void add_macro(Search *search, const char *name) {
    Arena *arena = search->job->arena;
    if (name && !words_contain(search->macros, name) && !text_match(arena, name, meant_for_headers))
        VECTOR_PUSH(arena, search->macros, name);
}

static void add_file(Search *search, const char *path) {
    char resolved[PATH_MAX];
    struct stat status;
    if (realpath(path, resolved) && stat(resolved, &status) == 0 && S_ISREG(status.st_mode) &&
        !words_contain(search->files, resolved))
        WORDS_ADD(search->job->arena, &search->files,
                  arena_format(search->job->arena, "%s", resolved));
}

// Conditions are not followed, since a macro too many does no harm.
static void read_directives(Search *search, const char *path) {
    Arena *arena = search->job->arena;
    StringVector lines = words_split(arena, file_read(arena, path, NULL), "\r\n");
    VECTOR_EACH (line, lines) {
        if (!strchr(*line, '#')) continue;
        add_macro(search, text_match(arena, *line, "#\\s*define\\s+([A-Za-z_][A-Za-z0-9_]*)"));
        const char *header = text_match(arena, *line, "#\\s*include\\s*[\"<]([^\">]+)");
        if (!header) continue;
        add_file(search, *header == '/'
                             ? header
                             : arena_format(arena, "%s/%s", path_folder(arena, path), header));
        VECTOR_EACH (folder, search->job->options->header_folders)
            add_file(search, arena_format(arena, "%s/%s", *folder, header));
    }
}

// Those of the command line, the source, and the headers in the program's own folders.
static StringVector macros_of_program(Job *job) {
    Search search = {.job = job};
    add_file(&search, job->source);
    VECTOR_EACH (flag, job->options->preprocessor) {
        add_macro(&search, text_match(job->arena, *flag, "^-D([A-Za-z_][A-Za-z0-9_]*)"));
        if (text_after(*flag, "-include")) add_file(&search, text_after(*flag, "-include"));
    }
    for (uint32_t i = 0; i < search.files.count; i++)
        read_directives(&search, search.files.items[i]);
    return search.macros;
}

// An @ stands for the real header's name. Only the outermost stand-in acts.
static const char *stand_in(Arena *arena, StringVector macros) {
    static const char hide[] = "#ifdef @\n#pragma push_macro(\"@\")\n#undef @\n"
                               "#define __HEDDLE_HID_@\n#endif\n";
    static const char restore[] = "#ifdef __HEDDLE_HID_@\n#undef __HEDDLE_HID_@\n"
                                  "#pragma pop_macro(\"@\")\n#endif\n";
    StringVector pieces = {0};
    WORDS_ADD(arena, &pieces, "#pragma GCC system_header\n",
              "#ifdef __HEDDLE_SHIELDED\n#include_next <@>\n#else\n",
              "#define __HEDDLE_SHIELDED\n");
    VECTOR_EACH (macro, macros) WORDS_ADD(arena, &pieces, text_replace(arena, hide, "@", *macro));
    WORDS_ADD(arena, &pieces, "#include_next <@>\n");
    VECTOR_EACH (macro, macros)
        WORDS_ADD(arena, &pieces, text_replace(arena, restore, "@", *macro));
    WORDS_ADD(arena, &pieces, "#undef __HEDDLE_SHIELDED\n#endif\n");
    return words_join(arena, pieces, "");
}

// `folder` is within include/, and `prefix` is what a program writes before its headers' names.
static void write_folder(Job *job, const char *text, const char *folder, const char *prefix) {
    Arena *arena = job->arena;
    mkdir(arena_format(arena, "%s/%s", job->shields, folder), 0777);
    const char *real = arena_format(arena, "%s/include/%s", frontend_data_folder(arena), folder);
    StringVector names = folder_names(arena, real);
    VECTOR_EACH (name, names) {
        const char *path = arena_format(arena, "%s/%s", folder, *name);
        const char *included = arena_format(arena, "%s%s", prefix, *name);
        if (path_exists(arena_format(arena, "%s/%s/.", real, *name))) {
            if (strcmp(*name, "heddle_cuda") != 0)
                write_folder(job, text, path, arena_format(arena, "%s/", included));
            continue;
        }
        const char *own = text_replace(arena, text, "@", included);
        file_create(arena_format(arena, "%s/%s", job->shields, path), own, strlen(own));
    }
}

bool shield_headers(Job *job) {
    Arena *arena = job->arena;
    const char *ours = arena_format(arena, "%s/include/", frontend_data_folder(arena));
    if (!strstr(words_join(arena, job->messages, ""), ours)) return false;
    StringVector macros = macros_of_program(job);
    if (macros.count == 0) return false;
    job->shields = job_path(job, "shields");
    mkdir(job->shields, 0777);
    const char *text = stand_in(arena, macros);
    write_folder(job, text, "cuda", "");
    write_folder(job, text, "heddle", "heddle/");
    return true;
}

void shield_remove(Job *job) {
    if (!job->shields) return;
    StringVector kept = {0};
    VECTOR_EACH (input, job->step.inputs)
        if (!strstr(*input, basename(job->step.folder))) VECTOR_PUSH(job->arena, kept, *input);
    job->step.inputs = kept;
    folder_remove(job->shields);
}
