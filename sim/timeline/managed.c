#include "sim/timeline/managed.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/numbers.h"

enum {
    REGION_BYTES = 2 << 20,
    MOST_WATCHED = 256, // allocations, since each costs a system call after the host's every fault
    MAP_ENTRIES = 1024,
};

// Some pages of one allocation.
typedef struct {
    Pages *pages;
    Page *first, *end;
} Span;

static Span span_at(const Managed *managed, HdAddress address, uint64_t bytes) {
    if (address < HOST_HEAP_BASE || !bytes) return (Span){0};
    const HeapBlock *block = memory_find(managed->memory, address);
    Pages *pages = block ? ((const Backing *)block->backing)->pages : NULL;
    if (!pages) return (Span){0};
    return (Span){pages, page_at(pages, address), page_at(pages, address + bytes - 1) + 1};
}

// A stretch of the system's page map, which has an entry for each of the host's own pages.
typedef struct {
    uint64_t first, count;
    uint64_t entries[MAP_ENTRIES];
} MapWindow;

// Without the map, the host seems to use nothing.
static bool host_has_used(Managed *managed, MapWindow *window, const Pages *pages,
                          const Page *page) {
    const uint64_t present = UINT64_C(1) << 63, size = (uint64_t)getpagesize();
    uint64_t first = page->address / size, end = divide_up(page->address + page->bytes, size);
    if (first < window->first || end > window->first + window->count) {
        if (!managed->page_map)
            managed->page_map = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
        const Page *last = &pages->each[pages->count - 1];
        window->first = first;
        window->count = MIN(divide_up(last->address + last->bytes, size) - first, MAP_ENTRIES);
        size_t bytes = window->count * sizeof(uint64_t);
        if (pread(managed->page_map, window->entries, bytes, (off_t)(first * sizeof(uint64_t))) !=
            (ssize_t)bytes)
            memset(window->entries, 0, bytes);
    }
    for (uint64_t i = first; i < end; i++)
        if (window->entries[i - window->first] & present) return true;
    return false;
}

void managed_close(Managed *managed) {
    if (managed->page_map > 0) close(managed->page_map);
}

static bool is_advised(const Page *page, HdAdvice advice) {
    return page->advice >> advice & 1;
}

// Returns whether the page had contents to bring.
static bool arrive(Managed *managed, MapWindow *window, Pages *pages, Page *page, uint64_t serial) {
    bool has_contents = !page->is_fresh || host_has_used(managed, window, pages, page);
    page->claim = PAGE_ON_DEVICE;
    page->is_fresh = false;
    *pages->changes += --pages->absent == 0;
    if (!is_advised(page, HD_ADVICE_READ_MOSTLY))
        VECTOR_PUSH(managed->arena, managed->arrivals, (Move){page->address, serial});
    return has_contents;
}

static void depart(Pages *pages, Page *page) {
    page->is_watched = false;
    if (page->claim != PAGE_ON_DEVICE) return;
    page->claim = PAGE_UNCLAIMED;
    *pages->changes += pages->absent++ == 0;
}

// For pages in order of address.
static void count_region(Migration *migration, uint64_t *latest, const Page *page) {
    migration->regions += page->address / REGION_BYTES != *latest;
    *latest = page->address / REGION_BYTES;
}

static int compare_pages(const void *a, const void *b) {
    HdAddress first = (*(Page *const *)a)->address, second = (*(Page *const *)b)->address;
    return (first > second) - (first < second);
}

static void sort_pages(Managed *managed) {
    if (managed->sorted.count)
        qsort(managed->sorted.items, managed->sorted.count, sizeof(Page *), compare_pages);
}

// Moves a launch's pages from the list of claims to `sorted`.
static void take_claims(Managed *managed, uint64_t launch) {
    Page *kept = NULL;
    managed->sorted.count = 0;
    for (Page *page = managed->memory->claimed, *next; page; page = next) {
        next = page->next_claimed;
        if (page->claim == launch + 1) {
            VECTOR_PUSH(managed->arena, managed->sorted, page);
        } else {
            page->next_claimed = kept;
            kept = page;
        }
    }
    managed->memory->claimed = kept;
    sort_pages(managed);
}

Migration managed_device_faults(Managed *managed, uint64_t launch, uint64_t serial) {
    Migration faults = {0};
    if (!managed->memory->claimed) return faults;
    take_claims(managed, launch);
    MapWindow window = {0};
    uint64_t region = 0;
    VECTOR_EACH (each, managed->sorted) {
        Page *page = *each;
        if (is_advised(page, HD_ADVICE_KEEP_AT_HOST)) {
            page->claim = PAGE_UNCLAIMED;
            faults.remote_bytes += page->bytes;
            continue;
        }
        Pages *pages = span_at(managed, page->address, 1).pages;
        *(arrive(managed, &window, pages, page, serial) ? &faults.bytes : &faults.fresh_bytes) +=
            page->bytes;
        count_region(&faults, &region, page);
    }
    return faults;
}

