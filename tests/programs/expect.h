// What the test programs share. Each prints "ok", or else the checks that failed.
#pragma once

#include <stdio.h>

static int failures;

#define EXPECT(condition)                                                                          \
    ((condition) ? (void)0 : (void)(failures++, printf("line %d: %s\n", __LINE__, #condition)))

static inline int verdict(void) {
    EXPECT(cudaGetLastError() == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess);
    if (failures == 0) puts("ok");
    return failures != 0;
}

template <class Item> static Item *managed_array(size_t count) {
    Item *items;
    cudaMallocManaged(&items, count * sizeof(Item));
    cudaMemset(items, 0, count * sizeof(Item));
    cudaDeviceSynchronize();
    return items;
}
