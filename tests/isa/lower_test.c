// The shape of machine code: resources, chosen instructions, joins and control codes.
#include <stdlib.h>
#include <string.h>

#include "isa/lower/lower.h"
#include "sim/model.h"
#include "tests/support/evaluate.h"
#include "tests/support/ptx.h"
#include "tests/support/random_kernel.h"
#include "tests/support/test.h"

static MachineTarget h100;

static const MachineKernel *lower_module(Arena *arena, const char *text, const char *name) {
    IrModule *module = test_module(arena, text);
    return machine_lower(arena, module, ir_find_function(module, name),
                         evaluated_addresses(arena, module), &h100);
}

// A kernel in which `t` is the thread's index and `a` the address of its word.
static const MachineKernel *lower_with(Arena *arena, const char *before, const char *bounds,
                                       const char *body) {
    const char *text = arena_format(
        arena,
        "%s .entry k(.param .u64 out, .param .u32 n) %s {"
        ".reg .b32 t, r<100>; .reg .b64 a, d<4>; .reg .f32 f<4>; .reg .pred p<40>;"
        "mov.u32 t, %%tid.x; ld.param.u64 a, [out]; mad.wide.u32 a, t, 4, a; %s ret; }",
        before, bounds, body);
    return lower_module(arena, text, "k");
}

static const MachineKernel *lower_body(Arena *arena, const char *body) {
    return lower_with(arena, "", "", body);
}

static uint32_t count_op(const MachineKernel *kernel, Op op) {
    uint32_t count = 0;
    VECTOR_EACH (inst, kernel->code) count += inst->form.op == op;
    return count;
}

// The pc of the first `op` from `pc` on.
static uint32_t find_op(const MachineKernel *kernel, Op op, uint32_t pc) {
    while (pc < kernel->code.count && kernel->code.items[pc].form.op != op) pc++;
    assert_true(pc < kernel->code.count);
    return pc;
}

static const MachineInst *first_op(const MachineKernel *kernel, Op op) {
    return &kernel->code.items[find_op(kernel, op, 0)];
}

// Text with each %1$u counting from 0.
static const char *repeat(Arena *arena, const char *format, uint32_t count) {
    const char *text = "";
    for (uint32_t i = 0; i < count; i++) {
        char piece[200];
        snprintf(piece, sizeof piece, format, i);
        text = arena_format(arena, "%s%s", text, piece);
    }
    return text;
}

static const char *keep_live(Arena *arena, uint32_t count) {
    return arena_format(arena, "%s%s", repeat(arena, "ld.volatile.global.u32 r%1$u, [a];", count),
                        repeat(arena, "st.volatile.global.u32 [a], r%1$u;", count));
}

static void registers_follow_what_is_live(void **state) {
    assert_int_equal(lower_body(*state, keep_live(*state, 2))->register_count, 16);
    const MachineKernel *kernel = lower_body(*state, keep_live(*state, 90));
    assert_in_range(kernel->register_count, 90 + 2 + RESERVED_REGISTERS, 100);
    assert_int_equal(kernel->spill_bytes, 0);
}

// 64 registers let a second block of 512 threads in, but only an eighth block of 128.
static void a_few_registers_are_given_up_for_another_block(void **state) {
    const char *body = keep_live(*state, 64);
    assert_in_range(lower_with(*state, "", ".maxntid 128", body)->register_count, 65, 72);
    assert_int_equal(lower_with(*state, "", ".maxntid 512", body)->register_count, 64);
    assert_true(lower_with(*state, "", ".maxntid 512 .minnctapersm 1", body)->register_count > 64);
    assert_true(lower_with(*state, "", ".maxntid 512", keep_live(*state, 90))->register_count > 90);
}

static void bounds_are_met_by_spilling(void **state) {
    static const struct {
        const char *directives;
        uint32_t registers;
    } cases[] = {{".maxnreg 40", 40},
                 {".maxntid 1024", 64},
                 {".maxntid 256 .minnctapersm 8", 32},
                 {".maxntid 128 .minnctapersm 6", 80},
                 {".maxnreg 16", 24}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const MachineKernel *kernel =
            lower_with(*state, "", cases[i].directives, keep_live(*state, 90));
        assert_int_equal(kernel->register_count, cases[i].registers);
        uint32_t excess = 92 + RESERVED_REGISTERS - cases[i].registers;
        assert_in_range(kernel->spill_bytes, 4 * excess, 4 * (excess + 3 + cases[i].registers / 8));
        assert_int_equal(kernel->local_bytes, kernel->spill_bytes);
    }
}

