// The shape of a graph: its nodes and edges.
#include "runtime/cudart/api.h"

typedef cudaGraphNode_t Node;

// CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, for which the runtime API has no name.
#define BATCH_OF_SIGNALS ((enum cudaGraphNodeType)12)

static const struct {
    enum cudaGraphNodeType type;
    const char *name;
} kinds[] = {[WORK_EMPTY] = {cudaGraphNodeTypeEmpty, "empty"},
             [WORK_LAUNCH] = {cudaGraphNodeTypeKernel, "kernel"},
             [WORK_COPY] = {cudaGraphNodeTypeMemcpy, "copy"},
             [WORK_FILL] = {cudaGraphNodeTypeMemset, "fill"},
             [WORK_HOST] = {cudaGraphNodeTypeHost, "host function"},
             [WORK_SIGNAL] = {BATCH_OF_SIGNALS, "value"},
             [WORK_RECORD] = {cudaGraphNodeTypeEventRecord, "record"},
             [WORK_AWAIT] = {cudaGraphNodeTypeWaitEvent, "wait"},
             [WORK_CHILD] = {cudaGraphNodeTypeGraph, "graph"},
             [WORK_CONDITIONAL] = {cudaGraphNodeTypeConditional, "conditional"},
             [WORK_ALLOCATE] = {cudaGraphNodeTypeMemAlloc, "allocate"},
             [WORK_FREE] = {cudaGraphNodeTypeMemFree, "free"}};

cudaError_t cudaGraphNodeGetType(Node node, enum cudaGraphNodeType *type) {
    NodePlace place;
    return API_QUERY(THEN(graph_find_node(runtime, NULL, node, &place),
                          GIVE(type, kinds[node_at(place)->work.kind].type)));
}

static Status find_in_clone(Node *copy, Node original, cudaGraph_t clone) {
    Graph *graph;
    NodePlace place;
    TRY(graph_find(runtime, clone, false, &graph));
    TRY(graph_find_node(runtime, graph, original, &place));
    return GIVE(copy, graph_node_handle(runtime, place.graph, place.index));
}

cudaError_t cudaGraphNodeFindInClone(Node *copy, Node original, cudaGraph_t clone) {
    return API_QUERY(find_in_clone(copy, original, clone));
}

cudaError_t cudaGraphDestroyNode(Node node) {
    return API_QUERY(graph_remove_node(runtime, node));
}

// Edges. Their data can only relax them, so none is kept.

static Status set_edges(cudaGraph_t graph, const Node *from, const Node *to, size_t count,
                        bool exist) {
    Graph *found;
    TRY(graph_find(runtime, graph, false, &found));
    for (size_t i = 0; i < count; i++)
        TRY(WITH(from && to, graph_set_edge(runtime, found, from[i], to[i], exist)));
    return STATUS_OK;
}

cudaError_t cudaGraphAddDependencies_v2(cudaGraph_t graph, const Node *from, const Node *to,
                                        const cudaGraphEdgeData *edges, size_t count) {
    (void)edges;
    return API_QUERY(set_edges(graph, from, to, count, true));
}

cudaError_t cudaGraphRemoveDependencies_v2(cudaGraph_t graph, const Node *from, const Node *to,
                                           const cudaGraphEdgeData *edges, size_t count) {
    (void)edges;
    return API_QUERY(set_edges(graph, from, to, count, false));
}

// Lists. Without arrays a call only counts. With them, `*count` is their room, and the rest is
// nulls.

typedef struct {
    Node *from, *to;
    cudaGraphEdgeData *edges;
    size_t *count;
    size_t found;
} Listing;

static void list(Listing *listing, Graph *graph, uint32_t from, uint32_t to) {
    size_t at = listing->found++;
    if (listing->from && at < *listing->count)
        listing->from[at] = graph_node_handle(runtime, graph, from);
    if (listing->to && at < *listing->count)
        listing->to[at] = graph_node_handle(runtime, graph, to);
}

