// The calling convention. Needs words. Gives calls and returns that pass values in fixed rows and
// in the callee's frame, and one return for each function.
//
// Callees are allocated first, so a caller keeps its values in rows that they leave alone. Round a
// recursive call there are none, and the allocator spills. The stack grows upwards.
#include "isa/lower/lower.h"

// Stands for the start of a callee's frame until the caller's own has its final size.
static const Operand callee_frame = {.kind = OPERAND_SLOT};

typedef struct {
    Routine *routine;
    Operand return_address;
    uint32_t return_block;
} Convention;

static Operand fixed_row(const Routine *routine, uint32_t row) {
    return ir_register(routine->first_fixed + row);
}

static bool is_predicate(const Builder *builder, Operand operand) {
    return ir_is_register(operand) && file_of(builder->function, operand.index) == FILE_PREDICATE;
}

static void send(Builder *builder, const Routine *routine, Operand frame, const Operand *values,
                 uint32_t count) {
    // Memory first, so that the rows are taken for as short a time as can be.
    for (uint32_t i = count; i-- > 0;) {
        Operand value = values[i];
        if (is_predicate(builder, value)) {
            value = ir_add_register(builder->module, builder->function, TYPE_B32);
            build_predicate_to_word(builder, value, values[i]);
        }
        if (i < ARGUMENT_ROWS)
            build_move(builder, fixed_row(routine, 1 + i), value);
        else
            build_frame_store(builder, frame, 4 * (i - ARGUMENT_ROWS), value);
    }
}

static void receive(Builder *builder, const Routine *routine, Operand frame, uint32_t position,
                    Operand to) {
    if (!ir_is_register(to)) return;
    Operand word = to;
    if (is_predicate(builder, to))
        word = ir_add_register(builder->module, builder->function, TYPE_B32);
    if (position < ARGUMENT_ROWS)
        build_move(builder, word, fixed_row(routine, 1 + position));
    else
        build_frame_load(builder, word, frame, 4 * (position - ARGUMENT_ROWS));
    if (is_predicate(builder, to)) build_word_to_predicate(builder, to, word);
}

// Fills `rows` with the return address's row and those of `count` values, and returns how many.
static uint32_t list_rows(const Routine *routine, Operand *rows, uint32_t count) {
    count = 1 + MIN(count, ARGUMENT_ROWS);
    for (uint32_t i = 0; i < count; i++) rows[i] = fixed_row(routine, i);
    return count;
}

static void lower_call(Builder *builder, const Routine *routine, const Inst *call) {
    Operand results[FIXED_ROWS], sources[FIXED_ROWS];
    uint32_t result_count = list_rows(routine, results, call->result_count);
    uint32_t source_count = list_rows(routine, sources, call->source_count - 1U);
    send(builder, routine, callee_frame, call->sources + 1, call->source_count - 1U);
    sources[0] = call->sources[0];
    if (sources[0].kind != OPERAND_FUNCTION) {
        sources[0] = fixed_row(routine, source_count);
        build_move(builder, sources[0], call->sources[0]);
    }
    build_inst(builder, call->form, results, result_count, sources, source_count);
    for (uint32_t i = 0; i < call->result_count; i++)
        receive(builder, routine, callee_frame, i, call->results[i]);
}

static void lower_inst(Builder *builder, Inst *inst, void *context) {
    Convention *convention = context;
    Routine *routine = convention->routine;
    IrFunction *function = routine->function;
    if (!function->is_kernel && inst == function->blocks.items[0].insts.items) {
        build_move(builder, convention->return_address, fixed_row(routine, 0));
        for (uint32_t i = 0; function->arguments.items[i] != routine->stack_pointer.index; i++)
            receive(builder, routine, routine->stack_pointer, i,
                    ir_register(function->arguments.items[i]));
    }
    if (inst->form.op == OP_CALL) {
        lower_call(builder, routine, inst);
    } else if (inst->form.op == OP_RETURN) {
        send(builder, routine, routine->stack_pointer, inst->sources, inst->source_count);
        if (convention->return_block == NONE) {
            Builder last = {routine->module, function, .origin = inst->origin};
            last.block = convention->return_block = ir_add_block(routine->module, function);
            Operand rows[FIXED_ROWS];
            uint32_t count = list_rows(routine, rows, inst->source_count);
            rows[0] = convention->return_address;
            build_inst(&last, inst->form, NULL, 0, rows, count);
        }
        build_jump(builder, convention->return_block);
    } else {
        build_append(builder, *inst);
    }
}

