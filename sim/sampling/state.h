// What the files of sampling share.
#pragma once

#include "sim/sampling/sampler.h"

// What a kernel's warps have done, on all host threads.
typedef struct {
    uint64_t *issues, *cycles; // of each step, and that warps spent on it
    uint64_t *fetch_cycles;    // see Counters
    uint64_t instructions;
    Counts counts;
} KernelCounts;

// Two times in which these are alike, and the mix of steps is too, are taken to cost the same.
typedef struct {
    double busy_sms, warps_per_sm;
    double share;               // that the kernel has of the chip's instructions
    double sectors, wavefronts; // for each instruction
} Load;

enum { TIMED_COUNTERS = 7 };

// All members are numbers that can be averaged.
typedef struct {
    Load load;
    double instructions;  // that the chip issues in a cycle
    double slot_factor;   // cycles for which warps hold their slots, over those of their steps
    double chance_factor; // the part of that which chance may have caused
    double live_share;    // of held slots whose warps have not exited
    double block_ends;    // on an SM in a cycle
    double correction;    // the window's cycles, over the model's
    double use;           // the share of its cycles that the busiest unit or part needed
    double dilation;      // and over those at its pace
    double l1_cycles;     // for each sector
    double swap_cycles;   // of L1, for each atomic on shared memory
    double chip_cycles;   // for each sector: of L2 or DRAM, whichever is busier
    double counts[TIMED_COUNTERS];     // for each sector
    double policy[HD_POLICY_COUNTERS]; // for each instruction
    double stalls[STALL_COUNT];        // shares of all waiting
    double speeds[HD_POLICY_WARPS];    // of a scheduler's warps, oldest first, over the fastest's
} Rates;

// What windows under one load have shown of a kernel.
typedef struct {
    Rates rates;
    float *mix;          // each step's share of the instructions
    float *cycles;       // that a warp spent on the step
    float *free_cycles;  // and would have, with nothing to queue for
    float *fetch_cycles; // see Counters
    uint32_t *pace;      // the sums of those
    uint32_t windows;    // 0 for a guess
    double variance;     // of its relative errors in later windows
    uint64_t last_used;
} Sample;

static const double alike_distance = 0.12, unlike_distance = 0.25;

// A launch that was timed from start to end, with the chip to itself.
typedef struct {
    double blocks, instructions, sectors, cycles;
    double shortfall; // of the estimate for the next launch that was like it
    bool has_shortfall;
} Anchor;

// What the last launch with about so many blocks leads one to expect of the next.
typedef struct {
    double blocks, instructions, cycles;
    uint32_t sample; // that fitted most of it
} Precedent;

enum { MOST_SAMPLES = 12, MOST_ANCHORS = 16, MOST_PRECEDENTS = 8 };

// What is known of a kernel.
typedef struct {
    const HdKernel *kernel;
    KernelCounts recent; // in the interval
    VECTOR(Sample *) samples;
    Sample *sample, *spare; // the one in use, and room for the next
    Anchor anchors[MOST_ANCHORS];
    Precedent precedents[MOST_PRECEDENTS];
    uint32_t anchor_count, precedent_count;
    uint64_t timed, untimed; // instructions, since sampling began
    uint64_t due;            // the value of `untimed` that calls for another window
    uint64_t next_repeat;    // and from which one more launch that will be repeated is timed whole
    uint32_t gap;            // between windows, over their length
    double distance;         // of `sample` from what it last did
    bool is_lighter;         // it had far fewer warps than in any sample
    bool revisits;           // its warps outlived a turnover of the caches, and reused their lines
    uint64_t long_wait;      // at some step, if a usual window is too short for it
} History;

typedef VECTOR(History *) HistoryVector;

