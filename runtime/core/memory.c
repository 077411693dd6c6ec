#include "runtime/core/memory.h"

#include "device/heap.h"
#include "runtime/core/runtime.h"

enum { MOST_UNRELEASED = 64 };

static void release_earlier(Runtime *runtime) {
    VECTOR_EACH (address, runtime->memory.unreleased)
        runtime->device->release(runtime->device, *address);
    runtime->memory.unreleased.count = 0;
}

static Status refuse_bytes(Runtime *runtime, uint64_t bytes, HdMemoryKind kind) {
    HdDevice *device = runtime->device;
    bool is_on_device = kind == HD_MEMORY_DEVICE;
    if (device->info.is_simulated ? sim_host_has_refused(device) : !is_on_device)
        return REFUSE(runtime, STATUS_OUT_OF_MEMORY,
                      "cannot allocate %lu bytes of the host's memory, which holds %s", bytes,
                      is_on_device ? "the simulated GPU's" : "pinned and managed memory");
    if (!is_on_device)
        return REFUSE(runtime, STATUS_OUT_OF_MEMORY,
                      "cannot allocate %lu bytes: pinned and managed memory have %lu GiB in all",
                      bytes, HOST_HEAP_BYTES >> 30);
    return REFUSE(runtime, STATUS_OUT_OF_MEMORY, "cannot allocate %lu bytes: the %s has %lu free",
                  bytes, device->info.name, device->free_bytes(device));
}

Status allocation_create(Runtime *runtime, uint64_t bytes, HdMemoryKind kind, uint32_t flags,
                         HdAddress *address) {
    HdDevice *device = runtime->device;
    *address = 0;
    if (runtime->memory.has_freed_soon && bytes > device->free_bytes(device)) {
        TRY(wait_for_device(runtime));
        release_earlier(runtime);
    }
    *address = device->allocate(device, bytes, kind, NULL);
    if (!*address) return refuse_bytes(runtime, bytes, kind);
    *ORDERED_ADD(runtime->device_arena, &runtime->memory.allocations, *address, Allocation) =
        (Allocation){*address,
                     bytes,
                     kind,
                     flags,
                     ++runtime->history.allocation_count,
                     runtime->settings.check_all ? call_site_here() : (CallSite){{NULL}},
                     .context = runtime->context};
    runtime->memory.is_shared_with_host |= kind != HD_MEMORY_DEVICE;
    return STATUS_OK;
}

Status allocation_find(Runtime *runtime, HdAddress start, const Allocation **allocation) {
    *allocation = ordered_find(&runtime->memory.allocations, start);
    if (*allocation) return STATUS_OK;
    return REFUSE_VALUE(
        runtime, "no allocation starts at %#lx: it was freed already, or is not from CUDA", start);
}

static void report_buffer(Runtime *runtime, const Allocation *allocation) {
    char name[32];
    snprintf(name, sizeof name, "allocation %lu", allocation->number);
    reporting_hash(runtime, name, allocation->address, allocation->bytes);
}

static void forget(Runtime *runtime, const Allocation *allocation) {
    MemoryHistory *history = &runtime->history;
    memory_pool_note_free(runtime, allocation);
    history->freed[history->free_count++ % REMEMBERED_ALLOCATIONS] = *allocation;
    ordered_remove(&runtime->memory.allocations, allocation->address);
}

void memory_hand_back(Runtime *runtime, HdAddress address) {
    if (runtime->device->release_later)
        runtime->device->release_later(runtime->device, address);
    else
        VECTOR_PUSH(runtime->device_arena, runtime->memory.unreleased, address);
}

Status allocation_free(Runtime *runtime, const Allocation *allocation) {
    // Other threads make calls during the wait, and must find it gone.
    Allocation freed = *allocation;
    forget(runtime, allocation);
    TRY(wait_for_device(runtime));
    if (runtime->settings.hash_buffers) report_buffer(runtime, &freed);
    memory_hand_back(runtime, freed.address);
    release_earlier(runtime);
    return STATUS_OK;
}

Status allocation_free_at(Runtime *runtime, HdAddress address) {
    const Allocation *allocation;
    TRY(allocation_find(runtime, address, &allocation));
    return allocation_free(runtime, allocation);
}

