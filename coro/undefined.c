// Keeping undefined values out of frames. For a `return x` inside a loop, compilers carry the
// result round the loop although it is set only on the way out. Liveness cannot see that, but
// following the paths can: those that agree on which registers are undefined are merged, and the
// others are kept apart together with the constants that decide their branches.
#include <string.h>

#include "coro/split.h"

enum { MOST_PATTERNS = 8, MOST_FORKS = 3 }; // for each block

// A register's value is one of these, or a constant below them.
enum { UNDEFINED = 0xfe, UNKNOWN = 0xff };

typedef struct {
    const Split *split;
    uint32_t count; // of registers
    Liveness liveness;
    VECTOR(uint8_t *) * entering; // for each block, the values on each kind of path
    Bitset stale;
} Follower;

static uint8_t value_of(const uint8_t *values, Operand operand) {
    if (is_immediate(operand)) return operand.value < UNDEFINED ? (uint8_t)operand.value : UNKNOWN;
    if (!ir_is_register(operand)) return UNKNOWN;
    uint8_t value = values[operand.index];
    return operand.negated && value < UNDEFINED ? !value : value;
}

// Arithmetic is left alone, so that no loop is followed iteration by iteration.
static uint8_t result_of(const Follower *self, const uint8_t *values, const Inst *inst,
                         uint32_t index) {
    Op op = inst->form.op;
    if (op == OP_MOV) return value_of(values, inst->sources[0]);
    if (op == OP_SELP) {
        uint8_t selector = value_of(values, inst->sources[2]);
        return selector < UNDEFINED ? value_of(values, inst->sources[!selector]) : UNKNOWN;
    }
    if (op != OP_SETP && inst->form.type != TYPE_PRED) return UNKNOWN;
    Operand sources[MOST_OPERANDS], result;
    for (uint32_t i = 0; i < inst->source_count; i++) {
        uint8_t value = value_of(values, inst->sources[i]);
        if (value >= UNDEFINED) return UNKNOWN;
        sources[i] = ir_immediate(value);
    }
    return fold_result(self->split->body, inst, sources, index, &result) ? value_of(values, result)
                                                                         : UNKNOWN;
}

static void step(const Follower *self, uint8_t *values, const Inst *inst) {
    uint8_t runs = ir_is_guarded(inst) ? value_of(values, inst->guard) : 1,
            results[2] = {UNKNOWN, UNKNOWN};
    if (runs == 0) return;
    for (uint32_t i = 0; runs == 1 && i < MIN(inst->result_count, 2); i++)
        if (ir_is_register(inst->results[i])) results[i] = result_of(self, values, inst, i);
    for (uint32_t i = 0; i < inst->result_count; i++)
        if (ir_is_register(inst->results[i]))
            values[inst->results[i].index] = i < 2 ? results[i] : UNKNOWN;
}

static bool same_pattern(IndexVector live, const uint8_t *a, const uint8_t *b) {
    VECTOR_EACH (index, live)
        if ((a[*index] == UNDEFINED) != (b[*index] == UNDEFINED)) return false;
    return true;
}

static void arrive(Follower *self, uint32_t block, const uint8_t *values) {
    Arena *scratch = self->split->scratch;
    IndexVector live = self->liveness.in[block];
    uint8_t *merged = NULL;
    VECTOR_EACH (known, self->entering[block])
        if (same_pattern(live, *known, values)) merged = *known;
    if (!merged && self->entering[block].count == MOST_PATTERNS)
        merged = VECTOR_LAST(self->entering[block]);
    if (!merged) {
        VECTOR_PUSH(scratch, self->entering[block], arena_copy(scratch, values, self->count));
        bitset_add(self->stale, block);
        return;
    }
    VECTOR_EACH (index, live) {
        if (merged[*index] == values[*index] || merged[*index] == UNKNOWN) continue;
        merged[*index] = UNKNOWN;
        bitset_add(self->stale, block);
    }
}

// Whether this unknown predicate goes on to choose an undefined value in the block.
static bool is_worth_forking(const InstVector *insts, uint32_t at, const uint8_t *values,
                             Operand operand) {
    if (!ir_is_register(operand) || values[operand.index] != UNKNOWN) return false;
    for (const Inst *inst = &insts->items[at]; inst < insts->items + insts->count; inst++)
        if (inst->form.op == OP_SELP && ir_is_register(inst->sources[2]) &&
            inst->sources[2].index == operand.index &&
            (value_of(values, inst->sources[0]) == UNDEFINED ||
             value_of(values, inst->sources[1]) == UNDEFINED))
            return true;
    return false;
}

static void follow(Follower *self, const IrBlock *block, uint32_t at, uint8_t *values,
                   uint32_t forks) {
    for (; at < block->insts.count; at++) {
        const Inst *inst = &block->insts.items[at];
        for (uint32_t i = 0; i < inst->source_count && forks < MOST_FORKS; i++) {
            Operand source = inst->sources[i];
            if (!ir_is_register(source) || register_type(self->split->body, source) != TYPE_PRED ||
                !is_worth_forking(&block->insts, at, values, source))
                continue;
            uint8_t *other = arena_copy(self->split->scratch, values, self->count);
            other[source.index] = 0;
            values[source.index] = 1;
            follow(self, block, at, other, ++forks);
        }
        step(self, values, inst);
    }
    const Inst *terminator = ir_terminator(block);
    uint8_t condition =
        terminator->source_count ? value_of(values, terminator->sources[0]) : UNKNOWN;
    uint32_t only = condition < UNDEFINED ? chosen_successor(block, ir_immediate(condition)) : NONE;
    VECTOR_EACH (next, block->successors)
        if (only == NONE || *next == only) arrive(self, *next, values);
}

// Writing a register just after the mark keeps it out of the frame.
static void define_after_mark(const Follower *self, const CoroSubroutine *subroutine) {
    const Split *split = self->split;
    InstVector output = {0};
    Builder builder = {split->module, split->body, 0, &output, subroutine->origin};
    VECTOR_EACH (index, self->liveness.in[subroutine->start]) {
        bool is_undefined = true;
        VECTOR_EACH (values, self->entering[subroutine->start])
            is_undefined &= (*values)[*index] == UNDEFINED;
        if (is_undefined) build_move(&builder, ir_register(*index), ir_immediate(0));
    }
    prepend_insts(split->module, &split->body->blocks.items[subroutine->start], &output);
}

void drop_undefined_values(Split *split) {
    Arena *scratch = split->scratch;
    const IrFunction *body = split->body;
    Flow flow = flow_analyse(scratch, body);
    Follower self = {split, body->registers.count, liveness_analyse(scratch, body, &flow), NULL,
                     bitset_create(scratch, body->blocks.count)};
    if (!self.liveness.in[0].count) return;
    self.entering = ARENA_NEW(scratch, __typeof__(*self.entering), body->blocks.count);
    uint8_t *values = ARENA_NEW(scratch, uint8_t, self.count);
    memset(values, UNDEFINED, self.count);
    arrive(&self, 0, values);
    while (bitset_count(self.stale)) {
        VECTOR_EACH (block, flow.order) {
            if (!bitset_has(self.stale, *block)) continue;
            bitset_remove(self.stale, *block);
            for (uint32_t i = 0; i < self.entering[*block].count; i++) {
                memcpy(values, self.entering[*block].items[i], self.count);
                follow(&self, &body->blocks.items[*block], 0, values, 0);
            }
        }
    }
    for (uint32_t i = 1; i < split->coroutine->subroutines.count; i++)
        define_after_mark(&self, &split->coroutine->subroutines.items[i]);
}
