// Prefix sums over tiles and coalesced groups, and the operations that they and reductions take.
#pragma once

#include "../cooperative_groups.h"

namespace cooperative_groups {

#define __HEDDLE_OPERATION(name, result)                                                           \
    template <class Value> struct name {                                                           \
        __HEDDLE_METHOD Value operator()(Value x, Value y) const {                                 \
            return result;                                                                         \
        }                                                                                          \
    };

__HEDDLE_OPERATION(plus, x + y)
__HEDDLE_OPERATION(less, y < x ? y : x)
__HEDDLE_OPERATION(greater, x < y ? y : x)
__HEDDLE_OPERATION(bit_and, (x & y))
__HEDDLE_OPERATION(bit_or, x | y)
__HEDDLE_OPERATION(bit_xor, x ^ y)
#undef __HEDDLE_OPERATION

template <class Group, class Value, class Operation = plus<Value>>
__HEDDLE_DEVICE Value inclusive_scan(const Group &group, Value value, Operation operation = {}) {
    for (unsigned int step = 1; step < group.size(); step *= 2) {
        Value below = group.shfl_up(value, step);
        if (group.thread_rank() >= step) value = operation(below, value);
    }
    return value;
}

template <class Group, class Value, class Operation = plus<Value>>
__HEDDLE_DEVICE Value exclusive_scan(const Group &group, Value value, Operation operation = {}) {
    Value below = group.shfl_up(inclusive_scan(group, value, operation), 1);
    return group.thread_rank() ? below : Value{};
}

} // namespace cooperative_groups
