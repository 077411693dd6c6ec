// What hardware cannot tell us about the lane loops: that every SIMD level agrees with the scalar
// one under masks, modifiers and aliasing, and that the folder and the host's state change nothing.
#include <stdlib.h>
#include <string.h>

#include "isa/builder.h"
#include "isa/lanes.h"
#include "isa/ptx/spelling.h"
#include "tests/conformance/probe.h"
#include "tests/support/test.h"

enum { ROWS = FIRST_OPERAND + MACHINE_OPERANDS };

typedef struct {
    Row rows[ROWS];
    LaneFile file;
} Warp;

static LaneLoop *select_at(const char *level, const MachineInst *inst) {
    setenv("HEDDLE_SIMD", level, 1);
    LaneLoop *loop = lanes_select(inst);
    unsetenv("HEDDLE_SIMD");
    return loop;
}

static bool is_vectorised(const MachineInst *inst) {
    for (uint32_t i = 1; lanes_usable_level(i); i++)
        if (select_at(lanes_usable_level(i), inst) != select_at("off", inst)) return true;
    return false;
}

// Fills a warp with noise, and then its sources with a case for each lane. Narrow sources keep the
// noise above them.
static void prepare(Warp *warp, const Probe *probe, const MachineInst *inst, const Sources *sources,
                    uint32_t first) {
    warp->file =
        (LaneFile){.registers = warp->rows, .constant_origin = constant_origin(warp->rows)};
    for (uint32_t row = 0; row < ROWS; row++) {
        warp->file.predicates[row] = (uint32_t)scramble(first + row);
        for (uint32_t lane = 0; lane < WARP_SIZE; lane++)
            warp->rows[row].lane[lane] = (uint32_t)scramble((first + row) * WARP_SIZE + lane);
    }
    warp->file.predicates[PREDICATE_TRUE] = UINT32_MAX;
    for (uint32_t i = 0, word = 0; i < probe->source_count; i++) {
        Type type = form_source_type(probe->form, i);
        uint32_t noise = type_bytes(type) < 4 ? UINT32_MAX << 8 * type_bytes(type) : 0;
        for (uint32_t end = word + type_words(type); word < end; word++) {
            uint32_t *row = warp->rows[FIRST_OPERAND + inst->result_count + word].lane;
            for (uint32_t lane = 0; lane < WARP_SIZE; lane++)
                row[lane] = (row[lane] & noise) | sources->words[word][first + lane];
        }
    }
}

// Gives sources modifiers where lanes.h allows them, reads some as constants, and may write the
// result over one.
static MachineInst varied(const Probe *probe, MachineInst inst, uint64_t random) {
    Form form = probe->form;
    bool adds =
        (form.op == OP_ADD || form.op == OP_ADD3) && type_bytes(form.type) == 4 && !form.flags;
    for (uint32_t i = 0, at = inst.result_count; i < probe->source_count; i++) {
        Type type = form_source_type(form, i);
        at += type_words(type);
        random = scramble(random);
        uint16_t bit = (uint16_t)(1 << (at - 1));
        if (random & 1 && (type == TYPE_PRED || type_is_float(type) || adds)) inst.negated |= bit;
        if (random & 2 && type_is_float(type)) inst.absolute |= bit;
        if (random & 4 && type != TYPE_PRED) inst.operands[at - 1] |= CONSTANT_ROW;
        if (!(random & 24)) inst.operands[0] = (uint16_t)(FIRST_OPERAND + at - 1);
    }
    if (form.op == OP_ADDC && inst.result_count == 2) {
        if (random & 32) inst.operands[1] = PREDICATE_SINK;
        if (random & 64) inst.operands[4] = PREDICATE_TRUE;
    }
    return inst;
}

