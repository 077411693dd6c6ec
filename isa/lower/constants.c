// Constants cost instructions. On sm_90 an instruction has room for one immediate or one uniform
// register, and none for a constant bank. So a launch constant is first loaded into a uniform
// register, or into a general one where the room is taken; a second immediate is moved into one
// too.
//
// The simulator reads constant rows directly, so a uniform load is a nop that names its constant.
#include "base/map.h"
#include "isa/lower/lower.h"

// A loop longer than this loads again rather than holding a general register throughout.
enum { LONGEST_HOLDING_LOOP = 160 };

// Has no padding, since it is hashed as bytes.
typedef struct {
    uint32_t kinds[2], values[2];
    uint32_t words, is_uniform;
} Key;

typedef struct {
    uint32_t block;
    Operand registers[2];
} Load;

typedef struct {
    Arena *arena;
    Routine *routine;
    Flow flow;
    uint32_t *loop_sizes;
    Map latest; // for a Key, its latest load
    VECTOR(Load) loads;
    InstVector *hoisted; // for each block, what goes at its end
} Placer;

static uint32_t place_for(const Placer *placer, uint32_t block, bool is_uniform) {
    const Flow *flow = &placer->flow;
    for (uint32_t loop = flow->loop[block]; loop != NONE; loop = flow->loops.items[loop].parent) {
        if (!is_uniform && placer->loop_sizes[loop] > LONGEST_HOLDING_LOOP) break;
        block = flow->dominator[flow->loops.items[loop].header];
        if (!is_uniform) break;
    }
    return block;
}

static Load load_of(Placer *placer, Builder builder, const Operand *words, Key key) {
    uint32_t place = place_for(placer, builder.block, key.is_uniform);
    uint32_t known = map_get(&placer->latest, &key, sizeof key);
    if (known != NONE) {
        Load load = placer->loads.items[known];
        if (load.block == place ||
            (key.is_uniform && flow_dominates(&placer->flow, load.block, place)))
            return load;
    }
    if (place != builder.block) builder.output = &placer->hoisted[place];
    Load load = {.block = place};
    if (key.is_uniform) {
        build_nop(&builder, UNIT_UNIFORM, words, 1);
    } else {
        for (uint32_t i = 0; i < key.words; i++)
            load.registers[i] = ir_add_register(builder.module, builder.function, TYPE_B32);
        build_inst(&builder, PLAIN(OP_MOV, key.words == 2 ? TYPE_B64 : TYPE_B32), load.registers,
                   key.words, words, key.words);
    }
    map_put(placer->arena, &placer->latest, &key, sizeof key, placer->loads.count);
    VECTOR_PUSH(placer->arena, placer->loads, load);
    return load;
}

// One load brings an aligned pair of a bank's words.
static void load_uniform(Placer *placer, const Builder *builder, Operand word) {
    bool in_bank = word.kind == OPERAND_CONSTANT && word.index != CONSTANT_SPECIAL;
    word.negated = word.absolute = false;
    Key key = {
        {word.kind + 16 * word.index}, {(uint32_t)word.value & (in_bank ? ~7U : ~0U)}, 1, true};
    load_of(placer, *builder, &word, key);
}

static void load_general(Placer *placer, const Builder *builder, Operand *sources, uint32_t words) {
    Operand plain[2];
    Key key = {.words = words};
    for (uint32_t i = 0; i < words; i++) {
        plain[i] = sources[i];
        plain[i].negated = plain[i].absolute = false;
        key.kinds[i] = plain[i].kind + 16 * plain[i].index;
        key.values[i] = (uint32_t)plain[i].value;
    }
    Load load = load_of(placer, *builder, plain, key);
    for (uint32_t i = 0; i < words; i++) {
        sources[i].kind = OPERAND_REGISTER;
        sources[i].index = load.registers[i].index;
        sources[i].value = 0;
    }
}

// A source of one or two words, none of them in a register, and not zero.
typedef struct {
    Operand *words;
    uint32_t count;
} Constant;

