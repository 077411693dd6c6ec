// CUDA graphs. graph.c builds them, capture.c records them from streams, and graph_launch.c runs
// them.
#pragma once

#include "runtime/work.h"

// The most streams over which a graph's branches spread.
enum { GRAPH_BRANCHES = 32 };

typedef struct {
    Work work;
    IndexVector dependencies;
    // In an executable graph:
    uint32_t branch;
    bool is_awaited; // from another branch
    HdEvent end;
} GraphNode;

typedef struct {
    Arena *arena; // NULL once it is destroyed
    uintptr_t handle;
    VECTOR(GraphNode) nodes;
    // In an executable graph:
    uintptr_t origin; // the handle of the graph that it was made from; 0 in any other
    IndexVector order;
    uint32_t branch_count;
    cudaStream_t branches[GRAPH_BRANCHES];
    HdEvent end; // of its latest launch
} Graph;

Graph *graph_create(void);
void graph_destroy(Graph *graph);
cudaError_t graph_find(const void *handle, bool is_executable, Graph **graph);

cudaGraphNode_t graph_node_handle(const Graph *graph, uint32_t index);

// These copy what they are given.
uint32_t graph_add(Graph *graph, const Work *work, IndexVector dependencies);
void graph_set_work(Graph *graph, uint32_t index, const Work *work);
Graph *graph_clone(const Graph *original);

// Adds an index to a set.
void indices_include(Arena *arena, IndexVector *set, uint32_t index);

void graphs_reset(void);