static bool same_outcome(const Probe *probe, const MachineInst *inst, Warp *a, Warp *b) {
    // Nobody reads what lies above a narrow result.
    if (type_bytes(probe_result_type(probe, 0)) == 2)
        for (uint32_t lane = 0; lane < WARP_SIZE; lane++) {
            a->rows[inst->operands[0]].lane[lane] &= 0xffff;
            b->rows[inst->operands[0]].lane[lane] &= 0xffff;
        }
    a->file.predicates[PREDICATE_SINK] = b->file.predicates[PREDICATE_SINK];
    return memcmp(a->rows, b->rows, sizeof a->rows) == 0 &&
           memcmp(a->file.predicates, b->file.predicates, sizeof a->file.predicates) == 0;
}

static void compare_levels(const Probe *probe, const Sources *sources) {
    for (uint32_t first = 0; first < CASES; first += 3 * WARP_SIZE) {
        MachineInst inst = probe_machine_inst(probe);
        uint64_t random = scramble(first);
        if (random & 1) inst = varied(probe, inst, random);
        uint32_t mask =
            random & 2 || probe->form.op == OP_MMA ? UINT32_MAX : (uint32_t)(random >> 32) | 1;
        Warp expected, found;
        prepare(&expected, probe, &inst, sources, first);
        select_at("off", &inst)(&expected.file, &inst, mask);
        for (uint32_t i = 1; lanes_usable_level(i); i++) {
            prepare(&found, probe, &inst, sources, first);
            select_at(lanes_usable_level(i), &inst)(&found.file, &inst, mask);
            if (!same_outcome(probe, &inst, &expected, &found))
                fail_msg("%s differs at %s from case %u", spell_form(inst.form).text,
                         lanes_usable_level(i), first);
        }
    }
}

static void levels_agree(void **state) {
    ProbeVector probes = probe_candidates(*state);
    ProbeVector lowered = probe_machine_candidates(*state);
    VECTOR_EACH (probe, lowered) VECTOR_PUSH(*state, probes, *probe);
    Sources *sources = ARENA_NEW(*state, Sources, 1);
    uint32_t compared = 0;
    VECTOR_EACH (probe, probes) {
        MachineInst inst = probe_machine_inst(probe);
        if (!is_vectorised(&inst)) continue;
        probe_sources(probe, sources);
        compare_levels(probe, sources);
        compared++;
    }
    assert_true(compared > 500);
}

// A finite value whose exponent's field is at most `range` above `least`, or now and then a zero.
static uint32_t finite_bits(uint64_t random, uint32_t digits, uint32_t sign_bit, uint32_t least,
                            uint32_t range) {
    uint32_t field = least + (uint32_t)(random >> 40) % (range + 1);
    uint32_t size = random >> 60 ? field << digits | ((uint32_t)random & ((1U << digits) - 1)) : 0;
    return (uint32_t)(random >> 32 & 1) << sign_bit | size;
}

// Noise nearly always holds a NaN, which keeps a product of halves from its own loop.
static void levels_agree_on_finite_products(void **state) {
    (void)state;
    enum { A = 4, C = 10, ROUNDS = 400 };
    MachineInst inst = {
        .form = {.op = OP_MMA, .type = TYPE_F32, .source_type = TYPE_F16, .mode = MODE_M16N8K16},
        .result_count = A,
        .source_count = MACHINE_OPERANDS - A};
    for (uint32_t i = 0; i < MACHINE_OPERANDS; i++) inst.operands[i] = (uint16_t)i;
    for (uint64_t round = 0, random = 0; round < ROUNDS; round++) {
        uint32_t range = (uint32_t)(round % 31), least = (uint32_t)(scramble(round) % (31 - range));
        uint32_t least_start = (uint32_t)(round * 7 % (255 - range));
        Warp given = {0};
        for (uint32_t row = A; row < MACHINE_OPERANDS; row++)
            for (uint32_t lane = 0; lane < WARP_SIZE; lane++) {
                uint64_t low = scramble(random++), high = scramble(random++);
                given.rows[row].lane[lane] = row >= C
                                                 ? finite_bits(low, 23, 31, least_start, range)
                                                 : finite_bits(high, 10, 15, least, range) << 16 |
                                                       finite_bits(low, 10, 15, least, range);
            }
        Warp expected = given;
        select_at("off", &inst)(&(LaneFile){.registers = expected.rows}, &inst, UINT32_MAX);
        for (uint32_t i = 1; lanes_usable_level(i); i++) {
            Warp found = given;
            select_at(lanes_usable_level(i), &inst)(&(LaneFile){.registers = found.rows}, &inst,
                                                    UINT32_MAX);
            assert_memory_equal(found.rows, expected.rows, sizeof found.rows);
        }
    }
}

