// Analyses of a function's control flow. Each describes the function as it was when computed.
#pragma once

#include "base/bitset.h"
#include "isa/ir.h"

typedef struct {
    uint32_t header, parent; // parent: the enclosing loop, or NONE
    uint32_t depth;          // 1 for an outermost loop
    IndexVector blocks;      // inner loops' too, in reverse postorder
} Loop;

// The arrays are indexed by block.
typedef struct {
    IndexVector *predecessors; // reachable ones, once for each edge
    IndexVector order;         // the reachable blocks in reverse postorder
    uint32_t *position;        // in `order`, or NONE
    uint32_t *dominator;       // immediate; NONE for the entry
    uint32_t *loop;            // the innermost natural loop, or NONE
    VECTOR(Loop) loops;        // outer before inner
    bool irreducible;
    uint32_t *tree_enter, *tree_leave; // a walk of the dominator tree, for flow_dominates
} Flow;

Flow flow_analyse(Arena *arena, const IrFunction *function);
bool flow_dominates(const Flow *flow, uint32_t above, uint32_t below);
bool flow_loop_contains(const Flow *flow, uint32_t loop, uint32_t block);
bool flow_is_header(const Flow *flow, uint32_t block);

// Each block's immediate post-dominator, or NONE where paths meet only on leaving the function.
uint32_t *flow_post_dominators(Arena *arena, const IrFunction *function, const Flow *flow);

// The registers that may be read before they are written again, at each block's two ends, in
// ascending order.
typedef struct {
    IndexVector *in, *out;
} Liveness;

Liveness liveness_analyse(Arena *arena, const IrFunction *function, const Flow *flow);

// For callers that know better than by its guard whether a write ends the old value's life.
typedef bool WriteTest(const Inst *inst, const Operand *result);
Liveness liveness_analyse_with(Arena *arena, const IrFunction *function, const Flow *flow,
                               WriteTest *overwrites);

bool liveness_has(IndexVector live, uint32_t index);

// Turns the set that is live after `inst` into the one live before it.
void liveness_step_back(Bitset live, const Inst *inst);
