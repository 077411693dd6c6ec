#include "sim/exec/printing.h"

#include <string.h>

#include "sim/exec/shared.h"

enum { LONGEST_TEXT = 1 << 16 };

// A byte at a generic address, or NULL.
static const uint8_t *locate(const Caller *caller, uint64_t address) {
    const Warp *warp = caller->warp;
    const Grid *grid = warp->grid;
    uint32_t low = (uint32_t)address;
    switch (address >> 32) {
    case WINDOW_OF(SPACE_SHARED):
        low = block_offset(warp->block, low);
        return low < grid->shared_bytes ? warp->block->shared + low : NULL;
    case WINDOW_OF(SPACE_LOCAL):
        return low < grid->kernel->code->local_bytes ? warp_local(warp, caller->lane, low) : NULL;
    case WINDOW_OF(SPACE_CONST):
        return low < grid->kernel->module->layout.bank_bytes ? grid->bank + low : NULL;
    case WINDOW_OF(SPACE_PARAM):
        return low < grid->launch.argument_bytes ? (const uint8_t *)grid->launch.arguments + low
                                                 : NULL;
    default: return memory_view(caller->memory, memory_translate(caller->memory, address), 1);
    }
}

// Bytes that cannot be read are zeros, as after too few arguments.
static uint64_t read_value(const Caller *caller, uint64_t address, uint32_t size) {
    uint64_t value = 0;
    for (uint32_t i = 0; i < size; i++) {
        const uint8_t *byte = locate(caller, address + i);
        value |= (uint64_t)(byte ? *byte : 0) << 8 * i;
    }
    return value;
}

const char *caller_text(const Caller *caller, uint64_t address) {
    if (!locate(caller, address)) return "(null)";
    uint32_t length = 0;
    while (length < LONGEST_TEXT && read_value(caller, address + length, 1)) length++;
    char *text = ARENA_NEW(caller->scratch, char, length + 1);
    for (uint32_t i = 0; i < length; i++) text[i] = (char)read_value(caller, address + i, 1);
    return text;
}

typedef struct {
    const Caller *caller;
    uint64_t base, offset;
    uint32_t count;
} Arguments;

static uint64_t next_argument(Arguments *arguments, uint32_t size) {
    arguments->offset = round_up(arguments->offset, size) + size;
    arguments->count++;
    return read_value(arguments->caller, arguments->base + arguments->offset - size, size);
}

// The flags, width and precision, with each * replaced by its argument.
static const char *conversion_head(Arguments *arguments, const char *text, size_t length) {
    Arena *scratch = arguments->caller->scratch;
    const char *head = "";
    for (size_t i = 0; i < length; i++) {
        if (text[i] != '*') {
            head = arena_format(scratch, "%s%c", head, text[i]);
            continue;
        }
        int32_t value = (int32_t)next_argument(arguments, 4);
        // A negative precision counts as none.
        head = value < 0 && text[i - 1] == '.' ? arena_string(scratch, head, strlen(head) - 1)
                                               : arena_format(scratch, "%s%d", head, value);
    }
    return head;
}

// Prints the conversion at `text`, and returns what follows it.
static const char *print_conversion(Arguments *arguments, const char *text) {
    enum { LONGEST_HEAD = 32 };
    Arena *scratch = arguments->caller->scratch;
    FILE *output = arguments->caller->output;
    size_t head_length = 1 + strspn(text + 1, "-+ #0123456789.*");
    const char *size = text + head_length, *letter = size + strspn(size, "hlLjzt");
    if (!*letter || !strchr("diouxXcspeEfFgGaA", *letter) || head_length > LONGEST_HEAD) {
        fputc('%', output);
        return *letter == '%' ? letter + 1 : text + 1;
    }
    const char *head = conversion_head(arguments, text, head_length);
    bool is_wide = size < letter && *size != 'h';
    if (*letter == 's') {
        fprintf(output, arena_format(scratch, "%ss", head),
                caller_text(arguments->caller, next_argument(arguments, 8)));
    } else if (*letter == 'p') {
        fprintf(output, arena_format(scratch, "%sp", head), (void *)next_argument(arguments, 8));
    } else if (strchr("eEfFgGaA", *letter)) {
        union {
            uint64_t bits;
            double real;
        } value = {next_argument(arguments, 8)};
        fprintf(output, arena_format(scratch, "%s%c", head, *letter), value.real);
    } else if (is_wide && *letter != 'c') {
        fprintf(output, arena_format(scratch, "%sl%c", head, *letter), next_argument(arguments, 8));
    } else {
        const char *narrowing = size[0] != 'h' ? "" : size[1] == 'h' ? "hh" : "h";
        fprintf(output, arena_format(scratch, "%s%s%c", head, narrowing, *letter),
                (uint32_t)next_argument(arguments, 4));
    }
    return letter + 1;
}

uint64_t caller_print(const Caller *caller, uint64_t format, uint64_t values) {
    if (!format) return UINT64_MAX;
    Arguments arguments = {.caller = caller, .base = values};
    for (const char *text = caller_text(caller, format); *text;) {
        size_t plain = strcspn(text, "%");
        fwrite(text, 1, plain, caller->output);
        text += plain;
        if (*text) text = print_conversion(&arguments, text);
    }
    if (values >> 32 == WINDOW_OF(SPACE_LOCAL))
        *caller->printed = (Printed){caller->printed->lanes | 1U << caller->lane, (uint32_t)values,
                                     (uint32_t)(values + arguments.offset)};
    return arguments.count;
}
