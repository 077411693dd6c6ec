// CUDA's rules for the clusters of a launch.
#pragma once

#include "runtime/modules.h"

// The shape that the launch's attributes ask for; zeros if they ask for none.
dim3 clusters_asked(const cudaLaunchConfig_t *config);

// The shape that the launch runs in, by its attributes and its kernel's; zeros for no clusters.
cudaError_t clusters_check(const HdDeviceInfo *device, const Kernel *kernel,
                           const cudaLaunchConfig_t *config, HdDim *shape);

// The clusters of a checked shape that the device holds at once.
uint32_t clusters_resident(const Kernel *kernel, const cudaLaunchConfig_t *config, HdDim shape);

cudaError_t clusters_set_attribute(Kernel *kernel, enum cudaFuncAttribute attribute, int value);
