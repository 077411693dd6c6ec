// What the persistent scheduler's kernel and its host side share.
#pragma once

#include <stdint.h>

// Indices for hd_constant.
enum { PERSISTENT_THREADS, PERSISTENT_LAYOUT, PERSISTENT_SPARES };

// A block's shared memory holds its frames, then the words of a PersistentState, then these:
//   a word for each token         its frames: see persistent.cu
//   32 bits for each thread       the spare slots to bring in
//   16 bits for each thread       the slots in the order in which they run
//   a byte for each slot          its token; spare slots follow the shared ones
typedef struct {
    uint32_t next_id, end_id; // the instances that the block has claimed and not yet started
    uint32_t chosen, others, incoming; // lengths of a round's three lists
} PersistentState;

#define PERSISTENT_TABLE_BYTES(threads, spares, tokens)                                            \
    (sizeof(PersistentState) + 4 * (tokens) + 6 * (threads) + (threads) * (1 + (spares)))
