// Running build/heddle, or any program, from a test. The test's target needs `heddle` built first.
#pragma once

#include <jansson.h>

#include "base/arena.h"
#include "tests/support/test.h"

#define HEDDLE_COMMAND (BUILD_DIR "/heddle")

typedef struct {
    int status; // 128 and the signal's number if one ended it
    const char *out, *err;
    json_t *json; // from HEDDLE_JSON, or NULL if no file was written. It lasts as long as the test.
} Ran;

// Runs the program words[0], found on the PATH, with empty input. NULL ends the words.
Ran command_run(Arena *arena, const char *const *words);

// The two halves of that, for programs that run side by side.
typedef struct {
    int process; // 0 if it could not start
    const char *out, *err;
} Started;

Started command_start(Arena *arena, const char *const *words);
Ran command_finish(Arena *arena, Started started);

// The same as command_run for a command of heddle's, with "--json FILE" after its first argument.
Ran command_run_json(Arena *arena, const char *const *words);

#define COMMAND(arena, ...) command_run(arena, (const char *const[]){__VA_ARGS__, NULL})
#define HEDDLE(arena, ...) COMMAND(arena, HEDDLE_COMMAND, __VA_ARGS__)
#define HEDDLE_JSON(arena, ...)                                                                    \
    command_run_json(arena, (const char *const[]){HEDDLE_COMMAND, __VA_ARGS__, NULL})

// For a --timeout that must strike after the program has come some way. A test tries them in turn,
// so that a busy machine gets more time. NULL ends them.
#define GROWING_TIMEOUTS ((const char *const[]){"0.5", "2", "8", "64", NULL})

// Fails, showing the command's messages, unless it ended with `status`.
void assert_status(Ran ran, int status);

// The value at a path such as "launches/0/metrics/gpc__cycles_elapsed.max", or NULL.
json_t *json_at(json_t *root, const char *path);

// These fail the test if there is no such value.
double json_number_at(json_t *root, const char *path);
const char *json_string_at(json_t *root, const char *path);

// A path in a folder of this process's own, which is removed at exit. If `text` is not NULL, the
// file is written.
const char *temporary_file(Arena *arena, const char *name, const char *text);

// "file:line" of the first line that holds `text`.
const char *source_place(Arena *arena, const char *path, const char *text);

// Skips the test, saying why, if the build has no Assimp.
void require_assimp(void);

// Skips the test, for this reason, if the build has sanitizers.
void require_plain_build(const char *reason);

// Skips the test, saying why, unless this program is on the PATH.
void require_program(Arena *arena, const char *name);