// Each term is made long before the sum takes it, and in the opposite order.
static void work_is_ordered_to_save_registers(void **state) {
    const char *sum = "";
    for (uint32_t i = 90; i-- > 0;) sum = arena_format(*state, "%s min.u32 t, t, r%u;", sum, i);
    const MachineKernel *kernel = lower_body(
        *state, arena_format(*state, "%s %s st.global.u32 [a], t;",
                             repeat(*state, "shf.l.wrap.b32 r%1$u, t, 1%1$u, t;", 90), sum));
    assert_int_equal(count_op(kernel, OP_SHF), 90);
    assert_in_range(kernel->register_count, FEWEST_CHARGED, 32);
}

static void doubles_are_spilled_whole(void **state) {
    const MachineKernel *kernel =
        lower_with(*state, "", ".maxnreg 32",
                   arena_format(*state, ".reg .f64 x<40>; %s%s",
                                repeat(*state, "ld.volatile.global.f64 x%1$u, [a];", 40),
                                repeat(*state, "st.volatile.global.f64 [a], x%1$u;", 40)));
    uint32_t words = 0, loads = 0;
    VECTOR_EACH (inst, kernel->code) {
        if (inst->form.op != OP_LD || inst->form.space != SPACE_LOCAL) continue;
        words += inst->result_count;
        loads++;
    }
    assert_int_equal(4 * words, kernel->spill_bytes);
    assert_in_range(loads, 25, words / 2 + 1);
}

static uint32_t count_loads(const MachineKernel *kernel, Space space) {
    uint32_t count = 0;
    VECTOR_EACH (inst, kernel->code) count += inst->form.op == OP_LD && inst->form.space == space;
    return count;
}

static void read_only_values_are_loaded_again_and_not_spilled(void **state) {
    static const struct {
        const char *load;
        uint32_t readers;
        bool is_spilled;
    } cases[] = {{"ld.global.nc.u32 r%1$u, [d0+1%1$u00];", 2, false},
                 {"ld.global.nc.u32 r%1$u, [d0+1%1$u00];", 3, true},
                 {"ld.global.nc.u32 r%1$u, [a+1%1$u00];", 2, true},
                 {"ld.param.u64 d1, [out]; ld.global.nc.u32 r%1$u, [d1+1%1$u00];", 2, true},
                 {"ld.global.u32 r%1$u, [d0+1%1$u00];", 2, true}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *stores = repeat(*state, "st.volatile.global.u32 [a], r%1$u;", 40);
        const MachineKernel *kernel = lower_with(
            *state, "", ".maxnreg 32",
            arena_format(*state,
                         "ld.global.u64 d0, [a]; %s st.volatile.global.u32 [a], t; %s %s %s",
                         repeat(*state, cases[i].load, 40), stores, stores,
                         cases[i].readers > 2 ? stores : ""));
        assert_int_equal(kernel->spill_bytes > 0, cases[i].is_spilled);
        assert_int_equal(count_loads(kernel, SPACE_GLOBAL) > 41, !cases[i].is_spilled);
    }
}

