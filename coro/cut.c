// A minimum cut, by shortest augmenting paths.
#include "coro/cut.h"

Network network_create(Arena *arena, uint32_t node_count) {
    return (Network){arena, node_count, {0}, ARENA_NEW(arena, IndexVector, node_count)};
}

static void add_arc(Network *network, uint32_t from, uint32_t to, uint32_t capacity) {
    VECTOR_PUSH(network->arena, network->leaving[from], network->arcs.count);
    VECTOR_PUSH(network->arena, network->arcs, (Arc){to, capacity});
}

void network_add(Network *network, uint32_t from, uint32_t to, uint32_t capacity) {
    add_arc(network, from, to, capacity);
    add_arc(network, to, from, 0);
}

// Finds what the source still reaches, and the arc by which it reaches each.
static void search(const Network *network, uint32_t source, Bitset reached, uint32_t *arrival,
                   uint32_t *queue) {
    uint32_t count = 0;
    bitset_clear(reached);
    bitset_add(reached, source);
    queue[count++] = source;
    for (uint32_t at = 0; at < count; at++) {
        VECTOR_EACH (index, network->leaving[queue[at]]) {
            Arc arc = network->arcs.items[*index];
            if (!arc.capacity || bitset_has(reached, arc.to)) continue;
            bitset_add(reached, arc.to);
            arrival[arc.to] = *index;
            queue[count++] = arc.to;
        }
    }
}

Bitset network_cut(Network *network, uint32_t source, uint32_t sink) {
    Bitset reached = bitset_create(network->arena, network->node_count);
    uint32_t *arrival = ARENA_NEW(network->arena, uint32_t, network->node_count);
    uint32_t *queue = ARENA_NEW(network->arena, uint32_t, network->node_count);
    Arc *arcs = network->arcs.items;
    for (;;) {
        search(network, source, reached, arrival, queue);
        if (!bitset_has(reached, sink)) return reached;
        uint32_t flow = UNBOUNDED;
        for (uint32_t node = sink; node != source; node = arcs[arrival[node] ^ 1].to)
            flow = MIN(flow, arcs[arrival[node]].capacity);
        for (uint32_t node = sink; node != source; node = arcs[arrival[node] ^ 1].to) {
            arcs[arrival[node]].capacity -= flow;
            arcs[arrival[node] ^ 1].capacity += flow;
        }
    }
}
