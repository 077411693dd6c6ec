// Statements are templates, in which `$` and a letter stands for a random operand:
//   r d h f p   a 32-, 64- or 16-bit, floating or predicate register
//   R D         the same, or an immediate          i  an immediate        s  a shift
//   c           a comparison                       o  an offset, of 16-byte pieces in 48 bytes
//   k           a number below 4                   g  sometimes a guard   a  a generic pointer
//   b           a nested block of statements       #  the statement's number, for labels
//   n           the depth, for loop counters
#include "tests/support/random_kernel.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

enum { POOL = 6, DEEPEST = 3 };

typedef struct {
    FILE *out;
    uint64_t state;
    uint32_t statements, depth;
} Generator;

// clang-format off
static const char *const simple[] = {
    "$g mov.b32 $r, $R;", "mov.b32 $r, $r;", "$g mov.b64 $d, $D;", "mov.pred $p, $p;",
    "$g add.s32 $r, $r, $R;", "sub.s32 $r, $R, $R;", "mul.lo.s32 $r, $r, $R;",
    "mad.lo.s32 $r, $R, $R, $R;", "and.b32 $r, $r, $R;", "or.b32 $r, $R, $r;", "xor.b32 $r, $r, $R;",
    "shl.b32 $r, $r, $s;", "shr.u32 $r, $r, $s;", "shr.s32 $r, $r, $s;", "not.b32 $r, $r;",
    "min.s32 $r, $r, $R;", "max.u32 $r, $r, $R;", "bfe.u32 $r, $r, $s, $s;", "popc.b32 $r, $r;",
    "div.u32 $r, $r, 8;", "rem.u32 $r, $r, 12;", "shr.u32 t, $r, $s; div.s32 $r, t, 4;",
    "and.b32 t, $r, $i; rem.s32 $r, t, 16;", "add.s32 t, $r, $i; add.s32 $r, t, $i;",
    "add.s64 $d, $d, $D;", "sub.s64 $d, $D, $d;", "mul.lo.s64 $d, $d, $D;", "shl.b64 $d, $d, $s;",
    "shr.s64 $d, $d, $s;", "and.b64 $d, $d, $D;", "mul.wide.s32 $d, $r, $R;",
    "mul.wide.u32 w, $r, $R; add.s64 $d, $d, w;", "cvt.s64.s32 w, $r; shl.b64 w, w, $s; add.s64 $d, w, $d;",
    "cvt.u64.u32 w, $r; mul.lo.s64 $d, w, $D;", "cvt.s64.s32 w, $r; cvt.s64.s32 x, $r; mad.lo.s64 $d, w, x, $d;",
    "cvt.u64.u32 w, $r; add.s64 w, w, $D; cvt.u32.u64 $r, w;", "cvt.u32.u64 $r, $d;", "cvt.s64.s16 $d, $h;",
    "cvt.u16.u32 $h, $r;", "cvt.s32.s16 $r, $h;", "cvt.s32.s8 $r, $r;", "cvt.s8.s32 t, $r; cvt.u32.u16 $r, t;",
    "cvt.u16.u32 u, $r; cvt.s32.s8 $r, u;", "cvt.s32.s16 t, $h; cvt.u64.u32 $d, t;", "add.s16 $h, $h, 77;",
    "mov.b64 $d, {$r, $r};", "mov.b64 {t, v}, $d; mov.b64 $d, {t, v};", "mov.b64 w, {$r, $r}; mov.b64 {r0, r1}, w;",
    "$g setp.$c.s32 $p, $R, $r;", "setp.$c.u32 $p, $r, $R;", "setp.$c.and.s64 $p, $d, $D, !$p;",
    "and.b32 t, $r, $i; setp.$c.s32 $p, t, $i;", "setp.$c.or.u32 p0|p1, $r, $R, $p;", "not.pred $p, $p;",
    "and.pred $p, $p, $p;", "xor.pred $p, $p, $p;", "selp.b32 $r, $R, $R, $p;",
    "selp.u16 u, 1, 0, $p; and.b16 u, u, 1; setp.eq.b16 $p, u, 1;", "selp.b32 t, $i, $i, $p; setp.$c.s32 $p, t, $i;",
    "cvt.rn.f32.s32 $f, $r;", "fma.rn.f32 $f, $f, $f, 0f3f800000;", "cvt.rzi.s32.f32 $r, $f;", "setp.$c.f32 $p, $f, $f;",
    // The slot `fixed` is never indexed.
    "$g st.local.u32 [fixed+$o], $R;", "$g ld.local.u32 $r, [fixed+$o];", "st.local.u8 [fixed+$k], $r;",
    "$g ld.local.s8 $r, [fixed+$k];", "ld.local.u16 $h, [fixed+2];", "st.local.u64 [fixed+$o], $d;",
    "ld.local.u64 $d, [fixed+$o];", "$g st.local.v4.u32 [fixed+$o], {$r, $r, $r, $r};", "ld.local.s16 $r, [fixed+18];",
    "ld.local.v2.u32 {r2, r3}, [fixed+$o];", "cvta.local.u64 w, fixed; or.b64 w, w, 4; ld.u32 $r, [w+$o];",
    "$g ld.u32 $r, [$a+$o];", "$g st.u32 [$a+$o], $R;", "st.u8 [$a+$k], $h;", "ld.s16 $r, [$a+6];",
    "selp.b64 a3, $a, $a, $p;", "$g mov.b64 a3, $a;", "selp.b64 w, a1, a1, $p; add.s64 w, w, 16; st.u64 [w+8], $d;",
    "and.b32 t, $r, 7; mad.wide.u32 w, t, 4, $a; ld.u32 $r, [w+4]; $g st.u32 [w], $r;",
    "and.b32 t, $r, 7; add.s32 v, t, -3; cvt.s64.s32 w, v; shl.b64 w, w, 2; add.s64 w, $a, w; st.u32 [w+12], $r;",
    "and.b32 t, $r, 7; add.s32 v, t, 2; shl.b32 v, v, 2; add.s32 v, near, v; ld.shared.u32 $r, [v];",
    "and.b32 t, $r, 28; mov.u64 w, table; cvt.u64.u32 x, t; add.s64 w, w, x; ld.const.u32 $r, [w];",
    "ld.shared.u32 $r, [near+4]; ld.shared.u32 $r, [near];", "ld.shared.u32 $r, [near+8];", "ld.shared.u32 $r, [near+12];",
    "st.shared.u32 [near+8], $R; st.shared.u32 [near+12], $r;", "st.shared.u32 [near], $r;", "st.shared.u32 [near+4], $r;",
    "ld.shared.v2.u32 {r4, r5}, [near]; ld.shared.v2.u32 {r0, r1}, [near+8];", "st.shared.u64 [near+16], $d; st.shared.u64 [near+24], $d;",
    "st.shared.u8 [near+4], 1; st.shared.u8 [near+6], 3; st.shared.u8 [near+$k+4], 255; st.shared.u8 [near+5], 2; st.shared.u8 [near+7], 4;",
    "st.u16 [$a+2], 0xfedc; st.u16 [$a], 7;",
    "atom.add.u32 $r, [a0+$o], $r;", "$g call ($r), mix, ($r, $a);", "mov.u64 w, mix; call ($r), w, ($r, $a), signature;",
};