static uint64_t fold_one(Form form, Operand *sources, uint16_t count) {
    uint64_t results[2];
    Inst inst = {.form = form, .result_count = 1, .source_count = count, .sources = sources};
    assert_true(lanes_fold(&inst, results));
    return results[0];
}

static void modifiers_apply(void **state) {
    (void)state;
    Operand integers[] = {ir_immediate(10), ir_immediate(3), ir_immediate(100)};
    integers[1].negated = true;
    assert_int_equal(fold_one(PLAIN(OP_ADD3, TYPE_U32), integers, 3), 107);

    Operand doubles[] = {ir_immediate(0xc000000000000001), ir_immediate(0xbff0000000000000)};
    doubles[0].absolute = true;
    doubles[1].absolute = doubles[1].negated = true;
    assert_int_equal(fold_one(PLAIN(OP_MUL, TYPE_F64), doubles, 2), 0xc000000000000001);

    doubles[1].value = 0x7ff8000000000005; // on an H100, a NaN keeps its sign
    assert_int_equal(fold_one(PLAIN(OP_ADD, TYPE_F64), doubles, 2), doubles[1].value);

    Operand choice[] = {ir_immediate(1), ir_immediate(2), ir_immediate(1)};
    choice[2].negated = true;
    assert_int_equal(fold_one(PLAIN(OP_SELP, TYPE_B32), choice, 3), 2);
}

static void folding_needs_immediates(void **state) {
    (void)state;
    uint64_t result;
    Operand sources[] = {ir_immediate(1), ir_register(0)};
    Inst inst = {
        .form = PLAIN(OP_ADD, TYPE_U32), .result_count = 1, .source_count = 2, .sources = sources};
    assert_false(lanes_fold(&inst, &result));
}

static void host_rounding_is_ignored_and_kept(void **state) {
    (void)state;
    Operand one_and_a_little[] = {ir_immediate(0x3f800000), ir_immediate(0x30800000)};
    fesetround(FE_UPWARD);
    uint64_t nearest = fold_one(PLAIN(OP_ADD, TYPE_F32), one_and_a_little, 2);
    uint64_t up = fold_one(FORM(OP_ADD, TYPE_F32, .rounding = ROUND_RP), one_and_a_little, 2);
    int after = fegetround();
    fesetround(FE_TONEAREST);
    assert_int_equal(nearest, 0x3f800000);
    assert_int_equal(up, 0x3f800001);
    assert_int_equal(after, FE_UPWARD);
}

static void ask_for_level(void *context) {
    (void)context;
    lanes_level();
}

static void unknown_level_is_refused(void **state) {
    (void)state;
    setenv("HEDDLE_SIMD", "mmx", 1);
    assert_raises(ask_for_level, NULL, HD_ERROR_INPUT, "HEDDLE_SIMD is 'mmx'");
    setenv("HEDDLE_SIMD", "baseline", 1);
    assert_string_equal(lanes_level(), "baseline");
    unsetenv("HEDDLE_SIMD");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(levels_agree),
        cmocka_unit_test(levels_agree_on_finite_products),
        cmocka_unit_test(modifiers_apply),
        cmocka_unit_test(folding_needs_immediates),
        cmocka_unit_test(host_rounding_is_ignored_and_kept),
        cmocka_unit_test(unknown_level_is_refused),
    };
    return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
