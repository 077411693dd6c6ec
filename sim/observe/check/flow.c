// Which of an instruction's sources it acts on, and which only flow into its results.
#include "sim/observe/check/shadow.h"

static uint32_t operands_between(uint32_t first, uint32_t end) {
    return (1U << end) - (1U << first);
}

Flow flow_of(const Warp *warp, const Step *step) {
    const MachineInst *inst = &step->inst;
    Flow flow = {.warp = warp,
                 .inst = inst,
                 .mask = warp_guarded(warp, inst, warp->mask),
                 .predicates = step->predicates,
                 .first_source = inst->result_count,
                 .end = (uint32_t)inst->result_count + inst->source_count};
    Action action = form_action(inst->form);
    if (action == ACTION_COMPUTE) return flow;
    flow.used = operands_between(flow.first_source, flow.end);
    if (inst->form.op == OP_SHFL) flow.used &= ~(1U << flow.first_source);
    if (action == ACTION_MEMORY && step->access_kind == ACCESS_STORE) {
        bool is_wide = inst->form.space == SPACE_GLOBAL || inst->form.space == SPACE_GENERIC;
        flow.used = operands_between(0, is_wide ? 2 : 1);
    }
    return flow;
}

uint32_t flow_cell(const Flow *flow, uint32_t operand) {
    uint32_t number = flow->inst->operands[operand];
    if (flow->predicates >> operand & 1) return number > PREDICATE_SINK ? number : NONE;
    return number & CONSTANT_ROW ? NONE : PREDICATE_COUNT + number;
}

// The lanes in which a setp gives the same for both values of the predicate that it combines.
static uint32_t decided_by_comparison(const Flow *flow) {
    const MachineInst *inst = flow->inst;
    LaneFile off = flow->warp->file, on = off;
    off.predicates[inst->operands[flow->end - 1]] = 0;
    on.predicates[inst->operands[flow->end - 1]] = ALL_LANES;
    inst->run(&off, inst, flow->mask);
    inst->run(&on, inst, flow->mask);
    uint32_t lanes = flow->mask;
    for (const uint16_t *result = inst->operands; result < inst->operands + inst->result_count;
         result++)
        if (*result != PREDICATE_SINK) lanes &= ~(off.predicates[*result] ^ on.predicates[*result]);
    return lanes;
}

uint32_t flow_ignored(const Flow *flow, uint32_t operand, uint32_t *decider) {
    Form form = flow->inst->form;
    uint32_t last = flow->end - 1;
    if (form.op == OP_SETP && form.combine && operand == last) {
        *decider = flow->first_source;
        return decided_by_comparison(flow);
    }
    bool is_logic = form.type == TYPE_PRED && (form.op == OP_AND || form.op == OP_OR);
    *decider = is_logic && operand == last ? last - 1 : last;
    if (operand == *decider || !(flow->predicates >> *decider & 1)) return 0;
    uint32_t holds = warp_predicate(flow->warp, flow->inst, *decider);
    if (form.op == OP_SELP)
        return operand - flow->first_source < flow->inst->result_count ? ~holds : holds;
    if (is_logic ? form.op == OP_AND : form.combine == MODE_AND) return ~holds;
    return (is_logic || form.combine == MODE_OR) ? holds : 0;
}
