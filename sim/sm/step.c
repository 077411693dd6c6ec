// The steps other than arithmetic and accesses: control flow, collectives, fences and sleep.
#include "sim/sm/step.h"

#include "sim/chip/cluster.h"
#include "sim/exec/matrix.h"
#include "sim/fiber/fiber.h"
#include "sim/host/simd/rows.h"
#include "sim/observe/callers.h"
#include "sim/observe/check.h"
#include "sim/observe/probes.h"
#include "sim/sm/mbarrier.h"
#include "sim/sm/reorder.h"
#include "sim/sm/warpgroup.h"

enum { LONGEST_SLEEP_NS = 1000000 };

// Finishes the collective at the warp's pc, which these lanes took part in.
static void finish_collective(Sm *sm, SmWarp *warp, const Step *step, uint32_t lanes) {
    if (is_matrix_step(&step->inst)) {
        if (lanes)
            (form_has(step->inst.form, TRAIT_WARPGROUP) ? sm_warpgroup_collective
                                                        : sm_matrix)(sm, warp, step, lanes);
        return;
    }
    uint64_t start = step->inst.form.op == OP_SHFL ? sm_other_passes(sm, warp, 1) + 1 : sm->now;
    if (step->pipe == UNIT_TENSOR && sm->timed) sm_hold_issue(sm, warp, step->interval);
    scoreboard_expect(warp, step->inst.scoreboard, start + step->latency, false);
    if (sm->is_checked) check_warp_sync(warp);
}

// Runs collectives whose lanes are all parked. No path is running.
OUT_OF_LINE static void match_collectives(Sm *sm, SmWarp *warp) {
    Warp *exec = &warp->exec;
    for (const Path *path = exec->paths; path < exec->paths + exec->path_count; path++)
        if (path->state == PATH_AT_COLLECTIVE && exec->steps[path->pc].inst.form.op == OP_SHFL)
            check_members(sm, warp, path->pc, path->mask);
    for (uint32_t group, lanes; (group = warp_match_collectives(exec, &lanes));)
        EACH_LANE (i, group) {
            exec->pc = exec->paths[i].pc++;
            finish_collective(sm, warp, &exec->steps[exec->pc], lanes);
            exec->paths[i].state = PATH_READY;
        }
}

// Finds a path to run when none is running, or else holds the warp.
static bool resume(Sm *sm, SmWarp *warp) {
    if (warp_parked(&warp->exec, PATH_AT_COLLECTIVE)) match_collectives(sm, warp);
    if (warp_switch(&warp->exec)) return true;
    warp->is_held = true;
    warp->stall_reason = STALL_BARRIER;
    if (warp_parked(&warp->exec, PATH_AT_BARRIER) == warp->exec.live) sm_arrive(sm, warp);
    return false;
}

OUT_OF_LINE void sm_settle(Sm *sm, SmWarp *warp) {
    for (;;) {
        uint32_t before = warp->exec.mask;
        if (!before) {
            if (!resume(sm, warp)) return;
        } else if (!warp->exec.join_count || !warp->exec.steps[warp->exec.pc].is_join ||
                   !warp_reach_join(&warp->exec)) {
            return;
        }
        if (warp->exec.mask && !(warp->exec.mask & before))
            warp_delay(sm, warp, sm->model->divergence_cycles, STALL_BRANCH);
    }
}

// The running path may also have ended, or been set aside.
static void advance(Sm *sm, SmWarp *warp, uint32_t pc) {
    warp->exec.pc = pc;
    if (warp->exec.mask)
        sm_advance(sm, warp, pc);
    else
        sm_settle(sm, warp);
}

// Whether the same lanes have looped for long, or changing ones for much longer.
static bool is_overdue(SmWarp *warp) {
    enum { OWN_ROUNDS = 32 };
    if (warp->pollers != warp->exec.mask) warp->own_polls = 0;
    warp->pollers = warp->exec.mask;
    warp->own_polls++;
    warp->polls++;
    return warp->own_polls % OWN_ROUNDS == 0 || warp->polls == 0;
}

