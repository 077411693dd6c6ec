#include "tests/support/evaluate.h"

#include <string.h>

#include "base/error.h"
#include "isa/lanes.h"

enum { MOST_STEPS = 10000000, MOST_OPERANDS = 8, JUNK = 0xa5 };

// Global memory is where its generic addresses say; the other spaces start at 0.
static const uint64_t global_base = UINT64_C(0x200000000000);

typedef struct {
    Arena *arena;
    const IrModule *module;
    Evaluation *evaluation;
    const uint64_t *variables;
    uint8_t *memory[SPACE_COUNT];
    uint64_t stack;
} Thread;

typedef struct {
    const IrFunction *function;
    uint64_t *registers, *slots;
} Frame;

uint64_t *evaluated_addresses(Arena *arena, const IrModule *module) {
    uint64_t *addresses = ARENA_NEW(arena, uint64_t, module->variables.count);
    uint64_t ends[SPACE_COUNT] = {[SPACE_GLOBAL] = global_base + EVALUATED_BYTES / 2};
    for (uint32_t i = 0; i < module->variables.count; i++) {
        const IrVariable *variable = &module->variables.items[i];
        addresses[i] = round_up(ends[variable->space], variable->alignment);
        ends[variable->space] = addresses[i] + variable->size;
    }
    return addresses;
}

static uint64_t extend(uint64_t bits, Type type) {
    uint32_t spare = type == TYPE_PRED ? 63 : 64 - 8 * type_bytes(type);
    return type_is_signed(type) ? (uint64_t)((int64_t)(bits << spare) >> spare)
                                : bits << spare >> spare;
}

static uint64_t value_of(const Thread *thread, const Frame *frame, Operand operand) {
    switch (operand.kind) {
    case OPERAND_REGISTER: return frame->registers[operand.index] ^ operand.negated;
    case OPERAND_VARIABLE: return thread->variables[operand.index] + operand.value;
    case OPERAND_SLOT: return frame->slots[operand.index] + operand.value;
    case OPERAND_PARAMETER:
        return frame->function->parameters.items[operand.index].offset + operand.value;
    case OPERAND_FUNCTION: return FUNCTION_BASE + operand.index;
    default: return operand.value;
    }
}

static void assign(const Frame *frame, Operand result, uint64_t bits) {
    if (ir_is_register(result))
        frame->registers[result.index] =
            extend(bits, frame->function->registers.items[result.index]);
}

static uint64_t window_of(Space space) {
    return space == SPACE_GLOBAL ? 0 : (uint64_t)WINDOW_OF(space) << 32;
}

static uint8_t *locate(const Thread *thread, Space space, uint64_t address, uint32_t bytes) {
    if (space == SPACE_GENERIC)
        space = address >= global_base ? SPACE_GLOBAL : (Space)((address >> 32) - WINDOW_OF(0));
    uint64_t offset = space == SPACE_GLOBAL ? address - global_base : (uint32_t)address;
    ENSURE(space < SPACE_COUNT && offset <= EVALUATED_BYTES - bytes && offset % bytes == 0);
    return thread->memory[space] + offset;
}

static void access_memory(const Thread *thread, const Frame *frame, const Inst *inst,
                          const uint64_t *sources) {
    uint32_t bytes = type_bytes(inst->form.type);
    uint32_t count = inst->form.op == OP_ST ? inst->source_count - 1U : inst->result_count;
    uint8_t *place = locate(thread, inst->form.space, sources[0] + inst->offset, bytes * count);
    for (uint32_t i = 0; i < count; i++, place += bytes) {
        uint64_t old = 0;
        memcpy(&old, place, bytes);
        uint64_t fresh = inst->form.op == OP_ST ? sources[1 + i] : old;
        if (inst->form.op == OP_ATOM) fresh = lanes_atomic(inst->form, old, sources[1], sources[2]);
        if (inst->form.op != OP_ST) assign(frame, inst->results[i], extend(old, inst->form.type));
        memcpy(place, &fresh, bytes);
    }
}

static void compute(const Frame *frame, const Inst *inst, const uint64_t *sources) {
    Operand immediates[MOST_OPERANDS];
    uint64_t results[MOST_OPERANDS];
    Inst copy = *inst;
    copy.sources = immediates;
    copy.guard = (Operand){0};
    for (uint32_t i = 0; i < inst->source_count; i++) {
        uint32_t bytes = type_bytes(form_source_type(inst->form, i));
        immediates[i] =
            ir_immediate(extend(sources[i], bytes ? type_of(KIND_BITS, bytes) : TYPE_PRED));
    }
    ENSURE(lanes_fold(&copy, results));
    for (uint32_t i = 0; i < inst->result_count; i++)
        assign(frame, inst->results[i], extend(results[i], form_result_type(inst->form, i)));
}

