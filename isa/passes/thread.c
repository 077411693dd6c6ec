// Jump threading. Where a block only decides where to go, from registers that its predecessors set
// to constants, each of them goes straight to its outcome, through a copy of the deciding code.
//
// Lanes from different predecessors then no longer meet at that block. So it is done only if they
// would part again at once: no two predecessors may share an outcome, other than the point where
// all outcomes meet anyway. A loop's header and its back edges are never stepped over.
//
// A way out of a loop that holds a suspend mark is always taken. Lanes are regrouped there anyway,
// and the loop's values would otherwise need room in the frames of instances that are leaving it.
#include "isa/passes/common.h"
#include "isa/passes/values.h"

enum { LONGEST_DECIDER = 12, LONGEST_ROUTE = 64 };

typedef struct {
    uint32_t from, to;
    IndexVector through; // empty if the outcome is not known
} Route;

typedef struct {
    Values *values;
    const uint32_t *meeting; // each block's post-dominator
    Operand *known;          // for each value, on the route that `stamps` names
    uint32_t *stamps, stamp;
    uint32_t *claims; // for each block, the decider for which a route last ended there
    Bitset touched;
    Bitset suspending; // loops that hold a mark
    VECTOR(Route) chosen;
} Threader;

static bool is_decider(const Threader *threader, uint32_t index) {
    const IrBlock *block = &threader->values->function->blocks.items[index];
    if (block->successors.count < 2 || block->insts.count > LONGEST_DECIDER) return false;
    for (uint32_t i = 0; i + 1 < block->insts.count; i++)
        if (form_effect(block->insts.items[i].form) > EFFECT_ADDRESS) return false;
    return !flow_is_header(&threader->values->flow, index);
}

static Operand constant_of(const Threader *threader, uint32_t value) {
    if (threader->stamps[value] == threader->stamp) return threader->known[value];
    const Inst *inst = values_writer(threader->values, value);
    bool is_set = inst && inst->form.op == OP_MOV && is_immediate(inst->sources[0]);
    return is_set ? inst->sources[0] : (Operand){0};
}

static Operand known_source(const Threader *threader, uint32_t at, uint32_t index) {
    Operand source = threader->values->items[at].inst->sources[index];
    if (!ir_is_register(source)) return source;
    Operand constant = constant_of(threader, values_at(threader->values, at, source));
    return source.negated && is_immediate(constant) ? complement(constant) : constant;
}

// Runs a decider that is entered by its predecessor number `edge`. Returns the next block, or NONE.
static uint32_t decide(Threader *threader, uint32_t index, uint32_t edge) {
    const Values *values = threader->values;
    uint32_t last = values->blocks[index].end - 1;
    for (uint32_t at = values->blocks[index].first; at < last; at++) {
        const Value *value = &values->items[at];
        Operand result = {0}, sources[MOST_OPERANDS];
        if (value->inputs) result = constant_of(threader, value->inputs[edge]);
        if (values_writer(values, at) && value->holder != NONE) {
            for (uint32_t i = 0; i < value->inst->source_count; i++)
                sources[i] = known_source(threader, at, i);
            fold_result(values->function, value->inst, sources, value->result, &result);
        }
        threader->known[at] = result;
        threader->stamps[at] = threader->stamp;
    }
    return chosen_successor(&values->function->blocks.items[index],
                            known_source(threader, last, 0));
}

static Route trace_route(Threader *threader, uint32_t decider, uint32_t edge) {
    const Flow *flow = &threader->values->flow;
    Route route = {flow->predecessors[decider].items[edge], decider, {0}};
    threader->stamp++;
    do {
        uint32_t next = decide(threader, route.to, route.through.count ? 0 : edge);
        if (next == NONE) break;
        VECTOR_PUSH(threader->values->arena, route.through, route.to);
        route.to = next;
    } while (route.through.count < LONGEST_ROUTE && flow->predecessors[route.to].count == 1 &&
             is_decider(threader, route.to));
    return route;
}

static bool just_leaves(const IrBlock *block) {
    return block->insts.count == 1 && !block->successors.count;
}