static const char *const compound[] = {
    // The first runs long, and is never nested.
    "mov.b32 i$n, $k; A$#: xor.b32 $r, $r, i$n; add.s32 $r, $r, $r; mad.lo.s32 r0, r0, 3, r1; mad.lo.s32 r1, r1, 5, r2; "
    "mad.lo.s32 r2, r2, 7, r0; xor.b32 r0, r0, r2; add.s32 i$n, i$n, 3; setp.le.u32 q, i$n, 850; @q bra A$#;",
    "@$p bra A$#; $b A$#:",
    "@!$p bra A$#; $b bra B$#; A$#: $b B$#:",
    "@$p bra A$#; $b @$p bra B$#; A$#: $b B$#:",
    "@$p bra A$#; $b mov.b32 t, $k; bra B$#; A$#: $b mov.b32 t, $k; B$#: setp.eq.s32 q, t, $k; @q bra C$#; "
    "setp.eq.s32 q, t, $k; @q bra D$#; $b C$#: $b D$#:",
    "@$p bra A$#; $b mov.b32 t, 0; bra B$#; A$#: $b mov.b32 t, 1; T$#: .branchtargets C$#, D$#, E$#; "
    "B$#: brx.idx t, T$#; C$#: $b bra E$#; D$#: $b E$#:",
    "mov.b32 i$n, $k; A$#: $b add.s32 i$n, i$n, 1; setp.lt.s32 q, i$n, 6; @q bra A$#;",
    "and.b32 e$n, $r, 15; mov.b32 i$n, $k; A$#: $b add.s32 i$n, i$n, 1; setp.lt.s32 q, i$n, e$n; @q bra A$#; add.s32 $r, $r, i$n;",
    "and.b32 i$n, $r, 14; add.s32 i$n, i$n, 2; A$#: add.s32 i$n, i$n, -2; $b setp.eq.s32 q, i$n, 0; @q bra B$#; bra A$#; B$#:",
    "and.b32 i$n, $r, 31; and.b32 e$n, $r, 7; A$#: $b setp.le.s32 q, e$n, i$n; add.s32 i$n, i$n, -3; @q bra A$#;",
    "and.b32 e$n, $r, 15; cvt.u64.u32 y$n, $r; cvt.u32.u64 i$n, y$n; add.s32 e$n, e$n, i$n; A$#: $b add.s64 $d, $d, y$n; "
    "add.s64 y$n, y$n, 1; cvt.u32.u64 t, y$n; add.s32 t, t, -1; setp.ne.s32 q, t, e$n; @q bra A$#;",
    "and.b32 e$n, $r, 7; mov.b32 i$n, 0; A$#: $b setp.ge.s32 q, i$n, e$n; @q bra B$#; $b add.s32 i$n, i$n, 1; bra A$#; B$#:",
    // Bounds at the ends of their types, where moving a limit would wrap round.
    "and.b32 e$n, $r, 7; and.b32 i$n, $r, 3; A$#: $b add.s32 i$n, i$n, 2; setp.le.u32 q, i$n, e$n; @q bra A$#;",
    "and.b32 e$n, $r, 7; sub.s32 e$n, 0x7fffffff, e$n; mov.b32 i$n, 0x7ffffffe; A$#: $b add.s32 i$n, i$n, -1; setp.gt.s32 q, i$n, e$n; @q bra A$#;",
    "and.b32 t, $r, 7; mad.wide.u32 z$n, t, 4, a1; mov.b64 y$n, a1; A$#: ld.u32 t, [y$n]; add.s32 $r, $r, t; $b "
    "add.s64 y$n, y$n, 4; setp.le.u64 q, y$n, z$n; @q bra A$#;",
    "mov.b32 i$n, 0; A$#: setp.ge.s32 q, i$n, 3; @q bra B$#; $b @$p bra B$#; add.s32 i$n, i$n, 1; bra A$#; B$#:",
    // A loop with two entries.
    "mov.b32 i$n, 0; @$p bra B$#; A$#: $b B$#: $b add.s32 i$n, i$n, 1; setp.lt.s32 q, i$n, 3; @q bra A$#;",
};

