// Warming L2 for a window. Untimed warps only mark the lines that they touch, with a number that
// rises as they go on. Afterwards L2 is given as many of the newest as it can hold.
#include <string.h>

#include "sim/exec/marks.h"
#include "sim/host/core/core.h"
#include "sim/sampling/state.h"

enum { MARKS = UINT8_MAX + 1, MARKS_PER_CACHE = 8, LINES_WORTH_THREADS = 1 << 15 };

// A host thread's run of the marked lines.
typedef struct {
    _Alignas(64) uint32_t counts[MARKS]; // of each mark
    uint32_t skipped[MARKS];             // how many of each are still to be left out
    uint32_t places[MARKS];              // for the next of each
} Share;

// The newest marks, in order of age.
typedef struct {
    Chip *chip;
    VECTOR(const HeapBlock *) blocks; // that may have marks
    uint64_t lines;                   // of them all
    Share *shares;
    uint32_t workers;
    L2Touch *touches;
    uint32_t count;
} Replay;

static void next_mark(Sampler *sampler) {
    Marking *marking = &sampler->marking;
    if (marking->mark == UINT8_MAX) marks_warm(sampler);
    marking->mark++;
    marking->instruction = sampler->chip->instructions;
    VECTOR_EACH (grid, sampler->chip->grids) (*grid)->mark = marking->mark;
}

void marks_begin(Sampler *sampler) {
    Memory *memory = &sampler->chip->memory;
    Marking *marking = &sampler->marking;
    if (!memory->is_marking || marking->allocation_count != memory->allocation_count)
        memory_mark(memory, true);
    marking->allocation_count = memory->allocation_count;
    if (!marking->mark) next_mark(sampler);
    VECTOR_EACH (grid, sampler->chip->grids) (*grid)->mark = marking->mark;
}

// Goes by the samples' traffic, since the counters are not up to date within a stretch.
void sampler_age_marks(Sampler *sampler) {
    const Chip *chip = sampler->chip;
    double each = 0;
    VECTOR_EACH (grid, chip->grids)
        each = MAX(each, (*grid)->sampling->history->sample->rates.load.sectors);
    double sectors = each * (double)(chip->instructions - sampler->marking.instruction);
    if (sectors * SECTOR_BYTES * MARKS_PER_CACHE >= chip->model->l2_bytes) next_mark(sampler);
}

// A line that one launch writes and the next reads must be replayed in that order.
void marks_begin_launch(Sampler *sampler) {
    if (!sampler->marking.mark) return;
    if (sampler->chip->options.flush_caches) sampler->marking.oldest = sampler->marking.mark;
    next_mark(sampler);
}

static uint64_t lines_of(const HeapBlock *block) {
    return divide_up(block->allocation.bytes, LINE_BYTES);
}

static void find_blocks(Arena *arena, Replay *replay, const Marking *marking) {
    const Memory *memory = &replay->chip->memory;
    for (const Heap *heap = memory->heaps; heap < memory->heaps + HEAP_COUNT; heap++)
        ORDERED_EACH (HeapBlock, block, &heap->blocks) {
            const Backing *backing = block->backing;
            if (!backing->marks || backing->touched_in < marking->era) continue;
            VECTOR_PUSH(arena, replay->blocks, block);
            replay->lines += lines_of(block);
        }
}

// Counts the marks of some of an allocation's lines, or once there is room, moves them there.
static void visit_marks(Share *share, L2Touch *touches, const HeapBlock *block, uint64_t first,
                        uint64_t end) {
    uint8_t *marks = ((const Backing *)block->backing)->marks;
    for (uint64_t line = first; line < end; line++) {
        uint8_t own[MARKS_PER_LINE], *place = marks + line * MARKS_PER_LINE;
        static const uint8_t none[MARKS_PER_LINE];
        if (memcmp(place, none, sizeof none) == 0) continue;
        memcpy(own, place, sizeof own);
        if (touches) memset(place, 0, sizeof own);
        for (uint32_t i = 0; i < MARKS_PER_PART; i++) {
            uint8_t first_part = own[i], second_part = own[i + MARKS_PER_PART];
            uint8_t mark = MAX(first_part, second_part);
            if (!touches)
                share->counts[mark]++;
            else if (share->skipped[mark])
                share->skipped[mark]--;
            else
                touches[share->places[mark]++] = (L2Touch){
                    line_of(block->allocation.address) + (Line)line,
                    (first_part ? FIRST_PART_SECTORS : 0) | (second_part ? SECOND_PART_SECTORS : 0),
                    i & MARK_L2_HALF, i & MARK_WRITE};
        }
    }
}

static void visit_share(void *context, uint32_t worker) {
    const Replay *replay = context;
    uint64_t first = replay->lines * worker / replay->workers;
    uint64_t end = replay->lines * (worker + 1) / replay->workers;
    VECTOR_EACH (block, replay->blocks) {
        uint64_t lines = lines_of(*block);
        visit_marks(&replay->shares[worker], replay->touches, *block, first, MIN(end, lines));
        first -= MIN(first, lines);
        end -= MIN(end, lines);
    }
}

