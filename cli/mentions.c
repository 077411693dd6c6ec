#include "cli/mentions.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "runtime/frontend/words.h"

typedef struct {
    Arena *arena;
    StringVector folders; // of -I
    StringVector files;   // to read
} Scan;

static void add_file(Scan *scan, const char *folder, const char *name) {
    char path[PATH_MAX];
    struct stat status;
    if (realpath(*name == '/' ? name : arena_format(scan->arena, "%s/%s", folder, name), path) &&
        stat(path, &status) == 0 && S_ISREG(status.st_mode) && !words_contain(scan->files, path))
        VECTOR_PUSH(scan->arena, scan->files, arena_format(scan->arena, "%s", path));
}

// Conditions are ignored. Returns false if a macro names a header.
static bool add_headers(Scan *scan, const char *path, const char *text) {
    Arena *arena = scan->arena;
    StringVector lines = words_split(arena, text, "\r\n");
    VECTOR_EACH (line, lines) {
        if (!strstr(*line, "include")) continue;
        if (text_match(arena, *line, "#[ \t]*include[ \t]+([A-Za-z_])")) return false;
        const char *name = text_match(arena, *line, "#[ \t]*include[ \t]*[\"<]([^\">]+)");
        if (!name) continue;
        add_file(scan, path_folder(arena, path), name);
        VECTOR_EACH (folder, scan->folders) add_file(scan, *folder, name);
    }
    return true;
}

bool sources_may_use(Arena *arena, const BuildRequest *request, const char *name) {
    Scan scan = {.arena = arena};
    const char *pattern = arena_format(arena, "(\\b%s\\b)", name);
    VECTOR_EACH (flag, request->compile_flags) {
        if (text_after(*flag, "-i")) return true; // as in -isystem
        if (text_after(*flag, "-I")) VECTOR_PUSH(arena, scan.folders, text_after(*flag, "-I"));
    }
    VECTOR_EACH (source, request->sources) add_file(&scan, ".", *source);
    for (uint32_t i = 0; i < scan.files.count; i++) {
        const char *path = scan.files.items[i], *text = file_read(arena, path, NULL);
        if (text_match(arena, text, pattern) || !add_headers(&scan, path, text)) return true;
    }
    return false;
}
