// Choosing, configuring and resetting the device. There is one.
#include <string.h>

#include "runtime/capture.h"
#include "runtime/context.h"

enum { DRIVER_VERSION = 13000, MAX_STACK_BYTES = 512 << 10 };

static const char BUS_ID[] = "0000:01:00.0";

// What the program has asked for. It reads these back, but only the stack changes the device.
typedef struct {
    unsigned flags;
    enum cudaFuncCache cache;
    size_t limits[cudaLimitPersistingL2CacheSize + 1];
} Preferences;

#define DEFAULT_PREFERENCES                                                                        \
    {                                                                                              \
        .limits = {                                                                                \
            [cudaLimitStackSize] = 1024,                                                           \
            [cudaLimitPrintfFifoSize] = 1 << 20,                                                   \
            [cudaLimitMallocHeapSize] = 8 << 20,                                                   \
            [cudaLimitDevRuntimeSyncDepth] = 2,                                                    \
            [cudaLimitDevRuntimePendingLaunchCount] = 2048,                                        \
            [cudaLimitMaxL2FetchGranularity] = 64                                                  \
        }                                                                                          \
    }

static Preferences preferences = DEFAULT_PREFERENCES;

cudaError_t cudaGetDeviceCount(int *count) {
    return API_QUERY(GIVE(count, 1));
}

cudaError_t cudaGetDevice(int *device) {
    return API_QUERY(GIVE(device, 0));
}

cudaError_t cudaSetDevice(int device) {
    return API_QUERY(require_device(device));
}

cudaError_t cudaInitDevice(int device, unsigned deviceFlags, unsigned flags) {
    TRY(API_QUERY(require_device(device)));
    return flags ? cudaSetDeviceFlags(deviceFlags) : cudaSuccess;
}

cudaError_t cudaChooseDevice(int *device, const struct cudaDeviceProp *wanted) {
    (void)wanted;
    return API_QUERY(GIVE(device, 0));
}

cudaError_t cudaSetValidDevices(int *devices, int count) {
    for (int i = 0; devices && i < count; i++) TRY(API_QUERY(require_device(devices[i])));
    return cudaSuccess;
}

cudaError_t cudaGetDeviceFlags(unsigned *flags) {
    return API_QUERY(GIVE(flags, preferences.flags | cudaDeviceMapHost));
}

static cudaError_t set_flags(unsigned flags) {
    TRY(require_flags(flags, cudaDeviceMask));
    preferences.flags = flags;
    return cudaSuccess;
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
    return API_QUERY(set_flags(flags));
}

static cudaError_t get_bus_id(char *text, int length, int device) {
    TRY(require_device(device));
    if (!text || length <= 0) return fail_null_result();
    snprintf(text, (size_t)length, "%s", BUS_ID);
    return cudaSuccess;
}

cudaError_t cudaDeviceGetPCIBusId(char *text, int length, int device) {
    return API_QUERY(get_bus_id(text, length, device));
}

cudaError_t cudaDeviceGetByPCIBusId(int *device, const char *text) {
    return API_QUERY(text && *text && strstr(BUS_ID, text)
                         ? GIVE(device, 0)
                         : fail_call(cudaErrorInvalidDevice, "the one device is %s", BUS_ID));
}

static cudaError_t can_access(int *answer, int device, int peer) {
    TRY(require_device(device));
    TRY(require_device(peer));
    return GIVE(answer, 0);
}

cudaError_t cudaDeviceCanAccessPeer(int *canAccess, int device, int peer) {
    return API_QUERY(can_access(canAccess, device, peer));
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
    (void)flags;
    return API_CALL(fail_call(cudaErrorInvalidDevice, "device 0 has no peer %d", peer));
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
    return API_CALL(peer ? require_device(peer) : cudaErrorPeerAccessNotEnabled);
}

static cudaError_t require_limit(enum cudaLimit limit) {
    if (limit < COUNT_OF(preferences.limits)) return cudaSuccess;
    return fail_call(cudaErrorUnsupportedLimit, "there is no limit %d", limit);
}

