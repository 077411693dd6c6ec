#include "sim/sm/hazard_state.h"

#include "sim/chip/chip.h"
#include "sim/exec/fate.h"

enum {
    FEW_FLIGHTS = 256, // any more must cover something new, which bounds their number
    PATIENT_WAITS = 4,
};

static bool overlap(Range a, Range b) {
    return a.start < b.end && b.start < a.end;
}

static bool clashes(const Flight *flight, Range range) {
    if (!overlap(range, flight->range)) return false;
    if (flight->kind != FLIGHT_PRODUCT_READ) return true;
    uint32_t rows[TILE_ROWS];
    for (uint32_t i = 0, count = tile_rows(flight->tile, rows); i < count; i++)
        if (overlap(range, (Range){rows[i], rows[i] + MATRIX_ROW_BYTES})) return true;
    return false;
}

static Range units_of(Range bytes) {
    return (Range){bytes.start / BULK_UNIT, (uint32_t)divide_up(bytes.end, BULK_UNIT)};
}

static Range written_part(const Hazards *hazards, Range units) {
    return (Range){MAX(units.start, hazards->written.start), MIN(units.end, hazards->written.end)};
}

static void forget_writes(Hazards *hazards, Range units) {
    Range part = written_part(hazards, units);
    if (part.start < part.end)
        memset(hazards->writers.items + part.start, 0, (part.end - part.start) * sizeof(uint32_t));
}

static void forget_all_writes(Hazards *hazards) {
    forget_writes(hazards, hazards->written);
    hazards->written = (Range){UINT32_MAX, 0};
}

void hazards_start_block(Sm *sm, SmBlock *block) {
    const Grid *grid = block->exec.grid;
    block->hazards = NULL;
    block->exec.copying = NULL;
    if (!kernel_has_hazards(grid->kernel) || sm->chip->options.check_none) return;
    if (!block->spare_hazards) block->spare_hazards = ARENA_NEW(sm->arena, Hazards, 1);
    Hazards *hazards = block->hazards = block->spare_hazards;
    hazards->arena = sm->arena;
    hazards->kernel = grid->kernel;
    hazards->flights.count = 0;
    hazards->patience = block->exec.number ? 0 : PATIENT_WAITS;
    uses_start_block(hazards, block);
    if (grid->kernel->has_copies) copies_start_block(hazards, &block->exec);
    if (!grid->kernel->uses_async_proxy) return;
    forget_all_writes(hazards);
    uint32_t units = (uint32_t)divide_up(grid->shared_bytes, BULK_UNIT);
    if (units > hazards->writers.count)
        hazards->writers = (IndexVector){ARENA_NEW(sm->arena, uint32_t, units), units, units};
}

const char *hazard_text(const Hazards *hazards, uint32_t byte, bool writes, const char *rival,
                        uint32_t pc, const char *advice) {
    return arena_format(hazards->arena,
                        "data race: byte %u of shared memory is %s while %s it\n"
                        "  %s: that starts here\n  %s",
                        byte, writes ? "written" : "read", rival,
                        place_text(hazards->arena, hazards->kernel, pc), advice);
}

static const char *clash_text(const Hazards *hazards, const Flight *flight, bool writes,
                              Range range) {
    static const char *const texts[][2] = {
        [FLIGHT_WRITE] = {"a copy may still be writing",
                          "first wait until the phase of its mbarrier is complete"},
        [FLIGHT_COPY_READ] = {"a copy may still be reading",
                              "its thread must first pass cp.async.bulk.commit_group and "
                              "cp.async.bulk.wait_group.read"},
        [FLIGHT_PRODUCT_READ] = {"a wgmma may still be reading",
                                 "its warps must first pass wgmma.wait_group"}};
    return hazard_text(hazards, MAX(range.start, flight->range.start), writes,
                       texts[flight->kind][0], flight->pc, texts[flight->kind][1]);
}

static bool stop(Sm *sm, SmWarp *warp, uint32_t lane, const char *text) {
    sm_fault(sm, warp, lane, (Fault){.kind = HD_FAULT_RACE, .detail = text});
    return false;
}

static void note_writes(Hazards *hazards, const Access *access, uint32_t writer) {
    Range units = units_of((Range){access->least, access->most + access->size});
    hazards->written =
        (Range){MIN(hazards->written.start, units.start), MAX(hazards->written.end, units.end)};
    EACH_LANE (lane, access->mask) hazards->writers.items[access->low[lane] / BULK_UNIT] = writer;
}

