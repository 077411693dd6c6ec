#pragma once

#include <heddle/coro.h>

enum { TRAIL = 5 };

typedef struct {
    unsigned sum;
    double weight;
} Walk;

__host__ __device__ unsigned settle(unsigned value);
__host__ __device__ Walk walk(unsigned seed, unsigned *trail, unsigned &visits);
