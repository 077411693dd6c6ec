// Runs a probe through the lane loops alone, with no lowering and no simulator.
#include <string.h>

#include "base/error.h"
#include "isa/lanes.h"
#include "tests/conformance/probe.h"

MachineInst probe_machine_inst(const Probe *probe) {
    MachineInst inst = {.form = probe->form};
    for (uint32_t i = 0; i < probe->result_count; i++)
        inst.result_count += (uint8_t)type_words(form_result_type(probe->form, i));
    for (uint32_t i = 0; i < probe->source_count; i++)
        inst.source_count += (uint8_t)type_words(form_source_type(probe->form, i));
    for (uint32_t i = 0; i < MACHINE_OPERANDS; i++)
        inst.operands[i] = (uint16_t)(FIRST_OPERAND + i);
    return inst;
}

static uint64_t value_at(const Sources *sources, uint32_t row, uint32_t words, uint32_t index) {
    return sources->words[row][index] |
           (words == 2 ? (uint64_t)sources->words[row + 1][index] << 32 : 0);
}

static void evaluate_atomic(const Probe *probe, const Sources *sources, Results *results) {
    Form form = probe->form;
    if (form.space == SPACE_GENERIC) form.space = SPACE_GLOBAL;
    uint32_t words = type_words(form.type);
    uint64_t own = UINT64_MAX >> (64 - 8 * type_bytes(form.type));
    for (uint32_t i = 0; i < CASES; i++) {
        uint64_t memory = value_at(sources, 0, 2, i), old = memory & own;
        uint64_t first = value_at(sources, 2, words, i),
                 second = value_at(sources, 2 + words, words, i);
        memory = (memory & ~own) | lanes_atomic(form, old, first, second);
        for (uint32_t word = 0; word < 2; word++) {
            if (word < words) results->words[word][i] = (uint32_t)(old >> 32 * word);
            results->words[words + word][i] = (uint32_t)(memory >> 32 * word);
        }
    }
}

static uint32_t lane_bits(const uint32_t *words) {
    uint32_t bits = 0;
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) bits |= (words[lane] & 1) << lane;
    return bits;
}

static void keep_results(const Probe *probe, const LaneFile *file, uint32_t first, uint32_t mask,
                         Results *results) {
    for (uint32_t i = 0, row = 0; i < probe_named_results(probe); i++) {
        Type type = probe_result_type(probe, i);
        uint32_t own = type_bytes(type) % 4 ? (1U << 8 * type_bytes(type)) - 1 : UINT32_MAX;
        for (uint32_t end = row + type_words(type); row < end; row++)
            for (uint32_t lane = 0; lane < WARP_SIZE; lane++) {
                uint32_t word = type == TYPE_PRED
                                    ? file->predicates[FIRST_OPERAND + row] >> lane & 1
                                    : file->registers[FIRST_OPERAND + row].lane[lane];
                results->words[row][first + lane] = mask >> lane & 1 ? word & own : 0;
            }
    }
}

void probe_evaluate(const Probe *probe, const Sources *sources, Results *results) {
    memset(results, 0, sizeof *results);
    if (probe->form.op == OP_ATOM) {
        evaluate_atomic(probe, sources, results);
        return;
    }
    MachineInst inst = probe_machine_inst(probe);
    LaneLoop *loop = lanes_select(&inst);
    ENSURE(loop);
    Row rows[FIRST_OPERAND + MACHINE_OPERANDS] = {0};
    LaneFile file = {.registers = rows};
    for (uint32_t first = 0; first < CASES; first += WARP_SIZE) {
        for (uint32_t i = 0; i < inst.source_count; i++) {
            uint32_t operand = inst.operands[inst.result_count + i];
            memcpy(&rows[operand], &sources->words[i][first], sizeof(Row));
            file.predicates[operand] = lane_bits(&sources->words[i][first]);
        }
        uint32_t mask = lane_bits(&sources->active[first]);
        loop(&file, &inst, mask);
        keep_results(probe, &file, first, mask, results);
    }
}

static void print_words(FILE *out, const char *label, const uint32_t (*rows)[CASES], uint32_t count,
                        uint32_t index) {
    fprintf(out, " %s", label);
    for (uint32_t row = 0; row < count; row++) fprintf(out, " %08x", rows[row][index]);
}

void probe_print_differences(FILE *out, const char *prefix, const Probe *probe,
                             const Sources *sources, const Results *expected, const Results *found,
                             uint32_t limit) {
    MachineInst inst = probe_machine_inst(probe);
    uint32_t rows = inst.result_count + (probe_uses_memory(probe) ? 2U : 0);
    for (uint32_t i = 0; i < CASES && limit > 0; i++) {
        bool differs = false;
        for (uint32_t row = 0; row < rows; row++)
            differs |= expected->words[row][i] != found->words[row][i];
        if (!differs) continue;
        fprintf(out, "%s case %u:", prefix, i);
        print_words(out, "sources", sources->words, inst.source_count, i);
        print_words(out, "expected", expected->words, rows, i);
        print_words(out, "found", found->words, rows, i);
        fputc('\n', out);
        limit--;
    }
}
