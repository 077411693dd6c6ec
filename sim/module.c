// Placing a module's variables in memory.
#include <string.h>

#include "base/error.h"
#include "sim/kernel.h"

enum { CONSTANT_MEMORY_BYTES = 65536 };

static HdAddress variable_address(const HdModule *module, uint32_t index) {
    bool is_constant = module->ir->variables.items[index].space == SPACE_CONST;
    return module->addresses[index] + (is_constant ? module->bank : 0);
}

static HdAddress allocate_variable(Memory *memory, uint64_t bytes, bool is_managed,
                                   const char *name) {
    HdAddress address = is_managed
                            ? memory_allocate(memory, HEAP_HOST, bytes, HD_MEMORY_MANAGED, name)
                            : memory_allocate(memory, HEAP_INTERNAL, bytes, HD_MEMORY_DEVICE, name);
    if (!address) fail_input("%s needs %lu bytes, more than the device has free", name, bytes);
    memory_note_written(memory, address, bytes, 0);
    return address;
}

static void place_variable(HdModule *module, Memory *memory, uint32_t index) {
    const IrVariable *variable = &module->ir->variables.items[index];
    if (variable->space == SPACE_GLOBAL)
        module->addresses[index] =
            allocate_variable(memory, variable->size, variable->is_managed, variable->name);
    if (variable->space != SPACE_CONST) return;
    if (module->bank)
        fail_input("%s: code that is linked to a kernel cannot add constant memory",
                   variable->name);
    uint64_t offset = round_up(module->bank_bytes, MAX(variable->alignment, 1));
    if (offset + variable->size > CONSTANT_MEMORY_BYTES)
        fail_input("%s does not fit in the %d bytes of constant memory", variable->name,
                   CONSTANT_MEMORY_BYTES);
    module->addresses[index] = offset;
    module->bank_bytes = (uint32_t)(offset + variable->size);
}

static uint64_t relocated(const HdModule *module, const IrRelocation *relocation) {
    Operand target = relocation->target;
    if (target.kind == OPERAND_FUNCTION) return FUNCTION_BASE + target.index;
    Space space = module->ir->variables.items[target.index].space;
    uint64_t window = relocation->generic && space != SPACE_GLOBAL ? WINDOW_OF(space) : 0;
    return (window << 32) + module->addresses[target.index] + target.value;
}

static void initialise_variable(const HdModule *module, const Memory *memory, uint32_t index) {
    const IrVariable *variable = &module->ir->variables.items[index];
    if (variable->space == SPACE_SHARED || variable->size == 0) return;
    uint8_t *bytes = memory_view(memory, variable_address(module, index), variable->size);
    if (variable->initial) memcpy(bytes, variable->initial, variable->size);
    VECTOR_EACH (relocation, variable->relocations) {
        uint64_t address = relocated(module, relocation);
        memcpy(bytes + relocation->offset, &address, sizeof address);
    }
}

HdModule *module_load(Arena *arena, Memory *memory, const IrModule *ir, const HdModule *parent) {
    HdModule *module = ARENA_NEW(arena, HdModule, 1);
    module->ir = ir;
    module->addresses = ARENA_NEW(arena, uint64_t, ir->variables.count);
    uint32_t inherited = parent ? parent->ir->variables.count : 0;
    if (parent) {
        ENSURE(inherited <= ir->variables.count);
        memcpy(module->addresses, parent->addresses, inherited * sizeof *module->addresses);
        module->bank = parent->bank;
        module->bank_bytes = parent->bank_bytes;
    }
    for (uint32_t i = inherited; i < ir->variables.count; i++) place_variable(module, memory, i);
    if (module->bank_bytes && !module->bank)
        module->bank = allocate_variable(memory, module->bank_bytes, false, "constant memory");
    for (uint32_t i = inherited; i < ir->variables.count; i++)
        initialise_variable(module, memory, i);
    return module;
}

bool module_variable(const HdModule *module, const char *name, HdAllocation *found) {
    uint32_t index = ir_find_variable(module->ir, name);
    if (index == NONE || module->ir->variables.items[index].space == SPACE_SHARED) return false;
    const IrVariable *variable = &module->ir->variables.items[index];
    *found =
        (HdAllocation){variable_address(module, index), variable->size,
                       variable->is_managed ? HD_MEMORY_MANAGED : HD_MEMORY_DEVICE, variable->name};
    return true;
}
