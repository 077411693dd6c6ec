// Turns short branches into guards, and two branches to one place into one. Needs words.
//
// The limits were read off ptxas's output for generated arms of every length. Like it, this leaves
// an arm that has an atomic, or guards of its own.
#include <string.h>

#include "isa/lower/lives.h"

// In instructions. The first of two arms counts its jump.
enum {
    LONGEST_ARM = 8,
    LONGEST_UNIFORM_ARM = 6,
    LONGEST_WITH_LOAD = 20, // from global or local memory, which can then start early
    LONGEST_BESIDE_LOAD = 16,
    LONGEST_BEFORE_JUMP = 2, // where a jump over other code would remain
    LONGEST_CONDITION = 5,
};

typedef struct {
    Routine *routine;
    IrBlock *blocks;
    Flow flow;
    Lives lives;
    uint32_t *entries;   // edges into each block
    uint32_t *last_jump; // the last block in the code that jumps to each
    uint32_t *room;      // spare places before each block's first instruction
} Converter;

static bool is_live_into(const Converter *converter, uint32_t block, uint32_t index) {
    return liveness_has(converter->lives.in[block], index);
}

// The instructions that an arm would add, or NONE if it cannot run under `condition`.
static uint32_t cost_of(const IrBlock *arm, Operand condition) {
    uint32_t cost = 0;
    for (const Inst *inst = arm->insts.items; inst != ir_terminator(arm); inst++) {
        bool arrives = form_has(inst->form, TRAIT_MBARRIER) && form_has(inst->form, TRAIT_WRITES);
        if ((form_effect(inst->form) >= EFFECT_ATOMIC && !arrives) || ir_is_guarded(inst) ||
            cost > LONGEST_WITH_LOAD)
            return NONE;
        EACH_WRITTEN (result, inst)
            if (result->index == condition.index) return NONE;
        cost += 1 + padding_of(inst);
    }
    return cost;
}

static bool loads_from_afar(const IrBlock *arm) {
    VECTOR_EACH (inst, arm->insts)
        if (form_effect(inst->form) == EFFECT_LOAD && comes_from_afar(inst->form)) return true;
    return false;
}

// The block after an arm that only the branch enters, or NONE.
static uint32_t after_arm(const Converter *converter, uint32_t arm) {
    const IrBlock *block = &converter->blocks[arm];
    bool simple = converter->entries[arm] == 1 && ir_terminator(block)->form.op == OP_JUMP;
    return simple ? block->successors.items[0] : NONE;
}

// Appends an arm under `condition`. The other lanes go on with what is live into `other`. Work that
// is the same for all lanes needs no guard, unless they would lose a value by it.
static void append_arm(Converter *converter, Builder *builder, uint32_t arm, Operand condition,
                       uint32_t other) {
    const IrBlock *block = &converter->blocks[arm];
    for (Inst *inst = block->insts.items; inst != ir_terminator(block); inst++) {
        bool needs_guard = inst_unit(builder->function, inst) != UNIT_UNIFORM;
        EACH_WRITTEN (result, inst) needs_guard |= is_live_into(converter, other, result->index);
        if (needs_guard) inst->guard = condition;
        EACH_WRITTEN (result, inst)
            if (needs_guard && !is_live_into(converter, other, result->index))
                result->value = RESULT_FRESH;
        build_append(builder, *inst);
    }
    converter->entries[arm] = 0;
}

// Takes the terminator off a block, and gives a builder of what follows instead.
static Builder reopen(const Converter *converter, uint32_t head) {
    IrBlock *block = &converter->blocks[head];
    Origin origin = ir_terminator(block)->origin;
    block->insts.count--;
    block->successors = (IndexVector){0};
    return (Builder){converter->routine->module, converter->routine->function, head,
                     .origin = origin};
}

// Makes the head go on with its join's code. A run of branches is converted from its end, so the
// join is the long part, and grows at its front.
static void absorb_join(Converter *converter, uint32_t head, uint32_t join) {
    IrBlock *block = &converter->blocks[head];
    InstVector front = block->insts, rest = converter->blocks[join].insts;
    uint32_t room = converter->room[join], count = front.count + rest.count;
    if (room < front.count) {
        room = count;
        Inst *moved = ARENA_NEW(converter->routine->module->arena, Inst, room + rest.count) + room;
        rest.items = memcpy(moved, rest.items, rest.count * sizeof *moved);
    }
    block->insts = (InstVector){rest.items - front.count, count, count};
    memcpy(block->insts.items, front.items, front.count * sizeof *front.items);
    block->successors = converter->blocks[join].successors;
    converter->room[head] = room - front.count;
    converter->entries[join] = 0;
}

// Whether the ways of a branch that are not its join are short enough.
static bool arms_fit(const Converter *converter, const Inst *branch, const uint32_t *ways,
                     uint32_t join) {
    const IrBlock *blocks = converter->blocks;
    uint32_t last = converter->last_jump[join];
    for (uint32_t i = 0; i < 2; i++) {
        if (ways[i] == join) continue;
        uint32_t other = ways[!i];
        uint32_t longest = branch->form.flags & FLAG_UNIFORM ? LONGEST_UNIFORM_ARM : LONGEST_ARM;
        if (other != join && loads_from_afar(&blocks[other])) longest = LONGEST_BESIDE_LOAD;
        if (loads_from_afar(&blocks[ways[i]])) longest = LONGEST_WITH_LOAD;
        longest -= other != join && i;
        if (last != ways[i] && last != other) longest = LONGEST_BEFORE_JUMP;
        if (cost_of(&blocks[ways[i]], branch->sources[0]) > longest) return false;
    }
    return true;
}

