// Blocks taking and giving back an SM's warp slots, registers and shared memory.
#include <stddef.h>
#include <string.h>

#include "sim/chip/cluster.h"
#include "sim/chip/occupancy.h"
#include "sim/fiber/fiber.h"
#include "sim/memory/l2_notes.h"
#include "sim/observe/check.h"
#include "sim/sm/hazards.h"
#include "sim/sm/mbarrier.h"
#include "sim/sm/step.h"
#include "sim/sm/warpgroup.h"

// The lowest free slot of the scheduler that has the fewest warps.
static uint32_t free_slot(const Sm *sm) {
    uint32_t count = sm->model->schedulers,
             best = (uint32_t)__builtin_ctzll(~sm->residency.used_slots);
    if (!sm->timed) return best;
    uint32_t fewest = UINT32_MAX;
    for (uint32_t i = 0; i < count; i++) {
        if (sm->schedulers[i].occupied >= fewest) continue;
        uint64_t free = sm->schedulers[i].slots & ~sm->residency.used_slots;
        if (free) best = (uint32_t)__builtin_ctzll(free), fewest = sm->schedulers[i].occupied;
    }
    return best;
}

// Storage only grows. Local memory keeps what earlier warps left in it, as hardware's does.
static void provide_storage(Sm *sm, SmWarp *warp, const MachineKernel *code) {
    if (!warp->exec.paths) {
        warp->exec.paths = POOL_NEW(&sm->chip->pool, Path, WARP_SIZE + 1);
        warp->exec.joins = POOL_NEW(&sm->chip->pool, Join, WARP_SIZE);
    }
    if (code->row_count > warp->row_capacity) {
        warp->row_capacity = MAX(code->row_count, warp->row_capacity * 3 / 2);
        warp->exec.file.registers = POOL_NEW(&sm->chip->pool, Row, warp->row_capacity);
    }
    if (code->local_bytes > warp->local_capacity) {
        warp->local_capacity =
            (uint32_t)round_up(MAX(code->local_bytes, warp->local_capacity * 3 / 2), 16);
        warp->exec.local =
            code->has_stack
                ? pool_take(&sm->chip->stacks, (size_t)warp->local_capacity * WARP_SIZE)
                : arena_allocate(sm->arena, warp->local_capacity, WARP_SIZE, LINE_BYTES);
    }
}

// Several quanta at most, since within one the warps of an untimed launch run in a fixed order.
static uint64_t stagger(const Sm *sm, const SmBlock *block, uint32_t index) {
    uint64_t chance =
        scramble(sm->chip->options.seed + scramble(block->exec.number * WARP_SIZE + index));
    return chance % (sm->timed ? 1 << 11 : 1 << 16);
}

static void take_slot(Sm *sm, SmBlock *block, uint32_t index) {
    uint32_t slot = free_slot(sm);
    SmWarp *warp = &sm->warps[slot];
    provide_storage(sm, warp, block->exec.grid->kernel->code);
    warp->exec.slot = block->slots[index] = (uint8_t)slot;
    sm->residency.used_slots |= UINT64_C(1) << slot;
    sm->residency.slot_end = MAX(sm->residency.slot_end, slot + 1);
    sm_scheduler(sm, warp)->occupied++;
}

static void start_warp(Sm *sm, SmBlock *block, uint32_t index) {
    uint32_t slot = block->slots[index];
    SmWarp *warp = &sm->warps[slot];
    memset((char *)warp + offsetof(SmWarp, unanswered), 0,
           offsetof(SmWarp, exec.steps) - offsetof(SmWarp, unanswered));
    warp_start(&warp->exec, &block->exec, index);
    warp->exec.slot = (uint8_t)slot;
    warp->exec.sm = sm->index;
    warp->exec.l2_half = (uint8_t)half_of(&sm->chip->l2, sm->index);
    sm_admit_warp(sm, warp,
                  block->start + (sm->chip->options.stagger ? stagger(sm, block, index) : 0));
}

void sm_prepare_caches(Sm *sm, const Grid *grid) {
    if (sm->l1.cached_launch == grid->index + 1) return;
    sm->l1.cached_launch = grid->index + 1;
    l1_clear(&sm->l1);
    sm->l1.set_count = line_size_sets(
        sm->l1.line_size, occupancy_l1_bytes(sm->model, &grid->occupancy), sm->model->l1_ways);
    sm->constants = (ConstantCache){0};
    if (sm->chip->options.flush_caches) fetch_flush(sm);
}

static void start_warps(Sm *sm, SmBlock *block) {
    const Grid *grid = block->exec.grid;
    sm_counters(sm, grid)->started_blocks++;
    if (sm->is_checked) check_start_block(sm, block);
    if (grid->kernel->code->has_warpgroups) warpgroups_start(sm, block);
    if (block->mbarriers) mbarriers_start_block(block);
    if (block->hazards || kernel_has_hazards(grid->kernel)) hazards_start_block(sm, block);
    for (uint32_t index = 0; index < grid->occupancy.warps; index++) start_warp(sm, block, index);
    if (grid->kernel->fibers) fiber_start_block(sm, block);
}

