// Dominators, loops and liveness, on graphs small enough to work out by hand.
#include "isa/flow.h"
#include "tests/support/kernel.h"
#include "tests/support/test.h"

// Each word lists a block's successors, as digits; "." lists none.
static IrFunction *graph(Arena *arena, const char *edges) {
    IrModule *module = ir_module_create(arena);
    IrFunction *function = ARENA_NEW(arena, IrFunction, 1);
    for (ir_add_block(module, function); *edges; edges++) {
        if (*edges == ' ')
            ir_add_block(module, function);
        else if (*edges != '.')
            VECTOR_PUSH(arena, VECTOR_LAST(function->blocks).successors, (uint32_t)(*edges - '0'));
    }
    return function;
}

// `expected` has a digit for each block, or "-" for NONE.
static void assert_blocks(const uint32_t *actual, const char *expected) {
    for (uint32_t i = 0; expected[i]; i++)
        assert_int_equal(actual[i], expected[i] == '-' ? NONE : (uint32_t)(expected[i] - '0'));
}

static void a_diamond_meets_below_its_branch(void **state) {
    IrFunction *function = graph(*state, "12 3 3 . 3");
    Flow flow = flow_analyse(*state, function);
    assert_blocks(flow.position, "0123-");
    assert_blocks(flow.dominator, "-000-");
    assert_blocks(flow_post_dominators(*state, function, &flow), "333--");
    assert_int_equal(flow.predecessors[3].count, 2);
    assert_true(flow_dominates(&flow, 0, 3) && flow_dominates(&flow, 3, 3));
    assert_false(flow_dominates(&flow, 1, 3) || flow_dominates(&flow, 0, 4) ||
                 flow_dominates(&flow, 4, 3));
}

static void loops_nest(void **state) {
    Flow flow = flow_analyse(*state, graph(*state, "1 2 3 24 45 16 ."));
    assert_blocks(flow.loop, "-01120-");
    assert_int_equal(flow.loops.items[0].blocks.count, 5);
    assert_int_equal(flow.loops.items[2].parent, 0);
    assert_int_equal(flow.loops.items[2].depth, 2);
    assert_true(flow_loop_contains(&flow, 0, 4) && !flow_loop_contains(&flow, 1, 4));
    assert_false(flow.irreducible);
}

static void a_cycle_with_two_entries_is_no_loop(void **state) {
    Flow flow = flow_analyse(*state, graph(*state, "12 2 13 ."));
    assert_true(flow.irreducible);
    assert_int_equal(flow.loops.count, 0);
    assert_blocks(flow.dominator, "-002");
}

static void branches_in_an_endless_loop_still_meet(void **state) {
    IrFunction *function = graph(*state, "1 23 4 4 1");
    Flow flow = flow_analyse(*state, function);
    assert_blocks(flow_post_dominators(*state, function, &flow), "1444-");
}

static void a_guarded_write_does_not_kill(void **state) {
    TestKernel kernel = test_kernel(*state, "",
                                    "setp.eq.s32 p0, n, 0; L: @p0 neg.s32 r0, n; not.b32 r1, n;"
                                    "st.global.v2.u32 [out], {r0, r1}; @p0 bra L;");
    Flow flow = flow_analyse(*state, kernel.function);
    IndexVector live =
        liveness_analyse(*state, kernel.function, &flow).in[flow.loops.items[0].header];
    assert_true(liveness_has(live, test_inst(kernel, "neg", 0)->results[0].index));
    assert_false(liveness_has(live, test_inst(kernel, "not", 0)->results[0].index));
    assert_int_equal(live.count, 4); // r0, p0, n and out
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_diamond_meets_below_its_branch),
        cmocka_unit_test(loops_nest),
        cmocka_unit_test(a_cycle_with_two_entries_is_no_loop),
        cmocka_unit_test(branches_in_an_endless_loop_still_meet),
        cmocka_unit_test(a_guarded_write_does_not_kill),
    };
    return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
