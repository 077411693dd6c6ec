// Builds the single-assignment view. Merges go on the iterated dominance frontiers of a register's
// writes. Each register then gets a history, in which any read is one short search.
#include "isa/passes/values.h"

#include "isa/passes/common.h"

// From value number `from` on, the register holds `value`.
typedef struct {
    uint32_t from, value;
} Change;

typedef struct History {
    Change *changes;
    uint32_t count;
    uint32_t passed; // how many changes the last search passed
} History;

typedef struct {
    uint32_t count;       // of writes, and then of merges too
    uint32_t first_block; // that of the first write
    bool needs_merges;
    IndexVector blocks; // those of the other writes
} Writes;

// A large function is far larger than the host's cache, and lies scattered after its first edits.
// So each walk asks early for the instructions that it will come to, and then for their operands.
enum { LOOK_AHEAD = 8 };

static inline void prefetch_operands(const Inst *inst) {
    __builtin_prefetch(inst->results);
    __builtin_prefetch(inst->sources);
}

static inline void prefetch_blocks(const IrFunction *function, const uint32_t *next,
                                   uint32_t left) {
    if (left <= LOOK_AHEAD) return;
    VECTOR_EACH (inst, function->blocks.items[next[LOOK_AHEAD]].insts) __builtin_prefetch(inst);
    VECTOR_EACH (inst, function->blocks.items[next[LOOK_AHEAD / 2]].insts) prefetch_operands(inst);
}

static inline void prefetch_values(const Values *values, uint32_t from) {
    if (values->count - from <= 4 * LOOK_AHEAD) return;
    __builtin_prefetch(values->items[from + 4 * LOOK_AHEAD].inst);
    const Inst *nearer = values->items[from + 2 * LOOK_AHEAD].inst;
    if (nearer) prefetch_operands(nearer);
}

// Most registers need no merge, because their one write dominates every read. In reverse
// postorder, such a write is seen before its reads.
static void note_operands(const Values *values, Writes *writes, uint32_t block, const Inst *inst) {
    for (uint32_t i = 0; i < ir_read_count(inst); i++) {
        const Operand *read = ir_read(inst, i);
        if (!ir_is_register(*read)) continue;
        Writes *entry = &writes[read->index];
        entry->needs_merges |=
            !entry->count || (entry->first_block != block &&
                              !flow_dominates(&values->flow, entry->first_block, block));
    }
    for (uint32_t i = 0; i < inst->result_count; i++) {
        if (!ir_is_register(inst->results[i])) continue;
        Writes *entry = &writes[inst->results[i].index];
        entry->needs_merges |= entry->count || ir_is_guarded(inst);
        if (!entry->count++)
            entry->first_block = block;
        else if (!entry->blocks.count || VECTOR_LAST(entry->blocks) != block)
            VECTOR_PUSH(values->arena, entry->blocks, block);
    }
}

// Also counts the values that instructions have.
static Writes *find_writes(const Values *values, uint32_t *total) {
    Writes *writes = ARENA_NEW(values->arena, Writes, values->register_count);
    VECTOR_EACH (argument, values->function->arguments) writes[*argument].count = 1;
    VECTOR_EACH (block, values->flow.order) {
        prefetch_blocks(values->function, block,
                        values->flow.order.count - values->flow.position[*block]);
        VECTOR_EACH (inst, values->function->blocks.items[*block].insts) {
            note_operands(values, writes, *block, inst);
            *total += MAX(inst->result_count, 1);
        }
    }
    return writes;
}

static IndexVector *find_frontiers(const Values *values) {
    const Flow *flow = &values->flow;
    IndexVector *frontiers = ARENA_NEW(values->arena, IndexVector, values->function->blocks.count);
    VECTOR_EACH (block, flow->order) {
        VECTOR_EACH (from, flow->predecessors[*block]) {
            for (uint32_t up = *from; up != flow->dominator[*block]; up = flow->dominator[up]) {
                if (frontiers[up].count && VECTOR_LAST(frontiers[up]) == *block) break;
                VECTOR_PUSH(values->arena, frontiers[up], *block);
            }
        }
    }
    return frontiers;
}

