// Runs IR for one thread, an instruction at a time. It is the oracle for the passes: it shares no
// code with them or with lowering.
#pragma once

#include "isa/ir.h"

enum { EVALUATED_BYTES = 1 << 14 }; // of each memory space

typedef struct {
    uint8_t global[EVALUATED_BYTES]; // the kernel's first parameter points here
    uint32_t thread;                 // threadIdx.x
    uint64_t steps;                  // the instructions that ran
    uint64_t calls;                  // to declarations
} Evaluation;

// Where evaluate_kernel puts each of a module's variables.
uint64_t *evaluated_addresses(Arena *arena, const IrModule *module);

// Runs a kernel whose parameters are a pointer and, if it has a second, this 32-bit number.
void evaluate_kernel(const IrModule *module, const IrFunction *kernel, uint32_t number,
                     Evaluation *evaluation);
