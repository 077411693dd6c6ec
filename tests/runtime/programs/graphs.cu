// Graphs from capture and from explicit nodes, their updates, their errors and their cost. The two
// bounds on time are for the simulator: on a GPU, events also see the host's own delays.
#include <string.h>

#include "../../programs/expect.h"

#define OK(call) EXPECT((call) == cudaSuccess)
#define FAILS(call, error) (EXPECT((call) == (error)), (void)cudaGetLastError())

__global__ void append_digit(int *number, int digit) {
    *number = *number * 10 + digit;
}

__global__ void add_late(int *sum, const int *term, long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) continue;
    *sum += *term;
}

static bool is_simulated;
static cudaStream_t stream, side;
static cudaEvent_t fork_event, join_event;

static void count_call(void *calls) {
    ++*(int *)calls;
}

static float launch_microseconds(cudaGraphExec_t executable) {
    float milliseconds = 0;
    OK(cudaEventRecord(fork_event, stream));
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaEventRecord(join_event, stream));
    OK(cudaEventSynchronize(join_event));
    OK(cudaEventElapsedTime(&milliseconds, fork_event, join_event));
    return milliseconds * 1000;
}

static cudaGraph_t capture_digits(int *number, int count, int digit) {
    cudaGraph_t graph;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < count; i++) append_digit<<<1, 1, 0, stream>>>(number, digit + i);
    OK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

static void branches_run_side_by_side(void) {
    int *cells = managed_array<int>(4), calls = 0;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaMemsetAsync(cells, 0, 3 * sizeof(int), stream));
    append_digit<<<1, 1, 0, stream>>>(cells, 7);
    OK(cudaEventRecord(fork_event, stream));
    OK(cudaStreamWaitEvent(side, fork_event));
    add_late<<<1, 1, 0, stream>>>(cells + 1, cells, 100000);
    add_late<<<1, 1, 0, side>>>(cells + 2, cells, 120000);
    OK(cudaEventRecord(join_event, side));
    OK(cudaStreamWaitEvent(stream, join_event));
    add_late<<<1, 1, 0, stream>>>(cells + 1, cells + 2, 0);
    OK(cudaMemcpyAsync(cells + 3, cells + 1, sizeof(int), cudaMemcpyDefault, stream));
    OK(cudaLaunchHostFunc(stream, count_call, &calls));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaDeviceSynchronize());
    EXPECT(cells[0] == 0 && calls == 0);
    OK(cudaGraphInstantiate(&executable, graph, NULL, NULL, 0));
    OK(cudaGraphDestroy(graph));
    OK(cudaGraphLaunch(executable, 0));
    OK(cudaDeviceSynchronize());
    // One after the other, the two waits alone would take 111 microseconds at 1980 MHz.
    EXPECT(launch_microseconds(executable) < 105 || !is_simulated);
    EXPECT(cells[3] == 14 && calls == 2);
    OK(cudaGraphExecDestroy(executable));
    FAILS(cudaGraphLaunch(executable, stream), cudaErrorInvalidValue);
}

static void explicit_nodes_follow_their_edges(void) {
    int *number = managed_array<int>(1), digit = 3, result = 0;
    void *arguments[] = {&number, &digit};
    cudaKernelNodeParams kernel = {(void *)append_digit, dim3(1), dim3(1), 0, arguments, NULL};
    cudaMemsetParams fill = {number, 0, 1000, sizeof(int), 1, 1};
    cudaGraph_t graph;
    cudaGraphExec_t executable, other;
    cudaGraphNode_t filled, appended, copied;
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphAddKernelNode(&appended, graph, NULL, 0, &kernel));
    OK(cudaGraphAddMemcpyNode1D(&copied, graph, &appended, 1, &result, number, sizeof(int),
                                cudaMemcpyDeviceToHost));
    OK(cudaGraphAddMemsetNode(&filled, graph, NULL, 0, &fill));
    OK(cudaGraphAddDependencies(graph, &filled, &appended, NULL, 1));
    digit = 4;
    OK(cudaGraphInstantiate(&executable, graph));
    launch_microseconds(executable);
    EXPECT(result == 10003);
    OK(cudaGraphExecKernelNodeSetParams(executable, appended, &kernel));
    launch_microseconds(executable);
    EXPECT(result == 10004);
    size_t count = 0;
    OK(cudaGraphGetNodes(graph, NULL, &count));
    EXPECT(count == 3);
    FAILS(cudaGraphExecKernelNodeSetParams(executable, filled, &kernel), cudaErrorInvalidValue);
    OK(cudaGraphAddDependencies(graph, &copied, &filled, NULL, 1));
    FAILS(cudaGraphInstantiate(&other, graph), cudaErrorInvalidValue);
}

static void updates_keep_the_shape(void) {
    int *number = managed_array<int>(1);
    cudaGraphExec_t executable;
    cudaGraphExecUpdateResultInfo outcome;
    OK(cudaGraphInstantiate(&executable, capture_digits(number, 2, 1)));
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaGraphExecUpdate(executable, capture_digits(number, 2, 5), &outcome));
    FAILS(cudaGraphExecUpdate(executable, capture_digits(number, 3, 1), &outcome),
          cudaErrorGraphExecUpdateFailure);
    EXPECT(outcome.result == cudaGraphExecUpdateErrorTopologyChanged);
    launch_microseconds(executable);
    EXPECT(*number == 1256);

    // An ordinary launch costs the host 3.9 microseconds.
    OK(cudaGraphInstantiate(&executable, capture_digits(number, 50, 0)));
    launch_microseconds(executable); // brings the number back to the device
    EXPECT(launch_microseconds(executable) < 50 * 2 || !is_simulated);
}

static void bad_captures_fail(void) {
    int *number = managed_array<int>(1);
    cudaGraph_t graph;
    FAILS(cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal),
          cudaErrorStreamCaptureUnsupported);
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    FAILS(cudaStreamSynchronize(stream), cudaErrorStreamCaptureUnsupported);
    FAILS(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);

    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    FAILS(cudaMemsetAsync(number, 0, 4, cudaStreamLegacy), cudaErrorStreamCaptureImplicit);
    FAILS(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);

    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaEventRecord(fork_event, stream));
    OK(cudaStreamWaitEvent(side, fork_event));
    append_digit<<<1, 1, 0, side>>>(number, 1);
    FAILS(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureUnjoined);
}

int main(void) {
    cudaDeviceProp device;
    OK(cudaGetDeviceProperties(&device, 0));
    is_simulated = strstr(device.name, "Heddle");
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamCreate(&side));
    OK(cudaEventCreate(&fork_event));
    OK(cudaEventCreate(&join_event));
    branches_run_side_by_side();
    explicit_nodes_follow_their_edges();
    updates_keep_the_shape();
    bad_captures_fail();
    return verdict();
}
