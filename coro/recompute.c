// Choosing, at each mark, between saving a value and computing it again from parameters, constants,
// the instance's id and other saved values. The cheapest choice for all values at once is a minimum
// cut between those that are live and those that cannot be computed again.
#include "coro/cut.h"
#include "coro/split.h"

// Costs, in quarters of a plain instruction.
enum { SAVE_WORD = 40, SAVE_HALF = 28, SAVE_PREDICATE = 16, SIMPLE = 4, COSTLY = 48, FREE = 1 };

typedef struct {
    Split *split;
    uint32_t count;   // of registers
    Inst **recipes;   // for each register, its one definition if that can be repeated
    Bitset invariant; // the same wherever it is computed
    Bitset *valid;    // for each block, the recipes that would give the register's value on entry
} Recomputer;

bool can_recompute(const Inst *inst) {
    uint32_t results = 0;
    for (uint32_t i = 0; i < inst->result_count; i++) results += ir_is_register(inst->results[i]);
    switch (form_effect(inst->form)) {
    case EFFECT_PURE:
    case EFFECT_ADDRESS: return results == 1;
    case EFFECT_IDENTITY: return follows_from_id(inst);
    case EFFECT_LOAD:
        // A computed address might be one that the program would never have read.
        return !ir_is_register(inst->sources[0]) && inst->form.order == ORDER_WEAK &&
               (inst->form.space == SPACE_PARAM || inst->form.space == SPACE_CONST);
    default: return false;
    }
}

static uint32_t compute_cost(const Inst *inst) {
    Form form = inst->form;
    uint32_t words = type_bytes(form.type) > 4 || type_bytes(form.source_type) > 4 ? 2 : 1;
    switch (form.op) {
    case OP_MOV:
    case OP_LD:
    case OP_CVTA_TO:
    case OP_PACK:
    case OP_UNPACK: return FREE;
    case OP_DIV:
    case OP_REM:
    case OP_SQRT:
    case OP_RCP: return form.flags & FLAG_APPROX ? 4 * SIMPLE * words : COSTLY * words * words;
    case OP_RSQRT:
    case OP_SIN:
    case OP_COS:
    case OP_LG2:
    case OP_EX2:
    case OP_TANH: return 4 * SIMPLE * words;
    default: return SIMPLE * words;
    }
}

static uint32_t save_cost(Type type) {
    if (type == TYPE_PRED) return SAVE_PREDICATE;
    return type == TYPE_B16 ? SAVE_HALF : SAVE_WORD * type_bytes(type) / 4;
}

static bool sources_within(const Inst *inst, Bitset set) {
    for (uint32_t i = 0; i < inst->source_count; i++)
        if (ir_is_register(inst->sources[i]) && !bitset_has(set, inst->sources[i].index))
            return false;
    return true;
}

static void find_recipes(Recomputer *self) {
    Arena *scratch = self->split->scratch;
    const Inst **definitions = only_definitions(scratch, self->split->body);
    self->recipes = ARENA_NEW(scratch, Inst *, self->count);
    for (uint32_t i = 0; i < self->count; i++) {
        if (!definitions[i] || !can_recompute(definitions[i])) continue;
        Inst copy = ir_inst_copy(scratch, definitions[i]);
        self->recipes[i] = arena_copy(scratch, &copy, sizeof copy);
    }
    self->invariant = bitset_create(scratch, self->count);
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t i = 0; i < self->count; i++) {
            if (!self->recipes[i] || bitset_has(self->invariant, i)) continue;
            if (!sources_within(self->recipes[i], self->invariant)) continue;
            bitset_add(self->invariant, i);
            changed = true;
        }
    }
}

// A recipe holds from its definition until one of its sources changes.
static void step_valid(const Recomputer *self, const IndexVector *users, const Inst *inst,
                       Bitset valid) {
    for (uint32_t i = 0; i < inst->result_count; i++) {
        if (!ir_is_register(inst->results[i])) continue;
        uint32_t written = inst->results[i].index;
        if (bitset_has(self->invariant, written)) continue;
        if (self->recipes[written]) bitset_add(valid, written);
        VECTOR_EACH (user, users[written]) bitset_remove(valid, *user);
    }
}

static void find_valid(Recomputer *self, const Flow *flow) {
    Arena *scratch = self->split->scratch;
    const IrFunction *body = self->split->body;
    IndexVector *users = ARENA_NEW(scratch, IndexVector, self->count);
    for (uint32_t i = 0; i < self->count; i++)
        for (uint32_t k = 0; self->recipes[i] && k < self->recipes[i]->source_count; k++)
            if (ir_is_register(self->recipes[i]->sources[k]))
                VECTOR_PUSH(scratch, users[self->recipes[i]->sources[k].index], i);
    self->valid = ARENA_NEW(scratch, Bitset, body->blocks.count);
    self->valid[0] = bitset_clone(scratch, self->invariant);
    Bitset valid = bitset_create(scratch, self->count);
    for (bool changed = true; changed;) {
        changed = false;
        VECTOR_EACH (index, flow->order) {
            const IrBlock *block = &body->blocks.items[*index];
            bitset_assign(valid, self->valid[*index]);
            VECTOR_EACH (inst, block->insts) step_valid(self, users, inst, valid);
            VECTOR_EACH (next, block->successors) {
                if (!self->valid[*next].words) self->valid[*next] = bitset_clone(scratch, valid);
                changed |= bitset_intersect(self->valid[*next], valid);
            }
        }
    }
}

