// The host's side of the matrix workloads: operands, launching, and the check against doubles.
#pragma once

#include <inttypes.h>

#include "fragments.cuh"
#include "random.h"
#include "variants.cuh"

// Uniform from -limit to limit.
static inline __half *random_halves(size_t count, float limit, Random random) {
    __half *halves = (__half *)resize(NULL, count, sizeof *halves);
    for (size_t i = 0; i < count; i++)
        halves[i] = __float2half(limit * (2 * random_unit(&random) - 1));
    return halves;
}

static inline double *doubles_of(const __half *halves, size_t count) {
    double *doubles = (double *)resize(NULL, count, sizeof *doubles);
    for (size_t i = 0; i < count; i++) doubles[i] = __half2float(halves[i]);
    return doubles;
}

static inline const __half *upload_halves(const __half *halves, size_t count) {
    return (const __half *)device_copy_of(halves, count, sizeof *halves);
}

static inline void require_multiple(const char *option, uint32_t value, uint32_t unit) {
    if (value % unit) die("--%s takes a multiple of %u, not %u", option, unit, value);
}

// A variant's kernel, and what it is launched with. A block's share is `rows` by `columns`.
template <class Job> struct Kernel {
    void (*function)(Job);
    uint32_t threads, shared_bytes, rows, columns;
};

template <class Job>
static void launch(Trial *trial, Kernel<Job> kernel, dim3 grid, const Job &job) {
    CHECK(cudaFuncSetAttribute(kernel.function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               (int)kernel.shared_bytes));
    trial_run(trial, [&] {
        kernel.function<<<grid, kernel.threads, kernel.shared_bytes, trial->stream>>>(job);
    });
}

// The largest relative errors of rounding to a half, and of cutting a float short.
static const double HALF_ERROR = 0x1p-11, FLOAT_ERROR = 0x1p-23;

// A sum in double precision, and the sum of its terms' magnitudes.
typedef struct {
    double value, magnitude;
} Exact;

// Judges a matrix of `rows` by `columns`, whose true rows `reference(row, exact)` gives. An element
// may be off by its own rounding to a half, and by `term_error` of its terms' magnitudes. Where
// all rows would take more than a second or so, it takes evenly spaced ones.
template <class Reference>
static int judge(const __half *output, uint32_t rows, uint32_t columns, uint32_t terms,
                 double term_error, Reference reference) {
    size_t count = (size_t)rows * columns;
    const __half *found = host_copy_of(output, count);
    Exact *exact = (Exact *)resize(NULL, columns, sizeof *exact);
    uint32_t spacing = (uint32_t)(count * terms >> 29) | 1, checked = 0;
    double worst = 0;
    for (uint32_t row = 0; row < rows; row += spacing, checked++) {
        reference(row, exact);
        for (uint32_t column = 0; column < columns; column++) {
            Exact sum = exact[column];
            double error = fabs(__half2float(found[(size_t)row * columns + column]) - sum.value);
            double bound = HALF_ERROR * fmax(fabs(sum.value), 0x1p-14) + term_error * sum.magnitude;
            worst = fmax(worst, isnan(error) ? INFINITY : error / bound);
        }
    }
    uint64_t hash = 0xcbf29ce484222325; // FNV-1a
    for (size_t i = 0; i < count * sizeof *found; i++)
        hash = (hash ^ ((const unsigned char *)found)[i]) * 0x100000001b3;
    printf("checksum %016" PRIx64 "\n", hash);
    printf("the worst error in %u of %u rows is %.2f of its bound\n", checked, rows, worst);
    return trial_verdict(worst <= 1);
}
