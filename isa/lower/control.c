// Control codes for finished machine code. A result of variable latency is counted by a scoreboard,
// which whatever reads or overwrites it waits for, on every path. The rest are covered by stalls.
#include <string.h>

#include "isa/lower/lower.h"
#include "isa/successors.h"

// Rows and predicates as one range of places.
typedef struct {
    uint16_t *items;
    uint16_t written, count; // the written ones come first
} Places;

typedef struct {
    Arena *arena;
    const MachineTarget *target;
    MachineKernel *kernel;
    Places *places; // for each pc
    uint32_t place_count;
    uint32_t sink; // nothing waits to write this row
} Coder;

// How far ahead a result's first use is looked for.
enum { HORIZON = 256 };

// A wgmma's sums only count as read, since it is wgmma.wait_group that waits for its results.
static Places places_of(const Coder *coder, const MachineInst *inst) {
    IndexVector sums = sum_rows_of(coder->kernel, inst);
    Places places = {.items = ARENA_NEW(coder->arena, uint16_t, MACHINE_OPERANDS + 1 + sums.count)};
    uint32_t predicates = predicate_operands(inst);
    for (uint32_t i = 0; i < inst->result_count + inst->source_count; i++) {
        uint16_t operand = inst->operands[i];
        bool predicate = predicates >> i & 1;
        if (predicate ? operand < FIRST_PREDICATE
                      : operand & CONSTANT_ROW || operand == coder->sink)
            continue;
        places.items[places.count++] = predicate ? operand : operand + PREDICATE_COUNT;
        if (i < inst->result_count) places.written++;
    }
    VECTOR_EACH (row, sums)
        if (!(*row & CONSTANT_ROW))
            places.items[places.count++] = (uint16_t)(*row + PREDICATE_COUNT);
    if (inst->guard != PREDICATE_TRUE) places.items[places.count++] = inst->guard;
    return places;
}

static bool finishes_in_order(const MachineInst *inst) {
    return form_has(inst->form, TRAIT_IN_ORDER) && inst->guard == PREDICATE_TRUE;
}

// Whether one instruction must wait for another's results. Those that finish in order may overwrite
// each other's.
static bool awaits_result(const Coder *coder, uint32_t later, uint32_t earlier) {
    const Places *own = &coder->places[later], *other = &coder->places[earlier];
    const MachineInst *code = coder->kernel->code.items;
    bool is_ordered = finishes_in_order(&code[later]) && finishes_in_order(&code[earlier]);
    for (uint32_t i = is_ordered ? own->written : 0; i < own->count; i++)
        for (uint32_t j = 0; j < other->written; j++)
            if (own->items[i] == other->items[j]) return true;
    return false;
}

// A scoreboard's latest group of instructions, in pcs, which stand in for time.
typedef struct {
    uint32_t awaited, arrives;
} Group;

// A wait lasts until the whole group has arrived, so sharing holds up whichever is needed first.
static uint32_t cost_of_sharing(Group group, Group added, uint32_t pc) {
    if (group.awaited <= pc) return 0;
    Group first = group.awaited < added.awaited ? group : added;
    uint32_t alone = MAX(first.awaited, first.arrives);
    return 1 + MAX(MAX(group.arrives, added.arrives), alone) - alone;
}

static uint32_t cheapest_scoreboard(const Group *groups, uint32_t first, uint32_t end, Group added,
                                    uint32_t pc) {
    uint32_t best = first;
    for (uint32_t i = first + 1; i < end; i++) {
        uint32_t cost = cost_of_sharing(groups[i], added, pc);
        uint32_t least = cost_of_sharing(groups[best], added, pc);
        if (cost < least || (cost == least && groups[i].awaited < groups[best].awaited)) best = i;
    }
    return best;
}

static uint32_t first_use(const Coder *coder, uint32_t pc) {
    uint32_t use = pc + 1, end = MIN(coder->kernel->code.count - 1, pc + HORIZON);
    while (use < end && !awaits_result(coder, use, pc)) use++;
    return use;
}

// Numbers the basic blocks, and gives each pc its own.
static uint32_t *number_blocks(const Coder *coder) {
    const MachineKernel *kernel = coder->kernel;
    uint32_t *blocks = ARENA_NEW(coder->arena, uint32_t, kernel->code.count + 1);
    VECTOR_EACH (inst, kernel->code) {
        IndexVector targets = jump_targets(kernel, inst);
        VECTOR_EACH (to, targets) blocks[*to] = 1;
        if (form_effect(inst->form) == EFFECT_TERMINATOR) blocks[inst - kernel->code.items + 1] = 1;
    }
    for (uint32_t pc = 1; pc <= kernel->code.count; pc++) blocks[pc] += blocks[pc - 1];
    return blocks;
}

