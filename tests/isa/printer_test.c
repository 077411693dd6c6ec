// The PTX printer, on IR that only passes make; and the verifier, on IR that nothing should make.
#include <string.h>

#include "base/file.h"
#include "isa/builder.h"
#include "isa/passes.h"
#include "isa/ptx.h"
#include "tests/support/command.h"
#include "tests/support/ptx.h"

static IrModule *read_breadth(Arena *arena) {
    return test_module(arena, file_read(arena, SOURCE_DIR "/tests/isa/breadth.ptx", NULL));
}

static void assert_assembles(Arena *arena, const IrModule *module) {
    require_program(arena, "ptxas");
    const char *path = temporary_file(arena, "printed.ptx", test_print(arena, module));
    assert_status(COMMAND(arena, "ptxas", "-arch=sm_90", path, "-o",
                          temporary_file(arena, "printed.cubin", NULL)),
                  0);
}

static void printed_text_reads_back_with_every_access_and_barrier(void **state) {
    IrModule *module = read_breadth(*state),
             *again = test_module(*state, test_print(*state, module));
    VECTOR_EACH (function, module->functions)
        for (Op op = 0; (*function)->blocks.count && op < OP_COUNT; op++)
            if (op_table[op].effect > EFFECT_PURE && op_table[op].effect < EFFECT_TERMINATOR)
                assert_int_equal(test_count_op(test_function(again, (*function)->name), op),
                                 test_count_op(*function, op));
}

static void ptxas_accepts_printed_text_before_and_after_the_passes(void **state) {
    IrModule *module = read_breadth(*state);
    assert_assembles(*state, module);
    VECTOR_EACH (function, module->functions)
        if ((*function)->blocks.count) ir_optimise(module, *function);
    assert_assembles(*state, module);
}

static bool must_be_register(const Inst *inst) {
    return inst->form.op == OP_CALL && inst->sources[0].kind != OPERAND_FUNCTION;
}

static void ptxas_accepts_immediates_and_discarded_results_everywhere(void **state) {
    IrModule *module = read_breadth(*state);
    VECTOR_EACH (function, module->functions)
        VECTOR_EACH (block, (*function)->blocks)
            VECTOR_EACH (inst, block->insts) {
                if (must_be_register(inst)) continue;
                bool is_barrier = form_effect(inst->form) == EFFECT_BARRIER;
                for (uint32_t i = 0; i < inst->result_count; i++) inst->results[i] = (Operand){0};
                for (uint32_t i = 0; i < inst->source_count; i++)
                    if (ir_is_register(inst->sources[i]))
                        inst->sources[i] = ir_immediate(!is_barrier);
            }
    assert_assembles(*state, module);
}

static Builder start_kernel(Arena *arena, const char *name) {
    IrModule *module = ir_module_create(arena);
    IrFunction *kernel = ARENA_NEW(arena, IrFunction, 1);
    *kernel = (IrFunction){.name = name, .is_kernel = true};
    ir_add_function(module, kernel);
    return (Builder){module, kernel, ir_add_block(module, kernel), NULL, {0}};
}

static void end_kernel(Builder *builder) {
    build_inst(builder, PLAIN(OP_EXIT, TYPE_NONE), NULL, 0, NULL, 0);
}

