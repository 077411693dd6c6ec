// Constants cost instructions. On sm_90 an instruction has room for one immediate or one uniform
// register, and none for a constant bank. So a launch constant is first loaded into a uniform
// register, or into a general one where the room is taken; a second immediate is moved into one
// too.
//
// The simulator reads constant rows directly, so a uniform load is a nop that names its constant.
#include "base/map.h"
#include "isa/lower/lives.h"

// Where a constant is loaded to. ptxas makes a double's halves again in each block that needs them.
enum { GENERAL, HOISTED_UNIFORM, LOCAL_UNIFORM };

enum {
    PASSING_WORDS = 2, // registers that are left for a constant that is loaded and used at once
    ALWAYS_KEPT = 4,   // instructions from one use of a loaded constant to the next
};

// Has no padding, since it is hashed as bytes.
typedef struct {
    uint32_t kinds[2], values[2];
    uint32_t words, kind;
} Key;

typedef struct {
    uint32_t block, loop; // the loop that it was taken out of, or NONE
    uint32_t last_use;    // in its own block
    Operand registers[2];
} Load;

// A general register that has a uniform one's present value.
typedef struct {
    uint32_t block; // plus 1, or 0
    uint32_t general;
} Copy;

typedef struct {
    Arena *arena;
    Routine *routine;
    Flow flow;
    Pressure pressure;
    uint32_t at;   // the instruction being placed, in its block
    int32_t *room; // for each innermost loop, the general registers that it can spare
    Map latest;    // for a Key, its latest load
    VECTOR(Load) loads;
    Copy *copies;        // for each register
    InstVector *hoisted; // for each block, what goes at its end
} Placer;

static uint32_t before_loop(const Flow *flow, uint32_t loop) {
    return flow->dominator[flow->loops.items[loop].header];
}

// Keeps a load's registers from its last use up to here, if that costs no occupancy.
static bool prolong(const Placer *placer, Load *load, int32_t words) {
    int32_t *live = placer->pressure.before[load->block];
    bool is_near = placer->at <= load->last_use + ALWAYS_KEPT;
    for (uint32_t i = load->last_use + 1; !is_near && i < placer->at; i++)
        if (live[i] + words + PASSING_WORDS > placer->pressure.budget[load->block]) return false;
    for (uint32_t i = load->last_use + 1; i <= placer->at; i++) live[i] += words;
    load->last_use = placer->at;
    return true;
}

static bool is_loaded(const Placer *placer, const Key *key, uint32_t block, Load *load) {
    uint32_t known = map_get(&placer->latest, key, sizeof *key);
    if (known == NONE) return false;
    *load = placer->loads.items[known];
    if (key->kind == HOISTED_UNIFORM) return flow_dominates(&placer->flow, load->block, block);
    if (load->loop != NONE) return load->loop == placer->flow.loop[block];
    return load->block == block &&
           (key->kind != GENERAL ||
            prolong(placer, &placer->loads.items[known], (int32_t)key->words));
}

// A uniform load leaves every loop, and another leaves an innermost one that has room for it.
static Load load_of(Placer *placer, Builder builder, const Operand *words, Key key) {
    const Flow *flow = &placer->flow;
    Load load;
    if (is_loaded(placer, &key, builder.block, &load)) return load;
    load = (Load){.block = builder.block, .loop = NONE, .last_use = placer->at};
    uint32_t loop = flow->loop[builder.block];
    if (key.kind == HOISTED_UNIFORM) {
        while (flow->loop[load.block] != NONE)
            load.block = before_loop(flow, flow->loop[load.block]);
    } else if (key.kind == GENERAL && loop != NONE && placer->room[loop] >= (int32_t)key.words) {
        placer->room[loop] -= (int32_t)key.words;
        load = (Load){.block = before_loop(flow, loop), .loop = loop};
    }
    if (load.block != builder.block) builder.output = &placer->hoisted[load.block];
    if (key.kind != GENERAL) {
        build_nop(&builder, UNIT_UNIFORM, words, 1);
    } else {
        for (uint32_t i = 0; i < key.words; i++)
            load.registers[i] = ir_add_register(builder.module, builder.function, TYPE_B32);
        Form move = PLAIN(OP_MOV, key.words == 2 ? TYPE_B64 : TYPE_B32);
        if (words->kind == OPERAND_CONSTANT) move.space = SPACE_CONST;
        build_inst(&builder, move, load.registers, key.words, words, key.words);
    }
    map_put(placer->arena, &placer->latest, &key, sizeof key, placer->loads.count);
    VECTOR_PUSH(placer->arena, placer->loads, load);
    return load;
}

