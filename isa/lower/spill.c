// Spill code. A spilled value is put back after each instruction that writes it, and fetched into a
// temporary before one that reads it, unless it has had one lately. The two words of a wide value
// travel together. A constant is made again instead, and so is a load from read-only memory.
#include "isa/lower/allocate.h"

// Where a spilled group lives.
typedef struct Home {
    uint32_t reads, writes; // leaving out copies within the group
    Inst definition;        // the last of those writes
    bool is_remade;         // by running that again
    uint32_t place;         // a general register for a predicate, else an offset in the frame
    struct Home *pair;      // the other word of a wide value, whose place is next to this one's
    Operand temporary;      // has the value,
    uint32_t until;         // up to this instruction
} Home;

typedef struct {
    Arena *arena;
    Routine *routine;
    const Graph *graph;
    RegisterFile file;
    uint32_t reach; // instructions over which a temporary is kept for another reader
    Home *homes;    // by leader
    uint32_t now;   // counts instructions, and leaps where temporaries must end
} Spiller;

bool can_rematerialise(const Inst *inst) {
    if (ir_is_guarded(inst)) return false;
    return inst->form.op == OP_SPECIAL ||
           (inst->form.op == OP_MOV && !ir_is_register(inst->sources[0]));
}

static Home *home_of(const Spiller *spiller, uint32_t index) {
    if (index >= spiller->graph->count) return NULL;
    uint32_t leader = spiller->graph->nodes[index].leader;
    return spiller->graph->nodes[leader].spilled ? &spiller->homes[leader] : NULL;
}

static bool copies_within(const Spiller *spiller, const Inst *inst) {
    return is_plain_copy(inst) && home_of(spiller, inst->results[0].index) &&
           home_of(spiller, inst->results[0].index) == home_of(spiller, inst->sources[0].index);
}

static Operand renew_temporary(const Spiller *spiller, Builder *builder, Home *home) {
    home->until = spiller->now + spiller->reach;
    return home->temporary =
               ir_add_register(builder->module, builder->function,
                               spiller->file == FILE_PREDICATE ? TYPE_PRED : TYPE_B32);
}

static bool is_among(const Spiller *spiller, const Home *home, const Operand *operands,
                     uint32_t count) {
    for (uint32_t i = 0; home && i < count; i++)
        if (ir_is_register(operands[i]) && home_of(spiller, operands[i].index) == home) return true;
    return false;
}

static Home *low_word(Home *home) {
    return home->pair->place < home->place ? home->pair : home;
}

static void remake(Builder *builder, const Home *home, Operand *results, uint32_t count) {
    Inst again = ir_inst_copy(builder->module->arena, &home->definition);
    again.results = arena_copy(builder->module->arena, results, count * sizeof *results);
    again.result_count = (uint8_t)count;
    if (count == 2) again.form.type = TYPE_B64;
    if (again.form.op != OP_LD) again.origin = builder->origin;
    build_append(builder, again);
}

static void fetch(const Spiller *spiller, Builder *builder, Home *home) {
    Operand to = renew_temporary(spiller, builder, home);
    if (home->is_remade) {
        remake(builder, home, &to, 1);
    } else if (spiller->file == FILE_PREDICATE) {
        build_word_to_predicate(builder, to, ir_register(home->place));
    } else {
        build_frame_load(builder, to, frame_base(spiller->routine), home->place);
    }
}

static void fetch_pair(const Spiller *spiller, Builder *builder, Home *low) {
    renew_temporary(spiller, builder, low);
    renew_temporary(spiller, builder, low->pair);
    if (low->is_remade) {
        remake(builder, low, (Operand[]){low->temporary, low->pair->temporary}, 2);
        return;
    }
    build_inst(builder, FORM(OP_LD, TYPE_B64, .space = SPACE_LOCAL),
               OPERANDS(low->temporary, low->pair->temporary),
               OPERANDS(frame_base(spiller->routine)))
        ->offset = low->place;
}

static void put_back(const Spiller *spiller, Builder *builder, const Home *home) {
    if (spiller->file == FILE_PREDICATE)
        build_predicate_to_word(builder, ir_register(home->place), home->temporary);
    else
        build_frame_store(builder, frame_base(spiller->routine), home->place, home->temporary);
}

