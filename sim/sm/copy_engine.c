#include "sim/sm/copy_engine.h"

#include "sim/chip/chip.h"
#include "sim/memory/parcels.h"
#include "sim/observe/trace.h"

enum { CACHED_MAPS = 32 };

// One request to L2.
typedef struct {
    Line line;
    uint8_t sectors, partial;
} Piece;

typedef struct {
    SmWarp *warp; // which does not exit until a load has landed, or a store has been read
    Form form;
    uint32_t pc, ranks, mbarrier;
    uint32_t sectors;            // that it writes to shared memory
    uint32_t unsent, unanswered; // pieces
    double other_cycles;         // that it takes of the engine, besides those
    uint64_t ready;              // when the engine has it, and its map
    uint64_t sent, answered;     // the last piece, so far
    bool has_begun;
} Transfer;

typedef struct {
    uint64_t launch, ready;
    HdAddress address;
} CachedMap;

// A request that is or was in flight. Its answer is NEVER until that is known.
typedef struct {
    uint64_t answer;
    uint32_t serial; // of its transfer
} Ticket;

// A warp goes on so long after the engine has sent all before a mark.
typedef struct {
    uint32_t mark, latency;
} EngineWait;

typedef struct CopyEngine {
    VECTOR(Transfer) transfers;
    uint32_t first_serial; // of those
    uint32_t active;       // the first that is not sent
    VECTOR(Piece) pieces;
    uint32_t next_piece;
    double free, port_free;
    Ticket *tickets; // a ring
    uint32_t next_ticket;
    CachedMap maps[CACHED_MAPS];
    uint32_t next_map;
    uint64_t waiting; // a bit for each slot that has one of these
    EngineWait waits[SM_WARPS];
} CopyEngine;

static CopyEngine *engine_of(Sm *sm) {
    if (sm->engine) return sm->engine;
    sm->engine = ARENA_NEW(sm->arena, CopyEngine, 1);
    sm->engine->tickets = ARENA_NEW(sm->arena, Ticket, sm->model->bulk_requests);
    return sm->engine;
}

uint64_t engine_fetch_map(Sm *sm, const Grid *grid, HdAddress map) {
    CopyEngine *engine = engine_of(sm);
    for (const CachedMap *each = engine->maps; each < engine->maps + CACHED_MAPS; each++)
        if (each->address == map && each->launch == grid->index) return each->ready;
    uint64_t ready = sm->now + sm->model->bulk_map_latency;
    engine->maps[engine->next_map++ % CACHED_MAPS] = (CachedMap){grid->index, ready, map};
    return ready;
}

uint64_t engine_receive(Sm *sm, uint64_t cycle, uint32_t sectors) {
    CopyEngine *engine = engine_of(sm);
    engine->port_free = MAX(engine->port_free + sectors * sm->model->l1_fill_cycles, (double)cycle);
    return (uint64_t)engine->port_free;
}

static void release_warp(Sm *sm, SmWarp *warp, uint64_t cycle) {
    if (completion_answer(sm, warp, NO_SCOREBOARD, cycle)) sm_schedule(sm, warp);
}

static void land(Sm *sm, const Transfer *transfer) {
    const GpuModel *model = sm->model;
    // L2's latency is that of a load, which also passes through L1.
    uint64_t answered = transfer->answered - MIN(transfer->answered, model->l1_latency);
    uint64_t cycle =
        MAX(transfer->sent, answered) +
        (bulk_sends_shared(transfer->form) ? model->bulk_send_latency : model->bulk_load_latency);
    parcels_announce(sm, transfer->warp, transfer->ranks, transfer->mbarrier, transfer->sectors,
                     cycle);
    release_warp(sm, transfer->warp, MAX(cycle, transfer->answered));
}

// Byte masks, or a reduction's header, take one more sector's time to send.
static double piece_cycles(const GpuModel *model, AccessKind kind, Piece piece) {
    uint32_t flits = sector_count(piece.sectors) + (piece.partial || kind == ACCESS_ATOMIC);
    return MAX(model->bulk_request_cycles, kind == ACCESS_LOAD ? 0 : flits * model->l1_send_cycles);
}