// One load brings an aligned pair of a bank's words.
static void load_uniform(Placer *placer, const Builder *builder, Operand word) {
    bool in_bank = word.kind == OPERAND_CONSTANT && word.index != CONSTANT_SPECIAL;
    word.negated = word.absolute = false;
    Key key = {{word.kind + 16 * word.index},
               {(uint32_t)word.value & (in_bank ? ~7U : ~0U)},
               1,
               is_immediate(word) ? LOCAL_UNIFORM : HOISTED_UNIFORM};
    load_of(placer, *builder, &word, key);
}

static Key general_key(const Operand *sources, uint32_t words) {
    Key key = {.words = words};
    for (uint32_t i = 0; i < words; i++) {
        key.kinds[i] = sources[i].kind + 16 * sources[i].index;
        key.values[i] = (uint32_t)sources[i].value;
    }
    return key;
}

static void load_general(Placer *placer, const Builder *builder, Operand *sources, uint32_t words) {
    Operand plain[2];
    for (uint32_t i = 0; i < words; i++) {
        plain[i] = sources[i];
        plain[i].negated = plain[i].absolute = false;
    }
    Load load = load_of(placer, *builder, plain, general_key(sources, words));
    for (uint32_t i = 0; i < words; i++) {
        sources[i].kind = OPERAND_REGISTER;
        sources[i].index = load.registers[i].index;
        sources[i].value = 0;
    }
}

static void copy_to_general(Placer *placer, Builder builder, Operand *source) {
    Copy *copy = &placer->copies[source->index];
    if (copy->block != builder.block + 1) {
        Operand general =
            build_value(&builder, PLAIN(OP_MOV, TYPE_B32), OPERANDS(ir_register(source->index)));
        *copy = (Copy){builder.block + 1, general.index};
    }
    source->index = copy->general;
}

// A source of one or two words, none of them in a register, and not zero.
typedef struct {
    Operand *words;
    uint32_t count;
} Constant;

// Whether an immediate here has a field of its own in the instruction.
static bool has_field(const Inst *inst, uint32_t source, uint64_t value) {
    switch (inst->form.op) {
    case OP_LOP3: return source == 3;
    case OP_SHR_ADD: return source == 1;
    case OP_MAD: // as the amount of a shift
        return source == 1 &&
               (suits_either_pipe(inst) || inst->form.source_type == TYPE_OF_SHIFTED);
    case OP_BFE: return source >= 1;
    case OP_BFI: return source >= 2;
    case OP_ATOM:
        if (inst->form.space == SPACE_SHARED && inst->form.mode == MODE_ADD && value == 1)
            return true;
        break;
    default: break;
    }
    if (source && (is_fiber_op(inst->form) || form_has(inst->form, TRAIT_WRITES_SHARED)))
        return true;
    if (has_address(inst->form)) return source == 0 && !has_wide_address(inst->form);
    return form_effect(inst->form) > EFFECT_ATOMIC;
}

static uint32_t list_constants(const Inst *inst, Constant *constants) {
    uint32_t count = 0;
    for (uint32_t i = 0, word = 0; word < inst->source_count; i++) {
        Type type = form_source_type(inst->form, i);
        bool wide = i == 0 && has_address(inst->form) ? has_wide_address(inst->form)
                                                      : type_bytes(type) == 8;
        Operand *first = &inst->sources[word], *last = first + wide;
        word += 1 + wide;
        if (type == TYPE_PRED || ir_is_register(*first) || ir_is_register(*last)) continue;
        if (is_immediate(*first) && is_immediate(*last) &&
            (!(first->value | last->value) || has_field(inst, i, first->value)))
            continue;
        constants[count++] = (Constant){first, 1U + wide};
    }
    return count;
}

bool takes_constant(const Inst *inst) {
    Constant constants[MACHINE_OPERANDS + WGMMA_MOST_SUMS];
    return list_constants(inst, constants);
}

// Leaves one source in uniform registers, unless the room is taken, and copies the others to
// general ones.
static void place_uniform_sources(Placer *placer, const Builder *builder, Inst *inst,
                                  bool is_taken) {
    bool has_left = false;
    for (uint32_t i = 0, word = 0; word < inst->source_count; i++) {
        Operand *first = &inst->sources[word];
        word += type_bytes(form_source_type(inst->form, i)) == 8 ? 2 : 1;
        bool stays = !is_taken && !has_left;
        for (Operand *source = first; source < inst->sources + word; source++) {
            if (!ir_is_register(*source) ||
                file_of(builder->function, source->index) != FILE_UNIFORM)
                continue;
            if (stays)
                has_left = true;
            else
                copy_to_general(placer, *builder, source);
        }
    }
}

