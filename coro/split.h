// The stages of coro_split, each in a file of its own, and what they hand to each other.
#pragma once

#include "coro/marks.h"
#include "isa/flow.h"

typedef struct {
    Coroutine *coroutine;
    IrModule *module;
    IrFunction *body;
    Arena *scratch;
    SiteVector sites;
    const Bitset *scopes; // from scopes_analyse
    uint32_t *site_of;    // for each subroutine but the entry
    struct Graph *graph;
} Split;

// The words that one vector access moves, and those that memory moves at a time.
enum { CHUNK_WORDS = 4, SECTOR_WORDS = 8 };

// Whether the value of this special register belongs to the instance, and follows from its id.
bool follows_from_id(const Inst *inst);

// Whether the instruction reads such a register, or takes the address of a home.
bool needs_id(const Coroutine *coroutine, const Inst *inst);

// Whether running it again, in any thread, gives the same results from the same sources.
bool can_recompute(const Inst *inst);

// Inlines what must be in the kernel itself, and refuses what a coroutine cannot hold.
void admit_kernel(IrModule *module, uint32_t kernel);

// Reads each mark's hint, fields and pass, and numbers the tokens.
void read_notes(const Split *split);

// Finds the exported words in the finished frame.
void locate_exports(const Split *split);

// Defines, after each mark, the live registers that are undefined on every path to it.
void drop_undefined_values(Split *split);

// Gives one definition to each register that is set to the same invariant in several places.
void merge_invariants(Split *split);

// Puts code after each mark that computes again the values that are cheaper to compute than to
// save.
void recompute_values(Split *split);

// Where the body's registers may point among its slots.
typedef struct {
    Bitset *targets; // for each register
    // For each register, SPACE_LOCAL or SPACE_GENERIC if it always holds such an address within its
    // one target, and otherwise SPACE_COUNT.
    uint8_t *space;
    Bitset escaped; // slots whose address goes where it cannot be followed
} Pointers;

Pointers pointers_trace(const Split *split);

// Adds the slots that a load, store or atomic may reach through traced pointers.
void pointers_accessed(const Pointers *pointers, const Inst *inst, Bitset slots);

// Whether a slot may hold something while an instance waits for this subroutine.
bool slot_in_scope(const Split *split, uint32_t slot, uint32_t subroutine);

// Gives homes to the objects that need them, and makes every other pointer that crosses a mark
// cross it as an offset.
void place_objects(Split *split);

// For each register, the low bits that may be set at some mark, as a power of two.
uint8_t *find_widths(const Split *split);

// Finds the fields, the edges and their sets.
void build_graph(Split *split);

// Gives each field its place, and completes the sets for fields that share a word.
void lay_out_frame(Split *split);

// Computes every `loads` from the stores.
void find_loads(Split *split);

// The blocks that a subroutine may run, up to and including those that end at marks.
Bitset subroutine_blocks(Arena *arena, const Coroutine *coroutine, uint32_t subroutine);

// The subroutine whose mark ends this block, or NONE.
uint32_t subroutine_after(const Coroutine *coroutine, uint32_t block);

// Inserts instructions at the start of a block, or before its terminator.
void prepend_insts(IrModule *module, IrBlock *block, const InstVector *insts);
void insert_before_terminator(IrModule *module, IrBlock *block, const InstVector *insts);
