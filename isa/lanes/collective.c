// Instructions that exchange values between lanes. Each lane names its own group in the last
// source, so that parts of a warp can run one instruction separately.
#include "isa/lanes.h"
#include "isa/lanes/chunk.h"
#include "isa/lanes/loops.h"
#include "isa/lanes/matrix.h"

// The lanes that take part with `lane`.
static uint32_t group_of(const LaneFile *file, const MachineInst *inst, uint32_t lane,
                         uint32_t mask) {
    uint32_t last = inst->result_count + inst->source_count - 1U;
    return (source_row(file, inst, last)[lane] & mask) | 1U << lane;
}

static void fill(uint32_t *row, uint32_t value, uint32_t mask) {
    if (mask == ALL_LANES)
        EACH_CHUNK (first) *(Chunk *)(row + first) = chunk_of(value);
    else
        EACH_CHUNK (first) store_chunk(row, chunk_of(value), mask, first);
}

static void run_shuffle(LaneFile *file, const MachineInst *inst, uint32_t mask) {
    Row values = *machine_source(file, inst->operands[2]);
    const uint32_t *offsets = source_row(file, inst, 3), *controls = source_row(file, inst, 4);
    uint32_t *result = result_row(file, inst, 0), found = 0;
    EACH_LANE (lane, mask) {
        int32_t from = shuffle_source(inst->form.mode, lane, offsets[lane], controls[lane]);
        result[lane] = values.lane[from < 0 ? lane : (uint32_t)from];
        found |= (uint32_t)(from >= 0) << lane;
    }
    write_predicate(file, inst, 1, found, mask);
}

static void run_vote(LaneFile *file, const MachineInst *inst, uint32_t mask) {
    uint32_t votes = read_predicate(file, inst, 1);
    for (uint32_t rest = mask, group; rest; rest &= ~group) {
        group = group_of(file, inst, first_lane(rest), mask);
        bool any = votes & group, all = !(~votes & group);
        Mode mode = inst->form.mode;
        bool outcome = mode == MODE_ANY ? any : mode == MODE_ALL ? all : all || !any;
        if (mode == MODE_BALLOT)
            fill(result_row(file, inst, 0), votes & group, group & rest);
        else
            write_predicate(file, inst, 0, -(uint32_t)outcome, group & rest);
    }
}

static void run_match(LaneFile *file, const MachineInst *inst, uint32_t mask) {
    const uint32_t *low = source_row(file, inst, 2);
    const uint32_t *high = source_row(file, inst, 2U + is_wide(inst->form.type));
    uint32_t *result = result_row(file, inst, 0);
    for (uint32_t rest = mask, done; rest; rest &= ~done) {
        uint32_t first = first_lane(rest), group = group_of(file, inst, first, mask);
        uint32_t same = 0;
        EACH_LANE (lane, group & rest)
            same |= (uint32_t)(low[lane] == low[first] && high[lane] == high[first]) << lane;
        bool any = inst->form.mode == MODE_ANY;
        done = any ? same : group & rest;
        fill(result, any || same == group ? same : 0, done);
        write_predicate(file, inst, 1, -(uint32_t)(same == group), done);
    }
}

static void run_reduce(LaneFile *file, const MachineInst *inst, uint32_t mask) {
    const uint32_t *values = source_row(file, inst, 1);
    for (uint32_t rest = mask, group; rest; rest &= ~group) {
        uint32_t first = first_lane(rest);
        group = group_of(file, inst, first, mask);
        uint64_t total = values[first];
        EACH_LANE (lane, group & ~(1U << first))
            total = lanes_atomic(inst->form, total, values[lane], 0);
        fill(result_row(file, inst, 0), (uint32_t)total, group & rest);
    }
}

// PTX leaves the choice open, but for its being the same each time.
static void run_elect(LaneFile *file, const MachineInst *inst, uint32_t mask) {
    for (uint32_t rest = mask, group; rest; rest &= ~group) {
        group = group_of(file, inst, first_lane(rest), mask);
        fill(result_row(file, inst, 0), first_lane(group), group & rest);
        write_predicate(file, inst, 1, group & -group, group & rest);
    }
}

static void run_active_mask(LaneFile *file, const MachineInst *inst, uint32_t mask) {
    fill(result_row(file, inst, 0), mask, mask);
}

LaneLoop *lanes_collective_loop(Form form) {
    static LaneLoop *const loops[OP_COUNT] = {
        [OP_SHFL] = run_shuffle, [OP_VOTE] = run_vote,   [OP_MATCH] = run_match,
        [OP_REDUX] = run_reduce, [OP_ELECT] = run_elect, [OP_ACTIVEMASK] = run_active_mask,
    };
    return loops[form.op];
}

void lanes_multiply_any(LaneFile *file, const MachineInst *inst, Type b_type) {
    multiply_matrices(file, inst, inst->form.source_type, b_type);
}

static void run_matrix(LaneFile *file, const MachineInst *inst, uint32_t mask) {
    (void)mask;
    lanes_multiply_any(file, inst, inst->form.source_type);
}

static void run_wide(LaneFile *file, const MachineInst *inst, uint32_t mask) {
    (void)mask;
    Wgmma wgmma = wgmma_of(inst->offset);
    MachineInst part = wgmma_part(inst);
    for (uint32_t i = 0; i < wgmma.columns / MATRIX_COLUMNS; i++) {
        wgmma_aim_part(&part, i);
        lanes_multiply_any(file, &part, wgmma.b_type);
    }
}

LaneLoop *lanes_matrix_loop(const MachineInst *inst) {
    if (inst->form.op == OP_WGMMA) return run_wide;
    Type source = inst->form.source_type, type = inst->form.type;
    bool integers = source == TYPE_S8 || source == TYPE_U8;
    bool floats = source == TYPE_F16 || source == TYPE_BF16 || source == TYPE_TF32;
    if (type == TYPE_S32 ? !integers : type == TYPE_F32 ? !floats : source != TYPE_F16) return NULL;
    uint32_t words = matrix_depth_words(inst->form), accumulators = type == TYPE_F16 ? 2 : 4;
    bool whole = inst->result_count == accumulators &&
                 inst->source_count == words / 2 + words / 4 + accumulators;
    return whole && (words == 4 || words == 8) ? run_matrix : NULL;
}
