// What the checks keep beside the simulator's own state, and what their parts share.
#pragma once

#include "sim/observe/check.h"

typedef struct History History;       // of a word of memory; races.h
typedef struct Ledger Ledger;         // races.h
typedef struct Orders Orders;         // between the warps of a block; races.h
typedef struct RowOrders RowOrders;   // rows.c
typedef struct Sighting Sighting;     // of an access; races.h
typedef struct OpenReads OpenReads;   // of a warp; reads.c
typedef struct ReadRecord ReadRecord; // reads.c
typedef struct Taints Taints;         // of a warp; taint.c

// The shadow of one block's shared memory.
typedef struct SharedShadow {
    History *words;
    uint8_t *flags; // for each byte, as Backing.written
    uint32_t capacity;
} SharedShadow;

typedef struct BlockShadow {
    Checker *checker;
    Sm *sm;
    Arena *arena;
    uint64_t work, budget; // of a block in the sample
    bool is_suspected;     // it has read unwritten memory
    SharedShadow shared;   // unless its cluster keeps that
    Orders *orders;
    RowOrders *rows;
    OpenReads *reads[WARP_SIZE];
    Taints *taints[WARP_SIZE];
} BlockShadow;

// From the likeliest to be the mistake itself, to the likeliest to follow from another.
typedef enum {
    CAUSE_OTHER_BARRIER,
    CAUSE_PARTIAL_BARRIER,
    CAUSE_MASK,
    CAUSE_OVERRUN,
    CAUSE_STRAY,    // an overrun that --check none lets pass
    CAUSE_UNFENCED, // threads have signalled to each other, but no fence has published the data
    CAUSE_STALE,    // one has, but the reader has passed none since it cached the old value
    CAUSE_ROW_RACE,
    CAUSE_SHARED_RACE,
    CAUSE_VOLATILE_RACE, // of a plain access with an atomic or a volatile one
    CAUSE_GLOBAL_RACE,
    CAUSE_WARP_RACE,
    CAUSE_ABSENT_LANE,
    CAUSE_UNWRITTEN,
} Cause;

typedef struct {
    HdFault fault;
    Cause cause;
    const HdKernel *kernel;
    uint32_t pc, other_pc; // in a race with a read, that comes first
    bool is_shared;        // the memory of a race
    uint32_t order;
} Alarm;

// What is known of an instruction.
typedef enum {
    HABIT_FOLLOWS_RETURN = 1 << 0, // some threads may have returned before it
    HABIT_STEERS = 1 << 1,         // what it loaded has been compared
    HABIT_IS_COMPUTED_ON = 1 << 2,
    HABIT_IS_INDIRECT = 1 << 3, // its address has come from a load
    HABIT_HAS_RUN = 1 << 4,
    HABIT_VARIES = 1 << 5,    // it has stored two values, or loaded from two addresses
    HABIT_IS_RANKED = 1 << 6, // what it loaded has been compared for size
    HABIT_ACCUMULATES = 1 << 7,
} Habit;

struct KernelChecks {
    uint8_t *habits;  // these three are for each pc
    uint32_t *firsts; // value or address
    bool *has_slipped;
    uint64_t work; // that the sample has spent on it
    bool moves_threads, has_locks;
    bool is_steered; // by any load
};

// A mistake that any host thread may meet.
typedef struct {
    Cause cause;
    const Grid *grid;
    uint64_t block;
    uint32_t thread, pc, other_pc;
    uint32_t number; // the other thread or lane, the threads present, the mask or the address
    Fault fault;     // of a stray access
} Slip;

// What is an SM's own, so that SMs can be checked side by side.
typedef struct SmShadow {
    Slip slip;             // if SmStatus.has_slipped
    Map looks;             // how often each shuffle has read absent lanes, less one
    uint32_t turn_quantum; // the latest in which it has waited for its turn
    ReadRecord *reads;     // a ring
    uint32_t read_count;
    Ledger *ledger;           // of its blocks' shared memory
    VECTOR(Sighting) journal; // its global accesses in this quantum
} SmShadow;

typedef struct GridShadow {
    uint32_t first_serial;  // its blocks are numbered on from those of earlier launches
    uint32_t *publications; // see orders.c
} GridShadow;

// A line of a kernel that has read unwritten memory.
typedef struct {
    const HdKernel *kernel;
    uint32_t pc;
    HdFault fault;      // once such a value has left its thread: the read that gave it
    bool reads_padding; // it has read holes among written bytes, as a copy of a struct does
    bool is_reported;
} Suspect;

