#include <cuda_runtime.h>

#include "shared.h"

void *allocate_integers(int count) {
    void *new = NULL; // not a name that C++ allows
    cudaMallocManaged(&new, count * sizeof(int), cudaMemAttachGlobal);
    return new;
}
