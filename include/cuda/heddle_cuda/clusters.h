// Thread block clusters: the special registers, other blocks' shared memory, and the barrier.
#pragma once

#include "../host_defines.h"
#include "../vector_types.h"

#define __HEDDLE_REGISTER(name)                                                                    \
    ({                                                                                             \
        unsigned int __value;                                                                      \
        asm("mov.u32 %0, %%" name ";" : "=r"(__value));                                            \
        __value;                                                                                   \
    })

#define __HEDDLE_REGISTERS(name)                                                                   \
    dim3(__HEDDLE_REGISTER(name ".x"), __HEDDLE_REGISTER(name ".y"), __HEDDLE_REGISTER(name ".z"))

// clang-format off
__HEDDLE_DEVICE dim3 __clusterDim() { return __HEDDLE_REGISTERS("cluster_nctaid"); }
__HEDDLE_DEVICE dim3 __clusterRelativeBlockIdx() { return __HEDDLE_REGISTERS("cluster_ctaid"); }
__HEDDLE_DEVICE dim3 __clusterGridDimInClusters() { return __HEDDLE_REGISTERS("nclusterid"); }
__HEDDLE_DEVICE dim3 __clusterIdx() { return __HEDDLE_REGISTERS("clusterid"); }
__HEDDLE_DEVICE unsigned int __clusterRelativeBlockRank() { return __HEDDLE_REGISTER("cluster_ctarank"); }
__HEDDLE_DEVICE unsigned int __clusterSizeInBlocks() { return __HEDDLE_REGISTER("cluster_nctarank"); }

__HEDDLE_DEVICE void __cluster_barrier_arrive() { asm volatile("barrier.cluster.arrive;" ::: "memory"); }
__HEDDLE_DEVICE void __cluster_barrier_arrive_relaxed() { asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory"); }
__HEDDLE_DEVICE void __cluster_barrier_wait() { asm volatile("barrier.cluster.wait;" ::: "memory"); }
__HEDDLE_DEVICE void __threadfence_cluster() { asm volatile("fence.sc.cluster;" ::: "memory"); }
// clang-format on

#undef __HEDDLE_REGISTERS
#undef __HEDDLE_REGISTER

__HEDDLE_DEVICE unsigned int __clusterDimIsSpecified() {
    unsigned int result;
    asm("{ .reg .pred p; mov.pred p, %%is_explicit_cluster; selp.u32 %0, 1, 0, p; }"
        : "=r"(result));
    return result;
}

__HEDDLE_DEVICE unsigned int __isCtaShared(const void *pointer) {
    return __nvvm_isspacep_shared(pointer);
}

__HEDDLE_DEVICE unsigned int __isClusterShared(const void *pointer) {
    unsigned int result;
    asm("{ .reg .pred p; isspacep.shared::cluster p, %1; selp.u32 %0, 1, 0, p; }"
        : "=r"(result)
        : "l"(pointer));
    return result;
}

__HEDDLE_DEVICE void *__cluster_map_shared_rank(const void *pointer, unsigned int rank) {
    void *mapped;
    asm("mapa.u64 %0, %1, %2;" : "=l"(mapped) : "l"(pointer), "r"(rank));
    return mapped;
}

__HEDDLE_DEVICE unsigned int __cluster_query_shared_rank(const void *pointer) {
    unsigned int rank;
    asm("getctarank.u64 %0, %1;" : "=r"(rank) : "l"(pointer));
    return rank;
}