VECTORISED SmBlock *sm_start_block(Sm *sm, const Arrival *arrival) {
    Grid *grid = arrival->grid;
    if (sm->timed && !sm->residency.used_slots) sm_prepare_caches(sm, grid);
    if (!sm->residency.used_slots) sm_note_warpgroups(sm, false);
    SmBlock *block = sm->blocks;
    while (block->exec.grid) block++;
    EACH_LANE (i, block->exec.used_barriers) block->barrier_free[i] = 0;
    block_start(&block->exec, grid, arrival->number, arrival->rank);
    block->start = block->end = arrival->start;
    block->held_warps = block->exec.live_warps;
    block->followers = arrival->followers;
    block->cluster = arrival->cluster;
    if (block->cluster) block->cluster->members[arrival->rank].block = block;
    if (grid->shared_bytes > block->shared_capacity) {
        block->shared_capacity = MAX(grid->shared_bytes, block->shared_capacity * 3 / 2);
        block->exec.shared =
            (uint8_t *)pool_take(&sm->chip->pool, block->shared_capacity + 2 * SHARED_MARGIN) +
            SHARED_MARGIN;
    }
    sm->residency.block_end = MAX(sm->residency.block_end, (uint32_t)(block - sm->blocks) + 1);
    for (uint32_t index = 0; index < grid->occupancy.warps; index++) take_slot(sm, block, index);
    start_warps(sm, block);
    return block;
}

VECTORISED void sm_follow_block(Sm *sm, SmBlock *block) {
    const Grid *grid = block->exec.grid;
    sm_counters(sm, grid)->total.finished_blocks++;
    block_start(&block->exec, grid, block->exec.number + 1, 0);
    block->start = sm->now;
    block->followers--;
    start_warps(sm, block);
}

// The SM has been active since the start of the grid's oldest block on it.
static void note_activity(Sm *sm, const Grid *grid, uint64_t end) {
    uint64_t since = end;
    for (uint32_t i = 0; i < sm->residency.block_end; i++)
        if (sm->blocks[i].exec.grid == grid) since = MIN(since, sm->blocks[i].start);
    Activity *activity = &grid->activity[sm->index];
    if (end <= activity->until) return; // untimed blocks end in any order
    activity->cycles += end - MAX(since, activity->until);
    activity->until = end;
}

// Frees the slots and registers of some of the block's warps.
static void release_warps(Sm *sm, SmBlock *block, uint32_t warps, uint64_t cycle) {
    Residency *residency = &sm->residency;
    uint32_t count = lane_count(warps);
    block->held_warps &= ~warps;
    sm->usage.slot_cycles += (cycle - block->start) * count;
    EACH_LANE (i, warps) {
        residency->used_slots &= ~(UINT64_C(1) << block->slots[i]);
        sm_scheduler(sm, &sm->warps[block->slots[i]])->occupied--;
    }
    residency->room.warps += count;
    residency->room.registers += count * block->exec.grid->occupancy.warp_registers;
    if (sm->chip->mode == CHIP_FUNCTIONAL || !count) return;
    uint64_t *place = residency->vacancies + residency->vacancy_count;
    for (; place > residency->vacancies && place[-1] > cycle; place--) place[count - 1] = place[-1];
    for (uint32_t i = 0; i < count; i++) place[i] = cycle;
    residency->vacancy_count += count;
}

// A paced block runs to its end before the next has a turn, so its exited warps cannot wait for
// another block's end. They wait as long as timed ones did instead.
static void release_paced_warps(Sm *sm, SmBlock *block, uint64_t cycle) {
    uint32_t gap = block->exec.grid->end_gap;
    if (!gap || block->start + gap >= cycle) return;
    EACH_LANE (index, block->held_warps & ~block->exec.live_warps) {
        uint64_t freed = MAX(sm_warp(sm, block, index)->stalled_until + gap, sm->paced_until);
        if (freed < cycle) release_warps(sm, block, 1U << index, freed);
    }
}

// The dispatcher learns an SM's room only when a block ends there. That room includes what the
// exited warps of other blocks have left.
static void release_exited_warps(Sm *sm, uint64_t cycle) {
    for (SmBlock *block = sm->blocks; block < sm->blocks + sm->residency.block_end; block++) {
        if (!(block->held_warps & ~block->exec.live_warps)) continue;
        uint64_t freed = MAX(cycle, block->end);
        if (sm->chip->mode == CHIP_PACED) release_paced_warps(sm, block, freed);
        release_warps(sm, block, block->held_warps & ~block->exec.live_warps, freed);
    }
}

static void finish_block(Sm *sm, SmBlock *block) {
    const Grid *grid = block->exec.grid;
    Counters *counters = sm_counters(sm, grid);
    uint64_t end = block->end;
    sm->usage.last_end = MAX(sm->usage.last_end, end);
    counters->total.finished_blocks++;
    counters->last_cycle = MAX(counters->last_cycle, end);
    if (grid->timed) note_activity(sm, grid, end);
    if (sm->chip->mode != CHIP_FUNCTIONAL && grid_frees_warps(grid) && !sm->residency.is_shared)
        release_exited_warps(sm, end);
    else
        release_warps(sm, block, block->held_warps, end);
    sm->residency.room.blocks += grid->occupancy.block_slots;
    sm->residency.room.shared_bytes += grid->occupancy.shared_bytes;
    block->exec.grid = NULL;
    if (!block->cluster) return;
    Member *member = &block->cluster->members[block->exec.rank];
    member->block = NULL;
    member->has_exited = true;
}

void sm_retire_warp(Sm *sm, SmWarp *warp) {
    SmBlock *block = block_of(warp);
    sm_dismiss_warp(sm, warp);
    block->exec.live_warps &= ~(1U << warp->exec.index);
    uint64_t end = MAX(sm->now + 1, sm->chip->mode == CHIP_PACED ? warp->stalled_until : 0);
    block->end = MAX(block->end, end);
    if (block->exec.grid->kernel->fibers) fiber_exit(sm, block);
    if (block->exec.live_warps)
        sm_check_barriers(sm, block);
    else if (!block->followers)
        finish_block(sm, block);
}
