// softmax(Q * transpose(K) / 8) * V, for heads of 64 halves. The scores never leave the SM.
#include "../common/matrices.cuh"
#include "fibers.cuh"

// Two blocks share an SM, so that one's softmax runs beside the other's products.
typedef AttentionShape<4, 2> InWarps;

__global__ void __launch_bounds__(InWarps::THREADS, 2) register_fed(Attention job) {
    attend_in_warps<InWarps, RegisterFeed>(job);
}

__global__ void __launch_bounds__(InWarps::THREADS, 2) shared_fed(Attention job) {
    attend_in_warps<InWarps, SharedFeed>(job);
}

template <class Shape>
static Kernel<Attention> kernel_of(void (*function)(Attention), uint32_t warps = Shape::WARPS) {
    return {function, warps * LANES, Shape::BYTES, Shape::ROWS, HEAD};
}

static void attend_exactly(const double *query, const double *keys, const double *values,
                           uint32_t length, Exact *exact) {
    double total = 0;
    for (int i = 0; i < HEAD; i++) exact[i] = {0, 0};
    for (size_t key = 0; key < length; key++) {
        double score = 0;
        for (int i = 0; i < HEAD; i++) score += query[i] * keys[key * HEAD + i];
        double weight = exp(score / 8);
        total += weight;
        for (int i = 0; i < HEAD; i++) {
            exact[i].value += weight * values[key * HEAD + i];
            exact[i].magnitude += weight * fabs(values[key * HEAD + i]);
        }
    }
    for (int i = 0; i < HEAD; i++) exact[i] = {exact[i].value / total, exact[i].magnitude / total};
}

int main(int argc, char **argv) {
    static const char *const variants[] = {"register-fed", "shared-fed", HD_FIBER ? "fiber" : NULL,
                                           "fiber-phases", NULL};
    const Kernel<Attention> kernels[] = {
        kernel_of<InWarps>(register_fed),
        kernel_of<InWarps>(shared_fed),
#if HD_FIBER
        kernel_of<InRoles>(with_roles, 1),
        kernel_of<InPhases>(with_phases, 1),
#endif
    };
    Options options = {};
    Trial trial;
    Attention job = {.heads = 2, .length = 1024};
    trial_options(&options, &trial, variants);
    option_number(&options, "heads", &job.heads, 1, 256, "Heads, of 64 elements each");
    option_number(&options, "length", &job.length, 256, 1 << 14, "Positions; a multiple of 256");
    options_parse(&options, argc, argv);
    require_multiple("length", job.length, 256);

    // Scores then have a deviation of 3, so that a few keys matter far more than the rest.
    size_t count = (size_t)job.heads * job.length * HEAD;
    const __half *inputs[] = {random_halves(count, 3, 1), random_halves(count, 3, 2),
                              random_halves(count, 1, 3)};
    job.queries = upload_halves(inputs[0], count);
    job.keys = upload_halves(inputs[1], count);
    job.values = upload_halves(inputs[2], count);
    job.output = (__half *)device_allocate(count, sizeof(__half));
    Kernel<Attention> kernel = kernels[trial.variant];
    launch(&trial, kernel, dim3(job.length / kernel.rows, job.heads), job);

    const double *queries = doubles_of(inputs[0], count), *keys = doubles_of(inputs[1], count),
                 *values = doubles_of(inputs[2], count);
    return judge(job.output, job.heads * job.length, HEAD, 2 * job.length, 2 * HALF_ERROR,
                 [&](size_t row, Exact *exact) {
                     size_t head = row / job.length * job.length * HEAD;
                     attend_exactly(queries + row * HEAD, keys + head, values + head, job.length,
                                    exact);
                 });
}