static bool convert_arms(Converter *converter, uint32_t head) {
    IrBlock *blocks = converter->blocks;
    Operand condition = ir_terminator(&blocks[head])->sources[0];
    uint32_t ways[2] = {blocks[head].successors.items[0], blocks[head].successors.items[1]};
    uint32_t after[2] = {after_arm(converter, ways[0]), after_arm(converter, ways[1])};
    uint32_t join = after[0] == ways[1] || after[0] == after[1] ? after[0] : ways[0];
    if (join == NONE || (after[1] != join && ways[1] != join) || only_ends(&blocks[join]))
        return false;
    if (!arms_fit(converter, ir_terminator(&blocks[head]), ways, join)) return false;

    Builder builder = reopen(converter, head);
    if (ways[0] != join) append_arm(converter, &builder, ways[0], condition, ways[1]);
    if (ways[1] != join) append_arm(converter, &builder, ways[1], complement(condition), join);
    uint32_t *last = &converter->last_jump[join];
    if (*last == ways[0] || *last == ways[1]) *last = head;
    if (--converter->entries[join] > 1)
        build_jump(&builder, join);
    else
        absorb_join(converter, head, join);
    return true;
}

// Whether a block only works out a second condition, and may do so for lanes that go to `shared`.
static bool is_second_test(const Converter *converter, uint32_t index, Operand first,
                           uint32_t shared) {
    const IrBlock *block = &converter->blocks[index];
    if (converter->entries[index] != 1 || ir_terminator(block)->form.op != OP_BRANCH ||
        cost_of(block, first) > LONGEST_CONDITION ||
        (block->successors.items[0] == shared) == (block->successors.items[1] == shared))
        return false;
    for (const Inst *inst = block->insts.items; inst != ir_terminator(block); inst++) {
        if (form_effect(inst->form) != EFFECT_PURE) return false;
        EACH_WRITTEN (result, inst)
            if (is_live_into(converter, shared, result->index)) return false;
    }
    return true;
}

static bool merge_tests(Converter *converter, uint32_t head, uint32_t side) {
    IrBlock *blocks = converter->blocks;
    Operand first = ir_terminator(&blocks[head])->sources[0];
    uint32_t index = blocks[head].successors.items[side],
             shared = blocks[head].successors.items[!side];
    if (only_ends(&blocks[shared]) || !is_second_test(converter, index, first, shared))
        return false;
    IrBlock *test = &blocks[index];
    uint32_t onward = test->successors.items[0] == shared;
    Operand second = ir_terminator(test)->sources[0];
    if (side) first = complement(first);
    if (onward) second = complement(second);
    Builder builder = reopen(converter, head);
    for (uint32_t i = 0; i + 1 < test->insts.count; i++)
        build_append(&builder, test->insts.items[i]);
    converter->entries[index] = 0;
    Operand both = build_value(&builder, PLAIN(OP_AND, TYPE_PRED), OPERANDS(first, second));
    build_branch(&builder, complement(both), shared, test->successors.items[onward]);
    converter->entries[shared]--;
    return true;
}

static bool merge_either_test(Converter *converter, uint32_t head) {
    return merge_tests(converter, head, 0) || merge_tests(converter, head, 1);
}

static bool is_real_branch(const IrBlock *block) {
    const Inst *branch = ir_terminator(block);
    return branch->form.op == OP_BRANCH && ir_is_register(branch->sources[0]) &&
           block->successors.items[0] != block->successors.items[1];
}

static void convert_branches(Routine *routine, bool (*convert)(Converter *, uint32_t head)) {
    Arena *arena = arena_child(routine->module->arena);
    IrFunction *function = routine->function;
    Converter converter = {routine,
                           function->blocks.items,
                           flow_analyse(arena, function),
                           .entries = ARENA_NEW(arena, uint32_t, function->blocks.count),
                           .last_jump = ARENA_NEW(arena, uint32_t, function->blocks.count),
                           .room = ARENA_NEW(arena, uint32_t, function->blocks.count)};
    IndexVector order = order_blocks(arena, function, &converter.flow);
    converter.lives = lives_analyse(arena, function, &converter.flow);
    VECTOR_EACH (index, order) {
        const IndexVector *successors = &converter.blocks[*index].successors;
        VECTOR_EACH (next, *successors) converter.entries[*next]++;
        if (successors->count == 1) converter.last_jump[successors->items[0]] = *index;
    }
    for (uint32_t i = order.count; i-- > 0;)
        if (is_real_branch(&converter.blocks[order.items[i]])) convert(&converter, order.items[i]);
    arena_destroy(arena);
    remove_unreachable_blocks(routine->module, function);
}

void lower_merge_tests(Routine *routine) {
    convert_branches(routine, merge_either_test);
}

void lower_predicate(Routine *routine) {
    convert_branches(routine, convert_arms);
}
