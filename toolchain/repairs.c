// The part of nvcc's dialect that only a parser can find. Each row of the table names an error or a
// warning of clang's, and the edit that makes the source mean what it means to nvcc.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/draft.h"
#include "base/numbers.h"
#include "base/words.h"
#include "toolchain/dialect.h"
#include "toolchain/tokens.h"

#define DEVICE "__attribute__((device))"

typedef struct {
    const char *from, *to, *replacement;
} Edit;

typedef struct {
    Arena *arena;
    const char *text;
    const char *operand; // the first that the current message underlines; may be NULL
    const char *error;   // where the latest error points
    VECTOR(Edit) edits;
} Editor;

static void replace(Editor *editor, const char *from, const char *to, const char *replacement) {
    VECTOR_PUSH(editor->arena, editor->edits, ((Edit){from, to, replacement}));
}

static void insert(Editor *editor, const char *at, const char *words) {
    replace(editor, at, at, words);
}

// Looking back

// `at`, less the spaces before it.
static const char *trimmed(const Editor *editor, const char *at) {
    while (at > editor->text && isspace((unsigned char)at[-1])) at--;
    return at;
}

static bool follows(const Editor *editor, const char *at, const char *symbol) {
    size_t length = strlen(symbol);
    at = trimmed(editor, at);
    return (size_t)(at - editor->text) >= length && text_after(at - length, symbol);
}

static const char *start_of_statement(const Editor *editor, const char *at) {
    while (at > editor->text && !strchr(";{}", at[-1])) at--;
    return at;
}

// Where the statement has `words` before `at`, or NULL.
static const char *said_before(const Editor *editor, const char *at, const char *words) {
    const char *start = start_of_statement(editor, at);
    return memmem(start, (size_t)(at - start), words, strlen(words));
}

static const char *start_of_name(const Editor *editor, const char *end) {
    while (end > editor->text && is_name_character(end[-1])) end--;
    return end;
}

// The start of `A<T>::B::name`, given its last name.
static const char *start_of_qualified(const Editor *editor, const char *at) {
    while (follows(editor, at, "::")) {
        at = trimmed(editor, trimmed(editor, at) - 2);
        for (int depth = 0; at > editor->text && (depth || at[-1] == '>'); at--)
            depth += (at[-1] == '>') - (at[-1] == '<');
        at = start_of_name(editor, trimmed(editor, at));
    }
    return at;
}

// Shared memory

// `__shared__ T name[N];` becomes an unused pointer that has the type, room for that type, and a
// reference to the room.
static void skip_constructor(Editor *editor, const char *at) {
    static const char rest[] =
        " static __attribute__((shared, aligned(__alignof__(__heddle_like_@))))"
        " __heddle_unconstructed<__typeof__(*__heddle_like_@)> __heddle_shared_@;"
        " static constexpr auto &@ = __heddle_shared_@.value;"
        " _Pragma(\"GCC warning \\\"no constructor runs for the __shared__ variable '@'\\\"\")";
    Arena *arena = editor->arena;
    const char *after = end_of_token(at), *end = find_outside_brackets(at, ";");
    bool has_initialiser =
        !strchr(",;", *find_outside_brackets(at, "={,;")) || *next_token(at) == '(';
    if (!is_name_character(*at) || !*end || has_initialiser) return; // nvcc refuses that too
    const char *name = arena_string(arena, at, (size_t)(after - at));
    replace(editor, at, after, arena_format(arena, "(*__heddle_like_%s)", name));
    insert(editor, end + 1, text_replace(arena, rest, "@", name));
}

// An extern variable that has a size is an ordinary one.
static void drop_extern(Editor *editor, const char *at) {
    for (at = start_of_statement(editor, at); *at && *at != ';'; at = next_token(at))
        if (token_is(at, "extern")) replace(editor, at, end_of_token(at), "");
}

// `__device__ __shared__` is `__shared__`.
static void drop_device(Editor *editor, const char *at) {
    const char *end = find_outside_brackets(at, ";"), *device = said_before(editor, end, DEVICE);
    if (device && said_before(editor, end, "((shared))"))
        replace(editor, device, device + strlen(DEVICE), "");
}

// Functions. For nvcc, one runs wherever any of its declarations says.

static void run_anywhere(Editor *editor, const char *at) {
    insert(editor, start_of_qualified(editor, at), " __attribute__((host, device)) ");
}

