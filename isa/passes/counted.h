// Recognising loops that count: those with one exit, at the end, on a comparison of a limit with a
// register that moves by a constant step.
#pragma once

#include "isa/passes/values.h"

// The loop goes round again while `counter + bias` compares with `limit`, for the counter's value
// on reaching the header. The counter may be wider than the comparison's type.
typedef struct {
    uint32_t latch, exit;
    Operand counter, limit;
    uint64_t bias;
    int64_t step;
    Type type;
    Mode mode;      // MODE_NE, or an ordering that the step moves towards breaking
    uint64_t trips; // 0 if not constant
} CountedLoop;

bool find_counted_loop(const Values *values, uint32_t loop, CountedLoop *counted);
