// The contents of device memory.
#pragma once

#include "device/heap.h"
#include "sim/exec/pages.h"
#include "sim/exec/restrictions.h"

typedef struct {
    uint8_t *bytes; // in whole lines
    // For the checks, a flag for each byte, which is 1 once it is written; NULL where the host
    // can write. A byte is also written if its page's flag is set, which spares the host the flags
    // of a large fill.
    uint8_t *written, *written_pages;
    Pages *pages;      // of managed memory, for which `bytes` is a mapping apart from the host's
    bool is_borrowed;  // `bytes` is not the device's to free
    uintptr_t lent_at; // its key in Memory.borrowed, or 0
    uint32_t serial;
    const char *file; // and line of the device's call of malloc, if that made it
    uint32_t line;
    uint8_t *marks;              // see sim/exec/marks.h; NULL until a launch is sampled
    _Atomic uint64_t touched_in; // the last era in which a kernel used it, or the host wrote it
    uint64_t hashed_in, hash[2]; // see sim/sampling/repeats.c
} Backing;

enum { MARKS_PER_LINE = 8, REMEMBERED_FREES = 256, WRITTEN_PAGE_BYTES = 1 << 16 };

typedef struct {
    Heap heaps[HEAP_COUNT];
    Arena *arena;
    OrderedMap borrowed; // by the host's address, the device's
    Restrictions restrictions;
    uint64_t capacity;
    uint64_t malloc_room; // what is left of the heap that kernels allocate from
    bool tracks_writes;
    bool host_has_refused;   // the latest allocation, for which the device had room
    bool is_sampled;         // so that not all stores set the flags of a Backing
    bool atomics_initialise; // some could, as an exchange does; a sum on junk stays junk
    // For each serial modulo 64, that below which an allocation may have had such a store.
    uint32_t unchecked_below[64];
    uint32_t allocation_count, free_count;
    uint64_t page_changes; // the times that an allocation has got its last page, or lost its first
    uint64_t era;          // nothing that was looked up in one may be remembered in the next
    bool is_marking;       // the lines that kernels touch
    Page *_Atomic claimed; // see Pages
    uint64_t host_writes;  // copies, fills and kernels' changes to the host's memory so far
    HdAllocation freed[REMEMBERED_FREES]; // a ring, for messages
} Memory;

void memory_open(Memory *memory, Arena *arena, uint64_t capacity, bool tracks_writes);
void memory_close(Memory *memory);

// New memory holds zeros. Returns 0 when there is no room.
HdAddress memory_allocate(Memory *memory, HeapName name, uint64_t bytes, HdMemoryKind kind,
                          const char *label);
// An address for the program's own memory, at the same place in a line. The block starts that line.
HdAddress memory_borrow(Memory *memory, uint8_t *host, uint64_t bytes, const char *label);
// Notes where the host has a block's bytes. Returns the address of the first.
HdAddress memory_note_lender(Memory *memory, const HeapBlock *block, uintptr_t host);
// Kernels may also reach borrowed memory by the host's address. Any other is returned as it is.
HdAddress memory_translate(const Memory *memory, HdAddress address);
bool memory_release(Memory *memory, HdAddress address);
uint64_t memory_free_bytes(const Memory *memory);

void memory_set_rights(Memory *memory, Stretch stretch);
// An address that is in no allocation has them all.
Rights memory_rights(const Memory *memory, HdAddress address);

// The heap whose range holds the address, or NULL.
const Heap *memory_heap(const Memory *memory, HdAddress address);
const HeapBlock *memory_find(const Memory *memory, HdAddress address);

// The host's view of a range, or NULL unless it lies within one allocation.
uint8_t *memory_view(const Memory *memory, HdAddress address, uint64_t bytes);

// Begins or ends the marking of lines. An allocation that is made meanwhile needs another call.
void memory_mark(Memory *memory, bool is_marking);

// Fills a range of one allocation with copies of a word. A large range of zeros gives its host
// memory back.
void memory_fill(const Memory *memory, HdAddress address, uint32_t word, uint64_t bytes);

// Notes that the allocation which holds the address is used in this era, and returns it, or NULL.
const HeapBlock *memory_touch(const Memory *memory, HdAddress address);

// Follows every copy and fill into a range. For --check init, the range now holds what `source`
// does: 0 stands for the host.
void memory_note_written(Memory *memory, HdAddress address, uint64_t bytes, HdAddress source);

// Whether there is any pinned, managed or borrowed memory.
static inline bool memory_is_shared_with_host(const Memory *memory) {
    return memory->heaps[HEAP_HOST].used_bytes || memory->heaps[HEAP_PACKED].used_bytes;
}

// Follows stores that set no flags. `allocations` has a bit for each serial modulo 64.
static inline void memory_note_unchecked(Memory *memory, uint64_t allocations) {
    for (; allocations; allocations &= allocations - 1)
        memory->unchecked_below[__builtin_ctzll(allocations)] = memory->allocation_count;
}

// Whether the allocation's flags tell which of its bytes have been written.
static inline bool memory_knows_writes(const Memory *memory, const Backing *backing) {
    return backing->written && backing->serial >= memory->unchecked_below[backing->serial % 64];
}
