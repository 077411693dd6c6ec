// What a trace records, that recording changes nothing, and what a bad trace is told.
#include <string.h>

#include "base/file.h"
#include "tests/support/traces.h"

static const char *const source = TRACED_SOURCE;

static const char *trace_path(Arena *arena) {
    return temporary_file(arena, "run.trace", NULL);
}

#define RUN_TRACED(arena, ...)                                                                     \
    HEDDLE_JSON(arena, "run", source, "--trace", trace_path(arena), __VA_ARGS__)

static const Trace *recorded(Arena *arena) {
    return load_traces(arena, trace_path(arena)).items;
}

static double sum_of(const Trace *trace, uint32_t series) {
    double sum = 0;
    VECTOR_EACH (sample, trace->samples) sum += sample->sums[series];
    return sum;
}

static void tracing_changes_no_report_and_threads_no_trace(void **state) {
    Arena *arena = *state;
    Ran plain = HEDDLE_JSON(arena, "run", source, "--gpu=mini", "--sched=persistent");
    Ran traced = RUN_TRACED(arena, "--gpu=mini", "--sched=persistent", "--threads=1");
    assert_status(traced, 0);
    assert_true(json_equal(plain.json, traced.json));
    size_t size, again;
    const char *bytes = file_read(arena, trace_path(arena), &size);
    RUN_TRACED(arena, "--gpu=mini", "--sched=persistent", "--threads=3");
    const char *other = file_read(arena, trace_path(arena), &again);
    assert_int_equal(size, again);
    assert_memory_equal(bytes, other, size);
}

static void summary_and_detail_agree_with_the_counters(void **state) {
    Ran ran = RUN_TRACED(*state, "--gpu=toy");
    const Trace *trace = recorded(*state);
    double instructions = json_number_at(ran.json, "total/warp_instructions"), loads = 0;
    VECTOR_EACH (load, trace->loads) loads += load->instructions;
    assert_int_equal(trace->issues.count, instructions);
    assert_int_equal(sum_of(trace, TRACE_INSTRUCTIONS), instructions);
    assert_int_equal(loads, instructions);
    assert_int_equal(trace->launches.items[1].end - trace->launches.items[1].start,
                     json_number_at(ran.json, "launches/1/metrics/gpc__cycles_elapsed.max"));
    for (uint32_t stall = 1; stall < TRACE_STALLS; stall++) {
        uint64_t waited = 0;
        VECTOR_EACH (issue, trace->issues)
            for (uint32_t i = 0; i < TRACE_WAITS; i++)
                waited += issue->reasons[i] == stall ? issue->waits[i] : 0;
        assert_int_equal(waited, trace->launches.items[0].stalls[stall] +
                                     trace->launches.items[1].stalls[stall]);
    }
}

static void detail_has_addresses_hits_conflicts_and_values(void **state) {
    const Trace *trace = load_traces(*state, compared_trace(*state)).items;
    VECTOR(TraceAccess) accesses = {0};
    VECTOR_EACH (access, trace->accesses)
        if (access->space != TRACE_CONSTANT) VECTOR_PUSH(*state, accesses, *access);
    assert_true(accesses.count > 3);
    const TraceAccess *miss = accesses.items, *hit = miss + 1, *store = miss + 2;
    assert_int_equal(miss->low[5] - miss->low[0], 5 * 128);
    assert_int_equal(miss->sectors, 32);
    assert_int_equal(miss->missed, UINT32_MAX);
    assert_int_equal(hit->missed, 0);
    assert_int_equal(store->space, TRACE_SHARED);
    assert_int_equal(store->passes, 32);
    assert_int_equal(store->conflicts, 31);
    uint32_t reversed = 0;
    VECTOR_EACH (value, trace->values)
        reversed +=
            value->issue == store[1].issue && value->lanes[0] == 7031 && value->lanes[31] == 7000;
    assert_int_equal(reversed, 1);
}

static void a_long_run_stays_bounded_and_a_window_picks_its_cycles(void **state) {
    Ran ran = RUN_TRACED(*state, "--gpu=toy", "--", "long");
    const Trace *trace = recorded(*state);
    double instructions = json_number_at(ran.json, "total/warp_instructions");
    assert_true(instructions > 200000);
    assert_in_range(trace->issues.count, 30000, 31000);
    assert_in_range(trace->samples.count, 256, 1024);
    assert_int_equal(sum_of(trace, TRACE_INSTRUCTIONS), instructions);

    RUN_TRACED(*state, "--gpu=toy", "--trace-window=300000:305000", "--", "long");
    trace = recorded(*state);
    assert_in_range(trace->issues.items[0].cycle, 299000, 300500);
    assert_in_range(VECTOR_LAST(trace->issues).cycle, 304500, 306000);
}