// Whether a word of a bank would be loaded in each trip of a loop, for want of a register. It is
// quicker to leave it in a uniform one, and to make an immediate beside it again.
static bool would_load_in_loop(const Placer *placer, const Builder *builder, Constant constant) {
    uint32_t loop = placer->flow.loop[builder->block];
    if (loop == NONE || constant.count > 1 || is_immediate(*constant.words)) return false;
    Key key = general_key(constant.words, 1);
    uint32_t known = map_get(&placer->latest, &key, sizeof key);
    return placer->room[loop] < 1 && (known == NONE || placer->loads.items[known].loop != loop);
}

static void place_constants(Builder *builder, Inst *inst, void *context) {
    Placer *placer = context;
    Constant constants[MACHINE_OPERANDS + WGMMA_MOST_SUMS];
    Effect effect = form_effect(inst->form);
    // Outside loops, a move from a bank is itself the load.
    bool loads = inst->form.op == OP_MOV && inst->sources[0].kind == OPERAND_CONSTANT &&
                 placer->flow.loop[builder->block] == NONE;
    if (loads) inst->form.space = SPACE_CONST;
    uint32_t count = loads || effect >= EFFECT_CALL ? 0 : list_constants(inst, constants);
    uint32_t inside = effect == EFFECT_PURE ? 0 : NONE; // the one that gets the room
    for (uint32_t i = count; inside != NONE && i-- > 0;)
        if (is_immediate(*constants[i].words)) inside = i;
    if (inside != NONE && count == 2 && would_load_in_loop(placer, builder, constants[!inside]) &&
        is_immediate(*constants[inside].words))
        inside = !inside;
    bool all_uniform =
        inst_unit(builder->function, inst) == UNIT_UNIFORM || inst->form.op == OP_WGMMA;
    if (effect == EFFECT_PURE && !all_uniform) place_uniform_sources(placer, builder, inst, count);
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
    EACH_WRITTEN (result, inst) placer->copies[result->index].block = 0;
    build_append(builder, *inst);
}

// What every kernel does first: it fetches its stack pointer, and as it needs them, the descriptor
// of global memory and the base of its block's shared memory.
static void build_prologue(Builder *builder, const Routine *routine) {
    bool uses[SPACE_COUNT] = {0};
    EACH_INST (inst, routine->function) {
        if (has_address(inst->form)) uses[inst->form.space] = true;
        uses[SPACE_SHARED] |= form_has(inst->form, TRAIT_WRITES_SHARED);
    }
    build_nop(builder, UNIT_CONSTANT, NULL, 0);
    if (uses[SPACE_GLOBAL] || uses[SPACE_GENERIC]) build_nop(builder, UNIT_UNIFORM, NULL, 0);
    if (uses[SPACE_LOCAL]) build_nop(builder, UNIT_INTEGER, NULL, 0);
    if (!uses[SPACE_SHARED]) return;
    build_nop(builder, UNIT_SPECIAL, NULL, 0);
    build_nop(builder, UNIT_UNIFORM, NULL, 0);
    build_nop(builder, UNIT_UNIFORM, NULL, 0);
}

static void measure_room(Placer *placer) {
    const Flow *flow = &placer->flow;
    Pressure pressure = placer->pressure = pressure_measure(placer->arena, placer->routine, flow);
    placer->room = ARENA_NEW(placer->arena, int32_t, flow->loops.count);
    for (uint32_t loop = 0; loop < flow->loops.count; loop++) {
        int32_t peak = 0;
        VECTOR_EACH (block, flow->loops.items[loop].blocks) peak = MAX(peak, pressure.peak[*block]);
        placer->room[loop] = pressure.budget[flow->loops.items[loop].header] - peak - PASSING_WORDS;
        if (flow->loops.items[loop].parent != NONE)
            placer->room[flow->loops.items[loop].parent] = 0;
    }
}

void lower_place_constants(Routine *routine) {
    Arena *arena = arena_child(routine->module->arena);
    IrFunction *function = routine->function;
    Placer placer = {arena, routine, flow_analyse(arena, function),
                     .copies = ARENA_NEW(arena, Copy, function->registers.count),
                     .hoisted = ARENA_NEW(arena, InstVector, function->blocks.count)};
    measure_room(&placer);
    VECTOR_EACH (block, placer.flow.order) {
        InstVector output = {0};
        Builder builder = {routine->module, function, *block, &output,
                           function->blocks.items[*block].insts.items[0].origin};
        if (*block == 0 && function->is_kernel) build_prologue(&builder, routine);
        VECTOR_EACH (inst, function->blocks.items[*block].insts) {
            builder.origin = inst->origin;
            placer.at = (uint32_t)(inst - function->blocks.items[*block].insts.items);
            place_constants(&builder, inst, &placer);
        }
        function->blocks.items[*block].insts = output;
    }
    VECTOR_EACH (block, placer.flow.order)
        VECTOR_EACH (inst, placer.hoisted[*block])
            insert_at(routine, *block, function->blocks.items[*block].insts.count - 1, *inst);
    arena_destroy(arena);
}