// A path that loops on what others may change gives way: to the rest of its warp, and without
// timing to the rest of the chip.
static void loop_back(Sm *sm, SmWarp *warp) {
    warp->exec.has_polled = false;
    if (warp->exec.mask != warp->exec.live && sm->model->reconvergence == RECONVERGE_INDEPENDENT)
        warp_yield(&warp->exec, is_overdue(warp));
    if (!sm->timed) sm_hold_for_quantum(sm, warp, STALL_WAIT);
}

// The running lanes have jumped from `pc`.
static void finish_jump(Sm *sm, SmWarp *warp, uint32_t pc, bool have_parted, bool may_loop) {
    warp_delay(sm, warp, sm->model->branch_cycles, STALL_BRANCH);
    if (have_parted) {
        warp->counters->steps[pc].divergent++;
        warp_delay(sm, warp, sm->model->divergence_cycles, STALL_BRANCH);
    }
    if (warp->exec.has_polled && may_loop && warp->exec.pc <= pc) loop_back(sm, warp);
    advance(sm, warp, warp->exec.pc);
}

static void branch(Sm *sm, SmWarp *warp, const Step *step, uint32_t taken) {
    uint32_t pc = warp->exec.pc;
    step_counts(warp)->guarded_lanes += lane_count(taken);
    if (taken)
        finish_jump(sm, warp, pc, warp_branch(&warp->exec, &step->inst, taken), true);
    else
        advance(sm, warp, pc + 1);
}

OUT_OF_LINE static void jump_to(Sm *sm, SmWarp *warp, const Step *step, uint32_t mask) {
    uint32_t pc = warp->exec.pc;
    if (warp->counters->calls && step->inst.form.op == OP_CALL)
        callers_count(warp->exec.grid->kernel, warp->counters->calls, pc,
                      step->inst.source_count ? warp_source(&warp->exec, &step->inst, 0) : NULL,
                      mask);
    bool have_parted = warp_jump(&warp->exec, &step->inst, mask);
    if (warp->exec.has_faulted)
        sm_stop_warp(sm, warp);
    else
        finish_jump(sm, warp, pc, have_parted, step->inst.form.op == OP_SWITCH);
}

static void collective(Sm *sm, SmWarp *warp, const Step *step, uint32_t mask) {
    if (step->has_part_mask || (step->inst.form.op == OP_SHFL && mask != UINT32_MAX))
        check_members(sm, warp, warp->exec.pc, warp->exec.mask);
    bool has_run = warp_collective(&warp->exec, &step->inst);
    if (has_run && mask) finish_collective(sm, warp, step, mask);
    advance(sm, warp, warp->exec.pc + has_run);
}

static void barrier(Sm *sm, SmWarp *warp, const Step *step, uint32_t mask) {
    if (mask) warp_reach_barrier(&warp->exec, &step->inst, mask);
    if (warp->exec.has_faulted) sm_stop_warp(sm, warp);
    advance(sm, warp, warp->exec.pc + !mask);
}

static void exit_lanes(Sm *sm, SmWarp *warp, uint32_t mask) {
    if (mask && mask != warp->exec.mask) warp->counters->steps[warp->exec.pc].divergent++;
    step_counts(warp)->guarded_lanes += lane_count(mask);
    warp_exit_lanes(&warp->exec, mask);
    if (warp->exec.live)
        advance(sm, warp, warp->exec.pc + 1);
    else
        sm_retire_warp(sm, warp);
}

// A thread's index comes through the data path, in two passes of which Nsight counts one.
static void read_special(Sm *sm, SmWarp *warp, const Step *step, uint32_t mask) {
    warp_read_special(&warp->exec.file, &step->inst, mask);
    uint64_t start = sm->now;
    if (step->inst.offset <= SPECIAL_TID_Z) {
        start = sm_other_passes(sm, warp, 1);
        if (sm->timed) sm_use_data_path(sm, &warp->counters->total, 1);
    }
    scoreboard_expect(warp, step->inst.scoreboard, start + step->latency, false);
}

static void read_clock(const Sm *sm, SmWarp *warp, const Step *step, uint32_t mask) {
    uint64_t time = sm->now;
    if (step->inst.form.mode == MODE_GLOBALTIMER) time = time * 1000 / sm->model->clock_mhz;
    for (uint32_t word = 0; word < step->inst.result_count; word++)
        row_fill(warp_result(&warp->exec, &step->inst, word), (uint32_t)(time >> 32 * word), mask);
    scoreboard_expect(warp, step->inst.scoreboard, sm->now + step->latency, false);
}

