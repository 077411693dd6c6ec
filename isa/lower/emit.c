// Turns allocated, ordered blocks into the kernel's code, constant rows and jump tables.
#include "base/map.h"
#include "isa/lanes.h"
#include "isa/lower/lower.h"

typedef struct {
    Program *program;
    MachineKernel *kernel;
    const Routine *routine;
    VECTOR(Origin) origins;
    Map constants;
    uint32_t first_row[FILE_COUNT];
} Emitter;

static uint16_t constant_row(Emitter *emitter, Operand operand) {
    MachineKernel *kernel = emitter->kernel;
    MachineConstant constant = {CONSTANT_IMMEDIATE, (uint32_t)operand.value};
    if (operand.kind == OPERAND_CONSTANT) constant.kind = operand.index;
    if (constant.kind == CONSTANT_ADDRESS)
        constant.value =
            (uint32_t)(emitter->program->addresses[operand.value / 8] >> operand.value % 8 * 8);
    uint32_t row = map_get(&emitter->constants, &constant, sizeof constant);
    if (row == NONE) {
        row = kernel->constants.count;
        if (row >= CONSTANT_ROW)
            fail_input("kernel '%s' has more than %u different constants", kernel->name, row);
        VECTOR_PUSH(emitter->program->arena, kernel->constants, constant);
        map_put(emitter->program->module->arena, &emitter->constants, &constant, sizeof constant,
                row);
    }
    return (uint16_t)(row | CONSTANT_ROW);
}

static uint16_t register_row(const Emitter *emitter, uint32_t index) {
    const Routine *routine = emitter->routine;
    return (uint16_t)(emitter->first_row[file_of(routine->function, index)] +
                      routine->colours[index]);
}

// A predicate that is read: its number, and whether its complement is meant.
static uint8_t read_predicate(const Emitter *emitter, Operand operand, bool *negated) {
    *negated = operand.negated != (operand.kind == OPERAND_IMMEDIATE && !operand.value);
    return ir_is_register(operand) ? (uint8_t)register_row(emitter, operand.index) : PREDICATE_TRUE;
}

static uint16_t result_row(Emitter *emitter, Operand result) {
    if (ir_is_register(result)) return register_row(emitter, result.index);
    Program *program = emitter->program;
    if (program->sink == NONE) program->sink = emitter->kernel->row_count++;
    return (uint16_t)program->sink;
}

static uint16_t source_row(Emitter *emitter, Operand source) {
    return ir_is_register(source) ? register_row(emitter, source.index)
                                  : constant_row(emitter, source);
}

// Takes a wgmma's sums out of its operands.
static void list_sums(Emitter *emitter, const Inst *inst, MachineInst *code) {
    IndexVector *rows = &emitter->kernel->sum_rows;
    code->target = rows->count;
    code->source_count -= code->result_count;
    code->result_count = 0;
    for (uint32_t i = 0; i < inst->result_count; i++)
        VECTOR_PUSH(emitter->program->arena, *rows, result_row(emitter, inst->results[i]));
    for (uint32_t i = code->source_count; i < inst->source_count; i++)
        VECTOR_PUSH(emitter->program->arena, *rows, source_row(emitter, inst->sources[i]));
}

static void encode_operands(Emitter *emitter, const Inst *inst, MachineInst *code) {
    uint32_t predicates = predicate_operands(code);
    ENSURE(code->result_count + code->source_count <= MACHINE_OPERANDS);
    for (uint32_t i = 0; i < code->result_count; i++) {
        bool is_dropped = !ir_is_register(inst->results[i]) && predicates >> i & 1;
        code->operands[i] = is_dropped ? PREDICATE_SINK : result_row(emitter, inst->results[i]);
    }
    for (uint32_t i = code->result_count; i < code->result_count + code->source_count; i++) {
        Operand source = inst->sources[i - code->result_count];
        bool negated = source.negated;
        if (predicates >> i & 1)
            code->operands[i] = read_predicate(emitter, source, &negated);
        else
            code->operands[i] = source_row(emitter, source);
        code->negated |= (uint16_t)(negated << i);
        code->absolute |= (uint16_t)(source.absolute << i);
    }
}

