// Prints what CUDA answers to launches and queries of clusters. cluster_rules.h100 has a real
// GPU's answers.
#include <cooperative_groups.h>
#include <stdio.h>

__device__ unsigned seen[4];

static __device__ __forceinline__ void note_shape() {
    dim3 shape = __clusterDim();
    seen[0] = shape.x, seen[1] = shape.y, seen[2] = shape.z, seen[3] = __clusterDimIsSpecified();
}

// clang-format off
__global__ void plain() { note_shape(); }
__global__ void adjusted() { note_shape(); }
__global__ void __cluster_dims__(2, 2) fixed() { note_shape(); }
__global__ void __cluster_dims__(16) huge() { note_shape(); }
__global__ void __cluster_dims__() unsized() { note_shape(); }
__global__ void __launch_bounds__(128, 1, 4) bounded() { note_shape(); }
// clang-format on

static cudaLaunchAttribute attributes[2];

// A cluster of width `none` leaves the attribute out.
static const unsigned none = 99;

static cudaLaunchConfig_t config_of(dim3 grid, dim3 cluster, bool is_cooperative = false) {
    attributes[0] = {cudaLaunchAttributeCooperative};
    attributes[0].val.cooperative = is_cooperative;
    attributes[1] = {cudaLaunchAttributeClusterDimension};
    attributes[1].val.clusterDim = {cluster.x, cluster.y, cluster.z};
    return {grid, 32, 0, 0, attributes, 1U + (cluster.x != none)};
}

static void say_outcome(const char *what, cudaError_t error) {
    unsigned shape[4];
    printf("%s: %s", what, cudaGetErrorName(error));
    cudaGetLastError();
    if (!error && !cudaMemcpyFromSymbol(shape, seen, sizeof shape))
        printf(", %u x %u x %u, %s", shape[0], shape[1], shape[2],
               shape[3] ? "explicit" : "implicit");
    puts("");
}

static void say_number(const char *what, cudaError_t error, int number) {
    printf(error ? "%s: %s\n" : "%s: %s, %d\n", what, cudaGetErrorName(error), number);
    cudaGetLastError();
}

static cudaError_t launch(void (*kernel)(), dim3 grid, dim3 cluster, bool is_cooperative = false) {
    cudaLaunchConfig_t config = config_of(grid, cluster, is_cooperative);
    return cudaLaunchKernelEx(&config, kernel);
}

static int answer;

static cudaError_t largest(void (*kernel)(), dim3 grid, dim3 cluster) {
    cudaLaunchConfig_t config = config_of(grid, cluster);
    return cudaOccupancyMaxPotentialClusterSize(&answer, kernel, &config);
}

// How many fit depends on which SMs a card lacks, so this says only whether any does.
static cudaError_t any_active(void (*kernel)(), dim3 grid, dim3 cluster) {
    cudaLaunchConfig_t config = config_of(grid, cluster);
    cudaError_t error = cudaOccupancyMaxActiveClusters(&answer, kernel, &config);
    answer = answer > 0;
    return error;
}

static cudaError_t set(void (*kernel)(), cudaFuncAttribute attribute, int value) {
    answer = value;
    return cudaFuncSetAttribute(kernel, attribute, value);
}

static void describe(const char *name, void (*kernel)()) {
    cudaFuncAttributes found;
    cudaFuncGetAttributes(&found, kernel);
    printf("%s: must be set %d, %d x %d x %d, policy %d, non-portable %d\n", name,
           found.clusterDimMustBeSet, found.requiredClusterWidth, found.requiredClusterHeight,
           found.requiredClusterDepth, found.clusterSchedulingPolicyPreference,
           found.nonPortableClusterSizeAllowed);
}

