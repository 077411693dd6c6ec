// Tarjan's search for cycles, which settles callees before their callers. It keeps its own stack,
// since a chain of calls may be long.
#include "isa/passes/call_graph.h"

#include "isa/passes/common.h"

typedef struct {
    IndexVector callees;
    uint32_t followed; // of those
    uint32_t number;   // in the order of the search, from 1
    uint32_t earliest; // the least number that it reaches among unsettled functions
    bool is_settled;
} Node;

typedef struct {
    Arena *arena;
    const IrModule *module;
    CallFacts *facts;
    Node *nodes;
    IndexVector path, unsettled;
    uint32_t entered;
} Search;

bool call_can_be_inlined(const IrModule *module, const CallFacts *facts, const Inst *inst) {
    const IrFunction *callee = ir_callee(module, inst);
    return callee && callee->blocks.count && !callee->unsupported &&
           !facts[inst->sources[0].index].is_recursive;
}

uint32_t call_graph_full_size(const IrModule *module, const CallFacts *facts,
                              const IrFunction *function) {
    uint64_t size = count_insts(function);
    EACH_INST (inst, function)
        if (call_can_be_inlined(module, facts, inst))
            size += facts[inst->sources[0].index].full_size;
    return (uint32_t)MIN(size, UINT32_MAX);
}

static void enter(Search *search, uint32_t index) {
    Node *node = &search->nodes[index];
    node->number = node->earliest = ++search->entered;
    VECTOR_PUSH(search->arena, search->path, index);
    VECTOR_PUSH(search->arena, search->unsettled, index);
    EACH_INST (inst, search->module->functions.items[index]) {
        if (!ir_callee(search->module, inst)) continue;
        VECTOR_PUSH(search->arena, node->callees, inst->sources[0].index);
        search->facts[inst->sources[0].index].sites++;
    }
}

static void leave(Search *search) {
    const IrModule *module = search->module;
    uint32_t index = search->path.items[--search->path.count];
    if (search->nodes[index].earliest < search->nodes[index].number) return;
    for (uint32_t member = NONE; member != index;) {
        member = search->unsettled.items[--search->unsettled.count];
        search->nodes[member].is_settled = true;
        search->facts[member].full_size =
            call_graph_full_size(module, search->facts, module->functions.items[member]);
    }
}

// A callee that has been searched, and is not settled, leads back to its caller.
static void follow_call(Search *search) {
    uint32_t index = VECTOR_LAST(search->path);
    Node *node = &search->nodes[index];
    const Node *callee = &search->nodes[node->callees.items[node->followed]];
    if (!callee->number) {
        enter(search, node->callees.items[node->followed]);
        return;
    }
    node->followed++;
    if (callee->is_settled) return;
    node->earliest = MIN(node->earliest, callee->earliest);
    search->facts[index].is_recursive = true;
}

CallFacts *call_graph_analyse(Arena *arena, const IrModule *module) {
    uint32_t count = module->functions.count;
    Search search = {.arena = arena,
                     .module = module,
                     .facts = ARENA_NEW(arena, CallFacts, count),
                     .nodes = ARENA_NEW(arena, Node, count)};
    for (uint32_t root = 0; root < count; root++) {
        if (!search.nodes[root].number) enter(&search, root);
        while (search.path.count) {
            const Node *node = &search.nodes[VECTOR_LAST(search.path)];
            (node->followed < node->callees.count ? follow_call : leave)(&search);
        }
    }
    return search.facts;
}
