// Putting faults into words.
#include <stdio.h>

#include "base/demangle.h"
#include "sim/chip/chip.h"
#include "sim/exec/strays.h"

enum { NULL_PAGE_BYTES = 65536 };

const char *place_text(Arena *arena, const HdKernel *kernel, uint32_t pc) {
    pc = MIN(pc, kernel->code->code.count - 1);
    return arena_format(arena, "%s:%u", kernel_file(kernel, pc), kernel->code->origins[pc].line);
}

const char *thread_text(Arena *arena, const Grid *grid, uint64_t block, uint32_t thread) {
    HdDim outer = unflatten(block, grid->launch.grid),
          inner = unflatten(thread, grid->launch.block);
    if (grid->kernel->fibers)
        return arena_format(arena, "block (%u,%u,%u), weft %u, fiber %u", outer.x, outer.y, outer.z,
                            thread / WARP_SIZE, thread % WARP_SIZE);
    return arena_format(arena, "block (%u,%u,%u), thread (%u,%u,%u)", outer.x, outer.y, outer.z,
                        inner.x, inner.y, inner.z);
}

const char *kernel_text(Arena *arena, const Grid *grid) {
    const char *coroutine = grid->launch.note.coroutine;
    return demangle_bare(arena, coroutine ? coroutine : grid->kernel->function->name);
}

static const char *allocation_text(Arena *arena, const HdAllocation *allocation) {
    if (allocation->name)
        return arena_format(arena, "%s (%lu bytes at 0x%lx)",
                            demangle_bare(arena, allocation->name), allocation->bytes,
                            allocation->address);
    return arena_format(arena, "an allocation of %lu bytes at 0x%lx", allocation->bytes,
                        allocation->address);
}

const char *address_text(Arena *arena, const Memory *memory, HdAddress address) {
    if (address < NULL_PAGE_BYTES) return "a null pointer, or one just above it";
    static const char *const restricted[] = {
        [RIGHTS_READ] = "in memory that cuMemSetAccess has made read-only",
        [RIGHTS_UNGRANTED] = "in mapped memory to which cuMemSetAccess has given no access",
        [RIGHTS_UNMAPPED] = "in a reserved range, where no memory is mapped",
        [RIGHTS_UNALLOCATED] = "in memory of a graph's that has been freed, or not yet allocated"};
    Rights rights = memory_rights(memory, address);
    if (rights != RIGHTS_ALL) return restricted[rights];
    const HeapBlock *block = memory_find(memory, address);
    for (uint32_t i = 0; !block && i < MIN(memory->free_count, REMEMBERED_FREES); i++)
        if (address - memory->freed[i].address < memory->freed[i].bytes)
            return arena_format(arena, "within %s, which has been freed",
                                allocation_text(arena, &memory->freed[i]));
    bool is_just_below = DEVICE_HEAP_BASE - address <= UINT32_MAX;
    const Heap *heap = memory_heap(memory, is_just_below ? DEVICE_HEAP_BASE : address);
    if (!heap)
        return "not device memory: a host pointer, or a wild one. Pass the kernel memory from "
               "cudaMalloc";
    block = heap_nearest(heap, address);
    if (!block) return "in no allocation";
    const HdAllocation *nearest = &block->allocation;
    const char *text = allocation_text(arena, nearest);
    if (address < nearest->address)
        return arena_format(arena, "%lu bytes before %s", nearest->address - address, text);
    uint64_t offset = address - nearest->address;
    if (offset < nearest->bytes) return arena_format(arena, "at byte %lu of %s", offset, text);
    return arena_format(arena, "%lu bytes past the end of %s", offset - nearest->bytes, text);
}

HdFault fault_at(HdFault fault, const Grid *grid, uint32_t pc, uint64_t block, uint32_t thread) {
    pc = MIN(pc, grid->kernel->code->code.count - 1);
    fault.kernel = grid->kernel->function->name;
    fault.file = kernel_file(grid->kernel, pc);
    fault.line = grid->kernel->code->origins[pc].line;
    fault.block = unflatten(block, grid->launch.grid);
    fault.thread = unflatten(thread, grid->launch.block);
    return fault;
}

void chip_stop_with(Chip *chip, const HdFault *fault) {
    chip->fault = chip->device->fault = fault->kind;
    chip->fault_error.kind = HD_ERROR_FAULT;
    snprintf(chip->fault_error.message, sizeof chip->fault_error.message, "%s", fault->message);
    const HdListener *listener = &chip->options.listener;
    if (listener->faulted) listener->faulted(listener->context, fault);
}