// The registers that merge at each block.
static IndexVector *place_merges(const Values *values, Writes *writes) {
    uint32_t block_count = values->function->blocks.count;
    const IndexVector *frontiers = find_frontiers(values);
    IndexVector *merges = ARENA_NEW(values->arena, IndexVector, block_count);
    uint32_t *visitor = none_array(values->arena, block_count);
    for (uint32_t holder = 0; holder < values->register_count; holder++) {
        IndexVector *pending = &writes[holder].blocks;
        if (!writes[holder].needs_merges) continue;
        VECTOR_PUSH(values->arena, *pending, writes[holder].first_block);
        while (pending->count) {
            uint32_t block = pending->items[--pending->count];
            if (visitor[block] == holder) continue;
            visitor[block] = holder;
            VECTOR_EACH (meeting, frontiers[block]) {
                if (merges[*meeting].count && VECTOR_LAST(merges[*meeting]) == holder) continue;
                VECTOR_PUSH(values->arena, merges[*meeting], holder);
                VECTOR_PUSH(values->arena, *pending, *meeting);
                writes[holder].count++;
            }
        }
    }
    return merges;
}

static void number_block(Values *values, uint32_t block, const IndexVector *merges) {
    values->blocks[block].first = block ? values->count : 0;
    VECTOR_EACH (holder, *merges)
        values->items[values->count++] =
            (Value){.kind = VALUE_UNREAD_MERGE, .holder = *holder, .block = block};
    VECTOR_EACH (inst, values->function->blocks.items[block].insts) {
        for (uint32_t i = 0; i < MAX(inst->result_count, 1); i++) {
            bool is_kept = i < inst->result_count && ir_is_register(inst->results[i]);
            values->items[values->count++] =
                (Value){VALUE_RESULT, (uint16_t)i, is_kept ? inst->results[i].index : NONE,
                        block,        inst,        NULL};
        }
    }
    values->blocks[block].end = values->count;
}

// Returns, for each block, where the values of the blocks that it dominates end.
static uint32_t *number_values(Values *values, const IndexVector *merges, uint32_t total) {
    const IrFunction *function = values->function;
    const Flow *flow = &values->flow;
    uint32_t *tree_order = ARENA_NEW(values->arena, uint32_t, flow->order.count);
    VECTOR_EACH (block, flow->order) {
        tree_order[flow->tree_enter[*block]] = *block;
        total += merges[*block].count;
    }
    values->items = ARENA_NEW(values->arena, Value, total);
    values->blocks = ARENA_NEW(values->arena, ValueRange, function->blocks.count);
    values->items[values->count++] = (Value){.kind = VALUE_UNDEFINED, .holder = NONE};
    VECTOR_EACH (argument, function->arguments)
        values->items[values->count++] = (Value){.kind = VALUE_ARGUMENT, .holder = *argument};
    for (uint32_t i = 0; i < flow->order.count; i++) {
        prefetch_blocks(function, tree_order + i, flow->order.count - i);
        number_block(values, tree_order[i], &merges[tree_order[i]]);
    }
    uint32_t *ends = ARENA_NEW(values->arena, uint32_t, function->blocks.count);
    VECTOR_EACH (block, flow->order)
        ends[*block] = values->blocks[tree_order[flow->tree_leave[*block] - 1]].end;
    return ends;
}

// Records that the values whose subtrees end by `now` give way to those that they hid.
static uint32_t uncover(const Values *values, History *history, const uint32_t *ends,
                        const uint32_t *hidden, uint32_t now) {
    uint32_t top = history->count ? history->changes[history->count - 1].value : UNDEFINED_VALUE;
    while (top != UNDEFINED_VALUE && ends[values->items[top].block] <= now) {
        history->changes[history->count++] = (Change){ends[values->items[top].block], hidden[top]};
        top = hidden[top];
    }
    return top;
}

static void write_histories(Values *values, const Writes *writes, const uint32_t *ends) {
    values->histories = ARENA_NEW(values->arena, History, values->register_count);
    Change *changes = ARENA_NEW(values->arena, Change, 2 * (size_t)values->count);
    for (uint32_t i = 0; i < values->register_count; i++) {
        values->histories[i].changes = changes;
        changes += 2 * writes[i].count;
    }
    uint32_t *hidden = ARENA_NEW(values->arena, uint32_t, values->count);
    for (uint32_t value = 0; value < values->count; value++) {
        if (values->items[value].holder == NONE) continue;
        History *history = &values->histories[values->items[value].holder];
        hidden[value] = uncover(values, history, ends, hidden, value);
        history->changes[history->count++] = (Change){value + 1, value};
    }
    for (uint32_t i = 0; i < values->register_count; i++)
        uncover(values, &values->histories[i], ends, hidden, values->count);
}

