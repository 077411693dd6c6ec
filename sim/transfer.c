// Moving data between a warp's registers and bytes of memory.
#include <string.h>

#include "isa/lanes.h"
#include "sim/access.h"

typedef uint32_t Word __attribute__((may_alias));

void lane_load(Warp *warp, const MachineInst *inst, uint32_t lane, const uint8_t *bytes) {
    uint32_t element = MIN(type_bytes(inst->form.type), 4);
    bool is_signed = type_is_signed(inst->form.type);
    for (uint32_t i = 0; i < inst->result_count; i++, bytes += element) {
        uint32_t value = bytes[0];
        if (element == 4) value = *(const Word *)bytes;
        if (element == 2) value |= (uint32_t)bytes[1] << 8;
        if (element < 4 && is_signed) value |= -(value >> (8 * element - 1)) << 8 * element;
        warp_result(warp, inst, i)[lane] = value;
    }
}

void lane_store(const Warp *warp, const Access *access, uint32_t lane, uint8_t *bytes) {
    const MachineInst *inst = &access->step->inst;
    uint32_t element = MIN(type_bytes(inst->form.type), 4);
    for (uint32_t i = access->first_value; i < inst->source_count; i++, bytes += element) {
        uint32_t value = warp_source(warp, inst, i)[lane];
        if (element == 4) *(Word *)bytes = value;
        if (element <= 2) bytes[0] = (uint8_t)value;
        if (element == 2) bytes[1] = (uint8_t)(value >> 8);
    }
}

static inline void gather(uint32_t *restrict row, const Access *access, const uint8_t *bytes) {
    uint32_t least = access->least;
#pragma GCC unroll 32
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++)
        row[lane] = *(const Word *)(bytes + (access->low[lane] - least));
}

static inline bool has_two_addresses(const Access *access) {
    uint32_t others = 0;
#pragma omp simd reduction(| : others)
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++)
        others |= (access->low[lane] != access->least) & (access->low[lane] != access->most);
    return !others;
}

static inline void load_either(uint32_t *restrict row, const Access *access, const uint8_t *bytes) {
    uint32_t least = access->least, mask = access->mask;
    uint32_t first = *(const Word *)bytes, last = *(const Word *)(bytes + (access->most - least));
#pragma omp simd
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) {
        uint32_t value = access->low[lane] == least ? first : last, chosen = -(mask >> lane & 1);
        row[lane] = (value & chosen) | (row[lane] & ~chosen);
    }
}

static inline void load_quads(uint32_t *restrict x, uint32_t *restrict y, uint32_t *restrict z,
                              uint32_t *restrict w, const Word *restrict from) {
#pragma omp simd
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) {
        x[lane] = from[4 * lane];
        y[lane] = from[4 * lane + 1];
        z[lane] = from[4 * lane + 2];
        w[lane] = from[4 * lane + 3];
    }
}

VECTORISED void transfer_load(Warp *warp, const Access *access, const uint8_t *bytes) {
    enum { HALF = WARP_SIZE / 2 };
    const MachineInst *inst = &access->step->inst;
    uint32_t words = inst->result_count, least = access->least;
    if (access->size != 4 * words) {
        EACH_LANE (lane, access->mask)
            lane_load(warp, inst, lane, bytes + (access->low[lane] - least));
    } else if (access->has_contiguous_halves && words == 1) {
        uint32_t *row = warp_result(warp, inst, 0);
        memcpy(row, bytes + (access->low[0] - least), sizeof(Row) / 2);
        memcpy(row + HALF, bytes + (access->low[HALF] - least), sizeof(Row) / 2);
    } else if (access->is_contiguous && words == 4) {
        load_quads(warp_result(warp, inst, 0), warp_result(warp, inst, 1),
                   warp_result(warp, inst, 2), warp_result(warp, inst, 3), (const Word *)bytes);
    } else if (least == access->most || has_two_addresses(access)) {
        for (uint32_t i = 0; i < words; i++)
            load_either(warp_result(warp, inst, i), access, bytes + 4 * i);
    } else if (access->mask == UINT32_MAX) {
        for (uint32_t i = 0; i < words; i++)
            gather(warp_result(warp, inst, i), access, bytes + 4 * i);
    } else if (words == 4) {
        uint32_t *x = warp_result(warp, inst, 0), *y = warp_result(warp, inst, 1);
        uint32_t *z = warp_result(warp, inst, 2), *w = warp_result(warp, inst, 3);
        EACH_LANE (lane, access->mask) {
            const Word *from = (const Word *)(bytes + (access->low[lane] - least));
            x[lane] = from[0], y[lane] = from[1], z[lane] = from[2], w[lane] = from[3];
        }
    } else {
        for (uint32_t i = 0; i < words; i++) {
            uint32_t *row = warp_result(warp, inst, i);
            EACH_LANE (lane, access->mask)
                row[lane] = *(const Word *)(bytes + (access->low[lane] - least) + 4 * i);
        }
    }
}

VECTORISED void transfer_store(const Warp *warp, const Access *access, uint8_t *bytes) {
    const MachineInst *inst = &access->step->inst;
    uint32_t words = inst->source_count - access->first_value, least = access->least;
    if (access->size != 4 * words) {
        EACH_LANE (lane, access->mask)
            lane_store(warp, access, lane, bytes + (access->low[lane] - least));
        return;
    }
    for (uint32_t i = 0; i < words; i++) {
        const uint32_t *row = warp_source(warp, inst, access->first_value + i);
        if (access->is_contiguous && words == 1)
            memcpy(bytes, row, sizeof(Row));
        else
            EACH_LANE (lane, access->mask)
                *(Word *)(bytes + (access->low[lane] - least) + 4 * i) = row[lane];
    }
}

AtomicLane lane_atomic(const Warp *warp, const Access *access, uint32_t lane, uint8_t *target) {
    const MachineInst *inst = &access->step->inst;
    uint64_t values[2] = {0, 0};
    uint32_t wide = access->size == 8;
    for (uint32_t i = 0; i < inst->source_count - access->first_value; i++)
        values[i >> wide] |= (uint64_t)warp_source(warp, inst, access->first_value + i)[lane]
                             << 32 * (i & wide);
    return (AtomicLane){target, values[0], values[1], lane};
}

void atomic_apply(Form form, Space space, AtomicLane *atomic) {
    form.space = (uint8_t)space;
    uint64_t old = 0;
    uint32_t size = type_bytes(form.type);
    if (size == 4)
        old = *(const Word *)atomic->target;
    else
        memcpy(&old, atomic->target, size);
    uint64_t updated = lanes_atomic(form, old, atomic->value, atomic->second);
    if (size == 4)
        *(Word *)atomic->target = (uint32_t)updated;
    else
        memcpy(atomic->target, &updated, size);
    atomic->value = old;
}

void atomic_deliver(Warp *warp, const MachineInst *inst, const AtomicLane *atomic) {
    for (uint32_t i = 0; i < inst->result_count; i++)
        warp_result(warp, inst, i)[atomic->lane] = (uint32_t)(atomic->value >> 32 * i);
}
