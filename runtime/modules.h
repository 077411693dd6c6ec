// The kernels and variables that a program registers at start-up, and loading their modules.
#pragma once

#include "runtime/context.h"
#include "sched/sched.h"

// A kernel on the current device.
typedef struct {
    const char *symbol, *name; // in its module, and demangled
    SchedModule *module;
    const IrParameter *parameters;
    uint32_t parameter_count, argument_bytes;
    uint32_t bound_threads; // by __launch_bounds__, or 0
    uint32_t target;        // 80 for compute_80
    const IrModule *code;
    Origin origin;
    HdKernel *compiled; // NULL, with only max_threads in `info`, until something needs it
    HdKernelInfo info;
    bool is_selected; // by --kernel-name
    IrCluster declared_cluster;
    // What cudaFuncSetAttribute changes.
    uint32_t max_dynamic_shared_bytes;
    int carveout, cluster_policy;
    uint32_t cluster_shape[3];
    bool allows_large_clusters;
} Kernel;

// Compiles a kernel of a module that is loaded on `device`. It lives in the module's arena.
Kernel *modules_compile(HdDevice *device, SchedModule *loaded, const IrModule *code,
                        const IrFunction *function);

// These take the address by which host code names the thing, and load its module on first use.
cudaError_t modules_find_kernel(const void *function, Kernel **kernel);
cudaError_t modules_find_variable(const void *address, HdAllocation *variable);
// The same for a launch, which may leave uncompiled a kernel that is run split.
cudaError_t modules_find_launched(const void *function, const cudaLaunchConfig_t *config,
                                  Kernel **kernel);

// Gives managed variables their addresses on a device that has just been opened.
void modules_restore_managed(void);

void modules_report_variables(void);
void modules_reset(void);

// What compilers call before main.
void **__cudaRegisterFatBinary(void *wrapper);
void __cudaRegisterFatBinaryEnd(void **handle);
void __cudaUnregisterFatBinary(void **handle);
void __cudaRegisterFunction(void **handle, const char *function, char *unused, const char *name);
void __cudaRegisterVar(void **handle, char *variable, char *unused, const char *name);
void __cudaRegisterManagedVar(void **handle, void **pointer, char *unused, const char *name);
char __cudaInitModule(void **handle);