static void define_for_device(Editor *editor, const char *at) {
    if (said_before(editor, at, "device))")) return;
    const char *name = arena_string(editor->arena, at, (size_t)(end_of_token(at) - at));
    for (const char *earlier = editor->text; earlier < at; earlier = next_token(earlier))
        if (token_is(earlier, name) && said_before(editor, earlier, DEVICE)) {
            insert(editor, start_of_qualified(editor, at), " " DEVICE " ");
            return;
        }
}

// A function for both sides may use the host's things while no kernel calls it. clang allows that
// only if it is inline.
static void inline_caller(Editor *editor, const char *at) {
    for (int depth = 0; at-- > editor->text; depth = MAX(depth, 0)) {
        depth += (*at == '}') - (*at == '{');
        const char *device = depth < 0 ? said_before(editor, at, DEVICE) : NULL;
        if (!device) continue;
        insert(editor, device, "inline ");
        return;
    }
}

static void give_main_a_type(Editor *editor, const char *at) {
    if (token_is(at, "main")) insert(editor, at, "int ");
}

// Expressions and statements

static const char *after_template_arguments(const char *at) {
    int depth = 0;
    do {
        at = find_outside_brackets(at, "<>;");
        depth += (*at == '<') - (*at == '>');
    } while (*at && *at != ';' && *(at = next_token(at)) && depth);
    return at;
}

// `A<T>::f<N>(x)` needs the keyword before `f`. `at` is that name, or one that leads to it.
static void name_template(Editor *editor, const char *at) {
    while (is_name_character(*at)) {
        const char *name = at;
        at = next_token(at);
        bool has_arguments = *at == '<';
        if (has_arguments) at = after_template_arguments(at);
        if (has_arguments && *at == '(' &&
            (follows(editor, name, "::") || follows(editor, name, ".") ||
             follows(editor, name, "->")))
            insert(editor, name, "template ");
        if (text_after(at, "::") || text_after(at, "->"))
            at = next_token(at + 1);
        else if (*at == '.')
            at = next_token(at);
        else
            return;
    }
}

// `(unsigned)p` keeps the low bits.
static void cast_in_two_steps(Editor *editor, const char *at) {
    const char *close = *at == '(' ? find_outside_brackets(next_token(at), ")") : "";
    if (*close) insert(editor, close + 1, "(__UINTPTR_TYPE__)");
}

// A `void *` moves in bytes. `at` is the operator.
static void count_in_bytes(Editor *editor, const char *at) {
    bool assigns = at[1] == '=' || at[1] == at[0];
    if (!editor->operand) return;
    insert(editor, editor->operand, assigns ? "((char *&)" : "(char *)");
    if (assigns)
        insert(editor, at < editor->operand ? find_outside_brackets(editor->operand, ")],;") : at,
               ")");
}

// `p > 0`
static void compare_with_pointer(Editor *editor, const char *at) {
    const char *zero = next_token(at + (at[1] == '='));
    if (token_is(zero, "0") || token_is(zero, "__null")) insert(editor, zero, "(void *)");
}

// `int a[n] = {1, 2};` is cleared, and takes the values of an array of constant size. `at` is the
// start of its first bound.
static void fill_array(Editor *editor, const char *at) {
    static const char copy[] = "; __builtin_memset(@, 0, sizeof @);"
                               " __builtin_memcpy(@, __heddle_first_@, sizeof __heddle_first_@)";
    Arena *arena = editor->arena;
    if (!follows(editor, at, "[")) return;
    const char *open = trimmed(editor, at) - 1, *after = trimmed(editor, open);
    const char *name = start_of_name(editor, after), *equals = find_outside_brackets(open, "={,;");
    const char *values = *equals == '=' ? next_token(equals) : equals;
    const char *end = find_outside_brackets(values, ",;");
    if (*values != '{' || *end != ';') return;
    name = arena_string(arena, name, (size_t)(after - name));
    bool is_empty = *next_token(values) == '}';
    insert(editor, equals, text_replace(arena, "; __typeof__(*@) __heddle_first_@[]", "@", name));
    if (is_empty) insert(editor, values + 1, "{}");
    insert(editor, end, text_replace(arena, copy, "@", name));
}