static void put_back_pair(const Spiller *spiller, Builder *builder, const Home *low) {
    build_inst(builder, FORM(OP_ST, TYPE_B64, .space = SPACE_LOCAL), NULL, 0,
               OPERANDS(frame_base(spiller->routine), low->temporary, low->pair->temporary))
        ->offset = low->place;
}

// A wide value is copied a word at a time, so the other word's copy is about to follow.
static bool needs_pair(const Spiller *spiller, const Home *home, const Inst *reader) {
    if (is_among(spiller, home->pair, reader->sources, reader->source_count)) return true;
    return home->pair && spiller->reach && is_plain_copy(reader) &&
           home->pair->until < spiller->now;
}

static void fetch_sources(const Spiller *spiller, Builder *builder, Inst *inst) {
    EACH_READ (source, inst) {
        Home *home = home_of(spiller, source->index);
        if (!home) continue;
        if (home->until >= spiller->now)
            home->until = spiller->now + spiller->reach;
        else if (needs_pair(spiller, home, inst))
            fetch_pair(spiller, builder, low_word(home));
        else
            fetch(spiller, builder, home);
        source->index = home->temporary.index;
    }
}

static void spill_round(Builder *builder, Inst *inst, void *context) {
    Spiller *spiller = context;
    if (copies_within(spiller, inst)) return;
    bool remade = false, kept = false;
    EACH_WRITTEN (result, inst) {
        const Home *home = home_of(spiller, result->index);
        if (home && home->is_remade) *result = (Operand){0};
        remade |= !ir_is_register(*result);
        kept |= ir_is_register(*result);
    }
    if (remade && !kept) return;
    spiller->now++;
    fetch_sources(spiller, builder, inst);
    const Operand *spilled =
        arena_copy(spiller->arena, inst->results, inst->result_count * sizeof *inst->results);
    EACH_WRITTEN (result, inst) {
        Home *home = home_of(spiller, result->index);
        if (!home) continue;
        if (overwrites(inst, result))
            renew_temporary(spiller, builder, home);
        else
            fetch(spiller, builder, home);
        result->index = home->temporary.index;
    }
    build_append(builder, *inst);
    for (uint32_t i = 0; i < inst->result_count; i++) {
        Home *home = ir_is_register(spilled[i]) ? home_of(spiller, spilled[i].index) : NULL;
        if (!home) continue;
        if (!is_among(spiller, home->pair, spilled, inst->result_count))
            put_back(spiller, builder, home);
        else if (home == low_word(home))
            put_back_pair(spiller, builder, home);
    }
    if (form_effect(inst->form) >= EFFECT_CALL) spiller->now += spiller->reach;
}

// A move or a load of several words is made again a word at a time.
static Inst word_definition(const Inst *inst, const Operand *result) {
    Inst definition = *inst;
    if (inst->form.op == OP_MOV && inst->result_count == 2) {
        definition.form.type = TYPE_B32;
        definition.sources += result - inst->results;
        definition.result_count = definition.source_count = 1;
    } else if (inst->form.op == OP_LD && type_bytes(inst->form.type) >= 4) {
        definition.form.type = TYPE_B32;
        definition.offset += 4 * (result - inst->results);
    }
    return definition;
}

// The registers that are written once in a thread's life, and before any use.
static Bitset find_settled(const Spiller *spiller, const Allocation *allocation) {
    const IrFunction *function = spiller->routine->function;
    Bitset written = bitset_create(spiller->arena, function->registers.count);
    Bitset settled = bitset_create(spiller->arena, function->registers.count);
    if (allocation->flow.irreducible) return settled;
    VECTOR_EACH (index, allocation->lives.in[0]) bitset_add(written, *index);
    VECTOR_EACH (block, allocation->flow.order)
        VECTOR_EACH (inst, function->blocks.items[*block].insts)
            EACH_WRITTEN (result, inst) {
                bool is_only = !bitset_has(written, result->index) && !ir_is_guarded(inst) &&
                               allocation->flow.loop[*block] == NONE;
                (is_only ? bitset_add : bitset_remove)(settled, result->index);
                bitset_add(written, result->index);
            }
    return settled;
}

