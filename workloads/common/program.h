// What every bundled program needs on the host: errors, memory and options.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// Prints an error and ends the program with status 2.
__attribute__((noreturn, format(printf, 1, 2))) void die(const char *format, ...);

// Like reallocarray, but dies where that would fail.
void *resize(void *memory, size_t count, size_t size);

// A file that takes the place of `path` only once it is whole. Closing dies, and leaves the old
// file, unless `is_written` and the disk took it all.
typedef struct {
    FILE *file;
    const char *path;
    char *draft; // NULL for a device, a pipe or a link, which is written directly
} Output;

Output output_open(const char *path);
void output_close(Output output, int is_written);

// `--name VALUE`. An option sets `text` if it has one, and otherwise `number`: to the value's
// index among `choices` if there are any, or else to a whole number from `least` to `most`.
typedef struct {
    const char *name, *value_name, *help;
    const char **text;
    uint32_t *number;
    uint32_t least, most;
    const char *const *choices; // ends with NULL
} Option;

typedef struct {
    Option items[24];
    uint32_t count;
} Options;

void option_text(Options *options, const char *name, const char *value_name, const char **text,
                 const char *help);
void option_number(Options *options, const char *name, uint32_t *number, uint32_t least,
                   uint32_t most, const char *help);
void option_choice(Options *options, const char *name, uint32_t *index, const char *const *choices,
                   const char *help);

// The variables hold their defaults beforehand. Answers --help, and dies on a bad argument.
void options_parse(const Options *options, int argc, char **argv);

#ifdef __cplusplus
}
#endif
