// Graphs, their nodes and their edges.
#include "runtime/graph.h"

#include "base/error.h"

// A graph's handle is an index from here on, and is never given out twice. A node's has that above
// its own index.
enum { FIRST_HANDLE = 0x10000, NODE_BITS = 32 };

static VECTOR(Graph *) graphs;

Graph *graph_create(void) {
    Graph *graph = ARENA_NEW(context.process_arena, Graph, 1);
    graph->arena = arena_child(context.arena);
    graph->handle = (uintptr_t)graphs.count + FIRST_HANDLE;
    VECTOR_PUSH(context.process_arena, graphs, graph);
    return graph;
}

void graph_destroy(Graph *graph) {
    arena_destroy(graph->arena);
    graph->arena = NULL;
}

void graphs_reset(void) {
    VECTOR_EACH (graph, graphs) (*graph)->arena = NULL;
}

cudaError_t graph_find(const void *handle, bool is_executable, Graph **graph) {
    uintptr_t index = (uintptr_t)handle - FIRST_HANDLE;
    *graph = index < graphs.count ? graphs.items[index] : NULL;
    if (*graph && (*graph)->arena && ((*graph)->origin != 0) == is_executable) return cudaSuccess;
    fail_call(cudaErrorInvalidValue, "%sgraph %p was destroyed or never created",
              is_executable ? "executable " : "", handle);
    return cudaErrorInvalidValue;
}

cudaGraphNode_t graph_node_handle(const Graph *graph, uint32_t index) {
    return (cudaGraphNode_t)(graph->handle << NODE_BITS | index);
}

// Finds a node of `graph` or, if that is executable, of its origin.
static cudaError_t graph_find_node(const Graph *graph, cudaGraphNode_t handle, uint32_t *index) {
    *index = (uint32_t)(uintptr_t)handle;
    uintptr_t owner = graph->origin ? graph->origin : graph->handle;
    if ((uintptr_t)handle >> NODE_BITS == owner && *index < graph->nodes.count) return cudaSuccess;
    return fail_call(cudaErrorInvalidValue, "node %p is not of this graph", (void *)handle);
}

void indices_include(Arena *arena, IndexVector *set, uint32_t index) {
    VECTOR_EACH (member, *set)
        if (*member == index) return;
    VECTOR_PUSH(arena, *set, index);
}

void graph_set_work(Graph *graph, uint32_t index, const Work *work) {
    Work *kept = &graph->nodes.items[index].work;
    *kept = *work;
    if (work->type == cudaGraphNodeTypeKernel) launch_keep_arguments(graph->arena, &kept->kernel);
}

uint32_t graph_add(Graph *graph, const Work *work, IndexVector dependencies) {
    GraphNode node = {0};
    VECTOR_EACH (index, dependencies) VECTOR_PUSH(graph->arena, node.dependencies, *index);
    VECTOR_PUSH(graph->arena, graph->nodes, node);
    graph_set_work(graph, graph->nodes.count - 1, work);
    return graph->nodes.count - 1;
}

Graph *graph_clone(const Graph *original) {
    Graph *graph = graph_create();
    VECTOR_EACH (node, original->nodes) graph_add(graph, &node->work, node->dependencies);
    return graph;
}

static cudaError_t create(cudaGraph_t *handle, unsigned flags) {
    TRY(require_flags(flags, 0));
    return GIVE(handle, (cudaGraph_t)graph_create()->handle);
}

cudaError_t cudaGraphCreate(cudaGraph_t *graph, unsigned flags) {
    return API_CALL(create(graph, flags));
}

static cudaError_t clone(cudaGraph_t *handle, cudaGraph_t original) {
    Graph *graph;
    TRY(graph_find(original, false, &graph));
    return GIVE(handle, (cudaGraph_t)graph_clone(graph)->handle);
}

cudaError_t cudaGraphClone(cudaGraph_t *copy, cudaGraph_t original) {
    return API_CALL(clone(copy, original));
}

static cudaError_t destroy(cudaGraph_t handle) {
    Graph *graph;
    TRY(graph_find(handle, false, &graph));
    graph_destroy(graph);
    return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    return API_CALL(destroy(graph));
}

// Adding nodes

// `described` is the result of filling in `work`.
static cudaError_t add_node(cudaGraphNode_t *node, cudaGraph_t handle, const cudaGraphNode_t *after,
                            size_t count, cudaError_t described, const Work *work) {
    Graph *graph;
    IndexVector dependencies = {0};
    TRY(described);
    TRY(graph_find(handle, false, &graph));
    if (count && !after) return fail_call(cudaErrorInvalidValue, "its dependencies are null");
    for (size_t i = 0; i < count; i++) {
        uint32_t index;
        TRY(graph_find_node(graph, after[i], &index));
        indices_include(graph->arena, &dependencies, index);
    }
    return GIVE(node, graph_node_handle(graph, graph_add(graph, work, dependencies)));
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *after, size_t count,
                                   const struct cudaKernelNodeParams *kernel) {
    Work work;
    return API_CALL(add_node(node, graph, after, count,
                             describe_kernel(kernel, (dim3){0, 0, 0}, &work), &work));
}

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *after, size_t count,
                                   const struct cudaMemcpy3DParms *copy) {
    Work work;
    return API_CALL(add_node(node, graph, after, count, describe_copy(copy, &work), &work));
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t *node, cudaGraph_t graph,
                                     const cudaGraphNode_t *after, size_t count, void *to,
                                     const void *from, size_t bytes, enum cudaMemcpyKind kind) {
    struct cudaMemcpy3DParms copy = {.srcPtr = make_cudaPitchedPtr((void *)from, bytes, bytes, 1),
                                     .dstPtr = make_cudaPitchedPtr(to, bytes, bytes, 1),
                                     .extent = make_cudaExtent(bytes, 1, 1),
                                     .kind = kind};
    Work work;
    return API_CALL(add_node(node, graph, after, count, describe_copy(&copy, &work), &work));
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *after, size_t count,
                                   const struct cudaMemsetParams *fill) {
    Work work;
    return API_CALL(add_node(node, graph, after, count, describe_fill(fill, &work), &work));
}