// As in ptxas, results from beyond the SM leave the first two scoreboards to the others. Those that
// are first used in a later block all take the last one, which the rest avoid from the
// start of their block to that use.
enum { FIRST_FAR_SCOREBOARD = 2, CARRIED_SCOREBOARD = SCOREBOARDS - 1 };

static void choose_scoreboards(const Coder *coder) {
    MachineInst *code = coder->kernel->code.items;
    uint32_t count = coder->kernel->code.count, *blocks = number_blocks(coder);
    uint32_t *uses = ARENA_NEW(coder->arena, uint32_t, count);
    Bitset carrying = bitset_create(coder->arena, count);
    for (uint32_t pc = 0; pc < count; pc++) {
        if (!unit_is_variable(code[pc].unit) || !code[pc].result_count) continue;
        uses[pc] = first_use(coder, pc);
        if (!comes_from_afar(code[pc].form) || blocks[uses[pc]] == blocks[pc]) continue;
        for (uint32_t end = uses[pc]; end > 0 && blocks[end - 1] >= blocks[pc]; end--)
            bitset_add(carrying, end - 1);
    }
    Group groups[SCOREBOARDS] = {{0}};
    for (uint32_t pc = 0; pc < count; pc++) {
        if (!uses[pc]) continue;
        MachineInst *inst = &code[pc];
        Group added = {uses[pc], pc + latency_of(coder->target, inst->form, inst->unit)};
        bool is_far = comes_from_afar(inst->form);
        uint32_t best =
            is_far && blocks[uses[pc]] != blocks[pc]
                ? CARRIED_SCOREBOARD
                : cheapest_scoreboard(groups, is_far ? FIRST_FAR_SCOREBOARD : 0,
                                      SCOREBOARDS - bitset_has(carrying, pc), added, pc);
        if (groups[best].awaited > pc)
            added = (Group){MIN(added.awaited, groups[best].awaited),
                            MAX(added.arrives, groups[best].arrives)};
        groups[best] = added;
        inst->scoreboard = (uint8_t)best;
    }
}

// `pending` has, for each place, the scoreboards that may still be counting a write to it, and this
// bit unless those all finish in order, and so may overwrite each other.
enum { UNORDERED = 1 << SCOREBOARDS };

static void wait_for_pending(const Coder *coder, uint32_t pc, uint8_t *pending) {
    MachineInst *inst = &coder->kernel->code.items[pc];
    const Places *places = &coder->places[pc];
    bool is_ordered = finishes_in_order(inst);
    uint8_t waits = 0;
    for (uint32_t i = 0; i < places->count; i++)
        if (!is_ordered || i >= places->written || pending[places->items[i]] & UNORDERED)
            waits |= pending[places->items[i]];
    if (inst->form.op == OP_CALL || inst->form.op == OP_RETURN || inst->form.mode == MODE_REORDER)
        for (uint32_t i = 0; i < coder->place_count; i++) waits |= pending[i];
    inst->waits = waits &= UNORDERED - 1;
    for (uint32_t i = 0; waits && i < coder->place_count; i++)
        pending[i] = pending[i] & ~waits & (UNORDERED - 1) ? pending[i] & (uint8_t)~waits : 0;
    for (uint32_t i = 0; i < places->written && inst->scoreboard != NO_SCOREBOARD; i++)
        pending[places->items[i]] =
            (uint8_t)(1U << inst->scoreboard | (is_ordered ? 0 : UNORDERED));
}

static bool unite(uint8_t *set, const uint8_t *other, uint32_t count) {
    uint8_t added = 0;
    for (uint32_t i = 0; i < count; i++) {
        added |= other[i] & ~set[i];
        set[i] |= other[i];
    }
    return added;
}

// Sweeps the code until no jump back brings anything new.
static void place_waits(const Coder *coder) {
    MachineKernel *kernel = coder->kernel;
    uint32_t size = coder->place_count;
    uint8_t **arriving = ARENA_NEW(coder->arena, uint8_t *, kernel->code.count);
    uint8_t *pending = ARENA_NEW(coder->arena, uint8_t, size);
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t pc = 0; pc < kernel->code.count; pc++) {
            MachineInst *inst = &kernel->code.items[pc];
            if (arriving[pc]) unite(pending, arriving[pc], size);
            wait_for_pending(coder, pc, pending);
            IndexVector targets = jump_targets(kernel, inst);
            VECTOR_EACH (to, targets) {
                if (!arriving[*to]) arriving[*to] = ARENA_NEW(coder->arena, uint8_t, size);
                changed |= unite(arriving[*to], pending, size) && *to <= pc;
            }
            if (!falls_through(inst)) memset(pending, 0, size);
        }
    }
}