static const char prologue[] =
    ".version 7.8 .target sm_90 .address_size 64\n"
    ".const .align 4 .u32 table[8] = {3, 1, 4, 1, 5, 9, 2, 6};\n"
    ".func (.reg .b32 out) mix(.reg .b32 in, .reg .b64 at) {\n"
    ".reg .b32 t; .reg .pred q; .local .align 4 .b8 kept[4]; st.local.u32 [kept], in;\n"
    "ld.u32 out, [at+8]; setp.lt.s32 q, in, 0; @q ret; ld.local.u32 t, [kept];\n"
    "add.s32 out, out, t; st.u32 [at+12], out; ret; }\n"
    ".visible .entry random(.param .u64 buffer, .param .u32 number) {\n"
    ".reg .b32 r<6>, i<4>, e<4>, t, v, near, id; .reg .b64 d<6>, a<4>, y<4>, z<4>, w, x;\n"
    ".reg .b16 h<6>, u; .reg .f32 f<6>; .reg .pred p<6>, q;\n"
    ".local .align 16 .b8 fixed[48]; .local .align 16 .b8 indexed[48];\n"
    ".shared .align 16 .b8 pool[1536];\n"
    "signature: .callprototype (.reg .b32 _) _ (.reg .b32 _, .reg .b64 _);\n"
    "mov.u32 id, %tid.x; ld.param.u64 w, [buffer]; cvta.to.global.u64 w, w;\n"
    "mad.wide.u32 w, id, 256, w; cvta.global.u64 a0, w; cvta.local.u64 a2, indexed;\n"
    "mov.u32 near, pool; mad.lo.s32 near, id, 48, near; cvt.u64.u32 w, near;\n"
    "cvta.shared.u64 a1, w; mov.b64 a3, a1; ld.param.u32 v, [number];\n";