// Returns false if the quantum ends first.
static bool send_pieces(Sm *sm, Transfer *transfer) {
    CopyEngine *engine = sm->engine;
    const GpuModel *model = sm->model;
    const Grid *grid = transfer->warp->exec.grid;
    AccessKind kind = grid->kernel->steps[transfer->pc].access_kind;
    double start = (double)sm->quantum_start, end = start + model->quantum;
    for (; transfer->unsent; transfer->unsent--, transfer->unanswered++) {
        Ticket *ticket = &engine->tickets[engine->next_ticket];
        double leaves = MAX(MAX(engine->free, start), (double)ticket->answer);
        if (leaves >= end) return false;
        Piece piece = engine->pieces.items[engine->next_piece++];
        engine->free = leaves + piece_cycles(model, kind, piece);
        l1_send_for_copy(sm, (Request){.line = piece.line,
                                       .cycle = (uint16_t)(leaves - start),
                                       .completion = (uint16_t)engine->next_ticket,
                                       .kind = (uint8_t)kind,
                                       .sectors = piece.sectors,
                                       .warp = FOR_COPY,
                                       .partial = kind == ACCESS_STORE ? piece.partial : 0,
                                       .pc = transfer->pc,
                                       .grid = grid});
        *ticket = (Ticket){NEVER, engine->first_serial + engine->active};
        if (++engine->next_ticket == model->bulk_requests) engine->next_ticket = 0;
        // A store's source comes through the data path, half a line in a pass.
        if (kind != ACCESS_LOAD) sm->l1.data_path_free += (sector_count(piece.sectors) + 1) / 2;
    }
    return true;
}

static void finish_sending(Sm *sm) {
    CopyEngine *engine = sm->engine;
    Transfer *transfer = &engine->transfers.items[engine->active++];
    transfer->sent = (uint64_t)engine->free;
    if (bulk_fills_shared(transfer->form)) {
        if (!transfer->unanswered) land(sm, transfer);
        return;
    }
    uint64_t read = transfer->sent + sm->model->bulk_store_latency;
    if (sm->chip->options.recorder && bulk_writes_global(transfer->form))
        trace_close_pipeline(sm, transfer->warp->exec.block->number, NONE, read);
    release_warp(sm, transfer->warp, read);
}

// Does all that falls into this quantum.
static void advance(Sm *sm) {
    CopyEngine *engine = sm->engine;
    while (engine->active < engine->transfers.count) {
        Transfer *transfer = &engine->transfers.items[engine->active];
        if (!transfer->has_begun)
            engine->free = MAX(engine->free, (double)transfer->ready) + transfer->other_cycles;
        transfer->has_begun = sm->status.has_traffic = true;
        if (!send_pieces(sm, transfer)) return;
        finish_sending(sm);
    }
}

uint32_t engine_mark(const Sm *sm) {
    return sm->engine ? sm->engine->first_serial + sm->engine->transfers.count : 0;
}

// NEVER if that is not known yet.
static uint64_t end_of_wait(const CopyEngine *engine, EngineWait wait) {
    int32_t count = (int32_t)(wait.mark - engine->first_serial);
    if (count > (int32_t)engine->active) return NEVER;
    return count > 0 ? engine->transfers.items[count - 1].sent + wait.latency : 0;
}

static void hold(Sm *sm, SmWarp *warp, EngineWait wait, Stall reason) {
    uint64_t end = end_of_wait(sm->engine, wait);
    if (end != NEVER) {
        warp_stall_until(warp, end, reason);
        return;
    }
    sm->engine->waits[warp->exec.slot] = wait;
    sm->engine->waiting |= UINT64_C(1) << warp->exec.slot;
    warp->is_held = true;
    warp->stall_reason = (uint8_t)reason;
}

void engine_await(Sm *sm, SmWarp *warp, uint32_t mark) {
    if (sm->engine)
        hold(sm, warp, (EngineWait){mark, sm->model->bulk_store_latency}, STALL_LONG_SCOREBOARD);
}

static void review_waits(Sm *sm) {
    CopyEngine *engine = sm->engine;
    for (uint64_t rest = engine->waiting; rest; rest &= rest - 1) {
        uint32_t slot = (uint32_t)__builtin_ctzll(rest);
        uint64_t end = end_of_wait(engine, engine->waits[slot]);
        if (end == NEVER) continue;
        engine->waiting &= ~(UINT64_C(1) << slot);
        sm_wake(sm, &sm->warps[slot], MAX(end, sm->chip->now));
    }
}

