// An SM without timing. Each warp has a clock of its own that counts instructions, and runs for as
// long as it can, which keeps its registers in the host's cache.
#include "sim/chip.h"

enum {
    CYCLES_PER_STEP = 4,
    QUANTUM_STEPS = 4096,
    QUANTUM_LINES = 512, // of pending stores
};

static inline bool can_run(const Sm *sm, const Warp *warp) {
    const Step *step = &warp->steps[warp->pc];
    if (warp->is_held || sm->fault.kind) return false;
    return !warp->unanswered_mask ||
           (step->action != ACTION_EXIT && !(step->inst.waits & warp->unanswered_mask));
}

// Returns whether the warp ran at all.
static bool run_warp(Sm *sm, Warp *warp, uint64_t *latest) {
    uint64_t end = sm->quantum_start + QUANTUM_STEPS * CYCLES_PER_STEP;
    uint64_t start = MAX(warp->stalled_until, sm->quantum_start), now = start;
    StepTally *counted = sm_tally(sm, warp->grid)->steps;
    while (now < end && warp->live && can_run(sm, warp)) {
        const Step *step = &warp->steps[warp->pc];
        uint32_t lanes = lane_count(warp->mask);
        // Arithmetic needs no more checks while nothing is unanswered and no join is near.
        bool is_plain = !warp->unanswered_mask, has_joins = warp->join_count;
        if (is_plain) {
            const Step *last = step + step->straight;
            StepTally *tally = &counted[warp->pc];
            uint32_t mask = warp->mask;
            now += (uint64_t)step->straight * CYCLES_PER_STEP;
            warp->pc += step->straight;
            for (; step < last; step++, tally++) {
                tally->instructions++;
                tally->lanes += lanes;
                warp_compute(warp, &step->inst, mask);
            }
        }
        do {
            StepTally *tally = &counted[warp->pc];
            tally->instructions++;
            tally->lanes += lanes;
            now += CYCLES_PER_STEP;
            if (step->action != ACTION_COMPUTE) {
                sm->now = warp->stalled_until = now;
                warp_execute(sm, warp, step, warp_guarded(warp, &step->inst, warp->mask));
                now = warp->stalled_until;
                break;
            }
            warp_compute(warp, &step->inst, warp->mask);
            warp->pc++;
            if ((++step)->is_join & has_joins) {
                warp_settle(sm, warp);
                break;
            }
        } while (is_plain);
        if (sm->stores.lines.count > QUANTUM_LINES) break;
    }
    if (now == start) return false;
    warp->stalled_until = now;
    sm->work += (MIN(now, end) - start) / CYCLES_PER_STEP;
    *latest = MAX(*latest, MIN(now, end));
    return true;
}

// Runs a block's warps in turn until none can move.
static void run_block(Sm *sm, Block *block, uint64_t *latest) {
    uint32_t turn =
        sm->is_perturbed ? (uint32_t)scramble(sm->chip->options.seed + sm->now) % 32 : 0;
    for (bool moved = true; moved && block->grid;) {
        moved = false;
        for (uint32_t half = 0; half < 2; half++)
            EACH_LANE (index, block->live_warps & (half ? ~(~0U << turn) : ~0U << turn))
                moved |= run_warp(sm, &sm->warps[block->slots[index]], latest);
        if (sm->stores.lines.count > QUANTUM_LINES) break;
    }
}

uint64_t sm_run_functional(Sm *sm) {
    uint64_t latest = sm->quantum_start;
    for (uint32_t i = 0; i < sm->block_end; i++)
        if (sm->blocks[i].grid) run_block(sm, &sm->blocks[i], &latest);
    // A block that ends at once leaves its registers, still cached, to the next.
    VECTOR_EACH (arrival, sm->arrivals) run_block(sm, sm_start_block(sm, arrival), &latest);
    sm->arrivals.count = 0;

    sm->next_event = NEVER;
    for (uint64_t rest = sm->used_slots; rest; rest &= rest - 1) {
        const Warp *warp = &sm->warps[__builtin_ctzll(rest)];
        if (warp->live && can_run(sm, warp))
            sm->next_event = MIN(sm->next_event, warp->stalled_until);
    }
    return latest;
}
