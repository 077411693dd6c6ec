// A minimum cut of a directed graph.
#pragma once

#include "base/bitset.h"
#include "base/vector.h"

// No cut takes an arc of this capacity while it has another choice.
enum { UNBOUNDED = 1 << 28 };

typedef struct {
    uint32_t to, capacity;
} Arc;

typedef struct {
    Arena *arena;
    uint32_t node_count;
    VECTOR(Arc) arcs; // each is followed by its reverse
    IndexVector *leaving;
} Network;

Network network_create(Arena *arena, uint32_t node_count);
void network_add(Network *network, uint32_t from, uint32_t to, uint32_t capacity);

// The nodes on the source's side of the minimum cut that lies nearest to the source.
Bitset network_cut(Network *network, uint32_t source, uint32_t sink);