struct GridSampling {
    History *history;
    KernelCounts seen, added; // when it was last asked, and since the time before
    bool is_short;            // as far as can be told at its start
    bool was_timed, was_untimed, was_shared;
    Precedent expected;
    uint32_t main_sample; // that of its stretch with the most instructions, which were:
    uint64_t main_instructions;
    uint64_t dealt_at; // when its last block was seen to be dealt
    bool is_staggered;
    double excess_dilation; // of its last stretch, over its sample's
    double error_cycles;
};

// One SM's part in an interval.
typedef struct {
    uint64_t from;
    Usage before;
    double cycles, slot_cycles, instructions;
    double dilation; // real cycles for each of the warps' own, when it last ran untimed
    double real_slot_cycles;
    double speed; // the mean of its warps' in a stretch
} Span;

// The measured part of a window, or a stretch.
typedef struct {
    HistoryVector kernels;                    // that ran in it
    Span *spans;                              // for each SM
    double cycles, slot_cycles, instructions; // summed over them
    double mean_cycles;                       // of the spans, weighted by their instructions
    double busy_sms, ended_warps, dispatch_cycles;
    double staggered_cycles; // of slots whose warps sat out a part of a stretch
} Interval;

typedef enum { PHASE_EXACT, PHASE_WARMING, PHASE_SETTLING, PHASE_MEASURING, PHASE_STRETCH } Phase;

typedef struct {
    uint8_t mark, oldest; // that lines now get, and the last that no longer counts
    uint64_t instruction; // Chip.instructions when it was new
    uint64_t era;         // of memory, when the marks were last cleared
    uint32_t allocation_count;
} Marking;

struct Sampler {
    Chip *chip;
    Arena *arena;
    Map history_indices;
    HistoryVector histories;
    Interval interval;
    Marking marking;
    Phase phase;
    uint64_t next_look;      // at whether the run is long, in timed instructions
    uint64_t expected_cycle; // see sampler_expect
    QueueReader *read_queue;
    void *queue_context;
    uint64_t phase_cycle, phase_instruction;       // Chip.now and Chip.instructions when it began
    uint64_t window_instruction, grid_instruction; // when the last of each began
    uint64_t
        whole_instructions; // the window began with a launch, and is to hold it if it is this short
    uint64_t settling;      // instructions of the window's part that follows its warming
    bool has_begun_again;   // its measured part, which was too short
    bool follows_code;      // so that the measured part is long
    uint32_t postponements; // of a window, while SMs catch up with each other
    double estimated_cycles; // since the last window of the running launches
    double debt;             // what that window showed to be missing from those before it
};

static inline uint32_t step_count(const History *history) {
    return history->kernel->code->code.count;
}

static inline uint64_t for_all_sms(const Sampler *sampler, uint64_t each) {
    return each * sampler->chip->model->sm_count;
}

static inline uint32_t sample_index(const History *history) {
    for (uint32_t i = 0; i < history->samples.count; i++)
        if (history->samples.items[i] == history->sample) return i;
    return NONE;
}

static inline double quotient(double part, double whole) {
    return whole > 0 ? part / whole : 0;
}

// How far apart two amounts are, from 0 to 1. Differences much below `noise` count for nothing.
static inline double apart(double a, double b, double noise) {
    return quotient(MAX(a, b) - MIN(a, b), MAX(a, b) + noise);
}

// sim/sampling/foresight.c

// Whether it is, or is sure to become so.
bool run_is_long(Sampler *sampler);
// Of the only grid, if its other blocks do as much as those that have begun have done so far.
double projected_instructions(const Sampler *sampler);

// sim/sampling/interval.c

History *history_of(Sampler *sampler, const HdKernel *kernel);
GridSampling *grid_sampling(Sampler *sampler, Grid *grid);
double counted_sectors(const Counts *counts);
double counted_wavefronts(const Counts *counts);
// Each SM's span begins at `from`, or at its own clock if that is later.
void interval_open(Sampler *sampler, uint64_t from);
// Adds what the grid has done since it was last asked. Closing does so for those that still run.
void interval_take(Sampler *sampler, Grid *grid);
void interval_close(Sampler *sampler);
Load interval_load(const Interval *interval, const History *history);
// The share of a timed interval for which the ports that fill the instruction caches were busy.
double fetch_use(const Sampler *sampler);