// These are repeated with `$n` counting through the pool.
static const char setting_up[] =
    "ld.u32 r$n, [a0+$o]; mad.lo.s32 r$n, r$n, $i, v; mul.wide.s32 d$n, r$n, $i; "
    "cvt.u16.u32 h$n, r$n; cvt.rn.f32.s32 f$n, r$n; setp.$c.s32 p$n, r$n, $i; "
    "st.local.u64 [fixed+8*$n], d$n; st.u64 [a1+8*$n], d$n; st.u64 [a2+8*$n], d$n;";
static const char storing[] =
    "selp.b32 t, 1, 0, p$n; cvt.u32.u16 v, h$n; mad.lo.s32 t, v, 2, t; cvt.rzi.s32.f32 v, f$n; "
    "st.v2.u32 [a0+64+32*$n], {r$n, t}; st.u32 [a0+72+32*$n], v; st.u64 [a0+80+32*$n], d$n; "
    "ld.u64 w, [a1+8*$n]; ld.u64 x, [a2+8*$n]; mad.lo.s64 w, w, 31, x; ld.local.u64 x, [fixed+8*$n]; "
    "mad.lo.s64 w, w, 31, x; st.u64 [a0+88+32*$n], w;";
// clang-format on

static uint32_t below(Generator *generator, size_t bound) {
    return (uint32_t)(scramble(generator->state++) % bound);
}

static void write_immediate(Generator *generator) {
    static const int64_t telling[] = {0, 0, 1, 1, -1, 2, 4, 7, 16, 255, -16, INT32_MAX, INT32_MIN};
    int64_t number = below(generator, 4) ? telling[below(generator, COUNT_OF(telling))]
                                         : (int32_t)below(generator, UINT32_MAX);
    fprintf(generator->out, "%" PRId64, number);
}

static void write_block(Generator *generator, uint32_t count);

static void write_operand(Generator *generator, char letter, uint32_t number) {
    static const char *const comparisons[] = {"eq", "ne", "lt", "le", "gt", "ge"};
    FILE *out = generator->out;
    if (letter == 'i' || (strchr("RD", letter) && below(generator, 2))) {
        write_immediate(generator);
    } else if (strchr("rdhfpRD", letter)) {
        fprintf(out, "%c%u", letter | ' ', below(generator, POOL));
    } else if (letter == 'b') {
        generator->depth++;
        write_block(generator, 1 + below(generator, 4));
        generator->depth--;
    } else if (letter == 'g') {
        if (!below(generator, 4))
            fprintf(out, "@%sp%u", below(generator, 2) ? "!" : "", below(generator, POOL));
    } else if (letter == 'c') {
        fputs(comparisons[below(generator, COUNT_OF(comparisons))], out);
    } else if (letter == '#' || letter == 'n') {
        fprintf(out, "%u", letter == '#' ? number : generator->depth);
    } else if (letter == 'o' || letter == 's') {
        fprintf(out, "%u", letter == 'o' ? 16 * below(generator, 3) : below(generator, 34));
    } else {
        fprintf(out, "%s%u", letter == 'a' ? "a" : "", below(generator, 4));
    }
}

static void write_template(Generator *generator, const char *text) {
    uint32_t number = generator->statements++;
    for (; *text; text++) {
        if (*text == '$')
            write_operand(generator, *++text, number);
        else
            fputc(*text, generator->out);
    }
    fputc('\n', generator->out);
}

static void write_block(Generator *generator, uint32_t count) {
    for (; count > 0; count--) {
        bool nests = generator->depth < DEEPEST && !below(generator, 6);
        uint32_t first = generator->depth > 0;
        write_template(generator,
                       nests ? compound[first + below(generator, COUNT_OF(compound) - first)]
                             : simple[below(generator, COUNT_OF(simple))]);
    }
}

static void write_for_pool(Generator *generator, const char *text) {
    for (generator->depth = 0; generator->depth < POOL; generator->depth++)
        write_template(generator, text);
    generator->depth = 0;
}

char *random_kernel(Arena *arena, uint64_t seed, uint32_t statements) {
    char *text;
    size_t length;
    Generator generator = {open_memstream(&text, &length), scramble(seed), 0, 0};
    fputs(prologue, generator.out);
    write_for_pool(&generator, setting_up);
    while (generator.statements < statements + POOL) write_block(&generator, 1);
    write_for_pool(&generator, storing);
    fputs("ret; }\n", generator.out);
    fclose(generator.out);
    char *copy = arena_string(arena, text, length);
    free(text);
    return copy;
}