// Puts the block's first guarded call behind a branch. What follows it moves to a new block.
static void branch_round_call(Routine *routine, uint32_t index) {
    IrFunction *function = routine->function;
    InstVector insts = function->blocks.items[index].insts;
    uint32_t at = 0;
    while (at < insts.count &&
           !(insts.items[at].form.op == OP_CALL && ir_is_guarded(&insts.items[at])))
        at++;
    if (at == insts.count) return;
    Inst call = insts.items[at];
    uint32_t calling = ir_add_block(routine->module, function);
    uint32_t rest = ir_add_block(routine->module, function);
    Builder builder = {routine->module, function, rest, .origin = call.origin};
    for (uint32_t i = at + 1; i < insts.count; i++) build_append(&builder, insts.items[i]);
    IrBlock *block = &function->blocks.items[index];
    function->blocks.items[rest].successors = block->successors;
    block->successors = (IndexVector){0};
    block->insts.count = at;
    builder.block = index;
    build_branch(&builder, call.guard, calling, rest);
    builder.block = calling;
    build_append(&builder, call)->guard = (Operand){0};
    build_jump(&builder, rest);
}

void lower_calls(Routine *routine) {
    IrFunction *function = routine->function;
    if (function->is_kernel && !routine->callees.count && !routine->program->kernel->has_stack)
        return;
    for (uint32_t i = 0; i < function->blocks.count; i++) branch_round_call(routine, i);
    Convention convention = {routine, ir_add_register(routine->module, function, TYPE_B32), NONE};
    routine->first_fixed = function->registers.count;
    for (uint32_t i = 0; i < FIXED_ROWS; i++) ir_add_register(routine->module, function, TYPE_B32);
    rewrite_routine(routine, lower_inst, &convention);
}

static uint32_t clobbers_of(const Program *program, const IndexVector *callees, RegisterFile file) {
    uint32_t most = 0;
    VECTOR_EACH (index, *callees) most = MAX(most, program->routines[*index]->clobbered[file]);
    return most;
}

uint32_t call_clobbers(const Routine *routine, const Inst *call, RegisterFile file) {
    const Program *program = routine->program;
    if (file == FILE_STACK) return 0;
    if (call->sources[0].kind == OPERAND_FUNCTION)
        return program->routines[call->sources[0].index]->clobbered[file];
    return clobbers_of(program, &program->address_taken, file);
}

static void move_stack(Builder *builder, const Routine *routine, uint32_t bytes) {
    if (routine->function->is_kernel || !bytes) return;
    build_inst(builder, PLAIN(OP_ADD, TYPE_U32), &routine->stack_pointer, 1,
               OPERANDS(routine->stack_pointer, ir_immediate(bytes)));
}

static void place_callee_frame(Builder *builder, Inst *inst, void *context) {
    const Routine *routine = context;
    if (routine->function->is_kernel && inst == routine->function->blocks.items[0].insts.items)
        build_inst(builder, PLAIN(OP_MOV, TYPE_B32), &routine->stack_pointer, 1,
                   OPERANDS(ir_immediate(routine->frame_bytes)));
    if (has_address(inst->form) && inst->sources[0].kind == callee_frame.kind) {
        inst->sources[0] = frame_base(routine);
        inst->offset += routine->frame_bytes;
    }
    if (inst->form.op == OP_CALL) move_stack(builder, routine, routine->frame_bytes);
    build_append(builder, *inst);
    if (inst->form.op == OP_CALL) move_stack(builder, routine, -routine->frame_bytes);
}

// Needs allocated registers, so that the frame has its final size. Steps over it round each call,
// and records what callers need to know.
void lower_finish_frame(Routine *routine) {
    const Program *program = routine->program;
    uint32_t deepest = 0;
    if (routine->callees.count) {
        routine->frame_bytes = (uint32_t)round_up(routine->frame_bytes, program->frame_alignment);
        VECTOR_EACH (index, routine->callees)
            deepest = MAX(deepest, program->routines[*index]->stack_bytes);
    }
    if (routine->first_fixed != NONE) rewrite_routine(routine, place_callee_frame, routine);
    routine->stack_bytes = routine->frame_bytes + deepest;
    for (RegisterFile file = 0; file < FILE_COUNT; file++)
        routine->clobbered[file] =
            MAX(routine->used[file], clobbers_of(program, &routine->callees, file));
}