// sim/sampling/samples.c

// What the work takes of L1's data path.
double expected_l1_cycles(const Rates *rates, const Counts *counts);
// The longest mean wait at any step that had much of the warps' time. The interval is closed.
double longest_wait(const Interval *interval, const History *history);
// Gives a new history a guess to go by.
void history_guess(Sampler *sampler, History *history);
// Uses the sample that is most like the interval, and notes how unlike it is, from 0 to about 1.
void history_choose(Sampler *sampler, History *history);
// Learns from the window that has just closed. Returns its cycles over what the older samples
// predicted, or 0 if none of them was like it.
double learn_samples(Sampler *sampler);
// Adds to a grid's counters what timing would have, for work during which warps were live so long.
void sample_extrapolate(const Sample *sample, Grid *grid, const KernelCounts *work,
                        double warp_cycles);

// sim/sampling/cost.c

// What the interval's work asks of the chip, by its kernels' samples.
typedef struct {
    double free_cycles, slot_cycles; // of warps that queue for nothing, and of their slots
    double chance_cycles;            // the latter by Rates.chance_factor
    double sm_cycles;                // of the busiest unit of the SMs, summed over them
    double l1_cycles, chip_cycles;   // the latter of the busiest part that they share
    double correction, use;
} Demand;

Demand demand_of(const Sampler *sampler);
// The cycles that an SM needs for its span, which would take `free_cycles` with no queueing.
double span_cost(const Interval *interval, const Demand *demand, const Span *span,
                 double free_cycles);
// The least that it can be, since the dispatcher must deal with every block that ended.
double span_dispatch_cycles(const Interval *interval, const Span *span);
// Sums over the SMs in a window.
typedef struct {
    double cycles, free_cycles, busiest_cycles;
} WindowCost;

WindowCost window_cost(const Sampler *sampler);

// sim/sampling/stretch.c

// How long the next stretch should be.
uint64_t stretch_length(const Sampler *sampler);
// Sets horizons that are about so many real cycles ahead.
void stretch_open(Sampler *sampler, uint64_t cycles);
// Estimates the stretch, and moves the chip on. Returns its cycles.
uint64_t stretch_close(Sampler *sampler);

// sim/sampling/launches.c

// The nearest in size, scaled to the grid. It has no blocks if there is none.
Precedent precedent_for(History *history, const Grid *grid);
void precedent_set(Grid *grid, uint64_t cycles);
bool anchors_cover(const History *history, const Grid *grid);
void anchors_add(Grid *grid, uint64_t cycles);
// Improves the estimate for a launch that was not timed at all.
uint64_t anchors_correct(Grid *grid, uint64_t cycles);

// sim/sampling/priorities.c

// Follows the beginning of a window's measured part, and its end.
void priorities_open(const Chip *chip);
void priorities_measure(const Chip *chip, uint64_t since, double speeds[HD_POLICY_WARPS]);
// Has each of an SM's warps sit out the part of a stretch that it would lose to older ones. Returns
// their mean speed.
double priorities_apply(Sm *sm, const double speeds[HD_POLICY_WARPS]);
bool priorities_matter(const Chip *chip);

// sim/sampling/warming.c

void marks_begin(Sampler *sampler);
// Gives L2 the lines that were marked last, in their order, and clears all marks.
void marks_warm(Sampler *sampler);
// After the interval, the instructions that it takes until hit rates no longer depend on what the
// caches held before it; or 0 if that matters little, or would take too long.
uint64_t settling_instructions(const Sampler *sampler);
// For one that has the chip to itself.
void marks_begin_launch(Sampler *sampler);