static void interleaved_carries_survive_ptx_which_has_one_flag(void **state) {
    Builder builder = start_kernel(*state, "k");
    Operand carries[3], sum = ir_immediate(0), none = {0}, zero = ir_immediate(0);
    for (uint32_t i = 0; i < 3; i++) {
        carries[i] = ir_add_register(builder.module, builder.function, TYPE_PRED);
        build_inst(&builder, PLAIN(i == 2 ? OP_SUBC : OP_ADDC, TYPE_U32),
                   OPERANDS(none, carries[i]),
                   OPERANDS(ir_immediate(i == 0 ? UINT32_MAX : 0), ir_immediate(1), zero));
    }
    Operand inverted = carries[1];
    inverted.negated = true;
    // The carries are 1, 0, 1, 1, and each adds a bit to the sum.
    const Operand order[] = {carries[2], carries[1], carries[0], inverted};
    for (uint32_t i = 0; i < COUNT_OF(order); i++)
        sum = build_value(&builder, PLAIN(OP_ADDC, TYPE_U32), OPERANDS(sum, sum, order[i]));
    build_inst(&builder, FORM(OP_ST, TYPE_U32, .space = SPACE_GLOBAL), NULL, 0,
               OPERANDS(ir_immediate(64), sum));
    end_kernel(&builder);
    IrModule *again = test_module(*state, test_print(*state, builder.module));
    IrFunction *kernel = test_function(again, "k");
    ir_optimise(again, kernel);
    Operand stored = ir_terminator(kernel->blocks.items)[-1].sources[1];
    assert_int_equal(stored.kind, OPERAND_IMMEDIATE);
    assert_int_equal(stored.value, 11);
}

static void names_that_ptx_forbids_are_escaped(void **state) {
    Builder builder = start_kernel(*state, "trace.hit 2");
    end_kernel(&builder);
    test_function(test_module(*state, test_print(*state, builder.module)),
                  ptx_identifier(*state, "trace.hit 2"));
    assert_string_equal(ptx_identifier(*state, "_Z1kPi"), "_Z1kPi");
    assert_string_not_equal(ptx_identifier(*state, "a.b"), ptx_identifier(*state, "a:b"));
}

static void verify(void *context) {
    Builder *builder = context;
    ir_verify(builder->module, builder->function);
}

static void the_verifier_names_the_broken_rule(void **state) {
    const Operand word = ir_register(0), wide = ir_register(1);
    const struct {
        Form form;
        Operand result, source;
        const char *message;
    } cases[] = {
        {PLAIN(OP_NOT, TYPE_B32), word, wide, "does not have the width"},
        {PLAIN(OP_NOT, TYPE_B32), word, ir_immediate(UINT64_MAX), "wider than its type"},
        {PLAIN(OP_NOT, TYPE_B32), ir_register(2), word, "a result does not exist"},
        {PLAIN(OP_NOT, TYPE_F32), word, word, "does not take this type"},
        {FORM(OP_NOT, TYPE_B32, .flags = FLAG_SAT), word, word, "one of these suffixes"},
        {PLAIN(OP_AND, TYPE_B32), word, word, "wrong number of operands"},
        {PLAIN(OP_CVT, TYPE_U32), word, word, "needs a source type"},
        {PLAIN(OP_LD, TYPE_U32), wide, wide, "does not have the width"},
        {PLAIN(OP_NOT, TYPE_B64),
         wide,
         {.kind = OPERAND_FUNCTION},
         "an address stands for a value"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Builder builder = start_kernel(*state, "k");
        ir_add_register(builder.module, builder.function, TYPE_B32);
        ir_add_register(builder.module, builder.function, TYPE_B64);
        build_inst(&builder, cases[i].form, &cases[i].result, 1, &cases[i].source, 1);
        end_kernel(&builder);
        assert_raises(verify, &builder, HD_ERROR_INTERNAL, cases[i].message);
    }
    Builder builder = start_kernel(*state, "k");
    assert_raises(verify, &builder, HD_ERROR_INTERNAL, "block 0: it is empty");
    build_jump(&builder, 0);
    assert_raises(verify, &builder, HD_ERROR_INTERNAL, "it jumps to the entry");
    end_kernel(&builder);
    assert_raises(verify, &builder, HD_ERROR_INTERNAL, "exactly one terminator");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(printed_text_reads_back_with_every_access_and_barrier),
        cmocka_unit_test(ptxas_accepts_printed_text_before_and_after_the_passes),
        cmocka_unit_test(ptxas_accepts_immediates_and_discarded_results_everywhere),
        cmocka_unit_test(interleaved_carries_survive_ptx_which_has_one_flag),
        cmocka_unit_test(names_that_ptx_forbids_are_escaped),
        cmocka_unit_test(the_verifier_names_the_broken_rule),
    };
    return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
