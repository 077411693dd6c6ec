// How many bits of each register a frame must keep: those above are zero at every mark.
#include <string.h>

#include "coro/split.h"
#include "isa/passes/facts.h"

uint8_t *find_widths(const Split *split) {
    Values *values = values_analyse(split->module, split->body);
    const Bits *known = find_known_bits(values);
    Liveness liveness = liveness_analyse(values->arena, split->body, &values->flow);
    uint8_t *widths = ARENA_NEW(split->scratch, uint8_t, split->body->registers.count);
    memset(widths, 1, split->body->registers.count);
    for (uint32_t i = 1; i < split->coroutine->subroutines.count; i++) {
        uint32_t start = split->coroutine->subroutines.items[i].start;
        uint32_t place = values_next_place(values, values->blocks[start].first);
        VECTOR_EACH (index, liveness.in[start]) {
            Bits bits = known_bits_at(values, known, place, ir_register(*index));
            uint64_t possible = ~bits.zeros & type_mask(split->body->registers.items[*index]);
            while (possible & ~low_mask(widths[*index])) widths[*index] *= 2;
        }
    }
    values_finish(values);
    return widths;
}