const char *where_text(const Chip *chip, const Grid *grid, const Fault *fault) {
    Arena *arena = grid->arena;
    int32_t offset = (int32_t)fault->address;
    switch (fault->space) {
    case SPACE_GLOBAL:
        return arena_format(arena, "address 0x%lx is %s", fault->address,
                            address_text(arena, &chip->memory, fault->address));
    case SPACE_SHARED:
        return arena_format(
            arena, "it is at byte %d, and the block has %u bytes of shared memory%s", offset,
            grid->shared_bytes,
            grid->shared_bytes ? "" : "; an extern array needs a size in the launch");
    case SPACE_LOCAL:
        return arena_format(arena, "it is at byte %d, and the thread has %u bytes of local memory",
                            offset, grid->kernel->code->local_bytes);
    case SPACE_CONST:
        return arena_format(arena,
                            "it is at byte %d, and the program has %u bytes of constant memory",
                            offset, grid->kernel->module->layout.bank_bytes);
    default:
        return arena_format(arena, "it is at byte %d, and the launch has %u bytes of arguments",
                            offset, grid->launch.argument_bytes);
    }
}

const char *access_text(const Grid *grid, const Fault *fault) {
    static const char *const spaces[SPACE_COUNT] = {"",      "global",   "shared",
                                                    "local", "constant", "parameter"};
    const Step *step = &grid->kernel->steps[fault->pc];
    const char *size = step->access_bytes
                           ? arena_format(grid->arena, "of %u byte%s", step->access_bytes,
                                          step->access_bytes == 1 ? "" : "s")
                           : "by a bulk copy";
    return arena_format(grid->arena, "%s %s %s %s",
                        fault->kind == HD_FAULT_MISALIGNED ? "misaligned" : "out-of-bounds",
                        spaces[fault->space], access_name(step->inst.form, fault->space), size);
}

void chip_stop_at_thread(Chip *chip, HdFaultKind kind, const Grid *grid, uint32_t pc,
                         uint64_t block, uint32_t thread, const char *what, const char *more) {
    Arena *arena = grid->arena;
    const char *message =
        arena_format(arena, "%s: %s\n  in %s, %s%s", place_text(arena, grid->kernel, pc), what,
                     kernel_text(arena, grid), thread_text(arena, grid, block, thread), more);
    HdFault fault = fault_at((HdFault){kind, .message = message}, grid, pc, block, thread);
    chip_stop_with(chip, &fault);
}

static bool lacks_workspace(const Grid *grid) {
    VECTOR_EACH (constant, grid->kernel->code->constants)
        if (constant->kind == CONSTANT_SPECIAL && constant->value == SPECIAL_WORKSPACE_LOW)
            return !grid->workspace;
    return false;
}

void chip_stop_at_fault(Chip *chip, const Sm *sm) {
    const Fault *fault = &sm->fault.warp->exec.fault;
    const Warp *warp = &sm->fault.warp->exec;
    const Grid *grid = warp->grid;
    Arena *arena = grid->arena;
    uint64_t block = warp->block->number;
    uint32_t thread = warp_thread(warp, fault->lane);
    const char *what = fault->detail, *more = "";
    if (fault->kind == HD_FAULT_STACK) {
        what = "the call stack overflowed, or a local array was overrun";
        more = arena_format(arena,
                            "\n  a thread has %u bytes of stack; cudaLimitStackSize or --set "
                            "sm.stack_bytes=N gives it more",
                            chip->model->stack_bytes);
    } else if (fault->kind == HD_FAULT_TRAP && lacks_workspace(grid)) {
        more = "\n  grid.sync() needs a launch by cudaLaunchCooperativeKernel";
    } else if (!what) {
        what = access_text(grid, fault);
        bool may_pass = fault_is_stray(&chip->memory, warp) &&
                        warp->steps[fault->pc].access_kind == ACCESS_LOAD;
        more = arena_format(arena, "\n  %s%s", where_text(chip, grid, fault),
                            may_pass ? "\n  a GPU may let this pass, and --check none does" : "");
    }
    chip_stop_at_thread(chip, fault->kind, grid, fault->pc, block, thread, what, more);
}

void chip_stop_at_policy(Chip *chip) {
    HdFault fault = {HD_FAULT_TRAP, .message = chip->policy_host.message};
    fault = fault_at(fault, chip->grids.items[0], 0, 0, 0);
    chip_stop_with(chip, &fault);
}
