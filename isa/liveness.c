// Liveness, one register at a time: a walk back from its reads to the blocks that overwrite it.
// The cost follows the sizes of the live sets, not the number of registers.
#include "isa/flow.h"

typedef struct {
    uint32_t block, next;
    bool read, overwritten; // `read`: before it is overwritten
} Mention;

typedef struct {
    VECTOR(Mention) mentions; // the first is unused, so that 0 ends a list
    uint32_t *latest;         // each register's list
} Mentions;

static Mention *mention(Arena *arena, Mentions *all, uint32_t index, uint32_t block) {
    uint32_t latest = all->latest[index];
    if (all->mentions.items[latest].block != block) {
        all->latest[index] = all->mentions.count;
        VECTOR_PUSH(arena, all->mentions, (Mention){.block = block, .next = latest});
    }
    return &all->mentions.items[all->latest[index]];
}

static Mentions find_mentions(Arena *arena, const IrFunction *function, const Flow *flow,
                              WriteTest *overwrites) {
    Mentions all = {.latest = ARENA_NEW(arena, uint32_t, function->registers.count)};
    VECTOR_PUSH(arena, all.mentions, (Mention){.block = NONE});
    VECTOR_EACH (block, flow->order) {
        VECTOR_EACH (inst, function->blocks.items[*block].insts) {
            for (uint32_t i = 0; i < ir_read_count(inst); i++) {
                const Operand *source = ir_read(inst, i);
                if (!ir_is_register(*source)) continue;
                Mention *entry = mention(arena, &all, source->index, *block);
                entry->read |= !entry->overwritten;
            }
            for (uint32_t i = 0; i < inst->result_count; i++) {
                const Operand *result = &inst->results[i];
                if (ir_is_register(*result) && overwrites(inst, result))
                    mention(arena, &all, result->index, *block)->overwritten = true;
            }
        }
    }
    return all;
}

static bool add_last(Arena *arena, IndexVector *set, uint32_t index) {
    if (set->count && VECTOR_LAST(*set) == index) return false;
    VECTOR_PUSH(arena, *set, index);
    return true;
}

Liveness liveness_analyse_with(Arena *arena, const IrFunction *function, const Flow *flow,
                               WriteTest *overwrites) {
    uint32_t blocks = function->blocks.count;
    Liveness lives = {ARENA_NEW(arena, IndexVector, blocks), ARENA_NEW(arena, IndexVector, blocks)};
    Mentions all = find_mentions(arena, function, flow, overwrites);
    uint32_t *overwritten = ARENA_NEW(arena, uint32_t, blocks); // holds the register, plus 1
    uint32_t *pending = ARENA_NEW(arena, uint32_t, blocks);
    for (uint32_t index = 0; index < function->registers.count; index++) {
        uint32_t count = 0;
        for (uint32_t at = all.latest[index]; at; at = all.mentions.items[at].next) {
            const Mention *entry = &all.mentions.items[at];
            if (entry->overwritten) overwritten[entry->block] = index + 1;
            if (entry->read && add_last(arena, &lives.in[entry->block], index))
                pending[count++] = entry->block;
        }
        while (count) {
            uint32_t block = pending[--count];
            VECTOR_EACH (before, flow->predecessors[block])
                if (add_last(arena, &lives.out[*before], index) &&
                    overwritten[*before] != index + 1 && add_last(arena, &lives.in[*before], index))
                    pending[count++] = *before;
        }
    }
    return lives;
}

static bool is_unguarded(const Inst *inst, const Operand *result) {
    (void)result;
    return !ir_is_guarded(inst);
}

Liveness liveness_analyse(Arena *arena, const IrFunction *function, const Flow *flow) {
    return liveness_analyse_with(arena, function, flow, is_unguarded);
}

bool liveness_has(IndexVector live, uint32_t index) {
    uint32_t low = 0, high = live.count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (live.items[middle] == index) return true;
        if (live.items[middle] < index)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

void liveness_step_back(Bitset live, const Inst *inst) {
    if (!ir_is_guarded(inst))
        for (uint32_t i = 0; i < inst->result_count; i++)
            if (ir_is_register(inst->results[i])) bitset_remove(live, inst->results[i].index);
    for (uint32_t i = 0; i < ir_read_count(inst); i++)
        if (ir_is_register(*ir_read(inst, i))) bitset_add(live, ir_read(inst, i)->index);
}
