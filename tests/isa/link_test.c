// Linking, stripping and inlining.
#include "isa/passes.h"
#include "isa/passes/call_graph.h"
#include "tests/support/kernel.h"
#include "tests/support/ptx.h"
#include "tests/support/test.h"

#define CALLER                                                                                     \
    ".global .u32 v = 1; .extern .func (.reg .b32 y) hook(.reg .b32 x);"                           \
    ".func (.reg .b32 y) helper() { ld.global.u32 y, [v]; }"
#define CALLING "call (r0), helper; call (r0), hook, (r0); st.global.u32 [out], r0;"

static void declarations_meet_definitions_and_private_names_stay_apart(void **state) {
    TestKernel kernel = test_kernel(*state, CALLER, CALLING);
    uint32_t hook = ir_find_function(kernel.module, "hook");
    ir_link(kernel.module,
            test_module(*state, ".file 1 \"hooks.cu\" .global .u32 v = 20;"
                                ".func (.reg .b32 y) helper() { ld.global.u32 y, [v]; }"
                                ".visible .func (.reg .b32 y) hook(.reg .b32 x) { .loc 1 7 0\n"
                                "call (y), helper; add.s32 y, y, x; }"));
    assert_int_equal(ir_find_function(kernel.module, "hook"), hook);
    assert_int_equal(test_result(kernel, 0), 21);
    ir_optimise(kernel.module, kernel.function);
    assert_count(kernel, "call", 0);
    assert_int_equal(test_result(kernel, 0), 21);
    assert_contains(kernel.module->files.items[test_inst(kernel, "add", 0)->origin.file],
                    "hooks.cu");
    test_module(*state, test_print(*state, kernel.module));
}

static void link_a_wrong_hook(void *arena) {
    ir_link(test_kernel(arena, CALLER, CALLING).module,
            test_module(arena, ".visible .func (.reg .b32 y) hook(.reg .b64 x) { mov.b32 y, 0; }"));
}

static void signatures_must_agree(void **state) {
    assert_raises(link_a_wrong_hook, *state, HD_ERROR_INPUT, "hook");
}

static void stripping_keeps_what_calls_and_tables_reach(void **state) {
    TestKernel kernel = test_kernel(
        *state, CALLER ".func listed() { ret; } .func unused() { ret; } .global .u64 t = listed;",
        CALLING);
    uint32_t index = ir_find_function(kernel.module, "k");
    ir_strip(kernel.module, &index, 1);
    assert_int_not_equal(test_function(kernel.module, "helper")->blocks.count, 0);
    assert_int_not_equal(test_function(kernel.module, "listed")->blocks.count, 0);
    assert_int_equal(test_function(kernel.module, "unused")->blocks.count, 0);
}

static void recursion_stays_a_call(void **state) {
    TestKernel kernel = test_optimised(
        *state,
        ".func (.reg .b32 y) sum(.reg .b32 x) { .reg .pred p; .reg .b32 t; mov.b32 y, 0;"
        "setp.eq.s32 p, x, 0; @p ret; add.s32 t, x, -1; call (t), sum, (t); add.s32 y, t, x; }"
        ".func (.reg .b32 y) outer(.reg .b32 x) { call (y), sum, (x); }",
        "call (r0), outer, (n); st.global.u32 [out], r0;");
    assert_count(kernel, "call", 1);
    assert_string_equal(ir_callee(kernel.module, test_inst(kernel, "call", 0))->name, "sum");
    assert_int_equal(test_result(kernel, 4), 10);
}

static bool is_first(const IrModule *module, const IrFunction *callee, void *context) {
    (void)context;
    return callee == test_function(module, "first");
}

static void inlining_follows_the_filter_and_hands_on_the_subroutine(void **state) {
    TestKernel kernel =
        test_kernel(*state, ".func second() { ret; } .func first() { call second; bar.sync 0; }",
                    "setp.eq.s32 p0, n, 0; @p0 call first; call first;");
    ((Inst *)test_inst(kernel, "call", 0))->origin.subroutine = 3;
    ir_inline(kernel.module, kernel.function, is_first, NULL);
    assert_count(kernel, "call", 2);
    assert_int_equal(test_count_op(kernel.function, OP_BRANCH), 1);
    assert_int_equal(test_inst(kernel, "bar", 0)->origin.subroutine, 3);
    assert_int_equal(test_inst(kernel, "bar", 1)->origin.subroutine, 0);
}

// The search meets `c` last, and by then has left `b`, through which `c` leads back to `a`.
static void only_members_of_a_cycle_are_recursive(void **state) {
    IrModule *module = test_module(*state, ".func a(); .func leaf() { ret; } .func b() { call a; }"
                                           ".func c() { call b; call leaf; }"
                                           ".func a() { call b; call c; }"
                                           ".func outer() { call a; call leaf; call leaf; }");
    const CallFacts *facts = call_graph_analyse(*state, module);
    for (uint32_t i = 0; i < module->functions.count; i++)
        assert_int_equal(facts[i].is_recursive, !module->functions.items[i]->name[1]);
    assert_int_equal(facts[ir_find_function(module, "leaf")].sites, 3);
    assert_int_equal(facts[ir_find_function(module, "outer")].full_size, 4 + 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(declarations_meet_definitions_and_private_names_stay_apart),
        cmocka_unit_test(signatures_must_agree),
        cmocka_unit_test(stripping_keeps_what_calls_and_tables_reach),
        cmocka_unit_test(recursion_stays_a_call),
        cmocka_unit_test(inlining_follows_the_filter_and_hands_on_the_subroutine),
        cmocka_unit_test(only_members_of_a_cycle_are_recursive),
    };
    return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
