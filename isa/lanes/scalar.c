// Loops that run any pure instruction, a lane at a time. They serve the rarer forms at every SIMD
// level, and all forms when SIMD is off.
#include "isa/lanes/approximate.h"
#include "isa/lanes/bits.h"
#include "isa/lanes/chunk.h"
#include "isa/lanes/convert.h"
#include "isa/lanes/floating.h"
#include "isa/lanes/loops.h"

typedef struct {
    LaneFunction *integer, *f32, *f64, *half;
} Meaning;

// clang-format off
#define ANY_TYPE(function) {function, function, function, function}
#define INTEGER(function) {function, NULL, NULL, NULL}
static const Meaning meanings[OP_COUNT] = {
    [OP_MOV] = ANY_TYPE(lane_mov),   [OP_SELP] = ANY_TYPE(lane_selp),
    [OP_SLCT] = ANY_TYPE(lane_slct), [OP_SETP] = ANY_TYPE(lane_setp),
    [OP_SET] = ANY_TYPE(lane_set),   [OP_CVT] = ANY_TYPE(lane_cvt),

    [OP_ADD]      = {lane_add, lane_float_add,     lane_double_add,     lane_half_add},
    [OP_SUB]      = {lane_sub, lane_float_sub,     lane_double_sub,     lane_half_add},
    [OP_MUL]      = {lane_mul, lane_float_mul,     lane_double_mul,     lane_half_mul},
    [OP_FMA]      = {NULL,     lane_float_fma,     lane_double_fma,     lane_half_fma},
    [OP_DIV]      = {lane_div, lane_float_div,     lane_double_div,     NULL},
    [OP_ABS]      = {lane_abs, lane_float_abs,     lane_double_abs,     lane_half_sign},
    [OP_NEG]      = {lane_neg, lane_float_neg,     lane_double_neg,     lane_half_sign},
    [OP_MIN]      = {lane_min, lane_float_extreme, lane_double_extreme, lane_half_extreme},
    [OP_MAX]      = {lane_max, lane_float_extreme, lane_double_extreme, lane_half_extreme},
    [OP_RCP]      = {NULL,     lane_float_rcp,     lane_double_rcp,     NULL},
    [OP_SQRT]     = {NULL,     lane_float_sqrt,    lane_double_sqrt,    NULL},
    [OP_RSQRT]    = {NULL,     lane_float_rsqrt,   lane_double_rsqrt,   NULL},
    [OP_SIN]      = {NULL,     lane_float_sin,     NULL,                NULL},
    [OP_COS]      = {NULL,     lane_float_cos,     NULL,                NULL},
    [OP_LG2]      = {NULL,     lane_float_lg2,     NULL,                NULL},
    [OP_EX2]      = {NULL,     lane_float_ex2,     NULL,                lane_half_ex2},
    [OP_TANH]     = {NULL,     lane_float_tanh,    NULL,                lane_half_tanh},
    [OP_COPYSIGN] = {NULL,     lane_copysign,      lane_copysign,       NULL},
    [OP_TESTP]    = {NULL,     lane_testp,         lane_testp,          NULL},

    [OP_ADD3] = INTEGER(lane_add3),         [OP_MAD] = INTEGER(lane_mad),
    [OP_MUL24] = INTEGER(lane_mul24),       [OP_MAD24] = INTEGER(lane_mad24),
    [OP_REM] = INTEGER(lane_rem),           [OP_SAD] = INTEGER(lane_sad),
    [OP_DP4A] = INTEGER(lane_dp4a),         [OP_DP2A] = INTEGER(lane_dp2a),
    [OP_ADDC] = INTEGER(lane_addc),         [OP_SUBC] = INTEGER(lane_subc),
    [OP_MADC] = INTEGER(lane_madc),         [OP_AND] = INTEGER(lane_and),
    [OP_OR] = INTEGER(lane_or),             [OP_XOR] = INTEGER(lane_xor),
    [OP_NOT] = INTEGER(lane_not),           [OP_CNOT] = INTEGER(lane_cnot),
    [OP_LOP3] = INTEGER(lane_lop3),         [OP_SHL] = INTEGER(lane_shl),
    [OP_SHR] = INTEGER(lane_shr),           [OP_SHF] = INTEGER(lane_shf),
    [OP_PRMT] = INTEGER(lane_prmt),         [OP_POPC] = INTEGER(lane_popc),
    [OP_CLZ] = INTEGER(lane_clz),           [OP_BFIND] = INTEGER(lane_bfind),
    [OP_FNS] = INTEGER(lane_fns),           [OP_BREV] = INTEGER(lane_brev),
    [OP_BFE] = INTEGER(lane_bfe),           [OP_BFI] = INTEGER(lane_bfi),
    [OP_BMSK] = INTEGER(lane_bmsk),         [OP_SZEXT] = INTEGER(lane_szext),

    [OP_SHR_ADD] = INTEGER(lane_shr_add),   [OP_TEST] = INTEGER(lane_test),
    [OP_DIV_CHECK] = INTEGER(lane_div_check),
};
// clang-format on

static LaneFunction *meaning_of(Form form) {
    const Meaning *meaning = &meanings[form.op];
    if (!is_floating(form.type)) return meaning->integer;
    if (is_half(form.type) && is_directed(form) && form.op != OP_CVT) return NULL;
    return is_half(form.type) ? meaning->half : is_wide(form.type) ? meaning->f64 : meaning->f32;
}

