// Executable graphs. Each chain of nodes is a branch with a stream of its own, and events join the
// branches, so independent nodes share the chip.
#include <string.h>

#include "base/error.h"
#include "runtime/graph.h"
#include "runtime/streams.h"

// Puts each node after its dependencies. Returns false if there is a cycle.
static bool sort_nodes(Graph *graph) {
    bool *is_placed = ARENA_NEW(graph->arena, bool, graph->nodes.count);
    for (uint32_t before = NONE; before != graph->order.count;) {
        before = graph->order.count;
        for (uint32_t i = 0; i < graph->nodes.count; i++) {
            bool is_ready = !is_placed[i];
            VECTOR_EACH (earlier, graph->nodes.items[i].dependencies)
                is_ready &= is_placed[*earlier];
            if (is_ready) VECTOR_PUSH(graph->arena, graph->order, i);
            is_placed[i] |= is_ready;
        }
    }
    return graph->order.count == graph->nodes.count;
}

// A node continues a branch that ends in one of its dependencies, or else opens one.
static void choose_branches(Graph *graph) {
    GraphNode *nodes = graph->nodes.items;
    uint32_t last[GRAPH_BRANCHES] = {0}, opened = 0;
    VECTOR_EACH (index, graph->order) {
        GraphNode *node = &nodes[*index];
        node->branch = NONE;
        VECTOR_EACH (earlier, node->dependencies)
            if (last[nodes[*earlier].branch] == *earlier)
                node->branch = MIN(node->branch, nodes[*earlier].branch);
        if (node->branch == NONE) node->branch = opened++ % GRAPH_BRANCHES;
        last[node->branch] = *index;
        VECTOR_EACH (earlier, node->dependencies)
            nodes[*earlier].is_awaited |= nodes[*earlier].branch != node->branch;
    }
    graph->branch_count = MIN(opened, GRAPH_BRANCHES);
}

static cudaError_t instantiate(cudaGraphExec_t *handle, cudaGraph_t original,
                               unsigned long long flags) {
    Graph *origin;
    TRY(graph_find(original, false, &origin));
    TRY(require_flags((unsigned)flags, cudaGraphInstantiateFlagAutoFreeOnLaunch |
                                           cudaGraphInstantiateFlagUseNodePriority));
    if (!handle) return fail_null_result();
    Graph *graph = graph_clone(origin);
    graph->origin = origin->handle;
    if (!sort_nodes(graph)) {
        graph_destroy(graph);
        return fail_call(cudaErrorInvalidValue, "the graph has a cycle");
    }
    choose_branches(graph);
    for (uint32_t i = 1; i < graph->branch_count; i++)
        TRY(streams_create(&graph->branches[i], cudaStreamNonBlocking, 0));
    return GIVE(handle, (cudaGraphExec_t)graph->handle);
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *executable, cudaGraph_t graph,
                                 unsigned long long flags) {
    return API_CALL(instantiate(executable, graph, flags));
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *executable, cudaGraph_t graph,
                                          unsigned long long flags) {
    return API_CALL(instantiate(executable, graph, flags));
}

static cudaError_t destroy(cudaGraphExec_t handle) {
    Graph *graph;
    TRY(graph_find(handle, true, &graph));
    for (uint32_t i = 1; i < graph->branch_count; i++) TRY(streams_destroy(graph->branches[i]));
    graph_destroy(graph);
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
    return API_CALL(destroy(executable));
}

static cudaGraphExecUpdateResultInfo find_change(const Graph *graph, const Graph *newer) {
    cudaGraphExecUpdateResultInfo change = {.result = cudaGraphExecUpdateErrorTopologyChanged};
    if (graph->nodes.count != newer->nodes.count) return change;
    for (uint32_t i = 0; i < graph->nodes.count; i++) {
        const GraphNode *old = &graph->nodes.items[i], *node = &newer->nodes.items[i];
        uint32_t count = node->dependencies.count;
        change.errorNode = graph_node_handle(newer, i);
        if (old->dependencies.count != count ||
            (count && memcmp(old->dependencies.items, node->dependencies.items,
                             count * sizeof(uint32_t)) != 0))
            return change;
        if (old->work.type == node->work.type) continue;
        change.result = cudaGraphExecUpdateErrorNodeTypeChanged;
        return change;
    }
    return (cudaGraphExecUpdateResultInfo){.result = cudaGraphExecUpdateSuccess};
}