struct Checker {
    Chip *chip;
    Arena *arena;
    bool races, init, is_sampling;
    uint32_t quantum; // counts those in which an SM was checked, from 1
    uint64_t work;    // that the sample has spent
    uint64_t next_loop_look, next_standstill_look; // in instructions
    uint32_t next_serial;
    History *global;
    Ledger *global_ledgers;
    VECTOR(SmShadow *) journals; // that are not empty

    // While SMs run, the rest is only for the one whose turn it is.
    Map reported;
    Ledger *cluster_ledger;
    VECTOR(Alarm) findings, told;
    VECTOR(Suspect) suspects;
    Map suspect_lines;
};

static inline BlockShadow *shadow_of(const SmWarp *warp) {
    return block_of(warp)->shadow;
}

// The entries of a ring that remembers reads. The sample's are short, to spare short runs the
// memory.
static inline uint32_t ring_length(const Checker *checker) {
    return checker->is_sampling ? 1 << 12 : 1 << 15;
}

SmShadow *sm_shadow(Sm *sm);

// Waits until the SMs before the warp's have ended the quantum. So what the checks find, and in
// which order, is as if one host thread ran them all.
Checker *checker_in_turn(const SmWarp *warp);

// A byte of global memory, or of the shared memory of the block that has this rank.
typedef struct {
    uint64_t address;
    uint32_t rank;
    bool is_shared;
} Place;

// findings.c

// Whether a finding at these two instructions is still new. `is_claimed` makes it old.
bool finding_is_new(Checker *checker, const HdKernel *kernel, Cause cause, uint32_t pc,
                    uint32_t other_pc, bool is_claimed);
// Its message must last as long as the checker.
void finding_add(Checker *checker, Alarm finding);

// slips.c

bool slip_is_wanted(const Sm *sm, const Grid *grid, uint32_t pc);
// Fills in where the lane is.
void slip_note(Sm *sm, const Warp *warp, uint32_t lane, Slip slip);
void slip_add(Checker *checker, const Slip *slip, const char *what, const char *advice);

// barriers.c. Sets HABIT_FOLLOWS_RETURN.
void barriers_survey(Arena *arena, const HdKernel *kernel);

// sample.c

enum { ACCESS_WORK = 8 };

void sample_choose(Checker *checker, Grid *grid);
uint32_t sample_budget(const Grid *grid, uint64_t block);
// May end the checking of the warp's block.
void sample_charge(const SmWarp *warp, uint32_t work);
// Lets an SM go that has no checked block left.
void sample_review(Sm *sm);
void sample_note_access(const SmWarp *warp, const Access *access);
bool race_may_be_meant(const Alarm *race);

// overruns.c

// The lanes that are outside the array which the access is meant for.
uint32_t overrun_lanes(const SmWarp *warp, const Access *access, Space space);
// Reports them now, or with the serial of a load when its value is used.
void overruns_raise(const SmWarp *warp, const Access *access, uint32_t lanes, uint32_t read);
void overrun_describe(Checker *checker, const Slip *slip);

// check.c

// "file:line: read by block (x,y,z), thread (x,y,z)"
const char *access_by_text(const Grid *grid, Place place, uint32_t pc, uint64_t block,
                           uint32_t thread);
// "file:line: WHAT in kernel, at the place", and the detail below it.
const char *finding_text(const Checker *checker, const Grid *grid, Place place, uint32_t pc,
                         const char *what, const char *detail);

// flow.c: how values pass through an instruction. Each register and predicate of a warp is a cell.

typedef struct {
    const Warp *warp;
    const MachineInst *inst;
    uint32_t mask;       // the lanes that pass the guard
    uint32_t predicates; // a bit for each operand that is one
    // Sources that it acts on, such as an address. The others only flow into its results, or into
    // memory.
    uint32_t used;
    uint32_t first_source, end;
} Flow;

Flow flow_of(const Warp *warp, const Step *step);

static inline uint32_t cell_count(const Grid *grid) {
    return PREDICATE_COUNT + grid->kernel->code->row_count;
}

// NONE for a constant, and for a result that is thrown away.
uint32_t flow_cell(const Flow *flow, uint32_t operand);

// The lanes in which a source has no say in the results, since a predicate or a comparison decides
// them alone. `*decider` is that predicate, or the comparison's first source.
uint32_t flow_ignored(const Flow *flow, uint32_t operand, uint32_t *decider);

