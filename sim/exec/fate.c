// Runs the arithmetic after the load on a copy of the registers, to learn which way its selects go.
// One that depends on memory, or on the value itself, cannot be foreseen.
#include "sim/exec/fate.h"

#include "base/error.h"

enum {
    MOST_ROWS = 384,    // a thread's registers, the uniform ones, and a few more
    MOST_BRANCHES = 16, // that are followed, since a load may be hoisted out of a loop
};

// Of a row or a predicate.
typedef struct {
    uint32_t holders; // the lanes in which it was made from the loaded value
    bool is_unread;   // since then. One that has been read is taken to be dead.
    bool is_unknown;  // its value, since it comes from something other than arithmetic
} Lineage;

typedef struct {
    LaneFile file;
    uint32_t mask, unread;
    Lineage rows[MOST_ROWS], predicates[PREDICATE_COUNT], constant;
} Future;

static Lineage *lineage_of(Future *future, const Step *step, uint32_t index) {
    uint32_t operand = step->inst.operands[index];
    if (step->predicates >> index & 1) return &future->predicates[operand];
    return operand & CONSTANT_ROW ? &future->constant : &future->rows[operand];
}

static void set_lineage(Future *future, Lineage *place, uint32_t holders, bool is_unknown) {
    future->unread += (holders != 0) - place->is_unread;
    *place = (Lineage){holders, holders != 0, is_unknown};
}

static Lineage read_lineage(Future *future, Lineage *place) {
    future->unread -= place->is_unread;
    place->is_unread = false;
    return *place;
}

// The lanes in which a predicate is sure to have this value.
static uint32_t sure_lanes(const Future *future, uint32_t predicate, bool value) {
    if (future->predicates[predicate].is_unknown) return 0;
    return value ? future->file.predicates[predicate] : ~future->file.predicates[predicate];
}

// The lanes in which the step is sure to heed this source. Logic on predicates may ignore any.
static uint32_t heeding_lanes(const Future *future, const Step *step, uint32_t source) {
    const MachineInst *inst = &step->inst;
    uint32_t choice = inst->source_count - 1U, at = inst->result_count + choice;
    if (inst->form.type == TYPE_PRED || (inst->form.op == OP_SETP && inst->form.combine)) return 0;
    if (inst->form.op != OP_SELP || source == choice) return ALL_LANES;
    return sure_lanes(future, inst->operands[at],
                      (source < choice / 2) != (inst->negated >> at & 1));
}

// Returns the lanes in which the step hands the value to something other than a register.
static uint32_t foresee(Future *future, const Step *step) {
    const MachineInst *inst = &step->inst;
    uint32_t running = future->mask & sure_lanes(future, inst->guard, !inst->guard_negated);
    uint32_t idle = sure_lanes(future, inst->guard, inst->guard_negated);
    Lineage made = read_lineage(future, &future->predicates[inst->guard]);
    for (uint32_t i = 0; i < inst->source_count; i++) {
        Lineage source = read_lineage(future, lineage_of(future, step, inst->result_count + i));
        made.holders |= source.holders & running & heeding_lanes(future, step, i);
        made.is_unknown |= source.is_unknown;
    }
    bool is_pure =
        form_action(inst->form) == ACTION_COMPUTE && form_effect(inst->form) == EFFECT_PURE;
    if (is_pure && running && !made.is_unknown) inst->run(&future->file, inst, running);
    for (uint32_t i = 0; i < inst->result_count; i++) {
        Lineage *result = lineage_of(future, step, i);
        if (result == &future->predicates[PREDICATE_SINK]) continue;
        set_lineage(future, result, (is_pure ? made.holders : 0) | (result->holders & idle),
                    !is_pure || made.is_unknown || (result->is_unknown && idle & future->mask));
    }
    return is_pure ? 0 : made.holders;
}

static uint32_t unread_holders(const Lineage *all, uint32_t count) {
    uint32_t lanes = 0;
    for (uint32_t i = 0; i < count; i++) lanes |= all[i].is_unread ? all[i].holders : 0;
    return lanes;
}

uint32_t lanes_that_use(const HdKernel *kernel, const Warp *warp, const Access *access) {
    const Step *load = access->step, *end = kernel->steps + kernel->code->code.count;
    if (load->inst.form.op != OP_LD || load->polls) return access->mask;
    uint32_t row_count = kernel->code->row_count, users = 0, branches = 0;
    ENSURE(row_count <= MOST_ROWS);
    Row rows[MOST_ROWS];
    Future future = {.file = warp->file, .mask = warp->mask};
    future.file.registers = memcpy(rows, warp->file.registers, row_count * sizeof *rows);
    for (uint32_t i = 0; i < load->inst.result_count; i++)
        set_lineage(&future, lineage_of(&future, load, i), access->mask, true);
    for (const Step *next = load + 1; next < end && future.unread && future.mask;) {
        const Step *step = next++;
        const MachineInst *inst = &step->inst;
        users |= foresee(&future, step);
        uint32_t passing = sure_lanes(&future, inst->guard, inst->guard_negated);
        if (step->action == ACTION_EXIT) future.mask &= passing;
        if (step->action == ACTION_JUMP_TO) break;
        if (step->action != ACTION_BRANCH || !(future.mask & ~passing)) continue;
        bool all_take = !(future.mask & ~sure_lanes(&future, inst->guard, !inst->guard_negated));
        if (!all_take || ++branches > MOST_BRANCHES) break;
        next = kernel->steps + inst->target;
    }
    uint32_t kept =
        unread_holders(future.rows, row_count) | unread_holders(future.predicates, PREDICATE_COUNT);
    return users | (kept & future.mask);
}