static void faults_and_resets_are_traced(void **state) {
    assert_status(RUN_TRACED(*state, "--gpu=toy", "--", "fault"), 3);
    assert_false(VECTOR_LAST(recorded(*state)->launches).is_complete);
    RUN_TRACED(*state, "--gpu=toy", "--", "reset");
    const Trace *trace = recorded(*state);
    assert_int_equal(trace->launches.count, 4);
    assert_true(trace->launches.items[2].start >= trace->launches.items[1].end);
}

static void assert_refused(Ran ran, const char *message) {
    assert_status(ran, 2);
    assert_contains(ran.err, message);
}

static void bad_options_are_refused(void **state) {
    assert_refused(RUN_TRACED(*state, "--gpu=mini", "--trace-sm=8"), "takes 0 to 7");
    assert_refused(RUN_TRACED(*state, "--trace-window=9:3"), "ends before it starts");
    assert_refused(RUN_TRACED(*state, "--trace-window=soon"), "whole number");
    assert_refused(RUN_TRACED(*state, "--device=cuda"), "only the simulator");
}

static Ran view_bytes(Arena *arena, const void *bytes, size_t size) {
    file_write(trace_path(arena), bytes, size);
    return HEDDLE(arena, "view", trace_path(arena), "--screenshot",
                  temporary_file(arena, "x.svg", NULL));
}

static void bad_files_get_a_message(void **state) {
    size_t size;
    char *bytes = file_read(*state, compared_trace(*state), &size);
    assert_refused(view_bytes(*state, "", 0), "is not a Heddle trace");
    assert_refused(view_bytes(*state, "{\"format\": 1}", 13), "is not a Heddle trace");
    assert_refused(view_bytes(*state, bytes, 5), "is truncated");
    assert_refused(view_bytes(*state, bytes, size - 1), "is truncated");
    bytes[size / 2] ^= 1;
    assert_refused(view_bytes(*state, bytes, size), "damaged");
    bytes[8] = 99;
    assert_refused(view_bytes(*state, bytes, size), "format 99");

    Trace *trace = load_traces(*state, compared_trace(*state)).items;
    trace->issues.items[3].warp = trace->warps.count;
    trace_save(*state, trace_path(*state), trace, 1);
    bytes = file_read(*state, trace_path(*state), &size);
    assert_refused(view_bytes(*state, bytes, size), "damaged");
}

static void assert_ranges_are_recorded(Arena *arena, const char *compiler) {
    const char *program = temporary_file(
        arena, "ranges.cu",
        "#include <nvtx3/nvToolsExt.h>\n"
        "__global__ void k() {}\n"
        "int main() {\n"
        "    nvtxDomainHandle_t domain = nvtxDomainCreateA(\"solver\");\n"
        "    nvtxEventAttributes_t step = {NVTX_VERSION, sizeof step, 0, NVTX_COLOR_ARGB, "
        "0x336699};\n"
        "    step.messageType = NVTX_MESSAGE_TYPE_REGISTERED;\n"
        "    step.message.registered = nvtxDomainRegisterStringA(domain, \"step\");\n"
        "    nvtxRangePushA(\"queue\"); nvtxDomainRangePushEx(domain, &step);\n"
        "    k<<<1, 1>>>(); nvtxRangePop(); cudaDeviceSynchronize(); nvtxDomainRangePop(domain);\n"
        "}\n");
    assert_status(HEDDLE(arena, "run", program, "--trace", trace_path(arena), "--gpu=mini",
                         "--compiler", compiler),
                  0);
    const Trace *trace = recorded(arena);
    assert_int_equal(trace->annotations.count, 2);
    const TraceAnnotation *queue = trace->annotations.items, *step = queue + 1;
    const TraceLaunch *launch = trace->launches.items;
    assert_string_equal(trace_text(trace, queue->name), "queue");
    assert_string_equal(trace_text(trace, step->name), "solver: step");
    assert_int_equal(step->colour, 0xff336699);
    assert_true(step->start <= launch->start && launch->end <= step->end);
    assert_true(queue->start < queue->end && queue->end < launch->end);
    const char *chrome = temporary_file(arena, "ranges.json", NULL);
    assert_status(HEDDLE(arena, "view", trace_path(arena), "--chrome", chrome), 0);
    assert_contains(file_read(arena, chrome, NULL), "solver: step");
}

