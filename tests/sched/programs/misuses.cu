// Each kernel misuses a mark's notes.
#include <heddle/coro.h>
#include <heddle/pass.h>

extern "C" __global__ void without_parameters(HdPass) {}

extern "C" __global__ void lost(unsigned n) {
    HD_SUSPEND_WITH("a", HD_PASS(absent));
}

extern "C" __global__ void unsuited(unsigned n) {
    HD_SUSPEND_WITH("a", HD_PASS(without_parameters));
}

extern "C" __global__ void unbounded(unsigned n) {
    HD_SUSPEND_SORTED("a", threadIdx.x, n);
}

struct Large {
    unsigned words[33];
};

extern "C" __global__ void oversized(Large *all) {
    Large large = *all;
    HD_SUSPEND_WITH("a", HD_FIELD(large));
    all[1] = large;
}