static Status finish(const Listing *listing) {
    if (!listing->from && !listing->to) return GIVE(listing->count, listing->found);
    if (!*listing->count) return REFUSE_VALUE(runtime, "its array has room for no nodes");
    for (size_t i = 0; i < *listing->count; i++) {
        if (listing->edges) listing->edges[i] = (cudaGraphEdgeData){0};
        if (listing->from && i >= listing->found) listing->from[i] = NULL;
        if (listing->to && i >= listing->found) listing->to[i] = NULL;
    }
    return GIVE(listing->count, MIN(*listing->count, listing->found));
}

static Status list_nodes(cudaGraph_t handle, Listing listing, bool wants_roots) {
    Graph *graph;
    TRY(WITH(listing.count, graph_find(runtime, handle, false, &graph)));
    for (uint32_t i = 0; i < graph->nodes.count; i++)
        if (!wants_roots || !graph->nodes.items[i].dependencies.count) list(&listing, graph, i, i);
    return finish(&listing);
}

// Those from one node, or to one; NONE stands for any.
static Status list_edges(Graph *graph, uint32_t from, uint32_t to, Listing listing) {
    if (!listing.count) return refuse_null();
    for (uint32_t i = to == NONE ? 0 : to; i < graph->nodes.count && i <= to; i++)
        VECTOR_EACH (earlier, graph->nodes.items[i].dependencies)
            if (from == NONE || from == *earlier) list(&listing, graph, *earlier, i);
    return finish(&listing);
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, Node *nodes, size_t *count) {
    return API_QUERY(list_nodes(graph, (Listing){nodes, .count = count}, false));
}

cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, Node *nodes, size_t *count) {
    return API_QUERY(list_nodes(graph, (Listing){nodes, .count = count}, true));
}

cudaError_t cudaGraphGetEdges_v2(cudaGraph_t graph, Node *from, Node *to, cudaGraphEdgeData *edges,
                                 size_t *count) {
    Graph *found;
    return API_QUERY(THEN(graph_find(runtime, graph, false, &found),
                          list_edges(found, NONE, NONE, (Listing){from, to, edges, count, 0})));
}

cudaError_t cudaGraphNodeGetDependencies_v2(Node node, Node *nodes, cudaGraphEdgeData *edges,
                                            size_t *count) {
    NodePlace place;
    return API_QUERY(
        THEN(graph_find_node(runtime, NULL, node, &place),
             list_edges(place.graph, NONE, place.index, (Listing){nodes, NULL, edges, count, 0})));
}

cudaError_t cudaGraphNodeGetDependentNodes_v2(Node node, Node *nodes, cudaGraphEdgeData *edges,
                                              size_t *count) {
    NodePlace place;
    return API_QUERY(
        THEN(graph_find_node(runtime, NULL, node, &place),
             list_edges(place.graph, place.index, NONE, (Listing){NULL, nodes, edges, count, 0})));
}

// A picture for Graphviz. A kernel is named as in the PTX, which needs no escapes.
static Status print_dot(cudaGraph_t handle, const char *path) {
    Graph *graph;
    TRY(graph_find(runtime, handle, false, &graph));
    FILE *out = fopen(path, "w");
    if (!out) return REFUSE_VALUE(runtime, "cannot write %s", path);
    fputs("digraph {\n", out);
    for (uint32_t i = 0; i < graph->nodes.count; i++) {
        const GraphNode *node = &graph->nodes.items[i];
        bool is_kernel = node->work.kind == WORK_LAUNCH;
        fprintf(out, "    %u [label=\"%s\"];\n", i,
                is_kernel ? node->work.launch.kernel->function->name : kinds[node->work.kind].name);
        VECTOR_EACH (earlier, node->dependencies) fprintf(out, "    %u -> %u;\n", *earlier, i);
    }
    fputs("}\n", out);
    return fclose(out) == 0 ? STATUS_OK : REFUSE_VALUE(runtime, "cannot write %s", path);
}

cudaError_t cudaGraphDebugDotPrint(cudaGraph_t graph, const char *path, unsigned flags) {
    (void)flags;
    return API_QUERY(WITH(path, print_dot(graph, path)));
}
