#include "cli/results.h"

#include <string.h>
#include <xxhash.h>

#include "viz/text.h"

enum { MOST_DIFFERENCES_SHOWN = 8, SHOWN_WIDTH = 60 };

static const Result *find(const Results *results, const char *name) {
    uint32_t index = map_get(&results->indices, name, strlen(name));
    return index == NONE ? NULL : &results->items.items[index];
}

// Namesakes, such as a variable before and after a reset, become one result.
static void add(Arena *arena, Results *results, Result result) {
    Result *namesake = (Result *)find(results, result.name);
    if (namesake) {
        namesake->hash = scramble(namesake->hash) ^ result.hash;
        return;
    }
    map_put(arena, &results->indices, result.name, strlen(result.name), results->items.count);
    VECTOR_PUSH(arena, results->items, result);
}

Results results_of(Arena *arena, const Report *report, const char *output, size_t output_size) {
    Results results = {.scheduler = report->scheduler};
    add(arena, &results,
        (Result){"the exit status", arena_format(arena, "%d", report->status),
                 (uint64_t)report->status});
    const char *end = output + output_size;
    for (uint32_t number = 1; output < end; number++) {
        const char *newline = memchr(output, '\n', (size_t)(end - output));
        size_t length = (size_t)((newline ? newline : end) - output);
        const char *shown = text_clip(arena, arena_string(arena, output, length), SHOWN_WIDTH);
        add(arena, &results,
            (Result){arena_format(arena, "line %u of the output", number),
                     arena_format(arena, "'%s'", shown), XXH3_64bits(output, length)});
        output += length + 1;
    }
    VECTOR_EACH (buffer, report->buffers)
        add(arena, &results,
            (Result){arena_format(arena, "%s (%s)", buffer->name,
                                  text_bytes(arena, (double)buffer->bytes)),
                     NULL, buffer->hash});
    return results;
}

static bool differ(const Result *a, const Result *b) {
    return a && b ? a->hash != b->hash : a != b;
}

static const char *describe(Arena *arena, const Result *expected, const Result *found) {
    if (!found) return arena_format(arena, "%s is missing", expected->name);
    if (!expected) return arena_format(arena, "%s is extra", found->name);
    if (!found->shown) return arena_format(arena, "%s holds other bytes", found->name);
    return arena_format(arena, "%s is %s, not %s", found->name, found->shown, expected->shown);
}

void results_compare(Arena *arena, const Results *first, const Results *other,
                     Differences *differences) {
    VECTOR_EACH (expected, first->items) {
        const Result *found = find(other, expected->name);
        if (differ(expected, found))
            VECTOR_PUSH(arena, *differences,
                        (Difference){other->scheduler, expected->name,
                                     describe(arena, expected, found), false});
    }
    VECTOR_EACH (found, other->items)
        if (!find(first, found->name))
            VECTOR_PUSH(
                arena, *differences,
                (Difference){other->scheduler, found->name, describe(arena, NULL, found), false});
}

void results_explain(const Results *first, const Results *again, Differences *differences) {
    VECTOR_EACH (difference, *differences)
        difference->is_allowed |=
            differ(find(first, difference->name), find(again, difference->name));
}

bool differences_are_unexplained(const Differences *differences) {
    VECTOR_EACH (difference, *differences)
        if (!difference->is_allowed) return true;
    return false;
}

void differences_print(FILE *out, const Differences *differences) {
    bool shows_allowed = !differences_are_unexplained(differences);
    uint32_t count = 0;
    VECTOR_EACH (difference, *differences)
        if (difference->is_allowed == shows_allowed && count++ < MOST_DIFFERENCES_SHOWN)
            fprintf(out, "  under %s, %s\n", difference->scheduler, difference->description);
    if (count > MOST_DIFFERENCES_SHOWN)
        fprintf(out, "  and %u more\n", count - MOST_DIFFERENCES_SHOWN);
}