static void add_lines(Sm *sm, BulkRun rest) {
    while (rest.bytes) {
        BulkRun part = run_take_line(&rest);
        uint32_t words = run_words(&part), sectors = sectors_touched(words);
        VECTOR_PUSH(sm->arena, sm->engine->pieces,
                    (Piece){line_of(part.global), (uint8_t)sectors,
                            (uint8_t)(sectors & ~sectors_covered(words))});
    }
}

// The engine takes a line's worth at a time, so a run that starts within a line asks twice for
// each.
static uint32_t add_pieces(Sm *sm, const Bulk *bulk) {
    CopyEngine *engine = sm->engine;
    uint32_t before = engine->pieces.count;
    VECTOR_EACH (run, bulk->runs->all)
        for (uint32_t done = 0; done < run->bytes; done += LINE_BYTES)
            add_lines(sm, (BulkRun){run->global + done,
                                    .bytes = MIN(run->bytes - done, (uint32_t)LINE_BYTES)});
    return engine->pieces.count - before;
}

void engine_submit(Sm *sm, SmWarp *warp, const Bulk *bulk) {
    CopyEngine *engine = engine_of(sm);
    const GpuModel *model = sm->model;
    uint32_t pieces = add_pieces(sm, bulk), rows = bulk->box.rows;
    Transfer transfer = {warp,           bulk->form,
                         warp->exec.pc,  bulk->ranks,
                         bulk->mbarrier, (uint32_t)divide_up(bulk_bytes(bulk), SECTOR_BYTES),
                         pieces,         .ready = sm->now};
    if (bulk->map) transfer.ready = MAX(sm->now, engine_fetch_map(sm, warp->exec.grid, bulk->map));
    // Rows outside a tensor take their turns too.
    transfer.other_cycles = bulk_sends_shared(bulk->form)
                                ? transfer.sectors * model->cluster_send_cycles
                                : (rows - MIN(rows, pieces)) * model->bulk_request_cycles;
    VECTOR_PUSH(sm->arena, engine->transfers, transfer);
    completion_await(sm, warp, NO_SCOREBOARD, 1);
    if (sm->chip->options.recorder && bulk_writes_global(bulk->form))
        trace_pipeline(sm, block_of(warp), warp->exec.pc,
                       (TracePipelinePart){sm->now, NEVER, .bytes = bulk_bytes(bulk),
                                           .mbarrier = NONE, TRACE_DRAIN});
    advance(sm);
    warp_delay(sm, warp, model->bulk_issue_cycles, STALL_MEMORY_PIPE);
    hold(sm, warp, (EngineWait){engine_mark(sm) - model->bulk_queue, 0}, STALL_MEMORY_PIPE);
}

static void forget_old_work(Sm *sm) {
    CopyEngine *engine = sm->engine;
    if (2 * engine->next_piece > engine->pieces.count) {
        VECTOR_DROP_FRONT(engine->pieces, engine->next_piece);
        engine->next_piece = 0;
    }
    uint32_t over = 0;
    while (over < engine->active && !engine->transfers.items[over].unanswered &&
           engine->transfers.items[over].sent + sm->model->bulk_store_latency < sm->now)
        over++;
    VECTOR_DROP_FRONT(engine->transfers, over);
    engine->first_serial += over;
    engine->active -= over;
}

void engine_begin_quantum(Sm *sm) {
    if (!sm->engine->transfers.count) return;
    advance(sm);
    review_waits(sm);
    forget_old_work(sm);
}

void engine_answer(Sm *sm, const Request *request, uint64_t cycle) {
    CopyEngine *engine = sm->engine;
    Ticket *ticket = &engine->tickets[request->completion];
    uint32_t index = ticket->serial - engine->first_serial;
    Transfer *transfer = &engine->transfers.items[index];
    ticket->answer = cycle;
    transfer->answered = MAX(transfer->answered, cycle);
    if (!--transfer->unanswered && index < engine->active && bulk_fills_shared(transfer->form))
        land(sm, transfer);
}

void engine_flush(Sm *sm) {
    CopyEngine *engine = sm->engine;
    engine->next_piece = engine->pieces.count = 0;
    engine->free = (double)sm->chip->now;
    while (engine->active < engine->transfers.count) finish_sending(sm);
    review_waits(sm);
}
