// Saying where the threads of a launch are, when it has deadlocked or is stopped from outside.
#include <stdlib.h>

#include "sim/chip/chip.h"
#include "sim/fiber/fiber.h"
#include "sim/sm/mbarrier.h"
#include "sim/sm/warpgroup.h"

enum { LISTED_PLACES = 8 };

// Threads of a stuck launch that are at one line, doing one thing.
typedef struct {
    uint32_t pc, thread, threads;
    uint64_t block;
    const char *doing;
} Whereabouts;

typedef VECTOR(Whereabouts) WarpCensus;

static void count_lanes(WarpCensus *census, const SmWarp *warp, uint32_t pc, uint32_t mask,
                        const char *doing) {
    if (!mask) return;
    const Grid *grid = warp->exec.grid;
    pc = MIN(pc, grid->kernel->code->code.count - 1);
    VECTOR_EACH (entry, *census) {
        if (entry->doing != doing ||
            grid->kernel->line_index[entry->pc] != grid->kernel->line_index[pc])
            continue;
        entry->threads += lane_count(mask);
        return;
    }
    VECTOR_PUSH(grid->arena, *census,
                (Whereabouts){pc, warp_thread(&warp->exec, first_lane(mask)), lane_count(mask),
                              block_of(warp)->exec.number, doing});
}

static const char *const activities[] = {"running", "waiting for other lanes of their warp",
                                         "waiting at a barrier",
                                         "waiting at their cluster's barrier"};

// A warp that waits for a value is listed where it asked for it, which is the line to look at.
static uint32_t running_pc(const SmWarp *warp) {
    uint32_t waits = warp->exec.steps[warp->exec.pc].inst.waits;
    for (uint32_t pc = warp->exec.pc; waits && pc-- > 0;)
        if (warp->exec.steps[pc].action == ACTION_MEMORY &&
            waits >> warp->exec.steps[pc].inst.scoreboard & 1)
            return pc;
    return warp->exec.pc;
}

static void count_warp(WarpCensus *census, const SmWarp *warp) {
    if (warp->exec.grid->kernel->fibers && fiber_is_waiting(warp)) return;
    uint32_t held_at;
    const char *holdup = warpgroup_wait_text(warp, &held_at);
    if (holdup) {
        count_lanes(census, warp, held_at, warp->exec.live, holdup);
        return;
    }
    count_lanes(census, warp, running_pc(warp), warp->exec.mask, activities[PATH_READY]);
    for (const Path *path = warp->exec.paths; path < warp->exec.paths + warp->exec.path_count;
         path++)
        count_lanes(census, warp, path->pc, path->mask, activities[path->state]);
    for (const Join *join = warp->exec.joins; join < warp->exec.joins + warp->exec.join_count;
         join++)
        count_lanes(census, warp, join->pc, join->arrived, activities[PATH_AT_COLLECTIVE]);
}

// Those that run come first, since the rest wait for them.
static int by_interest(const void *first, const void *second) {
    const Whereabouts *a = first, *b = second;
    int running = (b->doing == activities[PATH_READY]) - (a->doing == activities[PATH_READY]);
    if (running) return running;
    return a->threads != b->threads ? (int)b->threads - (int)a->threads : (int)a->pc - (int)b->pc;
}

static WarpCensus take_census(const Chip *chip, const Grid *grid) {
    WarpCensus census = {0};
    VECTOR_EACH (sm, chip->active)
        for (uint64_t rest = (*sm)->residency.used_slots; rest; rest &= rest - 1) {
            const SmWarp *warp = &(*sm)->warps[__builtin_ctzll(rest)];
            if (warp->exec.grid == grid && warp->exec.live) count_warp(&census, warp);
        }
    if (census.count) qsort(census.items, census.count, sizeof *census.items, by_interest);
    return census;
}

static const char *stuck_text(const Chip *chip, const Grid *grid, HdFaultKind kind, bool any_runs) {
    const char *name = kernel_text(grid->arena, grid);
    if (kind == HD_FAULT_DEADLOCK)
        return arena_format(grid->arena, "deadlock: no thread of %s can go on%s", name,
                            any_runs ? "; those that run only wait for memory to change" : "");
    if (kind == HD_FAULT_INTERRUPTED) return arena_format(grid->arena, "%s was interrupted", name);
    return arena_format(
        grid->arena,
        "watchdog: %s was still running after %lu cycles (--max-cycles sets the limit)", name,
        chip_cycle_limit(chip));
}

// One line for each instruction at which threads wait in vain.
static const char *mbarrier_waits_text(const Chip *chip, const Grid *grid) {
    Arena *arena = grid->arena;
    const char *text = "";
    IndexVector listed = {0};
    VECTOR_EACH (sm, chip->active)
        for (uint64_t rest = (*sm)->residency.used_slots; rest; rest &= rest - 1) {
            const SmWarp *warp = &(*sm)->warps[__builtin_ctzll(rest)];
            uint32_t pc;
            const char *why = warp->exec.grid == grid && warp->exec.live
                                  ? mbarrier_wait_text(arena, *sm, warp, &pc)
                                  : NULL;
            if (!why || listed.count == LISTED_PLACES || indices_contain(listed, pc)) continue;
            VECTOR_PUSH(arena, listed, pc);
            text =
                arena_format(arena, "%s\n  %s: %s", text, place_text(arena, grid->kernel, pc), why);
        }
    return text;
}

void chip_stop_stuck(Chip *chip, const Grid *grid, HdFaultKind kind) {
    Arena *arena = grid->arena;
    WarpCensus census = take_census(chip, grid);
    Whereabouts first = census.count ? census.items[0] : (Whereabouts){0};
    bool any_runs = first.doing == activities[PATH_READY] && !grid->kernel->fibers;
    const SmWarp *fiber = NULL;
    const char *waits = grid->kernel->fibers ? fiber_waits_text(chip, grid, &fiber)
                                             : mbarrier_waits_text(chip, grid);
    if (fiber && (kind == HD_FAULT_DEADLOCK || !census.count))
        first = (Whereabouts){fiber->exec.pc, fiber->exec.index * WARP_SIZE,
                              .block = block_of(fiber)->exec.number};
    const char *message = arena_format(arena, "%s: %s%s", place_text(arena, grid->kernel, first.pc),
                                       stuck_text(chip, grid, kind, any_runs), waits);
    for (uint32_t i = 0; i < MIN(census.count, LISTED_PLACES); i++) {
        const Whereabouts *entry = &census.items[i];
        message = arena_format(arena, "%s\n  %s: %u thread%s %s, such as %s", message,
                               place_text(arena, grid->kernel, entry->pc), entry->threads,
                               entry->threads == 1 ? "" : "s", entry->doing,
                               thread_text(arena, grid, entry->block, entry->thread));
    }
    if (census.count > LISTED_PLACES)
        message = arena_format(arena, "%s\n  and threads at %u more places", message,
                               census.count - LISTED_PLACES);
    if (grid->next_block < grid->block_count)
        message = arena_format(
            arena, "%s\n  %lu of %lu blocks have not started: they wait for resident ones to end",
            message, grid->block_count - grid->next_block, grid->block_count);
    HdFault fault =
        fault_at((HdFault){kind, .message = message}, grid, first.pc, first.block, first.thread);
    chip_stop_with(chip, &fault);
}