// How many changes have happened by `place`. Most searches end near the last, so this gallops
// outwards from there before it bisects.
static uint32_t count_passed(const History *history, uint32_t place) {
    const Change *changes = history->changes;
    uint32_t low = history->passed, high = low;
    for (uint32_t step = 1; high < history->count && changes[high].from <= place; step *= 2) {
        low = high + 1;
        high = MIN(high + step, history->count);
    }
    for (uint32_t step = 1; low > 0 && changes[low - 1].from > place; step *= 2) {
        high = low - 1;
        low -= MIN(step, low);
    }
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (changes[middle].from <= place)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint32_t values_at(const Values *values, uint32_t at, Operand operand) {
    if (!ir_is_register(operand) || operand.index >= values->register_count) return NONE;
    History *history = &values->histories[operand.index];
    history->passed = count_passed(history, at - values->items[at].result);
    return history->passed ? history->changes[history->passed - 1].value : UNDEFINED_VALUE;
}

uint32_t values_previous(const Values *values, uint32_t result) {
    uint32_t holder = values->items[result].holder;
    return holder == NONE ? UNDEFINED_VALUE : values_at(values, result, ir_register(holder));
}

static void note_read(Values *values, uint32_t value, IndexVector *pending) {
    if (values->items[value].kind != VALUE_UNREAD_MERGE) return;
    values->items[value].kind = VALUE_MERGE;
    VECTOR_PUSH(values->arena, *pending, value);
}

static void connect_merges(Values *values, const Writes *writes) {
    IndexVector pending = {0};
    for (uint32_t value = 0; value < values->count; value++) {
        const Inst *inst = values->items[value].inst;
        prefetch_values(values, value);
        if (!inst) continue;
        if (ir_is_guarded(inst)) note_read(values, values_previous(values, value), &pending);
        for (uint32_t i = 0; !values->items[value].result && i < ir_read_count(inst); i++) {
            Operand read = *ir_read(inst, i);
            if (ir_is_register(read) && writes[read.index].needs_merges)
                note_read(values, values_at(values, value, read), &pending);
        }
    }
    while (pending.count) {
        Value *merge = &values->items[pending.items[--pending.count]];
        const IndexVector *from = &values->flow.predecessors[merge->block];
        merge->inputs = ARENA_NEW(values->arena, uint32_t, from->count);
        for (uint32_t i = 0; i < from->count; i++) {
            uint32_t terminator = values->blocks[from->items[i]].end - 1;
            merge->inputs[i] = values_at(values, terminator, ir_register(merge->holder));
            note_read(values, merge->inputs[i], &pending);
        }
    }
}

Values *values_analyse(IrModule *module, IrFunction *function) {
    Arena *arena = arena_child(module->arena);
    Values *values = ARENA_NEW(arena, Values, 1);
    *values = (Values){.arena = arena,
                       .module = module,
                       .function = function,
                       .flow = flow_analyse(arena, function),
                       .register_count = function->registers.count};
    uint32_t total = 1 + function->arguments.count;
    Writes *writes = find_writes(values, &total);
    const uint32_t *ends = number_values(values, place_merges(values, writes), total);
    write_histories(values, writes, ends);
    connect_merges(values, writes);
    return values;
}

uint32_t values_next_place(const Values *values, uint32_t from) {
    for (; from < values->count; from++) {
        const Value *value = &values->items[from];
        prefetch_values(values, from);
        if (value->inst && !value->result && value->inst->form.op != OP_NOP) return from;
    }
    return NONE;
}

bool values_reach(const Values *values, Operand operand, uint32_t from, uint32_t to) {
    if (!ir_is_register(operand)) return true;
    uint32_t value = values_at(values, from, operand);
    return value != NONE && value == values_at(values, to, operand);
}

Inst *values_writer(const Values *values, uint32_t value) {
    Inst *inst = value == NONE ? NULL : values->items[value].inst;
    return inst && !ir_is_guarded(inst) ? inst : NULL;
}

uint32_t values_original(const Values *values, uint32_t value) {
    for (const Inst *inst; (inst = values_writer(values, value)) && is_copy(inst);) {
        uint32_t source = values_source(values, value, 0);
        if (source == NONE) break;
        value = source;
    }
    return value;
}
