// Gives the two ends of a move one register, where they never hold different live values, and
// removes the move. What copy propagation leaves is mostly the moves that carry a value round a
// loop. Moves in the deepest loops go first.
#include "isa/flow.h"
#include "isa/passes.h"
#include "isa/passes/common.h"

// Only registers that moves connect are compared, and only in groups of up to this many.
enum { LARGEST_GROUP = 64 };

typedef struct {
    Inst *inst;
    uint32_t depth;
} Move;

typedef struct {
    uint32_t *group;      // disjoint sets of connected registers
    IndexVector *members; // of each group's root
    uint64_t *own;        // each register's bit in its group, and after merging, all that it has
    uint64_t *conflicts;
    uint32_t *merged; // disjoint sets of the registers that have become one
    VECTOR(Move) moves;
    uint32_t deepest;
} Coalescer;

static bool is_candidate(const IrFunction *function, const Inst *inst) {
    return is_copy(inst) && has_one_result(inst) &&
           register_type(function, inst->results[0]) == register_type(function, inst->sources[0]);
}

static uint32_t group_of(Arena *arena, Coalescer *coalescer, uint32_t index) {
    uint32_t root = set_root(coalescer->group, index);
    if (!coalescer->members[root].count) VECTOR_PUSH(arena, coalescer->members[root], root);
    return root;
}

static void add_move(Arena *arena, Coalescer *coalescer, Move move) {
    uint32_t left = group_of(arena, coalescer, move.inst->results[0].index);
    uint32_t right = group_of(arena, coalescer, move.inst->sources[0].index);
    IndexVector *members = coalescer->members;
    if (left != right) {
        if (members[left].count + members[right].count > LARGEST_GROUP) return;
        VECTOR_EACH (member, members[right]) VECTOR_PUSH(arena, members[left], *member);
        members[right].count = 0;
        coalescer->group[right] = left;
    }
    VECTOR_PUSH(arena, coalescer->moves, move);
    coalescer->deepest = MAX(coalescer->deepest, move.depth);
}

static void note_write(Coalescer *coalescer, uint32_t written, Bitset live, uint32_t spared) {
    VECTOR_EACH (other, coalescer->members[set_root(coalescer->group, written)]) {
        if (*other == written || *other == spared || !bitset_has(live, *other)) continue;
        coalescer->conflicts[written] |= coalescer->own[*other];
        coalescer->conflicts[*other] |= coalescer->own[written];
    }
}

static void find_conflicts(Arena *arena, Coalescer *coalescer, const IrFunction *function,
                           const Flow *flow) {
    Liveness liveness = liveness_analyse(arena, function, flow);
    Bitset live = bitset_create(arena, function->registers.count);
    VECTOR_EACH (block, flow->order) {
        VECTOR_EACH (index, liveness.out[*block]) bitset_add(live, *index);
        const InstVector *insts = &function->blocks.items[*block].insts;
        for (uint32_t at = insts->count; at-- > 0;) {
            const Inst *inst = &insts->items[at];
            uint32_t spared = is_candidate(function, inst) ? inst->sources[0].index : NONE;
            for (uint32_t i = 0; i < inst->result_count; i++)
                if (ir_is_register(inst->results[i])) bitset_add(live, inst->results[i].index);
            for (uint32_t i = 0; i < inst->result_count; i++)
                if (ir_is_register(inst->results[i]))
                    note_write(coalescer, inst->results[i].index, live, spared);
            liveness_step_back(live, inst);
        }
        // A guarded result that nothing reads is left in the set too.
        VECTOR_EACH (inst, *insts)
            for (uint32_t i = 0; i < inst->result_count; i++)
                if (ir_is_register(inst->results[i])) bitset_remove(live, inst->results[i].index);
        VECTOR_EACH (index, liveness.in[*block]) bitset_remove(live, *index);
    }
    VECTOR_EACH (index, liveness.in[0]) bitset_add(live, *index);
    VECTOR_EACH (argument, function->arguments) bitset_add(live, *argument);
    VECTOR_EACH (argument, function->arguments) note_write(coalescer, *argument, live, NONE);
}

static bool merge_ends(Coalescer *coalescer, const Inst *move) {
    uint32_t to = set_root(coalescer->merged, move->results[0].index);
    uint32_t from = set_root(coalescer->merged, move->sources[0].index);
    if (to == from || coalescer->conflicts[to] & coalescer->own[from]) return false;
    coalescer->merged[from] = to;
    coalescer->own[to] |= coalescer->own[from];
    coalescer->conflicts[to] |= coalescer->conflicts[from];
    return true;
}

static void rename_registers(Coalescer *coalescer, IrFunction *function) {
    VECTOR_EACH (argument, function->arguments) *argument = set_root(coalescer->merged, *argument);
    VECTOR_EACH (block, function->blocks) {
        uint32_t count = 0;
        VECTOR_EACH (inst, block->insts) {
            for (uint32_t i = 0; i < operand_count(inst); i++) {
                Operand *operand = operand_at(inst, i);
                if (ir_is_register(*operand))
                    operand->index = set_root(coalescer->merged, operand->index);
            }
            if (!is_copy(inst) || !operands_equal(inst->results[0], inst->sources[0]))
                block->insts.items[count++] = *inst;
        }
        block->insts.count = count;
    }
}

bool pass_coalesce_moves(IrModule *module, IrFunction *function) {
    Arena *arena = arena_child(module->arena);
    uint32_t count = function->registers.count;
    Coalescer coalescer = {.group = none_array(arena, count),
                           .members = ARENA_NEW(arena, IndexVector, count),
                           .own = ARENA_NEW(arena, uint64_t, count),
                           .conflicts = ARENA_NEW(arena, uint64_t, count),
                           .merged = none_array(arena, count)};
    Flow flow = flow_analyse(arena, function);
    VECTOR_EACH (block, flow.order) {
        uint32_t depth = flow.loop[*block] == NONE ? 0 : flow.loops.items[flow.loop[*block]].depth;
        VECTOR_EACH (inst, function->blocks.items[*block].insts)
            if (is_candidate(function, inst)) add_move(arena, &coalescer, (Move){inst, depth});
    }
    for (uint32_t root = 0; root < count; root++)
        for (uint32_t i = 0; i < coalescer.members[root].count; i++)
            coalescer.own[coalescer.members[root].items[i]] = UINT64_C(1) << i;
    if (coalescer.moves.count) find_conflicts(arena, &coalescer, function, &flow);
    bool changed = false;
    for (uint32_t depth = coalescer.deepest + 1; depth-- > 0;)
        VECTOR_EACH (move, coalescer.moves)
            if (move->depth == depth) changed |= merge_ends(&coalescer, move->inst);
    if (changed) rename_registers(&coalescer, function);
    arena_destroy(arena);
    return changed;
}
