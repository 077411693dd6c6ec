// Loops that run any pure instruction, a lane at a time. They serve the rarer forms at every SIMD
// level, and all forms when SIMD is off.
#include "isa/lanes.h"
#include "isa/lanes/approximate.h"
#include "isa/lanes/bits.h"
#include "isa/lanes/chunk.h"
#include "isa/lanes/convert.h"
#include "isa/lanes/floating.h"
#include "isa/lanes/loops.h"

typedef struct {
    LaneFunction *function;
    const char *name;
} NamedFunction;

typedef struct {
    NamedFunction integer, f32, f64, half;
} Meaning;

// clang-format off
#define lane_none NULL
#define EACH_TYPE(integer, f32, f64, half) \
    {{lane_##integer, #integer}, {lane_##f32, #f32}, {lane_##f64, #f64}, {lane_##half, #half}}
#define ANY_TYPE(name) EACH_TYPE(name, name, name, name)
#define INTEGER(name) EACH_TYPE(name, none, none, none)
static const Meaning meanings[OP_COUNT] = {
    [OP_MOV] = ANY_TYPE(mov),   [OP_SELP] = ANY_TYPE(selp),
    [OP_SLCT] = ANY_TYPE(slct), [OP_SETP] = ANY_TYPE(setp),
    [OP_SET] = ANY_TYPE(set),   [OP_CVT] = ANY_TYPE(cvt),
    [OP_CVT_FP8] = ANY_TYPE(cvt_fp8),

    [OP_ADD]      = EACH_TYPE(add,  float_add,     double_add,     half_add),
    [OP_SUB]      = EACH_TYPE(sub,  float_sub,     double_sub,     half_add),
    [OP_MUL]      = EACH_TYPE(mul,  float_mul,     double_mul,     half_mul),
    [OP_FMA]      = EACH_TYPE(none, float_fma,     double_fma,     half_fma),
    [OP_DIV]      = EACH_TYPE(div,  float_div,     double_div,     none),
    [OP_ABS]      = EACH_TYPE(abs,  float_abs,     double_abs,     half_sign),
    [OP_NEG]      = EACH_TYPE(neg,  float_neg,     double_neg,     half_sign),
    [OP_MIN]      = EACH_TYPE(min,  float_extreme, double_extreme, half_extreme),
    [OP_MAX]      = EACH_TYPE(max,  float_extreme, double_extreme, half_extreme),
    [OP_RCP]      = EACH_TYPE(none, float_rcp,     double_rcp,     none),
    [OP_SQRT]     = EACH_TYPE(none, float_sqrt,    double_sqrt,    none),
    [OP_RSQRT]    = EACH_TYPE(none, float_rsqrt,   double_rsqrt,   none),
    [OP_SIN]      = EACH_TYPE(none, float_sin,     none,           none),
    [OP_COS]      = EACH_TYPE(none, float_cos,     none,           none),
    [OP_LG2]      = EACH_TYPE(none, float_lg2,     none,           none),
    [OP_EX2]      = EACH_TYPE(none, float_ex2,     none,           half_ex2),
    [OP_TANH]     = EACH_TYPE(none, float_tanh,    none,           half_tanh),
    [OP_COPYSIGN] = EACH_TYPE(none, copysign,      copysign,       none),
    [OP_TESTP]    = EACH_TYPE(none, testp,         testp,          none),

    [OP_ADD3] = INTEGER(add3),         [OP_MAD] = INTEGER(mad),
    [OP_MUL24] = INTEGER(mul24),       [OP_MAD24] = INTEGER(mad24),
    [OP_REM] = INTEGER(rem),           [OP_SAD] = INTEGER(sad),
    [OP_DP4A] = INTEGER(dp4a),         [OP_DP2A] = INTEGER(dp2a),
    [OP_ADDC] = INTEGER(addc),         [OP_SUBC] = INTEGER(subc),
    [OP_MADC] = INTEGER(madc),         [OP_AND] = INTEGER(and),
    [OP_OR] = INTEGER(or),             [OP_XOR] = INTEGER(xor),
    [OP_NOT] = INTEGER(not),           [OP_CNOT] = INTEGER(cnot),
    [OP_LOP3] = INTEGER(lop3),         [OP_SHL] = INTEGER(shl),
    [OP_SHR] = INTEGER(shr),           [OP_SHF] = INTEGER(shf),
    [OP_PRMT] = INTEGER(prmt),         [OP_POPC] = INTEGER(popc),
    [OP_CLZ] = INTEGER(clz),           [OP_BFIND] = INTEGER(bfind),
    [OP_FNS] = INTEGER(fns),           [OP_BREV] = INTEGER(brev),
    [OP_BFE] = INTEGER(bfe),           [OP_BFI] = INTEGER(bfi),
    [OP_BMSK] = INTEGER(bmsk),         [OP_SZEXT] = INTEGER(szext),

    [OP_ADD_HALVES] = INTEGER(add_halves), [OP_MIN_HALVES] = INTEGER(min_halves),
    [OP_MAX_HALVES] = INTEGER(max_halves), [OP_BYTE_DISTANCES] = INTEGER(byte_distances),

    [OP_SHR_ADD] = INTEGER(shr_add),   [OP_TEST] = INTEGER(test),
    [OP_DIV_CHECK] = INTEGER(div_check),
};
// clang-format on

static NamedFunction meaning_of(Form form) {
    const Meaning *meaning = &meanings[form.op];
    if (!is_floating(form.type)) return meaning->integer;
    if (is_half(form.type) && is_directed(form) && form.op != OP_CVT) return (NamedFunction){0};
    return is_half(form.type) ? meaning->half : is_wide(form.type) ? meaning->f64 : meaning->f32;
}

const char *lanes_function_name(Form form) {
    return meaning_of(form).name;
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
        EACH_LANE (lane, mask) {
            uint64_t plain = (uint64_t)high[lane] << 32 | low[lane];
            bool is_spared = spares_nans(inst->form) && isnan(as_double(plain));
            values[lane] = is_spared ? plain : values[lane] << 32 | low[lane];
        }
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
    LaneFunction *function = meaning_of(form).function;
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
    return meaning_of(form).function ? lanes_run_scalar : NULL;
}