#define LAUNCH(...) say_outcome("launch(" #__VA_ARGS__ ")", launch(__VA_ARGS__))
#define ASK(call)                                                                                  \
    do {                                                                                           \
        cudaError_t error = call;                                                                  \
        say_number(#call, error, answer);                                                          \
    } while (0)

static void try_launches(void) {
    LAUNCH(plain, 4, none);
    LAUNCH(plain, 4, 1);
    LAUNCH(plain, 4, 2);
    LAUNCH(plain, 6, 3);
    LAUNCH(plain, dim3(2, 4, 2), dim3(2, 2, 2));
    LAUNCH(plain, 5, 2);
    LAUNCH(plain, 4, dim3(2, 2, 1));
    LAUNCH(plain, 4, dim3(0, 0, 0));
    LAUNCH(plain, 4, dim3(2, 0, 1));
    LAUNCH(plain, 9, 9);
    LAUNCH(plain, 0, 2);
    LAUNCH(plain, 8, 4, true);
    LAUNCH(plain, 65536, 4, true);
    LAUNCH(fixed, dim3(4, 2), none);
    LAUNCH(fixed, dim3(4, 2), dim3(2, 2));
    LAUNCH(fixed, dim3(4, 2), dim3(0, 0, 0));
    LAUNCH(fixed, dim3(4, 2), 4);
    LAUNCH(fixed, dim3(4, 3), none);
    LAUNCH(unsized, 4, none);
    LAUNCH(unsized, 4, 1);
    LAUNCH(unsized, 4, 2);
    LAUNCH(bounded, 8, 4);
    LAUNCH(bounded, 8, 8);
    LAUNCH(huge, 16, none);
    fixed<<<3, 32>>>();
    say_outcome("fixed<<<3, 32>>>", cudaGetLastError());
}

static void try_queries(void) {
    ASK(cudaDeviceGetAttribute(&answer, cudaDevAttrClusterLaunch, 0));
    ASK(largest(plain, 64, none));
    ASK(largest(plain, 6, none));
    ASK(largest(plain, 64, 2));
    ASK(largest(plain, 0, none));
    ASK(largest(fixed, dim3(4, 4), none));
    ASK(largest(bounded, 64, none));
    ASK(largest(huge, 64, none));
    ASK(any_active(plain, 64, none));
    ASK(any_active(plain, 64, 2));
    ASK(any_active(plain, 5, 2));
    ASK(any_active(plain, 0, 2));
    ASK(any_active(plain, 64, 16));
    ASK(any_active(fixed, dim3(4, 4), none));
    ASK(any_active(fixed, dim3(4, 4), 4));
    ASK(any_active(bounded, 64, 8));
}

static void try_attributes(void) {
    ASK(set(huge, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
    LAUNCH(huge, 16, none);
    ASK(set(plain, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
    ASK(largest(plain, 64, none));
    ASK(any_active(plain, 64, 16));
    ASK(any_active(plain, 64, 32));
    LAUNCH(plain, 26, 13);
    LAUNCH(plain, 17, 17);
    ASK(set(plain, cudaFuncAttributeClusterSchedulingPolicyPreference, 2));
    ASK(set(plain, cudaFuncAttributeClusterSchedulingPolicyPreference, 3));
    ASK(set(plain, cudaFuncAttributeClusterDimMustBeSet, 1));
    ASK(set(fixed, cudaFuncAttributeRequiredClusterWidth, 4));
    ASK(set(fixed, cudaFuncAttributeRequiredClusterWidth, 2));
    ASK(set(adjusted, cudaFuncAttributeRequiredClusterWidth, -1));
    ASK(set(adjusted, cudaFuncAttributeRequiredClusterWidth, 4));
    LAUNCH(adjusted, 8, none);
    ASK(set(adjusted, cudaFuncAttributeRequiredClusterHeight, 1));
    ASK(set(adjusted, cudaFuncAttributeRequiredClusterDepth, 1));
    LAUNCH(adjusted, 8, none);
    LAUNCH(adjusted, 8, 2);
}

int main(void) {
    try_launches();
    try_queries();
    try_attributes();
    describe("plain", plain);
    describe("adjusted", adjusted);
    describe("fixed", fixed);
    describe("unsized", unsized);
    describe("bounded", bounded);
    return 0;
}
