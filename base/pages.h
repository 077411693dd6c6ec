// When to ask the host for huge pages.
#pragma once

enum {
    HUGE_PAGE_BYTES = 2 << 20,
    // Beyond this size, data may well be sparse, and huge pages would multiply its cost.
    LARGEST_DENSE_BYTES = 1 << 30,
};
