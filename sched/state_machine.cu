// The state machine: one thread for each instance, which loops on a switch over its token.
#include "heddle/hooks.h"

extern "C" __global__ void heddle_state_machine(unsigned count) {
    unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id >= count) return;
    unsigned token = hd_start(id, hd_thread_frame());
    while (token) token = hd_resume(token, hd_thread_frame());
}