// One thread's access to a word.
typedef struct {
    uint32_t block; // its serial
    uint32_t pc, clock, quantum;
    uint32_t read; // a load's serial, or 0 if its value is used at once
    union {
        uint32_t lanes; // of its warp that read the same bytes in that load
        uint32_t value; // a hash of what a store wrote, or 0 if that is not known
    };
    uint16_t thread, warp_syncs, cluster_arrivals;
    uint8_t bytes : 4;     // a bit for each; 0 for no access
    bool is_strong : 1;    // atomic or volatile
    bool is_in_flight : 1; // a cp.async that its warp has not waited for
} Touch;

typedef struct {
    const Grid *grid;
    Touch earlier, later;
    Place place;
    Cause cause; // an overrun that waits for its read to be used has its pc in both touches
} Race;

// orders.c

void orders_start_grid(Checker *checker, Grid *grid);
void orders_start_block(SmBlock *block);
// The block is followed no further, so it may yet publish all that it has done.
void orders_abandon(const SmWarp *warp);

// races.c

void races_clear_shared(Arena *arena, SharedShadow *shared, uint32_t bytes, bool must_grow);
// `held` is what the owner's memory holds, or NULL. `read` is as in a Touch.
void races_shared(const SmWarp *warp, const Access *access, uint32_t read, uint32_t rank,
                  History *words, const uint8_t *held);

// rows.c. For a block that has shared rows.
void rows_start_block(SmBlock *block);

// journal.c. The view is needed only for a store from registers.
void journal_add(const MemoryView *view, const SmWarp *warp, const Access *access, uint32_t read);

// race_text.c

void race_report(Checker *checker, const Race *race);

// updates.c

// The pc of the load that has just read what this step stores to, or NONE.
uint32_t update_load(const HdKernel *kernel, uint32_t pc);
// Whether the accesses at two pcs, which may be one, belong to an update.
bool is_update(const HdKernel *kernel, uint32_t first, uint32_t second);
// Whether the step stores a sum, as the end of an update.
bool accumulates(const HdKernel *kernel, uint32_t pc);

// reads.c: which loads the values in a warp's cells come from, and whether they have been used.

void reads_start_warp(const SmBlock *block, uint32_t index);
void reads_step(const SmWarp *warp, const Flow *flow);
// Returns the serial of a load into registers.
uint32_t reads_begin(const SmWarp *warp, const Access *access);
// The lanes that have used a load's value. One that is too old to remember has been used by all.
uint32_t reads_used(const Checker *checker, uint32_t read);
// Reports the race if any of these lanes goes on to use the value.
void reads_defer(const Checker *checker, uint32_t read, uint32_t lanes, const Race *race);

// taint.c: which bits of a warp's cells, and of its local memory, come from unwritten memory.

// One lane's word.
typedef struct {
    Place place; // that its own thread read it from, if `is_own`
    uint32_t bits;
    uint32_t suspect;
    bool is_own;
    bool is_computed; // from such bits, and not merely moved
} Taint;

void taint_start_warp(const SmBlock *block, uint32_t index);
void taint_step(const SmWarp *warp, const Flow *flow);
// Local memory's words follow the warp's other cells.
Taint taint_get(const SmWarp *warp, uint32_t cell, uint32_t lane);
void taint_set(const SmWarp *warp, uint32_t cell, uint32_t lane, Taint taint);
// Whether the warp has met any, and the lanes in which a cell has one.
bool taint_is_present(const SmWarp *warp);
uint32_t taint_lanes(const SmWarp *warp, uint32_t cell);
// Returns the taint as another thread would have it.
Taint taint_share(const SmWarp *warp, uint32_t lane, Taint taint);
void taint_report(const SmWarp *warp, uint32_t lane, Taint taint);
void suspect_report(Checker *checker, Suspect *suspect);

// unwritten.c: the same for shared and global memory, whose bytes each have a flag.

void unwritten_shared(const SmWarp *warp, const Access *access, uint32_t rank, uint8_t *flags);
void unwritten_global(const SmWarp *warp, const Access *access);
void unwritten_local(const SmWarp *warp, const Access *access);
void unwritten_copy(const SmWarp *warp, const Copy *copy, uint8_t *shared_flags);
void unwritten_printed(const SmWarp *warp, Printed printed);
void unwritten_to_host(Checker *checker, HdAddress address, uint64_t bytes);

// Whether the access is a plain load, whose data goes to the registers of the lanes that ask for
// it.
static inline bool loads_registers(const SmWarp *warp, const Access *access) {
    return access->step == &warp->exec.steps[warp->exec.pc] &&
           access->step->action == ACTION_MEMORY && access->kind == ACCESS_LOAD;
}