static bool passes_copies(Sm *sm, SmWarp *warp, uint32_t lane, Range range, bool writes) {
    const Block *block = warp->exec.block;
    return !copies_fill(block, range) ||
           stop(sm, warp, lane, copies_clash_text(block_of(warp)->hazards, block, range, writes));
}

// Of the lanes that touch what is in flight, those that use it. Few accesses have any to look into.
static uint32_t early_users(const SmWarp *warp, const Access *access, const Flight *flight) {
    uint32_t lanes = 0;
    EACH_LANE (lane, access->mask) {
        Range range = lane_range(access, lane);
        if (flight ? clashes(flight, range) : copies_fill(warp->exec.block, range))
            lanes |= 1U << lane;
    }
    return lanes ? lanes & lanes_that_use(block_of(warp)->hazards->kernel, &warp->exec, access) : 0;
}

bool hazards_access(Sm *sm, SmWarp *warp, const Access *access) {
    Hazards *hazards = block_of(warp)->hazards;
    if (!hazards || access->step->action == ACTION_MBARRIER) return true;
    bool writes = access->kind != ACCESS_LOAD, copies = access->step->action == ACTION_COPY;
    Range whole = {access->least, access->most + access->size};
    // Kernels that clamp their indices copy the same bytes twice.
    if (!copies && copies_fill(warp->exec.block, whole))
        EACH_LANE (lane, early_users(warp, access, NULL))
            if (!passes_copies(sm, warp, lane, lane_range(access, lane), writes)) return false;
    if (!hazards->kernel->uses_async_proxy) return true;
    EACH_LANE (lane, hazards->follows_uses ? access->mask : 0)
        uses_note(hazards, lane_range(access, lane), warp->exec.pc);
    VECTOR_EACH (flight, hazards->flights) {
        if ((!writes && flight->kind != FLIGHT_WRITE) || !clashes(flight, whole)) continue;
        uint32_t users = early_users(warp, access, flight);
        if (!users) continue;
        uint32_t lane = first_lane(users);
        return stop(sm, warp, lane, clash_text(hazards, flight, writes, lane_range(access, lane)));
    }
    // Libraries put no fence between cp.async and wgmma.
    if (writes) note_writes(hazards, access, copies ? 0 : warp->exec.pc + 1);
    return true;
}

bool hazards_async_read(Sm *sm, SmWarp *warp, uint32_t lane, uint32_t start, uint32_t bytes) {
    const Hazards *hazards = block_of(warp)->hazards;
    if (!hazards) return true;
    Range range = {start, start + bytes}, units = written_part(hazards, units_of(range));
    if (!passes_copies(sm, warp, lane, range, false)) return false;
    if (hazards->follows_uses) uses_note(hazards, range, warp->exec.pc);
    VECTOR_EACH (flight, hazards->flights)
        if (flight->kind == FLIGHT_WRITE && overlap(range, flight->range))
            return stop(sm, warp, lane, clash_text(hazards, flight, false, range));
    for (uint32_t unit = units.start; unit < units.end; unit++) {
        uint32_t writer = hazards->writers.items[unit];
        if (!writer) continue;
        return stop(sm, warp, lane,
                    arena_format(sm->arena,
                                 "data race: this asynchronous read of shared memory may miss a "
                                 "write at byte %u\n  %s: that is made here\n"
                                 "  the threads that write must then pass fence.proxy.async, "
                                 "before the barrier",
                                 unit * BULK_UNIT,
                                 place_text(sm->arena, hazards->kernel, writer - 1)));
    }
    return true;
}

static bool is_covered(const Hazards *hazards, const Flight *new) {
    VECTOR_EACH (old, hazards->flights)
        if (old->kind == new->kind && old->range.start <= new->range.start &&
            old->range.end >= new->range.end)
            return true;
    return false;
}

static void add_flight(Hazards *hazards, Flight new) {
    for (uint32_t i = hazards->flights.count; i-- > 0;) {
        Flight *old = &hazards->flights.items[i];
        if (old->owner != new.owner || old->number != new.number || old->kind != new.kind ||
            old->range.start > new.range.end || new.range.start > old->range.end ||
            old->pc != new.pc || new.kind == FLIGHT_PRODUCT_READ)
            continue;
        old->range =
            (Range){MIN(old->range.start, new.range.start), MAX(old->range.end, new.range.end)};
        return;
    }
    if (hazards->flights.count < FEW_FLIGHTS || !is_covered(hazards, &new))
        VECTOR_PUSH(hazards->arena, hazards->flights, new);
}