// The latest result in a place, if its latency is fixed.
typedef struct {
    uint64_t time;
    Unit unit;
} Arrival;

// When the instruction at `pc` has the results of fixed latency that it reads.
static uint64_t operands_ready(const Coder *coder, uint32_t pc, const Arrival *arrivals) {
    const MachineInst *inst = &coder->kernel->code.items[pc];
    const Places *places = &coder->places[pc];
    uint64_t time = 0;
    for (uint32_t i = places->written; i < places->count; i++) {
        Arrival arrival = arrivals[places->items[i]];
        bool as_guard = inst->guard != PREDICATE_TRUE && i + 1 == places->count;
        if (arrival.time)
            time = MAX(time, arrival.time + forwarding_delay(arrival.unit, inst->unit, as_guard));
    }
    return time;
}

// The earliest time at which the code at `pc` may start, given results that arrive by `settled`.
static uint64_t earliest_start(const Coder *coder, uint32_t pc, const Arrival *arrivals,
                               uint64_t now, uint64_t settled) {
    uint64_t start = now;
    for (uint32_t ahead = 0;; ahead++) {
        const MachineInst *inst = &coder->kernel->code.items[pc + ahead];
        uint64_t needed = operands_ready(coder, pc + ahead, arrivals);
        bool last = form_effect(inst->form) >= EFFECT_CALL;
        if (last) needed = MAX(needed, settled);
        if (needed > start + ahead) start = needed - ahead;
        if (last || start + ahead >= settled) return start;
    }
}

static uint32_t least_stall(const Coder *coder, uint32_t pc) {
    const MachineInst *inst = &coder->kernel->code.items[pc];
    if (inst->stall) return inst->stall; // padding has its own
    // Reconverging costs a little more than a taken branch, even for lanes that never parted.
    const MachineTarget *target = coder->target;
    if (inst->form.op == OP_JOIN_END)
        return target->latency[UNIT_CONTROL] + target->interval[UNIT_CONTROL] +
               target->branch_cycles;
    bool steers = inst->unit == UNIT_CONTROL && inst->form.op != OP_JOIN_BEGIN &&
                  form_effect(inst->form) != EFFECT_BARRIER;
    Timing timing = machine_timing(target, inst->form, inst->unit);
    return steers ? MAX(timing.latency, 1) : timing.issue;
}

static void count_stalls(const Coder *coder) {
    MachineKernel *kernel = coder->kernel;
    Arrival *arrivals = ARENA_NEW(coder->arena, Arrival, coder->place_count);
    uint64_t now = 0, settled = 0, pipe_free[UNIT_COUNT] = {0};
    for (uint32_t pc = 0; pc < kernel->code.count; pc++) {
        MachineInst *inst = &kernel->code.items[pc];
        const Places *places = &coder->places[pc];
        bool fixed = !unit_is_variable(inst->unit);
        Arrival arrival = {fixed ? now + latency_of(coder->target, inst->form, inst->unit) : 0,
                           inst->unit};
        for (uint32_t i = 0; i < places->written; i++) arrivals[places->items[i]] = arrival;
        if (places->written) settled = MAX(settled, arrival.time);
        if (fixed)
            pipe_free[inst->unit] =
                now + machine_timing(coder->target, inst->form, inst->unit).interval;
        uint64_t next = now + least_stall(coder, pc);
        bool drains = inst->form.op == OP_RESCALE && coder->target->fibers.rescales;
        if (inst->form.op == OP_CALL || inst->form.op == OP_RETURN || drains)
            next = MAX(next, settled);
        IndexVector targets = jump_targets(kernel, inst);
        VECTOR_EACH (to, targets) next = earliest_start(coder, *to, arrivals, next, settled);
        if (falls_through(inst))
            next = MAX(MAX(next, pipe_free[inst[1].unit]), operands_ready(coder, pc + 1, arrivals));
        inst->stall = (uint8_t)MIN(next - now, UINT8_MAX);
        now = falls_through(inst) ? next : MAX(next, settled);
    }
}

void assign_control_codes(Program *program) {
    MachineKernel *kernel = program->kernel;
    Arena *arena = program->module->arena;
    Coder coder = {arena,
                   program->target,
                   kernel,
                   ARENA_NEW(arena, Places, kernel->code.count),
                   PREDICATE_COUNT + kernel->row_count,
                   program->sink};
    for (uint32_t pc = 0; pc < kernel->code.count; pc++)
        coder.places[pc] = places_of(&coder, &kernel->code.items[pc]);
    choose_scoreboards(&coder);
    place_waits(&coder);
    count_stalls(&coder);
}
