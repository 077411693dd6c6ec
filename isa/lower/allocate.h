// What the parts of the register allocator share.
#pragma once

#include "isa/lower/lives.h"

// A register, or after coalescing a group of them under its leader.
typedef struct {
    IndexVector neighbours; // what may not share its colour
    IndexVector partners;   // what it is copied to or from
    uint32_t leader;
    uint32_t low;    // where it is the high word of a wide value, the low word; or else NONE
    uint32_t floor;  // the least colour that calls leave alone while it is live
    uint32_t barred; // how many of the highest colours a setmaxnreg takes away while it is live
    float cost;      // of spilling it; 0 if the code does not name it
    bool spilled;
} Node;

// The code as it stands. Spilling changes its liveness, but not its flow.
typedef struct {
    Routine *routine;
    Flow flow;
    Lives lives;
} Allocation;

// The interference graph of one register file.
typedef struct {
    Node *nodes; // for each register of the function
    uint32_t count;
} Graph;

// Builds the graph and coalesces copies. Registers from `first_temporary` on hold spilled values
// for one instruction, and stay apart.
Graph graph_build(Arena *arena, const Allocation *allocation, RegisterFile file,
                  uint32_t first_temporary);

// Moves the groups marked as spilled to the next level: predicates and uniform registers to general
// ones, and those to the frame, unless their value can be made again. A temporary serves the next
// reader too, if that comes within `reach` instructions.
void spill_registers(Arena *arena, const Allocation *allocation, const Graph *graph,
                     RegisterFile file, uint32_t reach);

// Whether the instruction gives the same result anywhere, and is cheaper than a reload.
bool can_rematerialise(const Inst *inst);