static void end_flights(Hazards *hazards, FlightKind kind, uint32_t owner, uint32_t number) {
    if (!hazards) return;
    uint32_t kept = 0;
    VECTOR_EACH (flight, hazards->flights)
        if (flight->kind != kind || flight->owner != owner ||
            (int32_t)(flight->number - number) >= 0)
            hazards->flights.items[kept++] = *flight;
    hazards->flights.count = kept;
}

void hazards_hold(const SmWarp *warp, uint32_t start, uint32_t bytes, uint32_t group) {
    if (!block_of(warp)->hazards) return;
    add_flight(block_of(warp)->hazards, (Flight){{start, start + bytes},
                                                 FLIGHT_COPY_READ,
                                                 warp->exec.index,
                                                 group,
                                                 .pc = warp->exec.pc});
}

void hazards_release(const SmWarp *warp, uint32_t group) {
    end_flights(block_of(warp)->hazards, FLIGHT_COPY_READ, warp->exec.index, group);
}

// Whether a copy or a thread may have written any of the range too lately.
static bool is_unsettled(const Hazards *hazards, Range range) {
    VECTOR_EACH (flight, hazards->flights)
        if (flight->kind == FLIGHT_WRITE && overlap(range, flight->range)) return true;
    Range units = written_part(hazards, units_of(range));
    return units.start < units.end;
}

bool hazards_product_read(Sm *sm, SmWarp *warp, Tile tile, uint32_t product) {
    Hazards *hazards = block_of(warp)->hazards;
    if (!hazards || !tile.lines) return true;
    uint32_t rows[TILE_ROWS], count = tile_rows(tile, rows);
    Range span = {UINT32_MAX, 0};
    for (uint32_t i = 0; i < count; i++)
        span = (Range){MIN(span.start, rows[i]), MAX(span.end, rows[i] + MATRIX_ROW_BYTES)};
    for (uint32_t i = 0; hazards->follows_uses && i < count; i++)
        uses_note(hazards, (Range){rows[i], rows[i] + MATRIX_ROW_BYTES}, warp->exec.pc);
    if (copies_fill(warp->exec.block, span) || is_unsettled(hazards, span))
        for (uint32_t i = 0; i < count; i++)
            if (!hazards_async_read(sm, warp, 0, rows[i], MATRIX_ROW_BYTES)) return false;
    add_flight(hazards, (Flight){span, FLIGHT_PRODUCT_READ, warp->exec.index / WARPGROUP_WARPS,
                                 product, warp->exec.pc, tile});
    return true;
}

void hazards_end_products(const SmWarp *warp, uint32_t count) {
    end_flights(block_of(warp)->hazards, FLIGHT_PRODUCT_READ, warp->exec.index / WARPGROUP_WARPS,
                count);
}

const char *hazards_fill(SmBlock *block, const SharedBox *box, uint32_t mbarrier, uint32_t phases,
                         uint32_t pc) {
    Hazards *hazards = block->hazards;
    if (!hazards) return NULL;
    Range range = {box->start, box->start + box_span(box)};
    VECTOR_EACH (flight, hazards->flights)
        if (flight->kind != FLIGHT_WRITE && clashes(flight, range))
            return clash_text(hazards, flight, true, range);
    forget_writes(hazards, units_of(range));
    add_flight(hazards, (Flight){range, FLIGHT_WRITE, mbarrier, phases, .pc = pc});
    return NULL;
}

void hazards_land(const SmWarp *warp, uint32_t mbarrier, uint32_t phases) {
    end_flights(block_of(warp)->hazards, FLIGHT_WRITE, mbarrier, phases);
    if (warp->exec.block->copying)
        copies_land_phases(block_of(warp)->hazards, warp->exec.block, mbarrier, phases);
}

void hazards_fence(const SmWarp *warp) {
    if (block_of(warp)->hazards) forget_all_writes(block_of(warp)->hazards);
}

bool hazards_give_way(const SmWarp *warp) {
    Hazards *hazards = block_of(warp)->hazards;
    if (!hazards || !hazards->flights.count || warp->is_replaying || !hazards->patience)
        return false;
    hazards->patience--;
    return true;
}
