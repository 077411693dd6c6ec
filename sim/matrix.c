// ldmatrix, stmatrix and movmatrix. A matrix has 8 rows of 8 halves, and in a register lane 4r + t
// holds word t of row r. Each matrix takes a pass through the banks, or more where its rows clash.
#include <string.h>

#include "sim/check.h"
#include "sim/cluster.h"
#include "sim/trace.h"

enum { MATRIX_ROWS = 8, ROW_WORDS = MATRIX_ROW_BYTES / 4 };

static inline void transpose(Row *matrix) {
    uint16_t from[MATRIX_ROWS][MATRIX_ROWS], to[MATRIX_ROWS][MATRIX_ROWS];
    memcpy(from, matrix, sizeof from);
    for (uint32_t row = 0; row < MATRIX_ROWS; row++)
        for (uint32_t column = 0; column < MATRIX_ROWS; column++)
            to[column][row] = from[row][column];
    memcpy(matrix, to, sizeof to);
}

static inline void read_matrix(Row *matrix, const uint8_t *shared, const uint32_t *rows,
                               bool transposes) {
    for (size_t row = 0; row < MATRIX_ROWS; row++)
        memcpy(&matrix->lane[ROW_WORDS * row], shared + rows[row], MATRIX_ROW_BYTES);
    if (transposes) transpose(matrix);
}

// The most different rows that lie in the same four banks.
static inline uint32_t matrix_passes(const uint32_t *rows) {
    uint32_t banks = 0, most = 1;
    for (uint32_t row = 0; row < MATRIX_ROWS; row++)
        banks |= 1U << rows[row] / MATRIX_ROW_BYTES % MATRIX_ROWS;
    if (banks == UINT8_MAX) return 1;
    uint8_t uses[MATRIX_ROWS] = {0};
    for (uint32_t row = 0; row < MATRIX_ROWS; row++) {
        uint32_t same = 0;
        while (rows[same] != rows[row]) same++;
        uint32_t used = same == row ? ++uses[rows[row] / MATRIX_ROW_BYTES % MATRIX_ROWS] : 0;
        most = MAX(most, used);
    }
    return most;
}

// The rows of `count` matrices, whose addresses the lanes from 8 * `first` on give.
typedef struct {
    const uint32_t *addresses;
    uint32_t offset, first, count;
    AccessKind kind;
} Tile;

// Forms and checks the tile's access. Returns false after a fault.
static inline bool open_tile(Sm *sm, Warp *warp, const Step *step, Tile tile, Access *access) {
    access_open(access, sm, warp, step, tile.kind, MATRIX_ROW_BYTES);
    uint32_t lanes = UINT32_MAX >> (WARP_SIZE - MATRIX_ROWS * tile.count)
                                       << MATRIX_ROWS * tile.first;
    access_select(access, tile.addresses, tile.offset, lanes);
    if (!access_own_shared(sm, warp, access)) return false;
    if (!sm->is_checked) return true;
    // The lanes meet at the instruction, and each row then concerns them all.
    check_warp_sync(warp);
    check_shared(sm, warp, access);
    check_warp_sync(warp);
    return true;
}

// Counts the tile's passes, and returns their number.
static inline uint32_t count_tile(Sm *sm, Tile tile, const Access *access) {
    uint32_t passes = 0;
    for (size_t i = tile.first; i < tile.first + tile.count; i++)
        passes += matrix_passes(access->low + MATRIX_ROWS * i);
    Counts *counts = &access->tally->counts;
    counts->shared_wavefronts[tile.kind] += passes;
    counts->bank_conflicts[tile.kind] += passes - tile.count;
    access->counted->wavefronts += passes;
    access->counted->accessing_lanes += lane_count(access->mask);
    if (sm->recorder) trace_access(sm, access, SPACE_SHARED);
    return passes;
}

static void take_passes(Sm *sm, Warp *warp, const Step *step, uint32_t passes) {
    if (!sm->timed) return;
    uint64_t start = sm_use_data_path(sm, &sm_tally(sm, warp->grid)->counts, passes);
    uint32_t latency = step->latency + (passes - 1) * sm->model->wavefront_latency;
    if (step->inst.result_count) warp_expect(warp, &step->inst, start + latency, false);
}

static void move_matrices(Sm *sm, Warp *warp, const Step *step) {
    const MachineInst *inst = &step->inst;
    bool loads = inst->form.op == OP_LDMATRIX, transposes = inst->form.flags & FLAG_TRANS;
    Tile tile = {warp_source(warp, inst, 0), (uint32_t)inst->offset, 0,
                 inst->result_count + inst->source_count - 1U, loads ? ACCESS_LOAD : ACCESS_STORE};
    Access access;
    if (!open_tile(sm, warp, step, tile, &access)) return;
    uint8_t *shared = warp->block->shared;
    for (uint32_t i = 0; i < tile.count; i++) {
        const uint32_t *rows = access.low + (size_t)MATRIX_ROWS * i;
        if (loads) {
            read_matrix(&warp->file.registers[inst->operands[i]], shared, rows, transposes);
            continue;
        }
        Row matrix = *machine_source(&warp->file, inst->operands[1 + i]);
        if (transposes) transpose(&matrix);
        for (size_t row = 0; row < MATRIX_ROWS; row++)
            memcpy(shared + rows[row], &matrix.lane[ROW_WORDS * row], MATRIX_ROW_BYTES);
    }
    take_passes(sm, warp, step, count_tile(sm, tile, &access));
}

static void transpose_register(Sm *sm, Warp *warp, const Step *step) {
    Row matrix = *machine_source(&warp->file, step->inst.operands[1]);
    transpose(&matrix);
    warp->file.registers[step->inst.operands[0]] = matrix;
    sm_tally(sm, warp->grid)->counts.other_wavefronts++;
    take_passes(sm, warp, step, 1);
}

VECTORISED void warp_matrix(Sm *sm, Warp *warp, const Step *step, uint32_t mask) {
    if (mask != UINT32_MAX)
        sm_fault(sm, warp, first_lane(mask),
                 (SmFault){.kind = HD_FAULT_TRAP,
                           .detail = "a matrix instruction needs all 32 lanes of its warp"});
    else if (step->inst.form.op == OP_MOVMATRIX)
        transpose_register(sm, warp, step);
    else
        move_matrices(sm, warp, step);
}