Status allocation_free_soon(Runtime *runtime, const Allocation *allocation, bool has_results) {
    bool needs_contents = (has_results && runtime->settings.hash_buffers) || runtime->settings.diff;
    if (needs_contents || runtime->memory.unreleased.count >= MOST_UNRELEASED)
        return allocation_free(runtime, allocation);
    runtime->memory.has_freed_soon = true;
    memory_hand_back(runtime, allocation->address);
    forget(runtime, allocation);
    return STATUS_OK;
}

void memory_forget(Runtime *runtime) {
    ORDERED_EACH (Allocation, allocation, &runtime->memory.allocations) forget(runtime, allocation);
}

Place memory_locate(Runtime *runtime, uintptr_t address) {
    static const PlaceKind kinds[] = {[HD_MEMORY_DEVICE] = PLACE_DEVICE,
                                      [HD_MEMORY_PINNED] = PLACE_PINNED,
                                      [HD_MEMORY_MANAGED] = PLACE_MANAGED,
                                      [HD_MEMORY_SCRATCH] = PLACE_DEVICE};
    Place place = {PLACE_PAGEABLE, .address = address};
    HdAllocation found;
    if (memory_locate_registered(runtime, address, &place)) return place;
    if (!address || !runtime->device->find(runtime->device, address, &found)) return place;
    // Only the program's allocations have no name. One that it has freed may linger on the device.
    if (!found.name && !ordered_find(&runtime->memory.allocations, found.address)) return place;
    return (Place){kinds[found.kind], false, address, found.address, found.bytes};
}

uint32_t memory_flags(Runtime *runtime, Place place) {
    const Registration *range = ordered_find(&runtime->memory.registrations, place.start);
    const Allocation *allocation = ordered_find(&runtime->memory.allocations, place.start);
    return range ? range->flags : allocation ? allocation->flags : 0;
}

Status memory_require_managed(Runtime *runtime, uintptr_t address, uint64_t bytes) {
    Place place = memory_locate(runtime, address);
    if (place.kind == PLACE_MANAGED && bytes && bytes <= place.start + place.bytes - address)
        return STATUS_OK;
    return REFUSE_VALUE(runtime, "the %lu bytes at %#lx are not a range of managed memory", bytes,
                        address);
}

Status memory_prefetch(Runtime *runtime, uintptr_t address, uint64_t bytes, bool to_device,
                       Handle stream) {
    Stream *found;
    TRY(stream_find_running(runtime, stream, &found));
    TRY(memory_require_managed(runtime, address, bytes));
    runtime->device->prefetch(runtime->device, stream_admit_work(runtime, found), address, bytes,
                              to_device ? HD_HOST_TO_DEVICE : HD_DEVICE_TO_HOST);
    return STATUS_OK;
}

static bool holds(const Allocation *allocation, uintptr_t address) {
    return allocation && address - allocation->address < allocation->bytes;
}

bool memory_explain_host_access(const Runtime *runtime, uintptr_t address, char *text,
                                size_t size) {
    const MemoryHistory *history = &runtime->history;
    const Allocation *found = ordered_floor(&runtime->memory.allocations, address);
    bool is_live = holds(found, address);
    for (uint64_t age = 1; age <= REMEMBERED_ALLOCATIONS && !holds(found, address); age++)
        found = &history->freed[(history->free_count - age) % REMEMBERED_ALLOCATIONS];
    if (!holds(found, address)) return false;
    snprintf(text, size, "which is in allocation %lu of %lu bytes: %s", found->number, found->bytes,
             is_live ? "that is device memory, so copy it with cudaMemcpy first"
                     : "that has been freed");
    return !is_live || found->kind == HD_MEMORY_DEVICE;
}

void memory_report_buffers(Runtime *runtime) {
    Arena *scratch = arena_child(runtime->device_arena);
    OrderedMap by_number = {0};
    ORDERED_EACH (Allocation, allocation, &runtime->memory.allocations)
        *ORDERED_ADD(scratch, &by_number, allocation->number, Allocation) = *allocation;
    ORDERED_EACH (Allocation, allocation, &by_number) report_buffer(runtime, allocation);
    arena_destroy(scratch);
}