static cudaError_t update(cudaGraphExec_t handle, cudaGraph_t newer_handle,
                          cudaGraphExecUpdateResultInfo *outcome) {
    Graph *graph, *newer;
    TRY(graph_find(handle, true, &graph));
    TRY(graph_find(newer_handle, false, &newer));
    if (!outcome) return fail_null_result();
    *outcome = find_change(graph, newer);
    if (outcome->result != cudaGraphExecUpdateSuccess)
        return fail_call(cudaErrorGraphExecUpdateFailure, "the graphs differ in nodes or edges");
    for (uint32_t i = 0; i < graph->nodes.count; i++)
        graph_set_work(graph, i, &newer->nodes.items[i].work);
    return cudaSuccess;
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t executable, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo *outcome) {
    return API_CALL(update(executable, graph, outcome));
}

static cudaError_t run_work(const Work *work, cudaStream_t handle, HdStream stream) {
    switch (work->type) {
    case cudaGraphNodeTypeKernel: return launch_replay(work, handle);
    case cudaGraphNodeTypeMemcpy: return copy_replay(work, handle);
    case cudaGraphNodeTypeMemset: return fill_replay(work, handle);
    case cudaGraphNodeTypeHost:
        TRY(streams_finish(stream));
        // The function may wait for a thread that is calling the runtime.
        context_unlock();
        work->host.fn(work->host.userData);
        context_lock("cudaGraphLaunch");
        return cudaSuccess;
    default: return cudaSuccess;
    }
}

static cudaError_t run_nodes(Graph *graph, HdStream *streams) {
    HdDevice *device = context.device;
    device->await(device, streams[0], graph->end);
    HdEvent start = device->record(device, streams[0]);
    for (uint32_t i = 1; i < graph->branch_count; i++) {
        TRY(streams_begin_work(graph->branches[i], &streams[i]));
        device->await(device, streams[i], start);
    }
    VECTOR_EACH (index, graph->order) {
        GraphNode *nodes = graph->nodes.items, *node = &nodes[*index];
        HdStream stream = streams[node->branch];
        VECTOR_EACH (earlier, node->dependencies)
            if (nodes[*earlier].branch != node->branch)
                device->await(device, stream, nodes[*earlier].end);
        TRY(run_work(&node->work, graph->branches[node->branch], stream));
        if (node->is_awaited) node->end = device->record(device, stream);
    }
    for (uint32_t i = 1; i < graph->branch_count; i++)
        device->await(device, streams[0], device->record(device, streams[i]));
    graph->end = device->record(device, streams[0]);
    return cudaSuccess;
}

static cudaError_t launch(cudaGraphExec_t handle, cudaStream_t stream) {
    Graph *graph;
    HdStream streams[GRAPH_BRANCHES];
    TRY(graph_find(handle, true, &graph));
    TRY(streams_begin_work(stream, &streams[0]));
    graph->branches[0] = stream;
    HdDevice *device = context.device;
    if (device->mark_graph) device->mark_graph(device, true);
    cudaError_t result = run_nodes(graph, streams);
    if (device->mark_graph) device->mark_graph(device, false);
    return result;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
    return API_CALL(launch(executable, stream));
}

static cudaError_t upload(cudaGraphExec_t handle, cudaStream_t stream) {
    Graph *graph;
    TRY(graph_find(handle, true, &graph));
    return streams_require(stream);
}

cudaError_t cudaGraphUpload(cudaGraphExec_t executable, cudaStream_t stream) {
    return API_CALL(upload(executable, stream));
}