static void nvtx_ranges_are_recorded(void **state) {
    assert_ranges_are_recorded(*state, "clang");
}

static void so_are_those_of_nvidias_header(void **state) {
    require_program(*state, "nvcc");
    if (!strstr(COMMAND(*state, "nvcc", "-M",
                        temporary_file(*state, "probe.cu", "#include <nvtx3/nvToolsExt.h>\n"))
                    .out,
                "nvtx3")) {
        print_message("skipped: the toolkit has no NVTX\n");
        skip();
    }
    assert_ranges_are_recorded(*state, "nvcc");
}

static void ranges_that_are_left_out_are_counted(void **state) {
    const char *program =
        temporary_file(*state, "many.c",
                       "#include <nvtx3/nvToolsExt.h>\n"
                       "int main(void) {\n"
                       "    for (int i = 0; i < 66; i++) nvtxRangePushA(\"deep\");\n"
                       "    for (int i = 64; i < 100005; i++) nvtxMarkA(\"many\");\n"
                       "}\n");
    Ran ran = HEDDLE(*state, "run", program, "--trace", trace_path(*state), "--gpu=mini",
                     "--compiler=clang");
    assert_contains(ran.err, "NVTX ranges left out of the trace: 7;");
    const Trace *trace = recorded(*state);
    assert_contains(trace_text(trace, VECTOR_LAST(trace->annotations).name), "of the trace: 7");
}

static void fetches_from_textures_count_as_traffic_of_l1(void **state) {
    const char *program =
        temporary_file(*state, "fetch.cu",
                       "__global__ void fetch(cudaTextureObject_t texture, float *out) {\n"
                       "    out[threadIdx.x] = tex1Dfetch<float>(texture, threadIdx.x);\n"
                       "}\n"
                       "int main() {\n"
                       "    float *data;\n"
                       "    cudaMalloc(&data, 256);\n"
                       "    cudaMemset(data, 0, 256);\n"
                       "    cudaResourceDesc resource = {cudaResourceTypeLinear};\n"
                       "    resource.res.linear = {data, cudaCreateChannelDesc<float>(), 128};\n"
                       "    cudaTextureDesc sampling = {};\n"
                       "    cudaTextureObject_t texture;\n"
                       "    cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);\n"
                       "    fetch<<<1, 32>>>(texture, data + 32);\n"
                       "    return cudaDeviceSynchronize();\n"
                       "}\n");
    assert_status(HEDDLE(*state, "run", program, "--gpu=toy", "--trace", trace_path(*state)), 0);
    // One line is fetched, and one stored.
    assert_int_equal(sum_of(recorded(*state), TRACE_L1_BYTES), 2 * 128);
}

static void a_wait_holds_every_try_of_an_atomic(void **state) {
    const char *program = temporary_file(
        *state, "tries.cu",
        "__device__ float out;\n"
        "__global__ void add() {\n"
        "    __shared__ float sum;\n"
        "    sum = 0, __syncthreads(), atomicAdd(&sum, 1), __syncthreads(), out = sum;\n"
        "}\n"
        "int main() { add<<<1, 32>>>(), cudaDeviceSynchronize(); }\n");
    assert_status(HEDDLE(*state, "run", program, "--gpu=toy", "--trace", trace_path(*state)), 0);
    const Trace *trace = recorded(*state);
    assert_true(trace->issues.count > 4);
    for (uint32_t at = 1; at < trace->issues.count; at++) {
        const TraceIssue *issue = &trace->issues.items[at];
        uint64_t waited = 0;
        for (uint32_t i = 0; i < TRACE_WAITS; i++) waited += issue->waits[i];
        assert_int_equal(waited, issue->cycle - issue[-1].cycle - 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nvtx_ranges_are_recorded),
        cmocka_unit_test(so_are_those_of_nvidias_header),
        cmocka_unit_test(tracing_changes_no_report_and_threads_no_trace),
        cmocka_unit_test(summary_and_detail_agree_with_the_counters),
        cmocka_unit_test(ranges_that_are_left_out_are_counted),
        cmocka_unit_test(fetches_from_textures_count_as_traffic_of_l1),
        cmocka_unit_test(detail_has_addresses_hits_conflicts_and_values),
        cmocka_unit_test(a_long_run_stays_bounded_and_a_window_picks_its_cycles),
        cmocka_unit_test(a_wait_holds_every_try_of_an_atomic),
        cmocka_unit_test(faults_and_resets_are_traced),
        cmocka_unit_test(bad_options_are_refused),
        cmocka_unit_test(bad_files_get_a_message),
    };
    return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
