// A warp and its block as a program sees them: registers, memory, and where each lane is.
#pragma once

#include "sim/grid.h"
#include "sim/host/simd/simd.h"

enum {
    SM_WARPS = 64,
    BLOCK_BARRIERS = 16,
    COPYING_BYTES = 4 * 64, // for an element of Block.copying
    SHARED_MARGIN =
        sizeof(Row), // on each side of shared memory, since compiled code moves whole rows
};

typedef struct {
    uint32_t arrived, waiting; // a bit for each warp of the block
    uint32_t threads;          // that it waits for; 0 for all
    uint32_t voters, votes;    // for a reduction
} Barrier;

typedef struct {
    const Grid *grid;
    uint64_t number;
    HdDim index;
    uint32_t rank;                      // in its cluster
    uint32_t live_warps, used_barriers; // a bit for each
    uint8_t *shared;
    uint64_t *copying; // a bit for each word of that which a cp.async may be writing, or NULL
    Barrier barriers[BLOCK_BARRIERS];
} Block;

typedef enum { PATH_READY, PATH_AT_COLLECTIVE, PATH_AT_BARRIER, PATH_AT_CLUSTER } PathState;

// Lanes that are at one instruction. A path that is not ready has yet to issue its collective, or
// has issued its barrier.
typedef struct {
    uint32_t pc, mask;
    PathState state;
} Path;

// Where lanes that parted wait for each other. Later joins nest inside earlier ones.
typedef struct {
    uint32_t pc, members, arrived;
} Join;

// What stopped a warp. Without a detail, it is an access to this address.
typedef struct {
    HdFaultKind kind;
    uint32_t pc, lane;
    Space space;
    uint64_t address;
    const char *detail;
} Fault;

// In order of use. A new warp is zeroed up to `steps`.
struct Warp {
    uint32_t pc, mask; // the running path; the mask is 0 when no path can run
    uint32_t live;     // lanes that have not exited
    uint8_t join_count, path_count;
    uint8_t slot;    // in the SM
    uint8_t index;   // in its block
    bool has_polled; // read what another thread may change, since it last looped
    bool has_faulted;
    uint8_t idle_polls;
    uint8_t l2_half; // that its SM reads through
    uint32_t sm;

    const Step *steps;
    const Grid *grid;
    Block *block;
    LaneFile file;
    Path *paths; // those that are not running
    Join *joins;
    uint8_t *local;           // word-interleaved across lanes, as hardware lays it out
    const Warp *const *homes; // for each lane, of a warp that sim/regroup/ has formed; or NULL
    uint32_t barrier, barrier_threads; // the one that paths wait at
    Fault fault;                       // the first, if it has faulted
};

// The warp that a lane loop was given the registers of.
static inline Warp *warp_of(LaneFile *file) {
    return (Warp *)((char *)file - offsetof(Warp, file));
}

// The warp that the thread in this lane was launched in, which has its local memory.
static inline const Warp *warp_home(const Warp *warp, uint32_t lane) {
    return warp->homes ? warp->homes[lane] : warp;
}

// That thread's index in its block.
static inline uint32_t warp_thread(const Warp *warp, uint32_t lane) {
    return warp_home(warp, lane)->index * WARP_SIZE + lane;
}

static inline uint8_t *warp_local(const Warp *warp, uint32_t lane, uint32_t address) {
    return warp_home(warp, lane)->local + (address / 4 * WARP_SIZE + lane) * 4 + address % 4;
}

// The running lanes that pass the instruction's guard.
static inline uint32_t warp_guarded(const Warp *warp, const MachineInst *inst, uint32_t mask) {
    return mask & (warp->file.predicates[inst->guard] ^ -(uint32_t)inst->guard_negated);
}

static inline uint32_t *warp_result(Warp *warp, const MachineInst *inst, uint32_t index) {
    return warp->file.registers[inst->operands[index]].lane;
}

static inline const uint32_t *warp_source(const Warp *warp, const MachineInst *inst,
                                          uint32_t index) {
    return machine_source(&warp->file, inst->operands[inst->result_count + index])->lane;
}

// Runs the arithmetic from `first` up to `end`.
static inline void warp_compute(Warp *warp, const Step *first, const Step *end) {
    if (first->arithmetic && end - first >= first->arithmetic_length && first->arithmetic(warp))
        first += first->arithmetic_length;
    uint32_t mask = warp->mask;
    for (const Step *step = first; step < end; step += step->stride)
        step->compute(&warp->file, &step->inst, mask);
}

// The lanes in which a predicate operand is true.
static inline uint32_t warp_predicate(const Warp *warp, const MachineInst *inst, uint32_t operand) {
    return warp->file.predicates[inst->operands[operand]] ^ -(inst->negated >> operand & 1U);
}

// sim/exec/warp.c

// Puts a block's threads at the kernel's start. Its shared memory is the caller's to give.
void block_start(Block *block, const Grid *grid, uint64_t number, uint32_t rank);

// The same for one of its warps, which is zeroed and has its storage.
static inline void warp_start(Warp *warp, Block *block, uint32_t index) {
    const Grid *grid = block->grid;
    // Only a block's last warp can be partial. A fiber kernel has spare ones after it.
    uint32_t rest = grid->threads % WARP_SIZE;
    warp->mask = warp->live =
        index == grid->threads / WARP_SIZE && rest ? (1U << rest) - 1 : UINT32_MAX;
    warp->index = (uint8_t)index;
    warp->steps = grid->kernel->steps;
    warp->grid = grid;
    warp->block = block;
    warp->file.constant_origin = constant_origin(grid->constants);
    // What an earlier warp left here depends on whether it was compiled.
    VECTOR_EACH (row, grid->kernel->unset_rows) warp->file.registers[*row] = (Row){0};
    memset(warp->file.predicates, 0, sizeof warp->file.predicates);
    warp->file.predicates[PREDICATE_TRUE] = UINT32_MAX;
}

// Notes that a lane of the instruction at the warp's pc has faulted.
void warp_fault(Warp *warp, uint32_t lane, Fault fault);

// The lane loop of OP_SPECIAL.
LaneLoop warp_read_special;

// A thread's registers, predicates and local memory, as so many words.
uint32_t thread_words(const MachineKernel *code);
void thread_save(const Warp *warp, uint32_t lane, uint32_t *words);
void thread_restore(Warp *warp, uint32_t lane, const uint32_t *words);