// Reads the source at operand `index` for the lanes of `mask`, and returns the next one's index.
static uint32_t gather(const LaneFile *file, const MachineInst *inst, uint32_t index, Type type,
                       uint32_t mask, uint64_t *values) {
    if (type == TYPE_PRED) {
        uint32_t bits = read_predicate(file, inst, index);
        EACH_LANE (lane, mask) values[lane] = bits >> lane & 1;
        return index + 1;
    }
    uint32_t top = index + is_wide(type);
    const uint32_t *low = source_row(file, inst, index), *high = source_row(file, inst, top);
    Modifiers modifiers = modifiers_of(inst, top, type);
    EACH_LANE (lane, mask)
        values[lane] = ((high[lane] & modifiers.kept) ^ modifiers.flipped) + modifiers.added;
    if (is_wide(type))
        EACH_LANE (lane, mask) values[lane] = values[lane] << 32 | low[lane];
    return top + 1;
}

static void scatter(LaneFile *file, const MachineInst *inst, const uint64_t *values,
                    uint32_t carries, uint32_t mask) {
    Type type = form_result_type(inst->form, 0);
    if (type == TYPE_PRED) {
        uint32_t bits = 0;
        EACH_LANE (lane, mask) bits |= (uint32_t)values[lane] << lane;
        if (inst->result_count == 1)
            write_predicate(file, inst, 0, bits, mask);
        else
            write_comparisons(file, inst, bits, is_pair(inst->form.type) ? carries : ~bits, mask);
        return;
    }
    uint32_t words = 1U + is_wide(type);
    for (uint32_t word = 0; word < words; word++) {
        uint32_t *row = result_row(file, inst, word);
        EACH_LANE (lane, mask) row[lane] = (uint32_t)(values[lane] >> 32 * word);
    }
    if (inst->result_count > words) write_predicate(file, inst, words, carries, mask);
}

void lanes_run_scalar(LaneFile *file, const MachineInst *inst, uint32_t mask) {
    static const uint64_t zeros[WARP_SIZE];
    Form form = inst->form;
    uint64_t gathered[4][WARP_SIZE], values[WARP_SIZE];
    const uint64_t *sources[] = {zeros, zeros, zeros, zeros};
    uint32_t index = inst->result_count, end = index + inst->source_count, carries = 0;
    for (uint32_t i = 0; i < COUNT_OF(sources) && index < end; i++) {
        index = gather(file, inst, index, form_source_type(form, i), mask, gathered[i]);
        sources[i] = gathered[i];
    }
    LaneFunction *function = meaning_of(form);
    begin_rounding(form);
    EACH_LANE (i, mask) {
        Lane lane = {sources[0][i], sources[1][i], sources[2][i], sources[3][i], false};
        values[i] = function(form, &lane);
        carries |= (uint32_t)lane.carry << i;
    }
    end_rounding(form);
    scatter(file, inst, values, carries, mask);
}

// pack and unpack: the same bits, cut into the sources' parts and then into the results'.
static void run_regroup(LaneFile *file, const MachineInst *inst, uint32_t mask) {
    uint32_t source_bits = bits_of(inst->form.type) / inst->source_count;
    uint32_t result_bits = bits_of(inst->form.type) / inst->result_count;
    Row whole[2] = {0}, part;
    for (uint32_t i = 0, at = 0; i < inst->source_count; i++, at += source_bits) {
        part = *machine_source(file, inst->operands[inst->result_count + i]);
        for (uint32_t lane = 0; lane < WARP_SIZE; lane++)
            whole[at / 32].lane[lane] |= (part.lane[lane] & (uint32_t)low_bits(source_bits))
                                         << at % 32;
    }
    for (uint32_t i = 0, at = 0; i < inst->result_count; i++, at += result_bits) {
        for (uint32_t lane = 0; lane < WARP_SIZE; lane++)
            part.lane[lane] =
                whole[at / 32].lane[lane] >> at % 32 & (uint32_t)low_bits(result_bits);
        uint32_t *row = result_row(file, inst, i);
        EACH_CHUNK (first) store_chunk(row, chunk_at(part.lane, first), mask, first);
    }
}

// A predicate has a bit for each lane, so logic on it is one lane's work.
#define PREDICATE_LOOP(name, sources)                                                              \
    static void run_predicate_##name(LaneFile *file, const MachineInst *inst, uint32_t mask) {     \
        Lane all = {.a = read_predicate(file, inst, 1), .b = read_predicate(file, inst, sources)}; \
        write_predicate(file, inst, 0, (uint32_t)lane_##name(inst->form, &all), mask);             \
    }
PREDICATE_LOOP(mov, 1)
PREDICATE_LOOP(not, 1)
PREDICATE_LOOP(and, 2)
PREDICATE_LOOP(or, 2)
PREDICATE_LOOP(xor, 2)

LaneLoop *lanes_scalar_loop(const MachineInst *inst) {
    static LaneLoop *const on_predicates[OP_COUNT] = {
        [OP_MOV] = run_predicate_mov, [OP_NOT] = run_predicate_not, [OP_AND] = run_predicate_and,
        [OP_OR] = run_predicate_or,   [OP_XOR] = run_predicate_xor,
    };
    Form form = inst->form;
    if (form.op == OP_PACK || form.op == OP_UNPACK) return run_regroup;
    if (form.type == TYPE_PRED) return on_predicates[form.op];
    return meaning_of(form) ? lanes_run_scalar : NULL;
}