static cudaError_t describe_host(const struct cudaHostNodeParams *host, Work *work) {
    if (!host || !host->fn) return fail_call(cudaErrorInvalidValue, "its function is null");
    *work = (Work){cudaGraphNodeTypeHost, .host = *host};
    return cudaSuccess;
}

cudaError_t cudaGraphAddHostNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                 const cudaGraphNode_t *after, size_t count,
                                 const struct cudaHostNodeParams *host) {
    Work work;
    return API_CALL(add_node(node, graph, after, count, describe_host(host, &work), &work));
}

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                  const cudaGraphNode_t *after, size_t count) {
    Work work = {.type = cudaGraphNodeTypeEmpty};
    return API_CALL(add_node(node, graph, after, count, cudaSuccess, &work));
}

static cudaError_t add_edges(cudaGraph_t handle, const cudaGraphNode_t *from,
                             const cudaGraphNode_t *to, size_t count) {
    Graph *graph;
    TRY(graph_find(handle, false, &graph));
    if (count && (!from || !to)) return fail_call(cudaErrorInvalidValue, "its nodes are null");
    for (size_t i = 0; i < count; i++) {
        uint32_t earlier, later;
        TRY(graph_find_node(graph, from[i], &earlier));
        TRY(graph_find_node(graph, to[i], &later));
        indices_include(graph->arena, &graph->nodes.items[later].dependencies, earlier);
    }
    return cudaSuccess;
}

// CUDA 12 has this symbol too, with the count where 13 has `edges`. Those can only relax an edge.
cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                     const cudaGraphNode_t *to, const cudaGraphEdgeData *edges,
                                     size_t count) {
    enum { LOWEST_ADDRESS = 0x10000 };
    if (edges && (uintptr_t)edges < LOWEST_ADDRESS) count = (uintptr_t)edges;
    return API_CALL(add_edges(graph, from, to, count));
}

// Looking at nodes, and changing them

static cudaError_t list_nodes(cudaGraph_t handle, cudaGraphNode_t *nodes, size_t *count) {
    Graph *graph;
    TRY(graph_find(handle, false, &graph));
    if (!count) return fail_null_result();
    for (size_t i = 0; nodes && i < *count; i++)
        nodes[i] = i < graph->nodes.count ? graph_node_handle(graph, (uint32_t)i) : NULL;
    *count = nodes ? MIN(*count, graph->nodes.count) : graph->nodes.count;
    return cudaSuccess;
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count) {
    return API_CALL(list_nodes(graph, nodes, count));
}

static const void *owner_of(cudaGraphNode_t node) {
    return (const void *)((uintptr_t)node >> NODE_BITS);
}

// One of the results is wanted.
static cudaError_t inspect(cudaGraphNode_t node, enum cudaGraphNodeType *type,
                           struct cudaKernelNodeParams *kernel) {
    Graph *graph;
    uint32_t index;
    TRY(graph_find(owner_of(node), false, &graph));
    TRY(graph_find_node(graph, node, &index));
    const Work *work = &graph->nodes.items[index].work;
    if (!kernel) return GIVE(type, work->type);
    if (work->type == cudaGraphNodeTypeKernel) return GIVE(kernel, work->kernel);
    return fail_call(cudaErrorInvalidValue, "the node is not a kernel's");
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, enum cudaGraphNodeType *type) {
    return API_CALL(inspect(node, type, NULL));
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node,
                                         struct cudaKernelNodeParams *kernel) {
    return API_CALL(inspect(node, NULL, kernel));
}

static cudaError_t change_kernel(const void *handle, bool is_executable, cudaGraphNode_t node,
                                 const struct cudaKernelNodeParams *kernel) {
    Graph *graph;
    uint32_t index;
    Work work;
    TRY(graph_find(handle, is_executable, &graph));
    TRY(graph_find_node(graph, node, &index));
    if (graph->nodes.items[index].work.type != cudaGraphNodeTypeKernel)
        return fail_call(cudaErrorInvalidValue, "the node is not a kernel's");
    TRY(describe_kernel(kernel, graph->nodes.items[index].work.cluster, &work));
    graph_set_work(graph, index, &work);
    return cudaSuccess;
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node,
                                         const struct cudaKernelNodeParams *kernel) {
    return API_CALL(change_kernel(owner_of(node), false, node, kernel));
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const struct cudaKernelNodeParams *kernel) {
    return API_CALL(change_kernel(executable, true, node, kernel));
}