// Adds the watched pages that the host has used to `sorted`. Returns whether others are left.
static bool find_used(Managed *managed, MapWindow *window, Pages *pages) {
    pages->is_watched = false;
    for (Page *page = pages->each; page < pages->each + pages->count; page++) {
        if (page->is_watched && host_has_used(managed, window, pages, page)) {
            page->is_watched = false;
            VECTOR_PUSH(managed->arena, managed->sorted, page);
        }
        pages->is_watched |= page->is_watched;
    }
    return pages->is_watched;
}

Migration managed_host_faults(Managed *managed, uint64_t serial) {
    Migration faults = {0};
    if (!managed->watched.count) return faults;
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    if (usage.ru_minflt + usage.ru_majflt == managed->host_faults) return faults;
    managed->host_faults = usage.ru_minflt + usage.ru_majflt;

    MapWindow window = {0};
    uint32_t kept = 0;
    managed->sorted.count = 0;
    VECTOR_EACH (address, managed->watched) {
        Pages *pages = span_at(managed, *address, 1).pages;
        if (pages && find_used(managed, &window, pages)) managed->watched.items[kept++] = *address;
    }
    managed->watched.count = kept;
    sort_pages(managed);
    uint64_t region = 0;
    VECTOR_EACH (page, managed->sorted) {
        VECTOR_PUSH(managed->arena, managed->departures, (Move){(*page)->address, serial});
        faults.bytes += (*page)->bytes;
        count_region(&faults, &region, *page);
    }
    return faults;
}

void managed_catch_up(Managed *managed, uint64_t serial) {
    Moves *moves = &managed->departures;
    uint32_t done = 0;
    for (; done < moves->count && moves->items[done].serial < serial; done++) {
        Span span = span_at(managed, moves->items[done].address, 1);
        if (span.pages) depart(span.pages, span.first);
    }
    VECTOR_DROP_FRONT(*moves, done);
}

static void watch(Managed *managed, Pages *pages, Page *page) {
    page->is_watched = true;
    if (pages->is_watched) return;
    pages->is_watched = true;
    if (managed->watched.count == MOST_WATCHED) {
        Pages *oldest = span_at(managed, managed->watched.items[0], 1).pages;
        if (oldest) oldest->is_watched = false;
        VECTOR_DROP_FRONT(managed->watched, 1);
    }
    VECTOR_PUSH(managed->arena, managed->watched, pages->each->address);
}

static void drop_from_host(HdAddress start, HdAddress end) {
    if (end > start) madvise((void *)start, end - start, MADV_DONTNEED);
}

bool managed_is_used(Managed *managed, HdAddress address) {
    Span span = span_at(managed, address, 1);
    return span.pages && host_has_used(managed, &(MapWindow){0}, span.pages, span.first);
}

void managed_forget_use(Managed *managed, HdAddress address) {
    if (!managed_is_used(managed, address)) return;
    Page *page = span_at(managed, address, 1).first;
    page->is_fresh = false;
    drop_from_host(page->address, page->address + page->bytes);
}

void managed_show(Managed *managed, uint64_t serial) {
    HdAddress start = 0, end = 0;
    uint32_t kept = 0;
    VECTOR_EACH (move, managed->arrivals) {
        if (move->serial > serial) {
            managed->arrivals.items[kept++] = *move;
            continue;
        }
        Span span = span_at(managed, move->address, 1);
        if (!span.pages || span.first->claim != PAGE_ON_DEVICE) continue;
        watch(managed, span.pages, span.first);
        if (move->address != end) {
            drop_from_host(start, end);
            start = move->address;
        }
        end = move->address + span.first->bytes;
    }
    drop_from_host(start, end);
    managed->arrivals.count = kept;
}

uint64_t managed_move(Managed *managed, HdAddress address, uint64_t bytes, HdDirection direction,
                      uint64_t serial) {
    Span span = span_at(managed, address, bytes);
    if (!span.pages) return 0;
    MapWindow window = {0};
    uint64_t moved = 0;
    // A page that a running launch has claimed is left to that launch.
    for (Page *page = span.first; page < span.end; page++) {
        if (direction != HD_DEVICE_TO_HOST) {
            if (page->claim == PAGE_UNCLAIMED && arrive(managed, &window, span.pages, page, serial))
                moved += page->bytes;
        } else if (page->claim == PAGE_ON_DEVICE && !is_advised(page, HD_ADVICE_READ_MOSTLY)) {
            depart(span.pages, page);
            moved += page->bytes;
        }
    }
    return moved;
}

void managed_advise(Managed *managed, HdAddress address, uint64_t bytes, HdAdvice advice,
                    bool holds) {
    Span span = span_at(managed, address, bytes);
    for (Page *page = span.first; page != span.end; page++)
        page->advice = (uint8_t)((page->advice & ~(1U << advice)) | (unsigned)holds << advice);
}
