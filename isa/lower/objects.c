// Notes in each access's origin which shared variable or local slot its address was made from, so
// that the simulator can tell when it strays into another, and the scheduler keeps their order.
#include "isa/lower/lower.h"
#include "isa/passes/common.h"

// What a register holds: one of these, or an address in MachineKernel.objects[n - 1].
enum { UNSET = 0, NUMBER = INT32_MAX - 1, MIXED = INT32_MAX };

typedef struct {
    Routine *routine;
    const uint32_t *slot_offsets;
    uint32_t *symbols, *registers; // what each holds
} Tracer;

static uint32_t add_object(const Tracer *tracer, Operand symbol) {
    Program *program = tracer->routine->program;
    MachineObject object;
    if (symbol.kind == OPERAND_SLOT) {
        object = (MachineObject){NULL, SPACE_LOCAL, tracer->slot_offsets[symbol.index],
                                 tracer->routine->function->slots.items[symbol.index].size};
    } else {
        const IrVariable *variable = &program->module->variables.items[symbol.index];
        if (variable->space != SPACE_SHARED || variable->is_external) return MIXED;
        object =
            (MachineObject){arena_format(program->arena, "%s", variable->name), SPACE_SHARED,
                            (uint32_t)program->addresses[symbol.index], (uint32_t)variable->size};
    }
    VECTOR_PUSH(program->arena, program->kernel->objects, object);
    return program->kernel->objects.count;
}

static uint32_t held_by(const Tracer *tracer, Operand operand) {
    if (ir_is_register(operand)) return tracer->registers[operand.index];
    if (operand.kind != (tracer->slot_offsets ? OPERAND_SLOT : OPERAND_VARIABLE)) return NUMBER;
    uint32_t *known = &tracer->symbols[operand.index];
    if (*known == UNSET) *known = add_object(tracer, operand);
    return *known;
}

static uint32_t either(uint32_t a, uint32_t b) {
    return a == UNSET || a == b ? b : b == UNSET ? a : MIXED;
}

// Whether the result is this source, moved by the others.
static bool is_base(Op op, uint32_t source) {
    if (op == OP_MAD) return source == 2;
    if (op == OP_ADD || op == OP_OR) return true;
    return source == 0 && (op == OP_SUB || op == OP_MOV || op == OP_CVT || op == OP_CVTA);
}

static uint32_t result_of(const Tracer *tracer, const Inst *inst) {
    if (inst->form.op == OP_SELP)
        return either(held_by(tracer, inst->sources[0]), held_by(tracer, inst->sources[1]));
    if (is_access(inst)) return NUMBER;
    uint32_t result = NUMBER;
    for (uint32_t i = 0; i < inst->source_count; i++) {
        uint32_t held = held_by(tracer, inst->sources[i]);
        if (held == UNSET) return UNSET;
        if (held != NUMBER) result = result == NUMBER && is_base(inst->form.op, i) ? held : MIXED;
    }
    return result;
}

static bool spread(const Tracer *tracer) {
    bool changed = false;
    EACH_INST (inst, tracer->routine->function)
        for (const Operand *to = inst->results; to < inst->results + inst->result_count; to++) {
            if (!ir_is_register(*to)) continue;
            uint32_t *held = &tracer->registers[to->index], before = *held;
            *held = either(before, result_of(tracer, inst));
            changed |= *held != before;
        }
    return changed;
}

void name_objects(Routine *routine, const uint32_t *slot_offsets) {
    const IrFunction *function = routine->function;
    bool has_any = slot_offsets ? function->is_kernel && routine->frame_bytes
                                : routine->program->kernel->static_shared_bytes;
    if (!has_any) return;
    Arena *arena = routine->module->arena;
    uint32_t symbols = slot_offsets ? function->slots.count : routine->module->variables.count;
    Tracer tracer = {routine, slot_offsets, ARENA_NEW(arena, uint32_t, symbols),
                     ARENA_NEW(arena, uint32_t, function->registers.count)};
    VECTOR_EACH (argument, function->arguments) tracer.registers[*argument] = NUMBER;
    while (spread(&tracer)) continue;
    EACH_INST (inst, function) {
        // Only an index can stray, and compilers warn of a constant one.
        if (!is_access(inst) || !ir_is_register(inst->sources[0])) continue;
        uint32_t held = held_by(&tracer, inst->sources[0]);
        if (held != UNSET && held < NUMBER) inst->origin.object = held;
    }
}