static MachineInst *emit(Emitter *emitter, const Inst *inst) {
    MachineInst code = {.result_count = (uint8_t)inst->result_count,
                        .source_count = (uint8_t)inst->source_count,
                        .unit = (uint8_t)inst_unit(emitter->routine->function, inst),
                        .scoreboard = NO_SCOREBOARD,
                        .form = inst->form,
                        .offset = inst->form.op == OP_NOP ? 0 : (int32_t)inst->offset,
                        .target = NONE,
                        .join = NONE};
    if (inst->form.op == OP_NOP) {
        code.stall = (uint8_t)(inst->offset >> 8);
        code.delay = (uint8_t)(inst->offset >> 16);
    }
    if (inst->form.op == OP_JOIN_BEGIN) code.join = (uint32_t)inst->offset, code.offset = 0;
    code.guard = read_predicate(emitter, inst->guard, &code.guard_negated);
    if (inst->form.op == OP_WGMMA) list_sums(emitter, inst, &code);
    encode_operands(emitter, inst, &code);
    Effect effect = form_effect(inst->form);
    if (effect == EFFECT_PURE || effect == EFFECT_COLLECTIVE || inst->form.op == OP_MMA ||
        inst->form.op == OP_WGMMA) {
        code.run = lanes_select(&code);
        if (!code.run && inst->form.op != OP_WARP_SYNC)
            ir_refuse(emitter->program->module, inst->origin,
                      "this form of the instruction '%s' is not supported",
                      op_table[inst->form.op].mnemonic);
    }
    VECTOR_PUSH(emitter->program->arena, emitter->kernel->code, code);
    VECTOR_PUSH(emitter->program->arena, emitter->origins, inst->origin);
    return &VECTOR_LAST(emitter->kernel->code);
}

// Sends the lanes that pass `guard` to a block. Targets and joins name blocks until all have pcs.
static void emit_transfer(Emitter *emitter, Operand guard, uint32_t to, uint32_t join,
                          Origin origin) {
    const IrBlock *block = &emitter->routine->function->blocks.items[to];
    Inst inst = {.form = PLAIN(OP_BRANCH, TYPE_NONE), .guard = guard, .origin = origin};
    if (only_ends(block)) {
        inst.form = ir_terminator(block)->form;
        if (inst.form.op == OP_TRAP) inst.origin = ir_terminator(block)->origin;
        emit(emitter, &inst);
    } else {
        MachineInst *code = emit(emitter, &inst);
        code->target = to;
        code->join = join;
    }
}

static void emit_branch(Emitter *emitter, uint32_t index, uint32_t next) {
    const IrBlock *blocks = emitter->routine->function->blocks.items;
    const Inst *branch = ir_terminator(&blocks[index]);
    Operand guard = branch->sources[0];
    uint32_t taken = blocks[index].successors.items[0], other = blocks[index].successors.items[1];
    // An exit needs no jump, and the way that goes back is the likelier.
    bool exits = only_ends(&blocks[taken]), other_exits = only_ends(&blocks[other]);
    bool turns = taken == next || (other != next && other < taken);
    if (exits || other_exits) turns = exits ? !other_exits && other != next : taken == next;
    if (turns) {
        guard.negated = !guard.negated;
        other = taken;
        taken = blocks[index].successors.items[1];
    }
    emit_transfer(emitter, guard, taken, emitter->routine->joins[index], branch->origin);
    VECTOR_LAST(emitter->kernel->code).form.flags |= branch->form.flags & FLAG_UNIFORM;
    if (other != next) emit_transfer(emitter, (Operand){0}, other, NONE, branch->origin);
}

static void emit_terminator(Emitter *emitter, uint32_t index, uint32_t next) {
    const IrBlock *block = &emitter->routine->function->blocks.items[index];
    Inst last = *ir_terminator(block);
    if (last.form.op == OP_BRANCH) {
        emit_branch(emitter, index, next);
    } else if (last.form.op == OP_JUMP) {
        if (block->successors.items[0] != next)
            emit_transfer(emitter, (Operand){0}, block->successors.items[0], NONE, last.origin);
    } else if (last.form.op == OP_SWITCH) {
        last.offset = block->successors.count;
        MachineInst *code = emit(emitter, &last);
        code->target = emitter->kernel->jump_table.count;
        code->join = emitter->routine->joins[index];
        VECTOR_EACH (to, block->successors)
            VECTOR_PUSH(emitter->program->arena, emitter->kernel->jump_table, *to);
    } else {
        last.source_count = last.form.op == OP_RETURN;
        emit(emitter, &last);
    }
}

// Shares the moves, sums and shifts out between the two pipes that can do them. Like ptxas, it
// counts instructions, though a wide product keeps its pipe for longer.
static void balance_pipes(Emitter *emitter, uint32_t first_pc, Bitset flexible) {
    MachineInst *code = emitter->kernel->code.items + first_pc;
    uint32_t load[UNIT_COUNT] = {0}, count = emitter->kernel->code.count - first_pc;
    for (uint32_t i = 0; i < count; i++)
        if (!bitset_has(flexible, i)) load[code[i].unit]++;
    // The multiplier is half of the floating pipe.
    load[UNIT_MULTIPLY] += load[UNIT_MULTIPLY_WIDE] + load[UNIT_FP32];
    BITSET_EACH (i, flexible) {
        code[i].unit = load[UNIT_MULTIPLY] < load[UNIT_INTEGER] ? UNIT_MULTIPLY : UNIT_INTEGER;
        load[code[i].unit]++;
    }
}

static void emit_call(Emitter *emitter, Inst call) {
    call.result_count = 1;
    call.source_count = call.sources[0].kind != OPERAND_FUNCTION;
    MachineInst *code = emit(emitter, &call);
    if (!call.source_count) code->target = call.sources[0].index;
}

