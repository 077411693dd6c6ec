// Changes PTX by words and lines, so that most results still read and reach the passes.
#include <ctype.h>
#include <string.h>

#include "base/numbers.h"
#include "tests/fuzz/fuzz.h"

enum { ATTEMPTS = 64, LONGEST_PIECE = 1024 };

typedef struct {
    char *bytes;
    size_t length, room;
    uint64_t chance;
} Text;

typedef struct {
    const char *start;
    size_t length;
} Piece;

static size_t below(Text *text, size_t bound) {
    text->chance = scramble(text->chance + 1);
    return text->chance % bound;
}

static bool replace(Text *text, Piece old, Piece new) {
    char copy[LONGEST_PIECE];
    if (new.length > sizeof copy || text->length - old.length + new.length > text->room)
        return false;
    memcpy(copy, new.start, new.length);
    size_t at = (size_t)(old.start - text->bytes);
    memmove(text->bytes + at + new.length, old.start + old.length, text->length - at - old.length);
    memcpy(text->bytes + at, copy, new.length);
    text->length += new.length - old.length;
    return true;
}

static bool is_in_line(char letter) {
    return letter != '\n';
}

static bool is_in_word(char letter) {
    return isalnum((unsigned char)letter) || letter == '_' || letter == '%' || letter == '$';
}

// A longest run of such letters, somewhere in the text.
static Piece any_run(Text *text, bool (*belongs)(char letter)) {
    size_t start = below(text, text->length), end = start;
    while (start > 0 && belongs(text->bytes[start - 1])) start--;
    while (end < text->length && belongs(text->bytes[end])) end++;
    return (Piece){text->bytes + start, end - start};
}

static Piece one_of(Text *text, const char *const *choices, size_t count) {
    const char *choice = choices[below(text, count)];
    return (Piece){choice, strlen(choice)};
}

static bool is_instruction(Piece line) {
    return line.length > 2 && line.start[0] == '\t' && line.start[1] != '.' &&
           line.start[line.length - 1] == ';';
}

// Deletes, overwrites or inserts an instruction.
static bool change_line(Text *text) {
    Piece old = any_run(text, is_in_line), new = any_run(text, is_in_line);
    if (!is_instruction(old) || !is_instruction(new)) return false;
    size_t way = below(text, 4);
    if (way == 0) new.length = 0;
    if (way > 1) old.length = 0;
    return replace(text, old, new);
}

static size_t stem_length(Piece word) {
    while (word.length && isdigit((unsigned char)word.start[word.length - 1])) word.length--;
    return word.length;
}

// Puts a register, label, number or type in the place of another of its family.
static bool change_word(Text *text) {
    Piece old = any_run(text, is_in_word);
    size_t stem = stem_length(old);
    for (int i = 0; i < ATTEMPTS && stem < old.length; i++) {
        Piece new = any_run(text, is_in_word);
        if (new.length > stem && stem_length(new) == stem && !memcmp(old.start, new.start, stem))
            return replace(text, old, new);
    }
    return false;
}

// Puts a constant in the place of a register or a number.
static bool change_to_edge(Text *text) {
    static const char *const edges[] = {
        "0",  "1",  "-1",    "2",          "3",          "31",         "32",
        "63", "64", "65536", "2147483647", "0x80000000", "0xffffffff", "0x8000000000000000"};
    Piece old = any_run(text, is_in_word);
    if (!old.length || (*old.start != '%' && !isdigit((unsigned char)*old.start))) return false;
    return replace(text, old, one_of(text, edges, COUNT_OF(edges)));
}

// Gives an instruction a guard, or the operation of another.
static bool change_start(Text *text) {
    static const char *const guards[] = {"@%p1 ", "@!%p1 ", "@%p2 ", "ret;", "@%p1 exit;"};
    Piece old = any_run(text, is_in_line), new = any_run(text, is_in_line);
    if (!is_instruction(old)) return false;
    if (below(text, 2))
        return replace(text, (Piece){old.start + 1, 0}, one_of(text, guards, COUNT_OF(guards)));
    const char *old_end = memchr(old.start, ' ', old.length);
    const char *new_end = memchr(new.start, ' ', new.length);
    return is_instruction(new) && old_end && new_end &&
           replace(text, (Piece){old.start, (size_t)(old_end - old.start)},
                   (Piece){new.start, (size_t)(new_end - new.start)});
}

// Copies a call, such as a mark, with the scope round it.
static bool copy_scope(Text *text) {
    const char *from = text->bytes + below(text, text->length), *end = text->bytes + text->length;
    const char *open = memmem(from, (size_t)(end - from), "\t{", 2);
    const char *close = open ? memchr(open, '}', (size_t)(end - open)) : NULL;
    Piece line = any_run(text, is_in_line);
    return close && is_instruction(line) &&
           replace(text, (Piece){line.start, 0}, (Piece){open, (size_t)(close + 1 - open)});
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t room, unsigned seed) {
    static bool (*const changes[])(Text * text) = {change_line,  change_line, change_word,
                                                   change_word,  change_word, change_to_edge,
                                                   change_start, copy_scope};
    Text text = {(char *)bytes, length, room, seed};
    bool (*change)(Text * text) = changes[below(&text, COUNT_OF(changes))];
    for (int i = 0; i < ATTEMPTS && length && seed % 16; i++)
        if (change(&text)) return text.length;
    return LLVMFuzzerMutate(bytes, length, room);
}
