#include "base/draft.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/file.h"

void draft_begin(Draft *draft) {
    draft->out = open_memstream(&draft->bytes, &draft->size);
    if (!draft->out) fail_input("out of host memory");
}

static void close_draft(Draft *draft) {
    bool has_failed = ferror(draft->out);
    if (fclose(draft->out) != 0 || has_failed) fail_input("out of host memory");
}

char *draft_finish(Arena *arena, Draft *draft) {
    close_draft(draft);
    char *text = arena_string(arena, draft->bytes, draft->size);
    free(draft->bytes);
    return text;
}

void draft_save(Draft *draft, const char *path) {
    close_draft(draft);
    file_write(path, draft->bytes, draft->size);
    free(draft->bytes);
}