static void conversions_take_the_pipes_that_ptxas_gives_them(void **state) {
    static const struct {
        const char *code;
        uint32_t slow;
    } cases[] = {{"cvt.rmi.f32.f32 f0, f0; cvt.rzi.s32.f32 r0, f0;", 1},
                 {"ld.global.u8 h, [a+4]; cvt.rn.f32.u16 r0, h;", 0},
                 {"ld.global.s16 h, [a+4]; cvt.rn.f32.s16 r0, h;", 1},
                 {"cvt.rn.f16.f32 h, f0; cvt.f32.f16 r0, h;", 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const MachineKernel *kernel = lower_body(
            *state,
            arena_format(*state, ".reg .b16 h; ld.global.f32 f0, [a]; %s st.global.u32 [a], r0;",
                         cases[i].code));
        uint32_t slow = 0;
        VECTOR_EACH (inst, kernel->code) slow += inst->unit == UNIT_TRANSCENDENTAL;
        assert_int_equal(slow, cases[i].slow);
    }
}

static void shared_variables_are_laid_out_if_reached(void **state) {
    const MachineKernel *kernel = lower_with(
        *state,
        ".shared .b8 unused[999]; .shared .b8 small[3]; .shared .align 8 .b8 wide[12];"
        ".extern .shared .align 64 .b8 dynamic[];",
        "", "st.shared.u8 [small], t; st.shared.u32 [wide+4], t; st.shared.u32 [dynamic], t;");
    assert_int_equal(kernel->static_shared_bytes, 20);
    assert_int_equal(kernel->dynamic_shared_offset, 64);
}

static void launch_constants_are_rows(void **state) {
    const MachineKernel *kernel =
        lower_with(*state, ".const .u32 table[4];", "",
                   "ld.param.u32 r0, [n]; mov.u32 r1, %ntid.x; ld.const.u32 r2, [table+8];"
                   "mul.lo.u32 r3, t, r0; xor.b32 r3, r3, r1; min.u32 r3, r3, r2;"
                   "st.global.u32 [a], r3;");
    assert_int_equal(count_op(kernel, OP_LD), 0);
    assert_int_equal(count_op(kernel, OP_SPECIAL), 1);
    uint32_t kinds = 0;
    VECTOR_EACH (constant, kernel->constants) kinds |= 1U << constant->kind;
    assert_int_equal(kinds, 1U << CONSTANT_IMMEDIATE | 1U << CONSTANT_ARGUMENT |
                                1U << CONSTANT_BANK | 1U << CONSTANT_SPECIAL);
}

static void lower_undefined_call(void *arena) {
    lower_with(arena, ".extern .func missing();", "", "\n\ncall missing;");
}

static void undefined_functions_are_refused(void **state) {
    assert_raises(lower_undefined_call, *state, HD_ERROR_INPUT,
                  "test.ptx:3: the device function 'missing' is not defined");
}

static void instructions_are_fused(void **state) {
    static const struct {
        const char *code;
        Op made, gone;
    } cases[] = {
        {"add.s32 r3, r0, r1; sub.s32 r3, r3, r2;", OP_ADD3, OP_ADD},
        {"and.b32 r3, r0, r1; xor.b32 r3, r3, r2;", OP_LOP3, OP_AND},
        {"shl.b32 r3, r0, 5; add.s32 r3, r3, r2;", OP_MAD, OP_SHL},
        {"shr.u32 r3, r0, 5; add.s32 r3, r3, r2;", OP_SHR_ADD, OP_SHR},
        {"and.b32 r3, r0, r1; setp.ne.u32 p0, r3, 0; selp.b32 r3, r1, r2, p0;", OP_TEST, OP_SETP},
        {"setp.lt.s32 p0, r0, r1; setp.lt.s32 p1, r1, r2; or.pred p0, p0, p1;"
         "selp.b32 r3, r1, r2, p0;",
         OP_SETP, OP_OR},
        {"neg.f32 r3, r0; fma.rn.f32 r3, r3, r1, r2;", OP_FMA, OP_NEG},
        {"abs.f32 r3, r0; setp.lt.s32 p0, r1, r2; selp.f32 r3, r3, r1, p0;", OP_SELP, OP_ABS},
        {"fma.rn.f32 r3, r0, r1, r2; cvt.sat.f32.f32 r3, r3;", OP_FMA, OP_CVT},
        {"setp.lt.f32 p0, r0, r1; selp.f32 r3, 1.0, 0.0, p0;", OP_SET, OP_SELP},
        {"setp.lt.s32 p0, r0, r1; selp.s32 r3, 4, 0, p0; add.s32 r3, r3, r2;", OP_ADD, OP_SELP},
        {"div.u32 r3, r0, r1;", OP_RCP, OP_DIV},
        {"max.s16x2.relu r3, r0, r1;", OP_MAX_HALVES, OP_BFE},
        {"vabsdiff4.u32.u32.u32.add r3, r0, r1, r2;", OP_BYTE_DISTANCES, OP_BFE},
        {"mov.b64 d0, {r0, r1}; add.s64 d0, d0, a; mov.b64 {r2, r3}, d0;", OP_ADDC, OP_ADD},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const MachineKernel *kernel = lower_body(
            *state, arena_format(
                        *state, "ld.global.v4.u32 {r0, r1, r2, r3}, [a]; %s st.global.u32 [a], r3;",
                        cases[i].code));
        assert_int_not_equal(count_op(kernel, cases[i].made), 0);
        assert_int_equal(count_op(kernel, cases[i].gone), 0);
    }
}

// `count` stores, which cannot be merged or dropped.
static const char *work(Arena *arena, uint32_t count) {
    return repeat(arena, "st.volatile.global.u32 [a], t;", count);
}

static void work_is_shared_where_ptxas_shares_it(void **state) {
    static const struct {
        const char *code;
        Op op;
        uint32_t count;
    } cases[] = {
        {"mul.hi.u32 r2, r0, r1; mul.lo.s32 r3, r0, r1;", OP_MUL, 1},
        {"setp.lt.f32 p0, r0, r1; setp.geu.f32 p1, r0, r1; selp.b32 r2, r2, r0, p0;"
         "selp.b32 r3, r3, r1, p1;",
         OP_SETP, 1},
        {"div.rn.f32 r2, r2, r0; div.rn.f32 r3, r3, r0;", OP_RCP, 2},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const MachineKernel *kernel =
            lower_body(*state, arena_format(*state,
                                            "ld.global.v4.u32 {r0, r1, r2, r3}, [a]; %s"
                                            "st.global.v2.u32 [a], {r2, r3};",
                                            cases[i].code));
        assert_int_equal(count_op(kernel, cases[i].op), cases[i].count);
    }
}

// The longest arms are those that ptxas 13 guards for sm_90.
static void only_short_branches_become_guards(void **state) {
    static const struct {
        const char *tested, *first;
        uint32_t longest;
    } cases[] = {
        {"t", "", 8},
        {"r9", "", 6},
        {"t", "ld.volatile.global.u32 r1, [a+64];", 19},
        {"t", "red.global.xor.b32 [a], t;", 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (uint32_t length = MAX(cases[i].longest, 1); length <= cases[i].longest + 1; length++) {
            const MachineKernel *kernel = lower_body(
                *state, arena_format(*state,
                                     "ld.param.u32 r9, [n]; setp.lt.u32 p0, %s, 9; @p0 bra skip;"
                                     "%s %s skip: %s",
                                     cases[i].tested, cases[i].first, work(*state, length),
                                     work(*state, 1)));
            assert_int_equal(count_op(kernel, OP_BRANCH), length > cases[i].longest);
        }
    }
}

static void joins_are_marked_only_where_lanes_may_part(void **state) {
    const char *loop = "mov.u32 r0, 0; L: .pragma \"nounroll\"; membar.gl; add.u32 r0, r0, 1;";
    const struct {
        const char *before, *bound, *tested;
        uint32_t joins;
    } cases[] = {
        {"", "r9", "r0", 0},
        {"setp.lt.u32 p2, t, 9; @p2 bra end;", "r9", "r0", 1}, // those that enter agree
        {"", "t", "r9", 1},
        {"", "t", "r0", 2}, // lanes leave with different counts
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const MachineKernel *kernel = lower_body(
            *state, arena_format(*state,
                                 "ld.param.u32 r9, [n]; %s %s setp.lt.u32 p0, r0, %s; @p0 bra L;"
                                 "setp.eq.u32 p1, %s, 5; @p1 bra on; membar.gl; on: membar.cta;"
                                 "end: membar.sys;",
                                 cases[i].before, loop, cases[i].bound, cases[i].tested));
        assert_int_equal(count_op(kernel, OP_JOIN_END), cases[i].joins);
    }
}

static void scaling_for_an_estimate_holds_up_no_other_work(void **state) {
    const MachineKernel *kernel = lower_body(
        *state, "ld.global.v2.f32 {f0, f1}, [a]; rsqrt.approx.f32 f0, f0; rsqrt.approx.f32 f1, f1;"
                "st.global.v2.f32 [a], {f0, f1};");
    uint32_t first = find_op(kernel, OP_RSQRT, 0), second = find_op(kernel, OP_RSQRT, first + 1);
    assert_int_equal(second - first, 4);
    for (uint32_t pc = first; pc < second; pc++)
        assert_in_range(kernel->code.items[pc].stall, 1, 2);
    // Its own result comes after a guard and two products.
    Form form = kernel->code.items[first].form;
    assert_in_range(latency_of(&h100, form, UNIT_TRANSCENDENTAL) -
                        h100.latency[UNIT_TRANSCENDENTAL],
                    13 + 2 * 4 - 4, 13 + 2 * 4);
}

static void loads_move_early(void **state) {
    const MachineKernel *kernel = lower_body(
        *state,
        arena_format(*state, "mov.u32 r1, t; %s st.global.u32 [a], r1;",
                     repeat(*state, "ld.global.u32 r0, [a+1%1$u00]; mul.lo.u32 r1, r1, r0;", 8)));
    for (uint32_t pc = find_op(kernel, OP_MUL, 0); pc < kernel->code.count; pc++)
        assert_int_not_equal(kernel->code.items[pc].form.op, OP_LD);
    kernel = lower_body(
        *state,
        arena_format(*state, "mov.u32 r1, t; %s st.global.u32 [a], r1;",
                     repeat(*state, "ld.global.u32 r0, [a+1%1$u00]; mul.lo.u32 r1, r1, r0;", 90)));
    assert_int_equal(kernel->register_count, 32);
}

// The read-only load's value is needed last, after a part that takes `live` registers. It may not
// pass the barrier if it reads the array that the kernel writes.
static void a_load_waits_for_its_use_where_registers_are_short(void **state) {
    static const struct {
        uint32_t live;
        const char *array;
        bool waits;
    } cases[] = {{8, "mov.u64 d0, input", false},
                 {26, "mov.u64 d0, input", true},
                 {26, "ld.param.u64 d0, [out]", false}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const MachineKernel *kernel = lower_with(
            *state, ".global .u32 input[64];", "",
            arena_format(
                *state, "%s; ld.global.nc.u32 r99, [d0]; bar.sync 0; %s %s st.global.u32 [a], r99;",
                cases[i].array, repeat(*state, "ld.volatile.shared.u32 r%1$u, [t];", cases[i].live),
                repeat(*state, "st.volatile.shared.u32 [t], r%1$u;", cases[i].live)));
        assert_int_equal(find_op(kernel, OP_LD, 0) > find_op(kernel, OP_BAR_SYNC, 0),
                         cases[i].waits);
    }
}

static void a_load_passes_a_store_only_within_one_shared_variable(void **state) {
    for (uint32_t apart = 0; apart < 2; apart++) {
        const MachineKernel *kernel = lower_with(
            *state, ".shared .u32 x[64]; .shared .u32 y[64];", "",
            arena_format(
                *state,
                "mov.u32 r0, x; mov.u32 r1, %s; mad.lo.u32 r0, t, 4, r0;"
                "mad.lo.u32 r1, t, 4, r1; ld.shared.u32 r2, [r0+8]; st.shared.u32 [r0], r2;"
                "ld.shared.u32 r3, [r1+128]; st.global.u32 [a], r3;",
                apart ? "y" : "x"));
        uint32_t second_load = find_op(kernel, OP_LD, find_op(kernel, OP_LD, 0) + 1);
        assert_int_equal(second_load > find_op(kernel, OP_ST, 0), apart);
    }
}

static void global_loads_take_the_scoreboards_that_ptxas_gives_them(void **state) {
    const MachineKernel *kernel = lower_body(
        *state,
        arena_format(*state,
                     "ld.global.u32 r99, [a]; mov.u32 r98, t; L: .pragma \"nounroll\"; %s %s"
                     "setp.lt.u32 p0, r98, r99; @p0 bra L;",
                     repeat(*state, "ld.volatile.global.u32 r%1$u, [a];", 8),
                     repeat(*state, "mul.lo.u32 r98, r98, r%1$u;", 8)));
    uint32_t pc = find_op(kernel, OP_LD, 0);
    assert_int_equal(kernel->code.items[pc].scoreboard, 5);
    for (uint32_t i = 0; i < 8; i++) {
        pc = find_op(kernel, OP_LD, pc + 1);
        assert_in_range(kernel->code.items[pc].scoreboard, 2, 4);
    }
}

static void loads_do_not_wait_for_each_others_unused_results(void **state) {
    const char *loads[] = {"ld.global.v4.u32 {r%1$u, r1%1$u, r2%1$u, r99}, [a+1%1$u00];",
                           "tex.1d.v4.u32.s32 {r%1$u, r1%1$u, r2%1$u, r99}, [a, {1%1$u}];"};
    for (uint32_t i = 0; i < COUNT_OF(loads); i++) {
        const MachineKernel *kernel = lower_body(
            *state, arena_format(*state, "%s %s st.global.u32 [a], t;", repeat(*state, loads[i], 4),
                                 repeat(*state,
                                        "lop3.b32 t, t, r%1$u, r2%1$u, 0x68;"
                                        "mul.lo.u32 t, t, r1%1$u;",
                                        4)));
        uint32_t boards = 0, count = 0;
        VECTOR_EACH (inst, kernel->code) {
            if (!is_global_load(inst->form)) continue;
            assert_int_equal(inst->result_count, 4);
            assert_int_equal(inst->waits & boards, 0);
            boards |= 1U << inst->scoreboard;
            count++;
        }
        assert_int_equal(count, 4);
    }
}

static void a_second_test_of_five_instructions_joins_the_first(void **state) {
    for (uint32_t length = 5; length <= 6; length++) {
        const MachineKernel *kernel = lower_body(
            *state,
            arena_format(*state,
                         "setp.lt.u32 p0, t, 9; @p0 bra skip; mov.u32 r0, t; %s"
                         "setp.lt.u32 p1, r0, 77; @p1 bra skip; membar.gl; skip: membar.sys;",
                         repeat(*state, "shf.l.wrap.b32 r0, r0, 1%1$u, t;", length - 1)));
        assert_int_equal(count_op(kernel, OP_BRANCH), length - 4);
    }
}

static void a_full_loop_loads_no_parameter(void **state) {
    const MachineKernel *kernel = lower_body(
        *state, arena_format(*state,
                             "ld.param.u32 r99, [n]; %s L: .pragma \"nounroll\"; %s"
                             "mad.lo.u32 t, t, r99, 77; setp.ne.u32 p0, t, 0; @p0 bra L;",
                             repeat(*state, "ld.volatile.global.u32 r%1$u, [a];", 25),
                             repeat(*state, "st.volatile.global.u32 [a], r%1$u;", 25)));
    for (uint32_t pc = first_op(kernel, OP_BRANCH)->target; pc < kernel->code.count; pc++)
        assert_int_not_equal(kernel->code.items[pc].unit, UNIT_CONSTANT);
}

static void a_short_is_extended_before_a_shift_unless_it_was_loaded(void **state) {
    uint32_t nops[2];
    for (uint32_t i = 0; i < 2; i++)
        nops[i] = count_op(
            lower_body(*state,
                       arena_format(
                           *state,
                           ".reg .b16 short; ld.global.u16 short, [a]; %s shr.u16 short, short, 3;"
                           "st.global.u16 [a], short;",
                           i ? "add.u16 short, short, 9;" : "")),
            OP_NOP);
    assert_int_equal(nops[1], nops[0] + 1);
}

// In these, a fence marks the place where lanes should meet.
static void early_returns_do_not_delay_the_join(void **state) {
    const char *busy = work(*state, 12);
    const MachineKernel *kernel = lower_body(
        *state, arena_format(*state,
                             "setp.lt.u32 p0, t, 9; @p0 bra meet; %s"
                             "setp.ne.u32 p1, t, 20; @p1 bra stay; %s%s bra done; stay: %s"
                             "meet: membar.gl; done:",
                             busy, busy, busy, busy));
    assert_int_equal(first_op(kernel, OP_BRANCH)->join, find_op(kernel, OP_FENCE, 0));
}

static void lanes_meet_in_each_round_despite_breaks(void **state) {
    const char *busy = work(*state, 12);
    const MachineKernel *kernel = lower_body(
        *state,
        arena_format(*state,
                     "again: ld.volatile.global.u32 r0, [a]; setp.lt.u32 p0, r0, 9; @p0 bra meet;"
                     "%s setp.eq.u32 p1, r0, 20; @p1 bra after; %s"
                     "meet: membar.gl; setp.ne.u32 p2, r0, 3; @p2 bra again; after: membar.gl;",
                     busy, busy));
    uint32_t meet = find_op(kernel, OP_FENCE, 0), after = find_op(kernel, OP_FENCE, meet + 1);
    uint32_t outer = find_op(kernel, OP_BRANCH, 0), inner = find_op(kernel, OP_BRANCH, outer + 1);
    assert_in_range(kernel->code.items[outer].join, meet - 1, meet);
    assert_int_equal(kernel->code.items[inner].join, after);
    assert_int_equal(first_op(kernel, OP_JOIN_BEGIN)->join, after);
}

// A warp keeps WARP_SIZE joins, and the branches inside the cases need some of those.
static void cases_that_fall_through_leave_room_for_other_joins(void **state) {
    const char *labels = "c0", *cases = "c0: membar.gl;";
    for (uint32_t i = 1; i < 40; i++) {
        labels = arena_format(*state, "%s, c%u", labels, i);
        cases = arena_format(*state, "%s c%u: %s", cases, i, work(*state, 12));
    }
    const MachineKernel *kernel =
        lower_body(*state, arena_format(*state, "table: .branchtargets %s; brx.idx t, table; %s",
                                        labels, cases));
    assert_in_range(count_op(kernel, OP_JOIN_BEGIN), 2, WARP_SIZE / 2 + 1);
}

static bool names_result_of(const MachineInst *inst, uint32_t first, const MachineInst *producer) {
    for (uint32_t i = 0; i < producer->result_count; i++) {
        bool predicate = predicate_operands(producer) >> i & 1;
        if (predicate && producer->operands[i] == PREDICATE_SINK) continue;
        if (predicate && inst->guard == producer->operands[i]) return true;
        for (uint32_t j = first; j < inst->result_count + inst->source_count; j++)
            if (inst->operands[j] == producer->operands[i] &&
                (predicate_operands(inst) >> j & 1) == predicate)
                return true;
    }
    return false;
}

typedef struct {
    const MachineKernel *kernel;
    const MachineInst *producer;
    Bitset seen;
} Walk;

// Follows every path from `pc`, which is `cycles` after the producer, until its result is there.
static void walk_on(const Walk *walk, uint32_t pc, uint32_t cycles) {
    const MachineInst *inst = &walk->kernel->code.items[pc], *producer = walk->producer;
    uint32_t latency = latency_of(&h100, producer->form, producer->unit);
    bool counted = producer->scoreboard != NO_SCOREBOARD;
    if (counted ? inst->waits >> producer->scoreboard & 1 || bitset_has(walk->seen, pc)
                : cycles >= latency)
        return;
    bitset_add(walk->seen, pc);
    assert_false(names_result_of(inst, counted ? 0 : inst->result_count, producer));
    // What is read from here on is a later result.
    MachineInst writes = *inst;
    writes.source_count = writes.guard = 0;
    if (names_result_of(&writes, 0, producer)) return;
    cycles += inst->stall;
    if (inst->form.op == OP_CALL || inst->form.op == OP_RETURN)
        assert_true(!counted && cycles >= latency);
    if (inst->form.op == OP_BRANCH) walk_on(walk, inst->target, cycles);
    for (int32_t i = 0; inst->form.op == OP_SWITCH && i < inst->offset; i++)
        walk_on(walk, walk->kernel->jump_table.items[inst->target + i], cycles);
    if (form_effect(inst->form) != EFFECT_TERMINATOR || inst->guard != PREDICATE_TRUE)
        walk_on(walk, pc + 1, cycles);
}

// Writes to a row that nothing reads, such as the one for discarded results, need no order.
static MachineInst without_unread_rows(const MachineKernel *kernel, MachineInst producer) {
    for (uint32_t i = 0; i < producer.result_count; i++) {
        bool is_read = predicate_operands(&producer) >> i & 1;
        for (const MachineInst *inst = kernel->code.items;
             !is_read && inst < kernel->code.items + kernel->code.count; inst++)
            for (uint32_t j = inst->result_count; j < inst->result_count + inst->source_count; j++)
                is_read |= inst->operands[j] == producer.operands[i] &&
                           !(predicate_operands(inst) >> j & 1);
        if (!is_read) producer.operands[i] = UINT16_MAX;
    }
    return producer;
}

static void no_result_is_used_before_it_arrives(void **state) {
    for (uint64_t seed = 0; seed < 60; seed++) {
        Arena *arena = arena_child(*state);
        const MachineKernel *kernel = lower_module(arena, random_kernel(arena, seed, 60), "random");
        for (uint32_t pc = 0; pc < kernel->code.count; pc++) {
            const MachineInst *inst = &kernel->code.items[pc];
            assert_true(inst->stall >= 1);
            if (!inst->result_count || inst->form.op == OP_CALL) continue;
            assert_int_equal(inst->scoreboard != NO_SCOREBOARD, unit_is_variable(inst->unit));
            MachineInst producer = without_unread_rows(kernel, *inst);
            walk_on(&(Walk){kernel, &producer, bitset_create(arena, kernel->code.count)}, pc + 1,
                    inst->stall);
        }
        arena_destroy(arena);
    }
}

static void guards_and_branches_stall_as_in_hardware(void **state) {
    const MachineKernel *kernel = lower_body(
        *state, "ld.global.u32 r0, [a]; setp.eq.u32 p0, r0, 7; @p0 ret; st.global.u32 [a], t;");
    assert_int_equal(first_op(kernel, OP_SETP)->stall, 13);
    assert_int_equal(first_op(kernel, OP_EXIT)->stall, 5);
}

static void check_one_colour(void *arena) {
    IrModule *module = test_module(arena, ".func (.reg .b32 z) f(.reg .b32 x) { .reg .b32 y;"
                                          "add.u32 y, x, 1; add.u32 z, x, y; ret; }");
    IrFunction *function = test_function(module, "f");
    Routine routine = {&(Program){.register_limit = 1},
                       module,
                       function,
                       .first_fixed = NONE,
                       .colours = ARENA_NEW(arena, uint32_t, function->registers.count),
                       .used = {[FILE_GENERAL] = 1}};
    lower_check_allocation(&routine);
}

static void the_checker_catches_a_shared_register(void **state) {
    assert_raises(check_one_colour, *state, HD_ERROR_INTERNAL, "lost the value");
}

static void instructions_print_with_their_control_codes(void **state) {
    const MachineKernel *kernel =
        lower_body(*state, "atom.global.add.u32 r0, [a+8], t; st.global.u32 [a], r0;");
    const MachineInst *atomic = first_op(kernel, OP_ATOM);
    char text[200] = {0}, waits[] = "------";
    FILE *out = fmemopen(text, sizeof text, "w");
    machine_print_inst(out, kernel, find_op(kernel, OP_ST, 0));
    fclose(out);
    waits[atomic->scoreboard] = (char)('0' + atomic->scoreboard);
    assert_string_equal(text, arena_format(*state, "%s:-:01  st.global.u32 [r%u:r%u], r%u", waits,
                                           atomic->operands[1], atomic->operands[2],
                                           atomic->operands[0]));
}

int main(void) {
    GpuModel model = model_load("h100");
    h100 = model_target(&model);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(registers_follow_what_is_live),
        cmocka_unit_test(a_few_registers_are_given_up_for_another_block),
        cmocka_unit_test(bounds_are_met_by_spilling),
        cmocka_unit_test(work_is_ordered_to_save_registers),
        cmocka_unit_test(doubles_are_spilled_whole),
        cmocka_unit_test(read_only_values_are_loaded_again_and_not_spilled),
        cmocka_unit_test(conversions_take_the_pipes_that_ptxas_gives_them),
        cmocka_unit_test(shared_variables_are_laid_out_if_reached),
        cmocka_unit_test(launch_constants_are_rows),
        cmocka_unit_test(undefined_functions_are_refused),
        cmocka_unit_test(instructions_are_fused),
        cmocka_unit_test(work_is_shared_where_ptxas_shares_it),
        cmocka_unit_test(only_short_branches_become_guards),
        cmocka_unit_test(joins_are_marked_only_where_lanes_may_part),
        cmocka_unit_test(scaling_for_an_estimate_holds_up_no_other_work),
        cmocka_unit_test(loads_move_early),
        cmocka_unit_test(a_load_waits_for_its_use_where_registers_are_short),
        cmocka_unit_test(a_load_passes_a_store_only_within_one_shared_variable),
        cmocka_unit_test(global_loads_take_the_scoreboards_that_ptxas_gives_them),
        cmocka_unit_test(loads_do_not_wait_for_each_others_unused_results),
        cmocka_unit_test(a_second_test_of_five_instructions_joins_the_first),
        cmocka_unit_test(a_full_loop_loads_no_parameter),
        cmocka_unit_test(a_short_is_extended_before_a_shift_unless_it_was_loaded),
        cmocka_unit_test(early_returns_do_not_delay_the_join),
        cmocka_unit_test(lanes_meet_in_each_round_despite_breaks),
        cmocka_unit_test(cases_that_fall_through_leave_room_for_other_joins),
        cmocka_unit_test(no_result_is_used_before_it_arrives),
        cmocka_unit_test(guards_and_branches_stall_as_in_hardware),
        cmocka_unit_test(the_checker_catches_a_shared_register),
        cmocka_unit_test(instructions_print_with_their_control_codes),
    };
    return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