static cudaError_t get_limit(size_t *value, enum cudaLimit limit) {
    TRY(require_limit(limit));
    return GIVE(value, preferences.limits[limit]);
}

cudaError_t cudaDeviceGetLimit(size_t *value, enum cudaLimit limit) {
    return API_CALL(get_limit(value, limit));
}

static cudaError_t set_limit(enum cudaLimit limit, size_t value) {
    TRY(require_limit(limit));
    if (limit == cudaLimitStackSize) {
        if (value > MAX_STACK_BYTES)
            return fail_call(cudaErrorInvalidValue, "a thread's stack is at most %d bytes",
                             MAX_STACK_BYTES);
        context.device->reserve_stack(context.device, (uint32_t)value);
    }
    if (limit == cudaLimitMallocHeapSize && value > context.device->info.memory_bytes)
        return fail_call(cudaErrorMemoryAllocation, "a heap of %zu bytes exceeds the device",
                         value);
    preferences.limits[limit] = value;
    return cudaSuccess;
}

cudaError_t cudaDeviceSetLimit(enum cudaLimit limit, size_t value) {
    return API_CALL(set_limit(limit, value));
}

cudaError_t cudaDeviceGetCacheConfig(enum cudaFuncCache *config) {
    return API_CALL(GIVE(config, preferences.cache));
}

static cudaError_t set_cache(enum cudaFuncCache config) {
    if (config > cudaFuncCachePreferEqual) return cudaErrorInvalidValue;
    preferences.cache = config;
    return cudaSuccess;
}

cudaError_t cudaDeviceSetCacheConfig(enum cudaFuncCache config) {
    return API_CALL(set_cache(config));
}

cudaError_t cudaDeviceGetSharedMemConfig(enum cudaSharedMemConfig *config) {
    return API_CALL(GIVE(config, cudaSharedMemBankSizeFourByte));
}

cudaError_t cudaDeviceSetSharedMemConfig(enum cudaSharedMemConfig config) {
    return API_CALL(config <= cudaSharedMemBankSizeEightByte ? cudaSuccess : cudaErrorInvalidValue);
}

static cudaError_t synchronize(void) {
    TRY(capture_require_none(false));
    return context_synchronize();
}

cudaError_t cudaDeviceSynchronize(void) {
    return API_CALL(synchronize());
}

cudaError_t cudaDeviceReset(void) {
    context_lock(__func__);
    context_close();
    preferences = (Preferences)DEFAULT_PREFERENCES;
    errors_forget_last();
    context_unlock();
    return cudaSuccess;
}

cudaError_t cudaCtxResetPersistingL2Cache(void) {
    return API_CALL(cudaSuccess);
}

cudaError_t cudaDriverGetVersion(int *version) {
    return API_QUERY(GIVE(version, DRIVER_VERSION));
}

cudaError_t cudaRuntimeGetVersion(int *version) {
    return API_QUERY(GIVE(version, CUDART_VERSION));
}

cudaError_t cudaProfilerStart(void) {
    return API_CALL(cudaSuccess);
}

cudaError_t cudaProfilerStop(void) {
    return API_CALL(cudaSuccess);
}

// Older spellings

cudaError_t cudaThreadSynchronize(void) {
    return cudaDeviceSynchronize();
}

cudaError_t cudaThreadExit(void) {
    return cudaDeviceReset();
}

cudaError_t cudaThreadGetLimit(size_t *value, enum cudaLimit limit) {
    return cudaDeviceGetLimit(value, limit);
}

cudaError_t cudaThreadSetLimit(enum cudaLimit limit, size_t value) {
    return cudaDeviceSetLimit(limit, value);
}

cudaError_t cudaThreadGetCacheConfig(enum cudaFuncCache *config) {
    return cudaDeviceGetCacheConfig(config);
}

cudaError_t cudaThreadSetCacheConfig(enum cudaFuncCache config) {
    return cudaDeviceSetCacheConfig(config);
}
