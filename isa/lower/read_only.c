// A read-only load may pass stores and barriers, and be made again. But programs that work in place
// often read with __ldg, and ptxas seldom takes those liberties where they would show. So each
// address is traced to the pointers that it was made from. Needs optimised IR.
#include "isa/lower/read_only.h"

#include "base/map.h"

// A set of pointers. Where there are too many, some share a bit.
typedef uint64_t Roots;

// All that come from memory or from a call may be the same.
enum { UNKNOWN_ROOT = 1 };

typedef struct {
    Arena *arena;
    const IrFunction *function;
    Roots *registers;
    Map bits;
    uint32_t count;
} Tracer;

static Roots root_named(Tracer *tracer, OperandKind kind, uint32_t index, uint64_t offset) {
    uint64_t key[] = {kind, index, offset};
    uint32_t bit = map_get(&tracer->bits, key, sizeof key);
    if (bit == NONE) {
        bit = 1 + tracer->count++ % 63;
        map_put(tracer->arena, &tracer->bits, key, sizeof key, bit);
    }
    return (Roots)1 << bit;
}

static Roots roots_of(Tracer *tracer, Operand operand) {
    if (ir_is_register(operand)) return tracer->registers[operand.index];
    return operand.kind == OPERAND_VARIABLE ? root_named(tracer, operand.kind, operand.index, 0)
                                            : 0;
}

static Roots roots_of_result(Tracer *tracer, const Inst *inst, uint32_t result) {
    Op op = inst->form.op;
    if (op == OP_LD && inst->sources[0].kind == OPERAND_PARAMETER)
        return root_named(tracer, OPERAND_PARAMETER, inst->sources[0].index,
                          inst->sources[0].value + (uint64_t)inst->offset + 8ULL * result);
    if (form_effect(inst->form) > EFFECT_ADDRESS) return UNKNOWN_ROOT;
    // What is scaled is an index.
    if (op == OP_MUL || op == OP_SHL) return 0;
    Roots roots = 0;
    for (uint32_t i = op == OP_MAD ? 2 : 0; i < inst->source_count; i++)
        roots |= roots_of(tracer, inst->sources[i]);
    return roots;
}

static bool spread(Tracer *tracer) {
    bool changed = false;
    EACH_INST (inst, tracer->function)
        EACH_WRITTEN (result, inst) {
            if (type_bytes(tracer->function->registers.items[result->index]) != 8) continue;
            Roots roots = roots_of_result(tracer, inst, (uint32_t)(result - inst->results));
            changed |= (roots & ~tracer->registers[result->index]) != 0;
            tracer->registers[result->index] |= roots;
        }
    return changed;
}

static Roots roots_written(Tracer *tracer, const Inst *inst) {
    if (form_has(inst->form, TRAIT_WRITES) && has_wide_address(inst->form))
        return roots_of(tracer, inst->sources[0]);
    Roots roots = 0;
    for (uint32_t i = 0; inst->form.op == OP_CALL && i < inst->source_count; i++)
        roots |= roots_of(tracer, inst->sources[i]);
    return roots;
}

void distrust_written_inputs(Routine *routine) {
    const IrFunction *function = routine->function;
    bool has_any = false;
    EACH_INST (inst, function) has_any |= reads_read_only(inst->form);
    if (!has_any) return;
    Arena *arena = arena_child(routine->module->arena);
    Tracer tracer = {arena, function, ARENA_NEW(arena, Roots, function->registers.count),
                     .count = 0};
    VECTOR_EACH (index, function->arguments)
        if (type_bytes(function->registers.items[*index]) == 8)
            tracer.registers[*index] = root_named(&tracer, OPERAND_REGISTER, *index, 0);
    while (spread(&tracer)) continue;
    Roots written = 0;
    EACH_INST (inst, function) written |= roots_written(&tracer, inst);
    EACH_INST (inst, function)
        if (reads_read_only(inst->form) && roots_of(&tracer, inst->sources[0]) & written)
            inst->form.flags &= (uint16_t)~FLAG_NC;
    arena_destroy(arena);
}