// Of a mark that fits only in part, the lines that come last are kept.
static void keep_newest(Replay *replay, uint32_t oldest) {
    // Some touches find their line there already.
    uint32_t room = replay->chip->model->l2_bytes / LINE_BYTES * 5 / 4;
    for (uint32_t mark = MARKS; mark--;)
        for (uint32_t worker = replay->workers; worker--;) {
            Share *share = &replay->shares[worker];
            uint32_t kept = mark > oldest ? MIN(share->counts[mark], room) : 0;
            share->skipped[mark] = share->counts[mark] - kept;
            room -= kept;
        }
    for (uint32_t mark = 0; mark < MARKS; mark++)
        for (Share *share = replay->shares; share < replay->shares + replay->workers; share++) {
            share->places[mark] = replay->count;
            replay->count += share->counts[mark] - share->skipped[mark];
        }
}

// The touches of one mark lie in order of address. L2 would then evict a run of one array's lines
// and a run of another's, and a window would find all of its victims dirty, or none.
static void shuffle_marks(const Replay *replay) {
    enum { RUN = 32 }; // touches that stay together, for the sake of the host's caches
    L2Touch *first = replay->touches;
    for (uint32_t mark = 1; mark < MARKS; mark++) {
        L2Touch *end = replay->touches + replay->shares[replay->workers - 1].places[mark];
        for (uint32_t runs = (uint32_t)(end - first) / RUN; runs > 1; runs--, first += RUN) {
            L2Touch *other = first + (size_t)scale((uint32_t)scramble(runs), runs) * RUN, kept[RUN];
            memcpy(kept, other, sizeof kept);
            memmove(other, first, sizeof kept);
            memcpy(first, kept, sizeof kept);
        }
        first = end;
    }
}

static void warm_share(void *context, uint32_t worker) {
    const Replay *replay = context;
    Chip *chip = replay->chip;
    chip->core->warm(&chip->l2, replay->touches, replay->count, worker, replay->workers);
}

void marks_warm(Sampler *sampler) {
    Chip *chip = sampler->chip;
    Marking *marking = &sampler->marking;
    if (!marking->mark) return;
    Arena *scratch = arena_child(sampler->arena);
    Replay replay = {.chip = chip};
    find_blocks(scratch, &replay, marking);
    replay.workers = replay.lines < LINES_WORTH_THREADS ? 1 : threads_available(&chip->threads);
    replay.shares = ARENA_NEW(scratch, Share, replay.workers);
    threads_share(replay.workers, visit_share, &replay);
    keep_newest(&replay, marking->oldest);
    replay.touches = ARENA_NEW(scratch, L2Touch, replay.count + 1);
    threads_share(replay.workers, visit_share, &replay);
    shuffle_marks(&replay);
    threads_share(replay.workers, warm_share, &replay);
    arena_destroy(scratch);
    marking->mark = marking->oldest = 0;
    marking->era = ++chip->memory.era;
}

// What the blocks that an SM holds together execute in their lives, if others wait to replace them.
static double wave_instructions(const Chip *chip) {
    const Grid *grid = chip->grids.items[0];
    const KernelCounts *seen = &grid->sampling->seen;
    if (grid->next_block == grid->block_count || !seen->counts.finished_blocks) return 0;
    return (double)seen->instructions * grid->occupancy.blocks / (double)grid->next_block;
}

// L1 is left as the last window had it, and marks give L2's lines only a rough order. That misleads
// where warps live long, wait on memory, and come back to their lines: then the caches must turn
// over. So must the blocks, since untimed warps linger no longer where they miss than where they
// hit.
uint64_t settling_instructions(const Sampler *sampler) {
    enum { MOST_INSTRUCTIONS = 100000 }; // for each busy SM
    const double turns = 1.5, most_ended = 0.25, least_waiting = 0.5, streamed_share = 0.9;
    const Interval *interval = &sampler->interval;
    const GpuModel *model = sampler->chip->model;
    double waiting = 0, sectors = 0, loaded = 0, streamed = 0;
    VECTOR_EACH (history, interval->kernels) {
        const Counts *counts = &(*history)->recent.counts;
        // Stale hits may hide the waits, which the last sample then still shows.
        double share = (*history)->sample->rates.stalls[STALL_LONG_SCOREBOARD];
        waiting = MAX(waiting + (double)counts->stalls[STALL_LONG_SCOREBOARD],
                      share * interval->slot_cycles);
        sectors += counted_sectors(counts);
        loaded += (double)counts->global_sectors[ACCESS_LOAD];
        streamed += (double)counts->dram_read_sectors;
    }
    if (interval->ended_warps * interval->mean_cycles > most_ended * interval->slot_cycles ||
        waiting < least_waiting * interval->slot_cycles || streamed >= streamed_share * loaded)
        return 0;
    double bytes = MAX(model->l1_bytes, (double)model->l2_bytes / model->sm_count);
    double each = turns * bytes / SECTOR_BYTES * interval->instructions / sectors;
    if (each > MOST_INSTRUCTIONS) return 0;
    double wave = wave_instructions(sampler->chip);
    return (uint64_t)(MAX(each, 2 * wave < MOST_INSTRUCTIONS ? wave : 0) * interval->busy_sms);
}
