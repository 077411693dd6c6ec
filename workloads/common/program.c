// Errors, memory and options for the bundled programs.
#include "program.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void die(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("error: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(2);
}

void *resize(void *memory, size_t count, size_t size) {
    void *resized = reallocarray(memory, count ? count : 1, size);
    if (!resized) die("out of memory for %zu items of %zu bytes", count, size);
    return resized;
}

Output output_open(const char *path) {
    Output output = {.path = path};
    struct stat status;
    if (lstat(path, &status) != 0 || S_ISREG(status.st_mode)) {
        size_t size = strlen(path) + sizeof ".2147483647.part";
        output.draft = resize(NULL, size, 1);
        snprintf(output.draft, size, "%s.%d.part", path, (int)getpid());
    }
    output.file = fopen(output.draft ? output.draft : path, "wb");
    if (!output.file) die("cannot write %s: %s", path, strerror(errno));
    return output;
}

void output_close(Output output, int is_written) {
    if (fclose(output.file) != 0 || !is_written ||
        (output.draft && rename(output.draft, output.path) != 0)) {
        int cause = errno;
        if (output.draft) remove(output.draft);
        die("cannot write %s: %s", output.path, strerror(cause));
    }
    free(output.draft);
}

static void add_option(Options *options, Option option) {
    if (options->count == COUNT_OF(options->items)) die("no room to declare --%s", option.name);
    options->items[options->count++] = option;
}

void option_text(Options *options, const char *name, const char *value_name, const char **text,
                 const char *help) {
    add_option(options,
               (Option){.name = name, .value_name = value_name, .help = help, .text = text});
}

void option_number(Options *options, const char *name, uint32_t *number, uint32_t least,
                   uint32_t most, const char *help) {
    add_option(options, (Option){name, "N", help, .number = number, .least = least, .most = most});
}

void option_choice(Options *options, const char *name, uint32_t *index, const char *const *choices,
                   const char *help) {
    add_option(options, (Option){name, "NAME", help, .number = index, .choices = choices});
}

typedef struct {
    char text[256];
} Phrase;

static Phrase allowed_values(const Option *option) {
    Phrase phrase = {""};
    if (!option->choices)
        snprintf(phrase.text, sizeof phrase.text, "%u to %u", option->least, option->most);
    for (const char *const *choice = option->choices; choice && *choice; choice++) {
        size_t used = strlen(phrase.text);
        const char *joint = !used ? "" : choice[1] ? ", " : " or ";
        snprintf(phrase.text + used, sizeof phrase.text - used, "%s%s", joint, *choice);
    }
    return phrase;
}

static void print_help(const Options *options) {
    puts("Options:");
    for (const Option *option = options->items; option < options->items + options->count;
         option++) {
        printf("  --%s %s\n      %s", option->name, option->value_name, option->help);
        if (option->choices)
            printf(" (%s; default %s)", allowed_values(option).text,
                   option->choices[*option->number]);
        else if (option->number)
            printf(" (%s; default %u)", allowed_values(option).text, *option->number);
        else if (*option->text)
            printf(" (default %s)", *option->text);
        putchar('\n');
    }
}

static uint32_t parse_number(const Option *option, const char *value) {
    if (option->choices) {
        for (uint32_t i = 0; option->choices[i]; i++)
            if (strcmp(option->choices[i], value) == 0) return i;
    } else if (isdigit((unsigned char)*value)) {
        char *end;
        unsigned long long number = strtoull(value, &end, 10);
        if (!*end && number >= option->least && number <= option->most) return (uint32_t)number;
    }
    die("--%s takes %s, not '%s'", option->name, allowed_values(option).text, value);
}

void options_parse(const Options *options, int argc, char **argv) {
    enum { FIRST_OPTION = 256 };
    struct option table[COUNT_OF(options->items) + 2] = {{"help", no_argument, NULL, 'h'}};
    for (uint32_t i = 0; i < options->count; i++)
        table[i + 1] =
            (struct option){options->items[i].name, required_argument, NULL, FIRST_OPTION + (int)i};

    for (int at = optind, found; (found = getopt_long(argc, argv, "+:h", table, NULL)) != -1;
         at = optind) {
        if (found == 'h') {
            print_help(options);
            exit(0);
        }
        if (found == ':') die("%s needs a value", argv[at]);
        if (found == '?') die("unknown option '%s'; --help lists the options", argv[at]);
        const Option *option = &options->items[found - FIRST_OPTION];
        if (option->text)
            *option->text = optarg;
        else
            *option->number = parse_number(option, optarg);
    }
    if (optind < argc) die("unexpected argument '%s'; --help lists the options", argv[optind]);
}
