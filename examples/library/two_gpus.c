// Runs one kernel on two simulated GPUs that live side by side, and prints some counters of each.
//
//     cc two_gpus.c $(pkg-config --cflags --libs heddle) -o two_gpus && ./two_gpus saxpy.ptx
#include <heddle/heddle.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1 << 16, BLOCK = 256 };

static void check(HdErrorKind error) {
    if (error == HD_ERROR_NONE) return;
    fprintf(stderr, "error: %s\n", hd_last_error());
    exit(EXIT_FAILURE);
}

static HdGpu *open_gpu(const char *model) {
    HdGpuOptions options = hd_gpu_defaults();
    options.gpu = model;
    HdGpu *gpu;
    check(hd_gpu_open(&options, &gpu));
    return gpu;
}

static HdAddress upload(HdGpu *gpu, const void *values, size_t bytes) {
    HdAddress address;
    check(hd_gpu_allocate(gpu, bytes, &address));
    check(hd_gpu_write(gpu, address, values, bytes));
    return address;
}

static double metric(const HdResult *result, const char *name) {
    double value;
    check(hd_result_metric(result, name, &value));
    return value;
}

static void run_saxpy(HdGpu *gpu, const char *model, const char *ptx_path) {
    static float values[COUNT];
    for (int i = 0; i < COUNT; i++) values[i] = (float)i;
    HdAddress x = upload(gpu, values, sizeof values), y = upload(gpu, values, sizeof values);
    uint32_t count = COUNT;
    float a = 2;

    HdProgram *program;
    check(hd_program_load_file(gpu, ptx_path, &program));
    HdArgument arguments[] = {HD_ARGUMENT(count), HD_ARGUMENT(a), HD_ARGUMENT(x), HD_ARGUMENT(y)};
    HdLaunchOptions launch = hd_launch_defaults();
    launch.grid.x = COUNT / BLOCK;
    launch.block.x = BLOCK;
    launch.arguments = arguments;
    launch.argument_count = sizeof arguments / sizeof *arguments;
    HdResult *result;
    check(hd_program_launch(program, "saxpy", &launch, &result));

    check(hd_gpu_read(gpu, values, y, sizeof values));
    printf("%s: y[1000] = %g, %.0f sectors loaded, %.0f cycles\n", model, values[1000],
           metric(result, "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"),
           metric(result, "gpc__cycles_elapsed.max"));
    hd_result_free(result);
}

int main(int count, char **words) {
    if (count != 2) {
        fputs("usage: two_gpus saxpy.ptx\n", stderr);
        return EXIT_FAILURE;
    }
    HdGpu *large = open_gpu("h100"), *small = open_gpu("toy");
    run_saxpy(large, "h100", words[1]);
    run_saxpy(small, "toy", words[1]);
    hd_gpu_close(large);
    hd_gpu_close(small);
    return EXIT_SUCCESS;
}
