// What the direct calls of a module say about each of its functions.
#pragma once

#include "isa/ir.h"

typedef struct {
    bool is_recursive;
    uint32_t sites;     // the calls that name it
    uint32_t full_size; // its instructions, with every call inlined that can be; saturates
} CallFacts;

// The facts of each function, in time that is linear in the module's size.
CallFacts *call_graph_analyse(Arena *arena, const IrModule *module);

// Whether `inst` calls a function that has a body, and is not recursive.
bool call_can_be_inlined(const IrModule *module, const CallFacts *facts, const Inst *inst);

// The `full_size` of a function, which need not be in the module.
uint32_t call_graph_full_size(const IrModule *module, const CallFacts *facts,
                              const IrFunction *function);
