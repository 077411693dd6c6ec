// Services run between quanta, in order of SM and warp, so their output and addresses are the same
// in every run.
#include <string.h>

#include "sim/exec/printing.h"

static uint64_t wide_argument(const Caller *caller, const MachineInst *inst, uint32_t word) {
    return (uint64_t)warp_source(caller->warp, inst, word + 1)[caller->lane] << 32 |
           warp_source(caller->warp, inst, word)[caller->lane];
}

static void refuse(const Caller *caller, HdFaultKind kind, const char *detail) {
    warp_fault(caller->warp, caller->lane, (Fault){.kind = kind, .detail = detail});
}

static const char malloc_name[] = "a block from device malloc";

// What a block takes of the heap's limit. An H100 hands out units of 80 bytes, with a header.
static uint64_t heap_share(uint64_t bytes) {
    return round_up(bytes + 16, 80);
}

HdAddress device_malloc(Memory *memory, const Warp *warp, uint64_t bytes) {
    if (bytes > memory->malloc_room || heap_share(bytes) > memory->malloc_room) return 0;
    HdAddress address =
        memory_allocate(memory, HEAP_INTERNAL, bytes, HD_MEMORY_DEVICE, malloc_name);
    // A heap may be as large as the device, and those addresses are only a tenth of that.
    if (!address)
        address = memory_allocate(memory, HEAP_DEVICE, bytes, HD_MEMORY_DEVICE, malloc_name);
    if (!address) return 0;
    memory->malloc_room -= heap_share(bytes);
    Backing *backing = memory_find(memory, address)->backing;
    backing->file = kernel_file(warp->grid->kernel, warp->pc);
    backing->line = warp->grid->kernel->code->origins[warp->pc].line;
    return address;
}

bool device_free(Memory *memory, HdAddress address) {
    const HeapBlock *block = memory_find(memory, address);
    // Modules' variables share the heap with these.
    if (!block || !block->allocation.name || strcmp(block->allocation.name, malloc_name) != 0)
        return false;
    uint64_t share = heap_share(block->allocation.bytes);
    if (!memory_release(memory, address)) return false;
    memory->malloc_room += share;
    return true;
}

static uint64_t call(const Caller *caller, const MachineInst *inst) {
    Memory *memory = caller->memory;
    uint64_t first = wide_argument(caller, inst, 0);
    switch (inst->form.mode) {
    case MODE_VPRINTF: return caller_print(caller, first, wide_argument(caller, inst, 2));
    case MODE_MALLOC: return device_malloc(memory, caller->warp, first);
    case MODE_FREE:
        if (first && !device_free(memory, first))
            refuse(caller, HD_FAULT_ADDRESS,
                   "free of a pointer that device malloc did not return, or that was freed before");
        return 0;
    default:
        refuse(caller, HD_FAULT_ASSERT,
               arena_format(caller->warp->grid->arena, "assertion `%s` failed",
                            caller_text(caller, first)));
        return 0;
    }
}

Printed warp_serve(Warp *warp, Memory *memory, FILE *output) {
    const MachineInst *inst = &warp->steps[warp->pc].inst;
    Printed printed = {0};
    Caller caller = {.printed = &printed,
                     .memory = memory,
                     .output = output,
                     .warp = warp,
                     .scratch = arena_child(warp->grid->arena)};
    EACH_LANE (lane, warp_guarded(warp, inst, warp->mask)) {
        caller.lane = lane;
        uint64_t result = call(&caller, inst);
        if (warp->has_faulted) break;
        for (uint32_t word = 0; word < inst->result_count; word++)
            warp_result(warp, inst, word)[lane] = (uint32_t)(result >> 32 * word);
    }
    arena_destroy(caller.scratch);
    warp->pc++;
    return printed;
}