// The thread is alone in its warp and its block.
static uint64_t lone_result(const Thread *thread, const Inst *inst, const uint64_t *sources) {
    uint32_t lane = thread->evaluation->thread % WARP_SIZE;
    switch (inst->form.op) {
    case OP_CVTA: return sources[0] + window_of(inst->form.space);
    case OP_CVTA_TO: return sources[0] - window_of(inst->form.space);
    case OP_ACTIVEMASK: return 1U << lane;
    case OP_SHFL:
    case OP_REDUX: return sources[0];
    default: ENSURE(inst->form.op == OP_SPECIAL);
    }
    if (inst->offset == SPECIAL_LANEID) return lane;
    if (inst->offset == SPECIAL_LANEMASK_LT) return (1U << lane) - 1;
    ENSURE(inst->offset == SPECIAL_TID_X);
    return thread->evaluation->thread;
}

static void run_function(Thread *thread, const IrFunction *function, uint64_t *passed);

static void run_inst(Thread *thread, const Frame *frame, const Inst *inst, uint64_t *sources) {
    Effect effect = form_effect(inst->form);
    if (effect == EFFECT_PURE) {
        compute(frame, inst, sources);
    } else if (effect >= EFFECT_LOAD && effect <= EFFECT_ATOMIC) {
        access_memory(thread, frame, inst, sources);
    } else if (effect == EFFECT_CALL) {
        run_function(thread, thread->module->functions.items[sources[0] - FUNCTION_BASE],
                     sources + 1);
        for (uint32_t i = 0; i < inst->result_count; i++)
            assign(frame, inst->results[i], sources[1 + i]);
    } else if (inst->result_count) {
        assign(frame, inst->results[0], lone_result(thread, inst, sources));
    }
}

// `passed` holds the arguments, and then the results.
static void run_function(Thread *thread, const IrFunction *function, uint64_t *passed) {
    thread->evaluation->calls += !function->blocks.count;
    Frame frame = {function, ARENA_NEW(thread->arena, uint64_t, function->registers.count),
                   ARENA_NEW(thread->arena, uint64_t, function->slots.count)};
    for (uint32_t i = 0; i < function->registers.count; i++)
        assign(&frame, ir_register(i), scramble(i));
    for (uint32_t i = 0; i < function->arguments.count; i++)
        assign(&frame, ir_register(function->arguments.items[i]), passed[i]);
    uint64_t stack = thread->stack;
    for (uint32_t i = 0; i < function->slots.count; i++) {
        frame.slots[i] = round_up(thread->stack, function->slots.items[i].alignment);
        thread->stack = frame.slots[i] + function->slots.items[i].size;
    }
    for (const IrBlock *block = function->blocks.items; block && function->blocks.count;) {
        uint64_t sources[MOST_OPERANDS] = {0};
        VECTOR_EACH (inst, block->insts) {
            ENSURE(++thread->evaluation->steps < MOST_STEPS && inst->source_count <= MOST_OPERANDS);
            for (uint32_t i = 0; i < inst->source_count; i++)
                sources[i] = value_of(thread, &frame, inst->sources[i]);
            if (!ir_is_guarded(inst) || value_of(thread, &frame, inst->guard))
                run_inst(thread, &frame, inst, sources);
        }
        const Inst *last = ir_terminator(block);
        if (last->form.op == OP_RETURN)
            memcpy(passed, sources, last->source_count * sizeof *sources);
        uint64_t way = last->form.op == OP_BRANCH ? !sources[0]
                       : last->source_count       ? sources[0]
                                                  : 0;
        if (!block->successors.count) break;
        ENSURE(way < block->successors.count);
        block = &function->blocks.items[block->successors.items[way]];
    }
    thread->stack = stack;
}

void evaluate_kernel(const IrModule *module, const IrFunction *kernel, uint32_t number,
                     Evaluation *evaluation) {
    Arena *arena = arena_child(module->arena);
    Thread thread = {arena, module, evaluation, evaluated_addresses(arena, module), {0}, 0};
    for (Space space = 0; space < SPACE_COUNT; space++)
        thread.memory[space] =
            memset(ARENA_NEW(arena, uint8_t, EVALUATED_BYTES), JUNK, EVALUATED_BYTES);
    thread.memory[SPACE_GLOBAL] = evaluation->global;
    memcpy(thread.memory[SPACE_PARAM], &global_base, sizeof global_base);
    memcpy(thread.memory[SPACE_PARAM] + sizeof global_base, &number, sizeof number);
    for (uint32_t i = 0; i < module->variables.count; i++) {
        const IrVariable *variable = &module->variables.items[i];
        if (variable->initial)
            memcpy(locate(&thread, variable->space, thread.variables[i], 1), variable->initial,
                   variable->size);
    }
    run_function(&thread, kernel, (uint64_t[MOST_OPERANDS]){0});
    arena_destroy(arena);
}