// Each register has two nodes: it is needed, and it is computed. The source's side is true.
static uint32_t needed_node(uint32_t index) {
    return 2 * index + 2;
}

static uint32_t computed_node(uint32_t index) {
    return 2 * index + 3;
}

enum { SOURCE, SINK };

static Bitset choose(const Recomputer *self, Arena *arena, IndexVector live, Bitset valid) {
    Network network = network_create(arena, needed_node(self->count));
    Bitset visited = bitset_create(arena, self->count);
    IndexVector pending = {0};
    VECTOR_EACH (index, live) {
        network_add(&network, SOURCE, needed_node(*index), UNBOUNDED);
        VECTOR_PUSH(arena, pending, *index);
    }
    while (pending.count) {
        uint32_t index = pending.items[--pending.count];
        if (bitset_has(visited, index)) continue;
        bitset_add(visited, index);
        uint32_t saving = save_cost(self->split->body->registers.items[index]);
        const Inst *recipe = bitset_has(valid, index) ? self->recipes[index] : NULL;
        network_add(&network, needed_node(index), recipe ? computed_node(index) : SINK, saving);
        if (!recipe) continue;
        network_add(&network, computed_node(index), SINK, compute_cost(recipe));
        for (uint32_t i = 0; i < recipe->source_count; i++) {
            Operand source = recipe->sources[i];
            if (!ir_is_register(source)) continue;
            network_add(&network, computed_node(index), needed_node(source.index), UNBOUNDED);
            VECTOR_PUSH(arena, pending, source.index);
        }
    }
    Bitset side = network_cut(&network, SOURCE, SINK);
    Bitset computed = bitset_create(arena, self->count);
    BITSET_EACH (index, visited)
        if (bitset_has(side, computed_node(index))) bitset_add(computed, index);
    return computed;
}

// Appends the recipe of a register that is still to be computed, after those of its sources.
static void emit(const Recomputer *self, uint32_t index, Bitset remaining, InstVector *output) {
    if (!bitset_has(remaining, index)) return;
    bitset_remove(remaining, index);
    Arena *arena = self->split->module->arena;
    Inst inst = ir_inst_copy(arena, self->recipes[index]);
    for (uint32_t i = 0; i < inst.source_count; i++)
        if (ir_is_register(inst.sources[i])) emit(self, inst.sources[i].index, remaining, output);
    for (uint32_t i = 0; i < inst.result_count; i++)
        if (inst.results[i].index != index) inst.results[i] = (Operand){0};
    VECTOR_PUSH(arena, *output, inst);
}

static void recompute_at(const Recomputer *self, const Flow *flow, uint32_t start) {
    Split *split = self->split;
    Arena *arena = arena_child(split->scratch);
    IndexVector live = liveness_analyse(arena, split->body, flow).in[start];
    Bitset remaining = choose(self, arena, live, self->valid[start]);
    InstVector output = {0};
    VECTOR_EACH (index, live) emit(self, *index, remaining, &output);
    prepend_insts(split->module, &split->body->blocks.items[start], &output);
    arena_destroy(arena);
}

// A value that is now computed after a later mark need not be computed before it. Unlike the
// optimiser's pass, this leaves the blocks as they are.
static bool remove_unused(const Split *split, const Flow *flow) {
    Arena *arena = arena_child(split->scratch);
    Liveness liveness = liveness_analyse(arena, split->body, flow);
    Bitset live = bitset_create(arena, split->body->registers.count);
    bool changed = false;
    VECTOR_EACH (index, flow->order) {
        InstVector *insts = &split->body->blocks.items[*index].insts;
        VECTOR_EACH (member, liveness.out[*index]) bitset_add(live, *member);
        uint32_t first_kept = insts->count;
        for (uint32_t at = insts->count; at-- > 0;) {
            const Inst *inst = &insts->items[at];
            bool used = !can_recompute(inst);
            for (uint32_t i = 0; i < inst->result_count; i++)
                used |=
                    ir_is_register(inst->results[i]) && bitset_has(live, inst->results[i].index);
            if (!used) continue;
            liveness_step_back(live, inst);
            insts->items[--first_kept] = *inst;
        }
        VECTOR_EACH (member, liveness.in[*index]) bitset_remove(live, *member);
        changed |= first_kept > 0;
        insts->items += first_kept;
        insts->count -= first_kept;
        insts->capacity -= first_kept;
    }
    arena_destroy(arena);
    return changed;
}

void recompute_values(Split *split) {
    Recomputer self = {.split = split, .count = split->body->registers.count};
    Flow flow = flow_analyse(split->scratch, split->body);
    find_recipes(&self);
    find_valid(&self, &flow);
    // Later marks go first, since what they choose to save is then live at the earlier ones.
    for (uint32_t i = flow.order.count; i-- > 0;) {
        uint32_t subroutine = subroutine_after(split->coroutine, flow.order.items[i]);
        if (subroutine != NONE)
            recompute_at(&self, &flow, split->coroutine->subroutines.items[subroutine].start);
    }
    while (remove_unused(split, &flow)) continue;
}