static uint32_t list_constants(const Inst *inst, Constant *constants) {
    uint32_t count = 0;
    for (uint32_t i = 0, word = 0; word < inst->source_count; i++) {
        Type type = form_source_type(inst->form, i);
        bool is_address = i == 0 && has_address(inst->form);
        uint32_t width =
            (is_address ? has_wide_address(inst->form) : type_bytes(type) == 8) ? 2 : 1;
        Operand *first = &inst->sources[word], *last = first + width - 1;
        word += width;
        if (type == TYPE_PRED || ir_is_register(*first) || ir_is_register(*last)) continue;
        if (is_immediate(*first) && is_immediate(*last) && !first->value && !last->value) continue;
        // These immediates have fields of their own.
        bool in_field =
            (is_address && width == 1) || (inst->form.op == OP_LOP3 && i == 3) ||
            ((inst->form.op == OP_BFE || inst->form.op == OP_BFI || inst->form.op == OP_SHR_ADD) &&
             type == TYPE_U32 && i > 0 && (inst->form.op != OP_SHR_ADD || i == 1)) ||
            form_effect(inst->form) > EFFECT_ATOMIC;
        if (!in_field || !is_immediate(*first)) constants[count++] = (Constant){first, width};
    }
    return count;
}

static void place_constants(Builder *builder, Inst *inst, void *context) {
    Placer *placer = context;
    Constant constants[MACHINE_OPERANDS];
    Effect effect = form_effect(inst->form);
    bool exempt = inst->form.op == OP_MOV || effect >= EFFECT_CALL;
    uint32_t count = exempt ? 0 : list_constants(inst, constants);
    uint32_t inside = effect == EFFECT_PURE ? 0 : NONE; // the one that gets the room
    for (uint32_t i = count; inside != NONE && i-- > 0;)
        if (is_immediate(*constants[i].words)) inside = i;
    bool all_uniform = inst_unit(builder->function, inst) == UNIT_UNIFORM;
    for (uint32_t i = 0; i < count; i++) {
        Operand *words = constants[i].words;
        // A double fits only if its low word is zero.
        bool fits = is_immediate(*words) && (inst->form.type != TYPE_F64 || !words->value);
        if (i != inside && !all_uniform)
            load_general(placer, builder, words, constants[i].count);
        else if (!fits)
            for (uint32_t j = 0; j < constants[i].count; j++)
                load_uniform(placer, builder, words[j]);
    }
    build_append(builder, *inst);
}

// What every kernel does first: it fetches its stack pointer, and as it needs them, the descriptor
// of global memory and the base of its block's shared memory.
static void build_prologue(Builder *builder, const Routine *routine) {
    bool uses[SPACE_COUNT] = {0};
    EACH_INST (inst, routine->function)
        if (has_address(inst->form)) uses[inst->form.space] = true;
    build_nop(builder, UNIT_CONSTANT, NULL, 0);
    if (uses[SPACE_GLOBAL] || uses[SPACE_GENERIC]) build_nop(builder, UNIT_UNIFORM, NULL, 0);
    if (uses[SPACE_LOCAL]) build_nop(builder, UNIT_INTEGER, NULL, 0);
    if (!uses[SPACE_SHARED]) return;
    build_nop(builder, UNIT_SPECIAL, NULL, 0);
    build_nop(builder, UNIT_UNIFORM, NULL, 0);
    build_nop(builder, UNIT_UNIFORM, NULL, 0);
}

void lower_place_constants(Routine *routine) {
    Arena *arena = arena_child(routine->module->arena);
    IrFunction *function = routine->function;
    Placer placer = {arena, routine, flow_analyse(arena, function),
                     .hoisted = ARENA_NEW(arena, InstVector, function->blocks.count)};
    placer.loop_sizes = ARENA_NEW(arena, uint32_t, placer.flow.loops.count);
    for (uint32_t loop = 0; loop < placer.flow.loops.count; loop++)
        VECTOR_EACH (block, placer.flow.loops.items[loop].blocks)
            placer.loop_sizes[loop] += function->blocks.items[*block].insts.count;
    VECTOR_EACH (block, placer.flow.order) {
        InstVector output = {0};
        Builder builder = {routine->module, function, *block, &output,
                           function->blocks.items[*block].insts.items[0].origin};
        if (*block == 0 && function->is_kernel) build_prologue(&builder, routine);
        VECTOR_EACH (inst, function->blocks.items[*block].insts) {
            builder.origin = inst->origin;
            place_constants(&builder, inst, &placer);
        }
        function->blocks.items[*block].insts = output;
    }
    VECTOR_EACH (block, placer.flow.order)
        VECTOR_EACH (inst, placer.hoisted[*block])
            insert_at(routine, *block, function->blocks.items[*block].insts.count - 1, *inst);
    arena_destroy(arena);
}