static bool is_harmless(Threader *threader, uint32_t decider, const Route *routes, uint32_t count) {
    const Values *values = threader->values;
    uint32_t undecided = 0, apart = 0;
    for (const Route *route = routes; route < routes + count; route++) {
        if (bitset_has(threader->touched, route->from)) return false;
        undecided += !route->through.count;
        if (!route->through.count) continue;
        if (values->flow.position[route->to] <= values->flow.position[decider]) return false;
        if (flow_is_header(&values->flow, route->to) && threader->claims[route->to] == decider)
            return false;
        if (just_leaves(&values->function->blocks.items[route->to])) continue;
        if (route->to != threader->meeting[decider]) {
            if (threader->claims[route->to] == decider) return false;
            apart++;
        }
        threader->claims[route->to] = decider;
    }
    // A route that stops part way down a chain of deciders may share the outcomes of those below.
    for (const Route *route = routes; route < routes + count; route++)
        VECTOR_EACH (passed, route->through)
            if (threader->claims[*passed] == decider) return false;
    return undecided < count && (!undecided || (undecided == 1 && !apart));
}

static bool leaves_suspending_loop(const Threader *threader, uint32_t decider, const Route *route) {
    const Flow *flow = &threader->values->flow;
    uint32_t loop = flow->loop[decider];
    return loop != NONE && bitset_has(threader->suspending, loop) &&
           !flow_loop_contains(flow, loop, route->to) && !flow_is_header(flow, route->to) &&
           !bitset_has(threader->touched, route->from);
}

static Bitset find_suspending_loops(const Values *values) {
    const Flow *flow = &values->flow;
    Bitset loops = bitset_create(values->arena, flow->loops.count);
    VECTOR_EACH (block, flow->order)
        VECTOR_EACH (inst, values->function->blocks.items[*block].insts)
            if (is_suspend_mark(values->module, inst))
                for (uint32_t i = flow->loop[*block]; i != NONE; i = flow->loops.items[i].parent)
                    bitset_add(loops, i);
    return loops;
}

static void choose_routes(Threader *threader, uint32_t decider) {
    Values *values = threader->values;
    uint32_t count = values->flow.predecessors[decider].count;
    if (count < 2 || !is_decider(threader, decider) || bitset_has(threader->touched, decider))
        return;
    Route *routes = ARENA_NEW(values->arena, Route, count);
    for (uint32_t i = 0; i < count; i++) routes[i] = trace_route(threader, decider, i);
    bool takes_all = is_harmless(threader, decider, routes, count);
    for (uint32_t i = 0; i < count; i++) {
        if (!routes[i].through.count) continue;
        if (!takes_all && !leaves_suspending_loop(threader, decider, &routes[i])) continue;
        VECTOR_PUSH(values->arena, threader->chosen, routes[i]);
        bitset_add(threader->touched, routes[i].to);
        VECTOR_EACH (passed, routes[i].through) bitset_add(threader->touched, *passed);
    }
}

static void take_route(IrModule *module, IrFunction *function, const Route *route) {
    Builder builder = {module, function, ir_add_block(module, function), NULL, {0}};
    VECTOR_EACH (passed, route->through) {
        const IrBlock *block = &function->blocks.items[*passed];
        for (uint32_t i = 0; i + 1 < block->insts.count; i++)
            build_append(&builder, ir_inst_copy(module->arena, &block->insts.items[i]));
        builder.origin = ir_terminator(block)->origin;
    }
    build_jump(&builder, route->to);
    VECTOR_EACH (next, function->blocks.items[route->from].successors)
        if (*next == route->through.items[0]) *next = builder.block;
}

void view_thread_jumps(Values *values) {
    Arena *arena = values->arena;
    Threader threader = {.values = values,
                         .meeting = flow_post_dominators(arena, values->function, &values->flow),
                         .known = ARENA_NEW(arena, Operand, values->count),
                         .stamps = ARENA_NEW(arena, uint32_t, values->count),
                         .claims = none_array(arena, values->function->blocks.count),
                         .touched = bitset_create(arena, values->function->blocks.count),
                         .suspending = find_suspending_loops(values)};
    VECTOR_EACH (block, values->flow.order) choose_routes(&threader, *block);
    VECTOR_EACH (route, threader.chosen) take_route(values->module, values->function, route);
    values->changed = threader.chosen.count > 0;
}