// For nvcc, `1u << warpSize` is 0. Two shifts by half as much are so for clang.
static void shift_in_two_steps(Editor *editor, const char *at) {
    if ((!text_after(at, "<<") && !text_after(at, ">>")) || at[2] == '=') return;
    const char *start = at + 2, *end = find_outside_brackets(start, ")]};,&|^?:<>=!");
    const char *count = arena_string(editor->arena, start, (size_t)(end - start));
    if (strchr(count, '\n') || text_after(end, "::")) return;
    replace(editor, start, end,
            arena_format(editor->arena, "(%s) / 2 %.2s (%s + 1) / 2", count, at, count));
}

// `k<<<{4, 4}, 32>>>`
static void name_launch_size(Editor *editor, const char *at) {
    if (*at == '{' && text_after(find_outside_brackets(at, ">;"), ">>>"))
        insert(editor, at, "dim3");
}

// Launches from device code: see include/cuda/heddle_cuda/child_launches.h.

#define HIDE                                                                                       \
    "__heddle_hide([&](__heddle_launcher) __attribute__((host, device, always_inline, nodebug)) "  \
    "{ "

// The start of what names a kernel and ends at `end`: `k`, `a::k<T>`, `table[i]`, `(*s->k)`.
static const char *start_of_kernel(const Editor *editor, const char *end) {
    const char *at = trimmed(editor, end);
    for (;;) {
        char close = at[-1], open = close == '>' ? '<' : close == ']' ? '[' : '(';
        bool is_group = close == '>' || close == ']' || close == ')';
        for (int depth = 0; is_group && at > editor->text && (depth || at[-1] == close);) {
            at--;
            depth += (*at == close) - (*at == open);
            if (!depth) break;
        }
        if (close == ')') return at;
        if (!is_group) at = start_of_name(editor, at);
        const char *before = trimmed(editor, at);
        if (is_group) {
            at = before;
            continue;
        }
        size_t link = follows(editor, at, "::") || follows(editor, at, "->") ? 2
                      : follows(editor, at, ".")                             ? 1
                                                                             : 0;
        if (!link) return at;
        at = before - link;
        // `else ::k` and `if (x) ::k` start at the colons.
        if (*at == ':' && !is_name_character(at[-1]) && at[-1] != '>') return at;
        at = trimmed(editor, at);
    }
}

// `at` is the <<< of a launch, or the name of a kernel, which may be launched.
static void hide_kernel(Editor *editor, const char *at) {
    while (is_name_character(*at) || text_after(at, "::")) at = next_token(at + (*at == ':'));
    if (*at == '<' && !text_after(at, "<<<")) at = after_template_arguments(at);
    const char *start = start_of_kernel(editor, at);
    if (!text_after(at, "<<<")) {
        insert(editor, start, "(*" HIDE "return &");
        insert(editor, at, "; }))");
        return;
    }
    const char *open = at;
    while (*open && !(text_after(open, ">>>") && *next_token(open + 2) == '('))
        open = find_outside_brackets(open + 1, ">");
    const char *close = *open ? find_outside_brackets(next_token(next_token(open + 2)), ")") : "";
    if (!*close) return;
    insert(editor, start, HIDE);
    insert(editor, close + 1, "; })");
}

// Of a template or an overloaded kernel, only a note says why it cannot be called.
static void hide_candidate(Editor *editor, const char *at) {
    if (at != editor->error) hide_kernel(editor, editor->error);
}

static bool is_case(const char *at) {
    return token_is(at, "case") || token_is(at, "default");
}

// A variable that one case of a switch initialises gets a block, which ends before the next case.
static void enclose_case(Editor *editor, const char *at) {
    const char *start = start_of_statement(editor, at), *end = at;
    if (is_case(at) || start == editor->text) return;
    start = next_token(start - 1);
    while (is_case(start) && start < at) {
        start = find_outside_brackets(start, ":");
        while (text_after(start, "::")) start = find_outside_brackets(start + 2, ":");
        start = next_token(start);
    }
    for (int depth = 0; *end && depth >= 0 && (depth || !is_case(end)); end = next_token(end))
        depth += (*end == '{') - (*end == '}');
    if (!is_case(end)) return;
    // Its first variable's block holds the others.
    VECTOR_EACH (edit, editor->edits) {
        if (edit->from != end || strcmp(edit->replacement, "}") != 0) continue;
        edit[-1].from = edit[-1].to = MIN(edit[-1].from, start);
        return;
    }
    insert(editor, start, "{");
    insert(editor, end, "}");
}