static void fence(Sm *sm, SmWarp *warp, const Step *step) {
    if (sm->is_checked) check_fence(warp, step->inst.form.scope);
    warp->exec.has_polled = true; // it makes a plain load see others' stores
    if (step->inst.form.scope == SCOPE_CTA) {
        warp_delay(sm, warp, sm->model->l1_latency, STALL_MEMBAR);
        return;
    }
    warp_delay(sm, warp, sm->model->fence_cycles, STALL_MEMBAR);
    sm_hold_for_quantum(sm, warp, STALL_MEMBAR);
}

static void sleep_warp(Sm *sm, SmWarp *warp, const Step *step, uint32_t mask) {
    uint64_t nanoseconds =
        MIN(warp_source(&warp->exec, &step->inst, 0)[first_lane(mask)], LONGEST_SLEEP_NS);
    warp->stalled_until += nanoseconds * sm->model->clock_mhz / 1000;
    warp->stall_reason = STALL_SLEEPING;
    warp->exec.has_polled = true;
}

// An instruction after which the path goes straight on. Returns false if it has yet to finish.
static bool act(Sm *sm, SmWarp *warp, const Step *step, uint32_t mask) {
    switch (step->action) {
    case ACTION_COPY: return sm_copy(sm, warp, step, mask);
    case ACTION_BULK: return sm_bulk(sm, warp, step, mask);
    case ACTION_MBARRIER: return sm_mbarrier(sm, warp, step, mask);
    case ACTION_TEXTURE: return sm_texture(sm, warp, step, mask);
    case ACTION_SPECIAL: read_special(sm, warp, step, mask); return true;
    case ACTION_CLOCK: read_clock(sm, warp, step, mask); return true;
    case ACTION_ACTIVE_MASK:
        row_fill(warp_result(&warp->exec, &step->inst, 0), mask, mask);
        return true;
    case ACTION_NOTHING:
        if (sm->timed && step->inst.form.op == OP_PREFETCH) sm_prefetch(sm, warp, step, mask);
        return true;
    case ACTION_FENCE: fence(sm, warp, step); return true;
    case ACTION_SLEEP: sleep_warp(sm, warp, step, mask); return true;
    case ACTION_OPEN_JOIN: warp_open_join(&warp->exec, step->inst.join); return true;
    case ACTION_REORDER: sm_reorder(sm, warp, step, mask); return true;
    case ACTION_PROBE:
        if (sm->chip->probes) sm->chip->probes->probed(sm->chip->probes, &warp->exec, mask);
        return true;
    case ACTION_WARPGROUP: return sm_warpgroup(sm, warp, step, mask);
    case ACTION_FIBER: return fiber_execute(sm, warp, step);
    case ACTION_SERVICE:
        sm_hold_for_quantum(sm, warp, STALL_LONG_SCOREBOARD);
        sm->status.serving |= UINT64_C(1) << warp->exec.slot;
        return false;
    case ACTION_TRAP:
        sm_fault(sm, warp, first_lane(mask),
                 (Fault){.kind = HD_FAULT_TRAP, .detail = "the kernel trapped"});
        return false;
    default: return true;
    }
}

OUT_OF_LINE __attribute__((flatten)) void sm_execute(Sm *sm, SmWarp *warp, const Step *step,
                                                     uint32_t mask) {
    switch (step->action) {
    case ACTION_BRANCH: branch(sm, warp, step, mask); break;
    case ACTION_JUMP_TO: jump_to(sm, warp, step, mask); break;
    case ACTION_EXIT: exit_lanes(sm, warp, mask); break;
    case ACTION_COLLECTIVE: collective(sm, warp, step, mask); break;
    case ACTION_BARRIER: barrier(sm, warp, step, mask); break;
    case ACTION_CLUSTER_BARRIER:
        sm_cluster_barrier(sm, warp, step, mask);
        advance(sm, warp, warp->exec.pc);
        break;
    default:
        if (!mask || act(sm, warp, step, mask)) advance(sm, warp, warp->exec.pc + 1);
    }
}
