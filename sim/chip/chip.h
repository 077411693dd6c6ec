// The chip: SMs and L2, advanced a quantum at a time. In each, the SMs first run apart, seeing
// memory as it stood plus their own stores. Then the L2 slices apply what they sent, in an order
// that does not depend on the host threads.
#pragma once

#include <stdio.h>

#include "sim/chip/occupancy.h"
#include "sim/compile/compiler.h"
#include "sim/exec/module.h"
#include "sim/host/threads.h"
#include "sim/memory/l2.h"
#include "sim/sim.h"
#include "sim/sm/sm.h"

typedef struct Checker Checker;
typedef struct Network Network;
typedef struct Core Core;
typedef struct Sampler Sampler;
typedef struct Repeats Repeats;

typedef struct {
    Request *request;
    L2Place place;
    uint16_t sm;
    bool is_store;
} Ordered;

typedef struct {
    Grid *grid;
    int64_t rank;
} RankedGrid;

// A host thread's own.
typedef struct {
    _Alignas(64) Arena *arena;
    MemoryView *view;
    struct Prefetcher *prefetcher;
    VECTOR(Sm *) due; // its SMs that have something to do in this quantum
    VECTOR(Ordered) order;
    L2Backlog backlog;
    uint64_t work, latest;
    uint64_t unchecked_stores; // as StoreBuffer.allocations
    bool has_traffic, runs_backwards;
    _Alignas(64) _Atomic int32_t unclaimed; // the last of `due`, which other threads may take
    _Atomic uint32_t turn; // the place in Chip.active of the checked SM that it runs, from 1; or 0
} Worker;

typedef enum {
    CHIP_TIMED,
    CHIP_FUNCTIONAL,
    CHIP_PACED, // untimed, between the timed windows of a sampled launch
} ChipMode;

struct Chip {
    Arena *arena;
    HdDevice *device;
    SimOptions options;
    const GpuModel *model;
    Pool pool, stacks;
    Memory memory;
    L2 l2;
    HostThreads threads;
    const Core *core;
    Compiler compiler;
    const Sm *observer; // which fills kernels' profiles in this quantum, or NULL
    Worker *workers;
    Checker *checker;
    uint32_t checked_sms;
    _Atomic uint32_t turns;       // that workers have taken in this quantum
    struct ProbeListener *probes; // a debugger, or NULL
    Sm *sms;
    VECTOR(Sm *) active;        // those with blocks or traffic
    VECTOR(Grid *) grids;       // running, oldest first
    VECTOR(Cluster *) clusters; // running
    Network *network;           // between SMs, from the first cluster on
    uint32_t longest_quantum;   // the model's own, which clusters may shorten
    Sampler *sampler;           // NULL where all is timed
    Repeats *repeats;           // and where all is run
    uint64_t long_run;          // the instructions after which those two begin
    ChipMode mode;
    bool skips_steps;   // a running grid's remedy does
    bool has_estimated; // so that the caches are no longer just as timing would leave them
    uint64_t instructions, timed_instructions; // so far
    uint64_t now;
    uint64_t next, next_dispatch; // when anything can next happen, and a block be dealt
    bool is_paused;               // before that
    struct Nest *nest;            // the work that kernels have queued, once one has
    bool has_new_work;            // there, which the timeline has yet to see
    uint64_t excused_until;       // the watchdog counts no earlier cycle
    FILE *output;                 // of printf
    // See IssueStage.ranks. The second is for an SM that has warpgroups.
    Bytes ranks[2][HD_POLICY_WARPS + 1];
    uint32_t code_lines;
    bool code_overflows; // the instruction caches, so that lines may be evicted
    double fetch_load;   // the share of SMs that have lately been waiting for instructions
    double dispatch_clock;
    uint32_t dispatch_cursor;
    HdDispatchPolicy dispatcher; // with the built-in hooks where the user has none
    void *dispatcher_state;
    VECTOR(RankedGrid) ranked; // the grids that have blocks to deal
    bool has_declined;         // to place a block for which there was room, when last asked
    PolicyHost policy_host;
    HdFaultKind fault;
    HdError fault_error; // what waiting raises from then on
    double progress_told;
};

void chip_open(Chip *chip, Arena *arena, const SimOptions *options);
void chip_close(Chip *chip);

// The chip of a simulated device.
Chip *sim_chip(HdDevice *device);

// Timed and untimed grids do not mix, and a flush needs an empty chip.
bool chip_accepts(const Chip *chip, const Grid *grid);
void chip_start(Chip *chip, Grid *grid, uint64_t cycle);

// Runs until a grid ends, and returns it with its last cycle. Returns NULL after a fault, when it
// has new work, and when nothing more happens before `until`. Such a pause changes no counter.
Grid *chip_run(Chip *chip, uint64_t until, uint64_t *end);

// sim/host/workers.c and sim/memory/slices.c: a worker's share of each of a quantum's two phases.
PER_LEVEL void chip_run_sms(Chip *chip, uint32_t index, uint32_t workers);
PER_LEVEL void chip_run_slices(Chip *chip, uint32_t index);

// sim/sm/warp_scheduler.c
PER_LEVEL void chip_rank_warps(Chip *chip);

// sim/host/parallel.c
void chip_run_quantum(Chip *chip);

// sim/chip/launch.c

// Lowers the kernel on first use.
HdKernel *module_kernel(Arena *arena, HdModule *module, const char *name,
                        const SimOptions *options);
Grid *grid_create(Arena *parent, const HdLaunch *launch, const GpuModel *model);

// sim/chip/dispatch.c
void dispatch_open(Chip *chip);
// Deals out the blocks that can start soon. Returns when it next may have to.
uint64_t chip_dispatch(Chip *chip);

// sim/observe/fault.c and stuck.c. These stop the chip, and tell the listener why.
void chip_stop_at_fault(Chip *chip, const Sm *sm);
// The message has `what` before the thread, and `more` after it.
void chip_stop_at_thread(Chip *chip, HdFaultKind kind, const Grid *grid, uint32_t pc,
                         uint64_t block, uint32_t thread, const char *what, const char *more);
void chip_stop_at_policy(Chip *chip);
// For a fault that has its place and its message.
void chip_stop_with(Chip *chip, const HdFault *fault);
void chip_stop_stuck(Chip *chip, const Grid *grid, HdFaultKind kind);

// "file:line", and "block (x,y,z), thread (x,y,z)".
const char *place_text(Arena *arena, const HdKernel *kernel, uint32_t pc);
const char *thread_text(Arena *arena, const Grid *grid, uint64_t block, uint32_t thread);
const char *kernel_text(Arena *arena, const Grid *grid);
const char *address_text(Arena *arena, const Memory *memory, HdAddress address);
// The kind of an access that went astray, and where it went.
const char *access_text(const Grid *grid, const Fault *fault);
const char *where_text(const Chip *chip, const Grid *grid, const Fault *fault);
// Gives a fault its kernel, line and thread.
HdFault fault_at(HdFault fault, const Grid *grid, uint32_t pc, uint64_t block, uint32_t thread);

uint64_t chip_cycle_limit(const Chip *chip);
