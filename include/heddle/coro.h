// Suspend marks. A kernel that holds one is a coroutine: Heddle splits it there, and the chosen
// scheduler decides when and beside which other threads each instance continues.
#pragma once

#if defined(__HEDDLE__) && defined(__CUDACC__)

#ifdef __clang__
// Without these, unrolling would copy a mark and tail merging would join two.
#define HD_MARK_ATTRIBUTES __attribute__((noduplicate, nomerge))
#else
#define HD_MARK_ATTRIBUTES
#endif

extern "C" __device__ HD_MARK_ATTRIBUTES void __heddle_suspend(const char *label);
extern "C" __device__ HD_MARK_ATTRIBUTES void __heddle_hint(unsigned hint, unsigned count);

// `label` is a string literal, and names the subroutine that starts here.
#define HD_SUSPEND(label) __heddle_suspend("" label)

// A mark at which schedulers also group instances by `hint`, which should be below the constant
// `count`. It changes no result.
#define HD_SUSPEND_SORTED(label, hint, count) (__heddle_hint(hint, count), HD_SUSPEND(label))

#else

// Compiled outside Heddle, the file is an ordinary CUDA program.
#define HD_SUSPEND(label) ((void)0)
#define HD_SUSPEND_SORTED(label, hint, count) ((void)(hint))

#endif
