// Generators. Each one's body is inlined once into the kernel that steps through it. A step jumps
// to where the body last yielded, and a yield jumps back to that step, so the body's state simply
// stays in registers.
#include "coro/marks.h"
#include "isa/passes.h"

#define STEP_NAME "__heddle_step"
#define YIELD_NAME "__heddle_yield"

// In a kernel. Only recursion makes more.
enum { MOST_GENERATORS = 64 };

typedef struct {
    uint32_t body; // a function
    SlotPlace self;
} Generator;

static bool is_step(const IrModule *module, const Inst *inst) {
    return is_call_to(module, inst, STEP_NAME) && inst->source_count == 4;
}

static bool is_step_or_yield(const IrModule *module, const Inst *inst) {
    return is_step(module, inst) || is_call_to(module, inst, YIELD_NAME);
}

static Generator generator_of(const IrModule *module, const Inst **definitions, const Inst *step) {
    Operand body = symbol_behind(definitions, step->sources[1]);
    SlotPlace self = place_of(definitions, step->sources[2]);
    if (body.kind != OPERAND_FUNCTION || self.slot == NONE)
        ir_refuse(module, step->origin,
                  "a generator must be stepped as a local variable, and not through a pointer that "
                  "is computed, stored or captured");
    return (Generator){body.index, self};
}

static uint32_t find_step(const Builder *builder, const Inst **definitions, Generator wanted,
                          uint32_t block) {
    const InstVector *insts = &builder->function->blocks.items[block].insts;
    for (uint32_t at = 0; at < insts->count; at++) {
        if (!is_step(builder->module, &insts->items[at])) continue;
        Generator found = generator_of(builder->module, definitions, &insts->items[at]);
        if (found.body == wanted.body && found.self.slot == wanted.self.slot &&
            found.self.offset == wanted.self.offset)
            return at;
    }
    return NONE;
}

static void build_switch(Builder *builder, Operand index, IndexVector targets) {
    if (targets.count == 1) {
        build_jump(builder, targets.items[0]);
        return;
    }
    build_inst(builder, PLAIN(OP_SWITCH, TYPE_NONE), NULL, 0, &index, 1);
    builder->function->blocks.items[builder->block].successors = targets;
}

// The two switches between a generator and its steps, and the registers that they read.
typedef struct {
    uint32_t enter, leave;
    Operand state, step;
} Junction;

static void join_steps(Builder *builder, const Inst **definitions, Generator generator,
                       Junction junction) {
    IndexVector returns = {0};
    for (uint32_t block = 0; block < builder->function->blocks.count; block++) {
        uint32_t at = find_step(builder, definitions, generator, block), rest;
        if (at == NONE) continue;
        Inst call = take_call(builder, block, at, &rest);
        build_move(builder, junction.state, call.sources[3]);
        build_move(builder, junction.step, ir_immediate(returns.count));
        build_jump(builder, junction.enter);
        builder->block = ir_add_block(builder->module, builder->function);
        VECTOR_PUSH(builder->module->arena, returns, builder->block);
        if (call.result_count && ir_is_register(call.results[0]))
            build_move(builder, call.results[0], junction.state);
        build_jump(builder, rest);
    }
    builder->block = junction.leave;
    build_switch(builder, junction.step, returns);
}

static void join_yields(Builder *builder, uint32_t start, Junction junction) {
    IndexVector resumes = {0};
    VECTOR_PUSH(builder->module->arena, resumes, start);
    for (uint32_t block = 0; block < builder->function->blocks.count; block++) {
        const InstVector *insts = &builder->function->blocks.items[block].insts;
        uint32_t at = 0, rest;
        while (at < insts->count && !is_call_to(builder->module, &insts->items[at], YIELD_NAME))
            at++;
        if (at == insts->count) continue;
        take_call(builder, block, at, &rest);
        build_move(builder, junction.state, ir_immediate(resumes.count));
        build_jump(builder, junction.leave);
        VECTOR_PUSH(builder->module->arena, resumes, rest);
    }
    builder->block = junction.enter;
    builder->function->blocks.items[junction.enter].insts.count = 0;
    builder->function->blocks.items[junction.enter].successors.count = 0;
    build_switch(builder, junction.state, resumes);
}

static void expand_generator(IrModule *module, IrFunction *kernel, Inst step, Bitset inlined) {
    Arena *scratch = arena_child(module->arena);
    const Inst **definitions = only_definitions(scratch, ir_function_copy(scratch, kernel));
    Generator generator = generator_of(module, definitions, &step);
    Junction junction = {ir_add_block(module, kernel), ir_add_block(module, kernel),
                         ir_add_register(module, kernel, TYPE_B32),
                         ir_add_register(module, kernel, TYPE_B32)};
    Builder builder = {module, kernel, 0, NULL, step.origin};
    join_steps(&builder, definitions, generator, junction);
    arena_destroy(scratch);

    uint32_t start = ir_add_block(module, kernel);
    builder.block = junction.enter;
    build_jump(&builder, start);
    builder.block = start;
    Operand slot = {
        .kind = OPERAND_SLOT, .index = generator.self.slot, .value = generator.self.offset};
    Operand self = build_value(&builder, FORM(OP_CVTA, TYPE_U64, .space = SPACE_LOCAL), &slot, 1);
    Operand body = {.kind = OPERAND_FUNCTION, .index = generator.body};
    build_inst(&builder, step.form, NULL, 0, OPERANDS(body, self));
    build_move(&builder, junction.state, ir_immediate(0));
    build_jump(&builder, junction.leave);
    inline_functions(module, kernel, inlined);
    join_yields(&builder, start, junction);
}

static const Inst *first_step(const IrModule *module, const IrFunction *kernel) {
    EACH_INST (inst, kernel)
        if (is_step(module, inst)) return inst;
    return NULL;
}

static void expand_kernel(IrModule *module, uint32_t index, Bitset inlined) {
    IrFunction *kernel = module->functions.items[index];
    inline_functions(module, kernel, inlined);
    uint32_t count = 0;
    for (const Inst *step; (step = first_step(module, kernel));) {
        if (++count > MOST_GENERATORS)
            ir_refuse(module, step->origin,
                      "a generator cannot step through itself, nor a kernel through more than %d",
                      MOST_GENERATORS);
        expand_generator(module, kernel, *step, inlined);
    }
    EACH_INST (inst, kernel)
        if (ir_callee(module, inst) && bitset_has(inlined, inst->sources[0].index))
            ir_refuse(module, inst->origin,
                      "a function that yields or steps through a generator cannot be recursive");
}

void coro_expand_generators(IrModule *module) {
    if (ir_find_function(module, STEP_NAME) == NONE) return;
    Bitset inlined = functions_reaching(module->arena, module, is_step_or_yield);
    BITSET_EACH (index, inlined)
        if (module->functions.items[index]->is_kernel) expand_kernel(module, index, inlined);
}
