// Suspend marks. A kernel that holds one is a coroutine: Heddle splits it there, and the chosen
// scheduler decides when and beside which other threads each instance continues.
#pragma once

#if defined(__HEDDLE__) && defined(__CUDA_ARCH__)

#ifdef __clang__
// Without these, unrolling would copy a mark and tail merging would join two.
#define HD_MARK_ATTRIBUTES __attribute__((noduplicate, nomerge))
#define HD_NOTE_ATTRIBUTES __attribute__((nomerge))
#else
#define HD_MARK_ATTRIBUTES
#define HD_NOTE_ATTRIBUTES
#endif

extern "C" {
__device__ HD_MARK_ATTRIBUTES void __heddle_suspend(const char *label);

// These are notes on the mark that follows them. An exported word is imported after it.
__device__ HD_NOTE_ATTRIBUTES void __heddle_hint(unsigned hint, unsigned count);
__device__ HD_NOTE_ATTRIBUTES void __heddle_pass(const char *kernel);
__device__ HD_NOTE_ATTRIBUTES unsigned __heddle_export(unsigned value, const char *name,
                                                       unsigned word);
__device__ HD_NOTE_ATTRIBUTES unsigned __heddle_import(unsigned exported);
}

// As a temporary, it lasts until the end of the expression that holds the mark.
template <typename T> struct HdExported {
    enum { WORDS = (sizeof(T) + 3) / 4 };
    T &variable;
    unsigned words[WORDS];

    __device__ __forceinline__ HdExported(const char *name, T &from) : variable(from), words() {
        __builtin_memcpy(words, &variable, sizeof(T));
#pragma unroll
        for (unsigned i = 0; i < WORDS; i++) words[i] = __heddle_export(words[i], name, i);
    }
    __device__ __forceinline__ ~HdExported() {
#pragma unroll
        for (unsigned i = 0; i < WORDS; i++) words[i] = __heddle_import(words[i]);
        __builtin_memcpy(&variable, words, sizeof(T));
    }
};

template <typename T> __device__ T hd_type_of(const T &variable);

// `label` is a string literal, and names the subroutine that starts here.
#define HD_SUSPEND(label) __heddle_suspend("" label)

// A mark with any of the three notes below.
#define HD_SUSPEND_WITH(label, ...) (__VA_ARGS__, HD_SUSPEND(label))

// Schedulers also group instances by `hint`, which should be below the constant `count`.
#define HD_HINT(hint, count) __heddle_hint(hint, count)

// While the instance waits, outside code may read and write the variable by its name.
#define HD_FIELD(variable) (void)HdExported<decltype(hd_type_of(variable))>(#variable, variable)

// Instances wait here until no other can run, and then this kernel runs: see heddle/pass.h.
#define HD_PASS(kernel) __heddle_pass(#kernel)

#else

// Compiled outside Heddle, the file is an ordinary CUDA program. Host code never suspends either.
#define HD_SUSPEND(label) ((void)0)
#define HD_SUSPEND_WITH(label, ...) (__VA_ARGS__)
#define HD_HINT(hint, count) ((void)(hint))
#define HD_FIELD(variable) ((void)(variable))
#define HD_PASS(kernel) ((void)0)

#endif

#define HD_SUSPEND_SORTED(label, hint, count) HD_SUSPEND_WITH(label, HD_HINT(hint, count))

// Runs another coroutine to its end, and gives its result. The caller suspends whenever it does.
#define HD_AWAIT(...) (__VA_ARGS__)