static void emit_body(Emitter *emitter, uint32_t index) {
    const Routine *routine = emitter->routine;
    const IrBlock *block = &routine->function->blocks.items[index];
    uint32_t first_pc = emitter->kernel->code.count;
    Bitset flexible = bitset_create(emitter->program->module->arena, block->insts.count);
    for (uint32_t i = 0; i + 1 < block->insts.count; i++) {
        const Inst *inst = &block->insts.items[i];
        if (inst->form.op == OP_CALL)
            emit_call(emitter, *inst);
        else if (emit(emitter, inst)->unit != UNIT_UNIFORM && suits_either_pipe(inst))
            bitset_add(flexible, i);
        if (routine->bank_delays)
            VECTOR_LAST(emitter->kernel->code).delay += routine->bank_delays[index][i];
    }
    balance_pipes(emitter, first_pc, flexible);
}

// The blocks that get code of their own. Branches to one that only ends the thread do so in place.
static IndexVector blocks_with_code(const Routine *routine) {
    Arena *arena = routine->module->arena;
    const IrBlock *blocks = routine->function->blocks.items;
    Bitset in_table = bitset_create(arena, routine->function->blocks.count);
    VECTOR_EACH (index, routine->layout)
        if (ir_terminator(&blocks[*index])->form.op == OP_SWITCH)
            VECTOR_EACH (to, blocks[*index].successors) bitset_add(in_table, *to);
    IndexVector kept = {0};
    VECTOR_EACH (index, routine->layout)
        if (*index == 0 || !only_ends(&blocks[*index]) || bitset_has(in_table, *index))
            VECTOR_PUSH(arena, kept, *index);
    return kept;
}

static void emit_routine(Emitter *emitter, const Routine *routine) {
    MachineKernel *kernel = emitter->kernel;
    uint32_t first_pc = kernel->code.count, first_entry = kernel->jump_table.count;
    uint32_t *pcs = ARENA_NEW(routine->module->arena, uint32_t, routine->function->blocks.count);
    IndexVector blocks = blocks_with_code(routine);
    emitter->routine = routine;
    for (uint32_t i = 0; i < blocks.count; i++) {
        pcs[blocks.items[i]] = kernel->code.count;
        emit_body(emitter, blocks.items[i]);
        emit_terminator(emitter, blocks.items[i],
                        i + 1 < blocks.count ? blocks.items[i + 1] : NONE);
    }
    for (uint32_t pc = first_pc; pc < kernel->code.count; pc++) {
        MachineInst *code = &kernel->code.items[pc];
        if (code->form.op == OP_BRANCH) code->target = pcs[code->target];
        // Each group of lanes runs the join's own instruction before it waits.
        if (code->join != NONE) code->join = pcs[code->join];
        if (code->join != NONE && kernel->code.items[code->join].form.op == OP_JOIN_END)
            code->join++;
        if (code->form.op == OP_CALL && code->source_count) code->join = pc + 1;
    }
    for (uint32_t i = first_entry; i < kernel->jump_table.count; i++)
        kernel->jump_table.items[i] = pcs[kernel->jump_table.items[i]];
}

static void number_rows(Emitter *emitter) {
    const Program *program = emitter->program;
    uint32_t used[FILE_COUNT] = {0};
    VECTOR_EACH (index, program->order) {
        const Routine *routine = program->routines[*index];
        for (RegisterFile file = 0; file < FILE_COUNT; file++)
            used[file] = MAX(used[file], routine->used[file]);
        if (routine->first_fixed != NONE) used[FILE_STACK] = 1;
    }
    emitter->first_row[FILE_PREDICATE] = FIRST_PREDICATE;
    emitter->first_row[FILE_UNIFORM] = used[FILE_GENERAL];
    emitter->first_row[FILE_STACK] = used[FILE_GENERAL] + used[FILE_UNIFORM];
    emitter->kernel->row_count = emitter->first_row[FILE_STACK] + used[FILE_STACK];
}

void emit_program(Program *program) {
    MachineKernel *kernel = program->kernel;
    Emitter emitter = {.program = program, .kernel = kernel};
    number_rows(&emitter);
    IndexVector *entries = &kernel->function_entries;
    while (entries->count < program->module->functions.count)
        VECTOR_PUSH(program->arena, *entries, NONE);
    for (uint32_t i = program->order.count; i-- > 0;) {
        const Routine *routine = program->routines[program->order.items[i]];
        if (!routine->function->is_kernel)
            entries->items[program->order.items[i]] = kernel->code.count;
        emit_routine(&emitter, routine);
    }
    VECTOR_EACH (code, kernel->code)
        if (code->form.op == OP_CALL && !code->source_count)
            code->target = entries->items[code->target];
    // The last rows of a fiber hold operands on their way to or from shared rows.
    kernel->row_count = MAX(kernel->row_count, 1) + (kernel->has_fibers ? PRODUCT_WORDS : 0);
    kernel->origins = emitter.origins.items;
}