// ptxas loads a value from read-only memory again, and does not spill it, if it has few readers.
enum { MOST_RELOADS = 2 };

static bool can_reload(const Spiller *spiller, Bitset settled, const Inst *inst) {
    if (inst->form.op != OP_LD || !reads_read_only(inst->form) || type_bytes(inst->form.type) < 4 ||
        !spiller->reach || spiller->routine->program->kernel->has_fibers)
        return false;
    bool is_same = true;
    EACH_WRITTEN (result, inst) is_same &= bitset_has(settled, result->index);
    EACH_READ (source, inst)
        is_same &= bitset_has(settled, source->index) && !home_of(spiller, source->index);
    return is_same;
}

static void find_definitions(const Spiller *spiller, const Allocation *allocation) {
    Bitset settled = find_settled(spiller, allocation);
    // A value that some path leaves undefined has no one definition.
    VECTOR_EACH (index, allocation->lives.in[0])
        if (home_of(spiller, *index)) home_of(spiller, *index)->writes++;
    EACH_INST (inst, spiller->routine->function)
        EACH_READ (source, inst) {
            Home *home = home_of(spiller, source->index);
            if (home && !copies_within(spiller, inst)) home->reads++;
        }
    EACH_INST (inst, spiller->routine->function) {
        EACH_WRITTEN (result, inst) {
            Home *home = home_of(spiller, result->index);
            if (!home || copies_within(spiller, inst)) continue;
            home->is_remade = !home->writes++ &&
                              (can_rematerialise(inst) ||
                               (home->reads <= MOST_RELOADS && can_reload(spiller, settled, inst)));
            home->definition = word_definition(inst, result);
        }
    }
}

static uint32_t take_frame_bytes(Routine *routine, uint32_t bytes) {
    uint32_t place = (uint32_t)round_up(routine->frame_bytes, bytes);
    routine->frame_bytes = place + bytes;
    routine->program->kernel->spill_bytes += bytes;
    return place;
}

// The home of a register that is to come from memory, and has no partner yet.
static Home *single_home(const Spiller *spiller, uint32_t index) {
    Home *home = home_of(spiller, index);
    return home && !home->pair && (!home->is_remade || home->definition.form.op == OP_LD) ? home
                                                                                          : NULL;
}

static void place_pairs(const Spiller *spiller) {
    for (uint32_t i = 0; i < spiller->graph->count; i++) {
        Home *low = single_home(spiller, spiller->graph->nodes[i].low),
             *high = single_home(spiller, i);
        if (!low || !high || low == high || low->is_remade != high->is_remade) continue;
        low->pair = high;
        high->pair = low;
        if (!low->is_remade) low->place = take_frame_bytes(spiller->routine, 8);
        high->place = low->place + 4;
    }
}

static void place_homes(const Spiller *spiller) {
    Routine *routine = spiller->routine;
    place_pairs(spiller);
    for (uint32_t i = 0; i < spiller->graph->count; i++) {
        Home *home = &spiller->homes[i];
        if (!spiller->graph->nodes[i].spilled || home->is_remade || home->pair) continue;
        home->place = spiller->file == FILE_PREDICATE
                          ? ir_add_register(routine->module, routine->function, TYPE_B32).index
                          : take_frame_bytes(routine, 4);
    }
}

void spill_registers(Arena *arena, const Allocation *allocation, const Graph *graph,
                     RegisterFile file, uint32_t reach) {
    Routine *routine = allocation->routine;
    Spiller spiller = {arena, routine, graph, file, reach, ARENA_NEW(arena, Home, graph->count), 0};
    if (file == FILE_UNIFORM) {
        for (uint32_t i = 0; i < graph->count; i++)
            if (home_of(&spiller, i)) routine->function->registers.items[i] = TYPE_B32;
        return;
    }
    find_definitions(&spiller, allocation);
    place_homes(&spiller);
    rewrite_routine(routine, spill_round, &spiller);
}
