// Loads into shared rows. An ordinary load fetches the data and is timed as any other, but its
// arrival clears busy bits instead of a scoreboard.
#include <string.h>

#include "sim/fiber/state.h"

enum { ROW_SOURCE, READERS = 2, IN_BOUNDS, DETAIL }; // the sources after the address

// As ldmatrix deals them out: lane 8 * matrix + r has loaded row r of that 8 by 8 matrix.
static void deal_matrices(Row *to, const Row *loaded, bool is_transposed) {
    for (uint32_t matrix = 0; matrix < MOST_MOVED_ROWS; matrix++)
        for (uint32_t lane = 0; lane < WARP_SIZE; lane++) {
            uint32_t group = lane / 4, pair = lane % 4, shift = group % 2 * 16;
            const uint32_t *column = &loaded[group / 2].lane[8 * matrix + 2 * pair];
            to[matrix].lane[lane] = is_transposed
                                        ? (column[0] >> shift & 0xffff) | column[1] >> shift << 16
                                        : loaded[pair].lane[8 * matrix + group];
        }
}

static uint32_t lanes_in_bounds(const uint32_t *flags) {
    uint32_t mask = 0;
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) mask |= (uint32_t)(flags[lane] != 0) << lane;
    return mask;
}

// Returns false if the access has faulted, or must be issued again.
static bool fetch(const Turn *turn, uint32_t mask, PendingLoad *load, bool *is_answered) {
    Sm *sm = turn->sm;
    Warp *warp = turn->warp;
    uint64_t *clears = &warp->scoreboards[NO_SCOREBOARD], earlier = *clears;
    uint32_t unanswered = warp->unanswered[NO_SCOREBOARD];
    *clears = sm->now + 1;
    load->first_follower = sm->followers.count;
    bool is_done = !mask || warp_access(sm, warp, &plan_of(warp)->inner[warp->pc], mask);
    load->follower_end = sm->followers.count;
    load->arrives = *clears;
    *clears = MAX(*clears, earlier);
    *is_answered = unanswered == warp->unanswered[NO_SCOREBOARD];
    return is_done;
}

bool turn_load(const Turn *turn) {
    Sm *sm = turn->sm;
    Warp *warp = turn->warp;
    const MachineInst *inst = &turn->step->inst;
    uint32_t first = inst->form.space == SPACE_SHARED ? 1 : 2, readers;
    RowLoad shape = row_load_of(warp_source(warp, inst, first + DETAIL)[0]);
    PendingLoad load = {warp->block, .issued = sm->now, .slot = warp->slot};
    if (!turn_rows(turn, first + ROW_SOURCE, shape.count, shape.step, &load.rows) ||
        !turn_readers(turn, first + READERS, load.rows, &readers) ||
        !rows_admit(turn, load.rows, USE_WRITE))
        return false;

    Row *loaded = warp->file.registers + plan_of(warp)->first_scratch;
    Row *to = turn->block->rows + load.rows.first;
    bool is_answered;
    memset(loaded, 0, shape.count * sizeof *loaded);
    if (!fetch(turn, lanes_in_bounds(warp_source(warp, inst, first + IN_BOUNDS)), &load,
               &is_answered))
        return false;
    if (shape.layout == LAYOUT_WORDS)
        for (uint32_t i = 0; i < shape.count; i++) to[i * shape.step] = loaded[i];
    else
        deal_matrices(to, loaded, shape.layout == LAYOUT_TRANSPOSED);
    rows_fill(turn, load.rows, readers, is_answered ? load.arrives : NEVER);
    if (!is_answered) VECTOR_PUSH(sm->arena, sm->fibers->loads, load);
    return true;
}

// Loads are in order of issue, and a fiber issues one in a cycle.
static PendingLoad *load_of(Sm *sm, const Request *request) {
    uint64_t issued = sm->quantum_start + request->cycle;
    VECTOR_EACH (load, sm->fibers->loads)
        if (load->issued == issued && load->slot == request->warp) return load;
    return NULL;
}

void fiber_take_answers(Sm *sm) {
    if (!sm->fibers->loads.count) return;
    for (uint32_t i = 0; i < sm->outbox_count; i++)
        VECTOR_EACH (request, sm->outboxes[i].requests) {
            PendingLoad *load = request->scoreboard == NO_SCOREBOARD ? load_of(sm, request) : NULL;
            if (load) load->arrives = MAX(load->arrives, sm_answer_cycle(sm, request));
        }
    VECTOR_EACH (load, sm->fibers->loads) {
        for (uint32_t i = load->first_follower; i < load->follower_end; i++)
            load->arrives =
                MAX(load->arrives, sm_answer_cycle(sm, sm_followed(sm, &sm->followers.items[i])));
        rows_arrive(sm, load->block, load->rows, load->arrives);
    }
    sm->fibers->loads.count = 0;
}
