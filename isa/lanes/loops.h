// What the lane loops share: reaching operands, the host's rounding mode, and finding a loop.
#pragma once

#include <fenv.h>

#include "isa/lanes/compare.h"
#include "isa/lanes/masks.h"
#include "isa/lanes/operands.h"
#include "isa/machine.h"

// All ones if bit `index` is set.
INLINE uint32_t spread(uint32_t bits, uint32_t index) {
    return -(bits >> index & 1);
}

INLINE const uint32_t *source_row(const LaneFile *file, const MachineInst *inst, uint32_t index) {
    return machine_source(file, inst->operands[index])->lane;
}

INLINE uint32_t *result_row(const LaneFile *file, const MachineInst *inst, uint32_t index) {
    return file->registers[inst->operands[index]].lane;
}

INLINE uint32_t read_predicate(const LaneFile *file, const MachineInst *inst, uint32_t index) {
    return file->predicates[inst->operands[index]] ^ spread(inst->negated, index);
}

INLINE void write_predicate(LaneFile *file, const MachineInst *inst, uint32_t index, uint32_t bits,
                            uint32_t mask) {
    uint32_t *predicate = &file->predicates[inst->operands[index]];
    *predicate ^= (*predicate ^ bits) & mask;
}

// Ends a setp, given a bit of each lane's two comparisons.
INLINE void write_comparisons(LaneFile *file, const MachineInst *inst, uint32_t first,
                              uint32_t second, uint32_t mask) {
    if (inst->form.combine != MODE_NONE) {
        uint32_t other = read_predicate(file, inst, inst->result_count + inst->source_count - 1U);
        first = combined(inst->form, first, other);
        second = combined(inst->form, second, other);
    }
    write_predicate(file, inst, 0, first, mask);
    if (inst->operands[1] != PREDICATE_SINK) write_predicate(file, inst, 1, second, mask);
}

// Directed rounding is the same arithmetic in another mode of the host. A loop loads its sources
// after the first of these calls and stores its results before the second, which pins the work.
// The loops of the AVX levels leave the x87 unit alone, which takes most of fesetround's time.
INLINE void round_as(int mode) {
#ifdef __AVX2__
    __asm__ volatile("" ::: "memory");
    __builtin_ia32_ldmxcsr(0x1f80U | (uint32_t)mode << 3);
    __asm__ volatile("" ::: "memory");
#else
    fesetround(mode);
#endif
}

INLINE void begin_rounding(Form form) {
    static const int modes[] = {FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
    if (is_directed(form)) round_as(modes[form.rounding - ROUND_RZ]);
}

INLINE void end_rounding(Form form) {
    if (is_directed(form)) round_as(FE_TONEAREST);
}

// What a vector loop takes from the instruction when it runs. The less, the faster it is.
typedef enum {
    VARIANT_PLAIN,    // nothing
    VARIANT_MODIFIED, // `negated` and `absolute`
    VARIANT_GENERAL,  // those, directed rounding and .ftz
} Variant;

typedef struct {
    Form form;
    Variant variant;
    LaneLoop *loop;
} VectorLoop;

// A SIMD level's loops, plainest first, ended by one without a loop.
// The sanitizers do not check the vector loops, so their build has only the baseline's.
#if defined(__x86_64__) && !defined(HEDDLE_SANITIZE)
#define LANES_WITH_AVX
#endif

extern const VectorLoop lanes_baseline_loops[], lanes_avx2_loops[], lanes_avx512_loops[];

// Runs any pure instruction that has a lane function.
LaneLoop lanes_run_scalar;

// The loops that every level has. NULL if the instruction has no meaning.
LaneLoop *lanes_scalar_loop(const MachineInst *inst);
LaneLoop *lanes_collective_loop(Form form);
LaneLoop *lanes_matrix_loop(const MachineInst *inst);