typedef struct {
    const char *error; // a regular expression
    void (*edit)(Editor *editor, const char *at);
    const char *note; // the error's notes that start so are edited too; may be NULL
} Repair;

#define SIDES "(__host__ |__device__ )+"

static const Repair repairs[] = {
    {"initialization is not supported for __shared__ variables", skip_constructor, NULL},
    {"__shared__ variable '.*' cannot be 'extern'", drop_extern, NULL},
    {"__constant__, __device__, and __managed__ are not allowed on non-static", drop_device, NULL},
    {SIDES "function '.*' cannot overload " SIDES "function", run_anywhere, "previous"},
    {"out-of-line definition of '.*' does not match any declaration", define_for_device, NULL},
    {"reference to (__global__ function|__host__ function '__cudaPushCallConfiguration')",
     hide_kernel, NULL},
    {"no matching function for call", hide_candidate,
     "candidate function not viable: call to __global__ function from"},
    {"reference to __host__ .* in __host__ __device__ function", inline_caller, NULL},
    {"a type specifier is required", give_main_a_type, NULL},
    {"(missing|use) 'template' keyword|reference to (overloaded|non-static member) function",
     name_template, NULL},
    {"cast from pointer to smaller type", cast_in_two_steps, NULL},
    {"arithmetic on a pointer to void", count_in_bytes, NULL},
    {"ordered comparison between pointer and zero", compare_with_pointer, NULL},
    {"variable-sized object may not be initialized", fill_array, NULL},
    {"shift count >= width of type", shift_in_two_steps, NULL},
    {"expected expression", name_launch_size, NULL},
    {"cannot jump from switch statement", enclose_case, "jump bypasses variable init"},
};

static const Repair *repair_for(Arena *arena, const char *error) {
    for (size_t i = 0; i < COUNT_OF(repairs); i++)
        if (text_match(arena, error, arena_format(arena, "^(%s)", repairs[i].error)))
            return &repairs[i];
    return NULL;
}

// `place` is "line:column".
static const char *locate(const char *text, const char *place) {
    char *column;
    for (long line = strtol(place, &column, 10); line > 1 && strchr(text, '\n'); line--)
        text = strchr(text, '\n') + 1;
    return text + strnlen(text, strtoul(column + 1, NULL, 10) - 1);
}

static int in_order(const void *a, const void *b) {
    const Edit *left = a, *right = b;
    return left->from != right->from ? (left->from > right->from) - (left->from < right->from)
                                     : strcmp(left->replacement, right->replacement);
}

static const char *edited(Editor *editor) {
    qsort(editor->edits.items, editor->edits.count, sizeof(Edit), in_order);
    Draft draft;
    draft_begin(&draft);
    const char *done = editor->text;
    VECTOR_EACH (edit, editor->edits) {
        // A template has the same error in each instance.
        if (edit->from < done || (edit != editor->edits.items && !in_order(edit - 1, edit)))
            continue;
        fprintf(draft.out, "%.*s%s", (int)(edit->from - done), done, edit->replacement);
        done = edit->to;
    }
    fputs(done, draft.out);
    return draft_finish(editor->arena, &draft);
}

const char *dialect_repair(Arena *arena, const char *text, const char *messages) {
    Editor editor = {.arena = arena, .text = text};
    const Repair *repair = NULL;
    StringVector lines = words_split(arena, messages, "\n");
    VECTOR_EACH (line, lines) {
        const char *place =
            text_match(arena, *line, ":([0-9]+:[0-9]+:([{][^ ]*)? (error|warning|note): .*)");
        if (!place) continue;
        const char *kind = strchr(place, ' ') + 1, *note = text_after(kind, "note: ");
        const char *range = memchr(place, '{', (size_t)(kind - place));
        editor.operand = range ? locate(text, range + 1) : NULL;
        if (!note) editor.error = locate(text, place);
        if (!note) repair = repair_for(arena, strchr(kind, ' ') + 1);
        if (repair && (!note || (repair->note && text_after(note, repair->note))))
            repair->edit(&editor, locate(text, place));
    }
    return editor.edits.count ? edited(&editor) : text;
}
