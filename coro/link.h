// Generating a coroutine's code inside a scheduler's kernel: what the files that do so share.
#pragma once

#include "coro/split.h"

typedef struct {
    const Coroutine *coroutine;
    const CoroLink *link;
    Arena *scratch;
    Builder builder;         // in the scheduler's kernel
    uint32_t grid_parameter; // the CoroGrid
    uint32_t *slots;         // the kernel's slot for each of the body's, or NONE until it is used
    Operand *thread_frame;   // a register for each word
} Linker;

typedef struct {
    HdMemory memory;
    HdLayout layout;
    Operand address; // of the first word, in the memory's own space
} FramePlace;

FramePlace frame_locate(Linker *linker, HdMemory memory, HdLayout layout, Operand pool,
                        Operand slot);

// `values` has for each field its register, or the slot of an object.
void frame_load(Linker *linker, const FramePlace *place, Bitset fields, const Operand *values);

// Stores `fields`, and may overwrite the words that no field in `live` takes.
void frame_store(Linker *linker, const FramePlace *place, Bitset fields, Bitset live,
                 const Operand *values);

void frame_exchange(Linker *linker, const Operand tokens[2], const FramePlace places[2]);

// The value that a special register has for the instance with this id.
Operand instance_special(Linker *linker, Operand id, Special special);

// The generic address of a place in that instance's home.
Operand instance_home(Linker *linker, Operand id, uint64_t offset);

// The body's blocks at whose start each field is loaded, and each instruction of a subroutine's
// first block runs.
typedef struct {
    uint32_t *fields, *insts;
} Placement;

// `flow` is that of the subroutine alone.
Placement sink_start(Arena *arena, const Coroutine *coroutine, uint32_t subroutine,
                     const Flow *flow);

// Where the code of a subroutine leaves its token, if that is wanted, and goes on.
typedef struct {
    Operand token;
    uint32_t block;
} Continuation;

// Appends a subroutine to the builder's block. Only the entry takes `id`.
void subroutine_emit(Linker *linker, uint32_t subroutine, const FramePlace *place, Operand id,
                     Continuation continuation);

// Makes the lanes that leave a subroutine's loop in different rounds go on together.
void gate_loop_exits(Linker *linker);
