// A group's copy, which is asynchronous where it goes from global to shared memory in whole words.
#pragma once

#include "../cooperative_groups.h"
#include "../cuda_pipeline_primitives.h"

namespace cooperative_groups {
namespace details {

template <unsigned int Piece, class Group>
__HEDDLE_DEVICE void copy_pieces(const Group &group, char *to, const char *from, size_t bytes) {
    for (size_t done = group.thread_rank() * Piece; done + Piece <= bytes;
         done += group.size() * Piece)
        __pipeline_memcpy_async(to + done, from + done, Piece);
}

} // namespace details

template <class Group, class Element, class Size>
__HEDDLE_DEVICE void memcpy_async(const Group &group, Element *to, const Element *from,
                                  const Size &size) {
    size_t bytes = size, offsets = (size_t)to | (size_t)from;
    size_t piece = offsets % 16 == 0 ? 16 : offsets % 8 == 0 ? 8 : 4, copied = 0;
    if (offsets % 4 == 0 && __isShared(to) && __isGlobal(from)) {
        if (piece == 16) details::copy_pieces<16>(group, (char *)to, (const char *)from, bytes);
        if (piece == 8) details::copy_pieces<8>(group, (char *)to, (const char *)from, bytes);
        if (piece == 4) details::copy_pieces<4>(group, (char *)to, (const char *)from, bytes);
        copied = bytes & ~(piece - 1);
    }
    for (size_t i = copied + group.thread_rank(); i < bytes; i += group.size())
        ((char *)to)[i] = ((const char *)from)[i];
    __pipeline_commit();
}

// Copies the smaller number of elements.
template <class Group, class Element, class ToCount, class FromCount>
__HEDDLE_DEVICE void memcpy_async(const Group &group, Element *to, const ToCount &to_count,
                                  const Element *from, const FromCount &from_count) {
    size_t count = (size_t)to_count < (size_t)from_count ? (size_t)to_count : (size_t)from_count;
    cooperative_groups::memcpy_async(group, to, from, count * sizeof(Element));
}

// Waits for all but the group's latest `Left` copies.
template <unsigned int Left, class Group> __HEDDLE_DEVICE void wait_prior(const Group &group) {
    __pipeline_wait_prior(Left);
    group.sync();
}

template <class Group> __HEDDLE_DEVICE void wait(const Group &group) {
    wait_prior<0>(group);
}

} // namespace cooperative_groups
