// Generators: functions that yield one value after another to the thread that steps through them.
//
//     auto digits = hd_generator<unsigned>([=](HdYield<unsigned> yield) {
//         for (unsigned rest = number; rest; rest /= 10) yield(rest % 10);
//     });
//     for (unsigned digit : digits) sum += digit;
#pragma once

#if !defined(__HEDDLE__) || !defined(__CUDACC__)
#error "generators need Heddle's compiler: build this file with the heddle command"
#endif

// Runs `body(self)` from `state`, which is 0 at first, to its next yield. Returns the state there,
// or 0 at its end.
extern "C" __device__ unsigned __heddle_step(void (*body)(void *), void *self, unsigned state);
extern "C" __device__ void __heddle_yield(void);

template <typename T> struct HdYield {
    T *value;
    bool *has_value;

    __device__ __forceinline__ void operator()(const T &yielded) const {
        *value = yielded;
        *has_value = true;
        __heddle_yield();
    }
};

template <typename T, typename Body> class HdGenerator {
    Body body;
    T value;
    bool has_value, has_ended = false;
    unsigned state = 0;

    static __device__ __noinline__ void run(void *generator) {
        HdGenerator *self = (HdGenerator *)generator;
        self->body(HdYield<T>{&self->value, &self->has_value});
    }

  public:
    __device__ __forceinline__ HdGenerator(const Body &given) : body(given) {}
    HdGenerator(const HdGenerator &) = delete;

    // Runs to the next yield, and gives its value. Returns false once the body has returned.
    __device__ __forceinline__ bool next(T *result) {
        if (has_ended) return false;
        has_value = false;
        state = __heddle_step(run, this, state);
        has_ended = state == 0;
        if (has_ended) return false;
        if (!has_value) __trap(); // the body called another generator's yield
        *result = value;
        return true;
    }

    // A range-based `for` goes on from where the generator stands.
    struct End {};
    struct Iterator {
        HdGenerator &generator;
        T current;

        __device__ __forceinline__ const T &operator*() const {
            return current;
        }
        __device__ __forceinline__ void operator++() {}
        __device__ __forceinline__ bool operator!=(End) {
            return generator.next(&current);
        }
    };
    __device__ __forceinline__ Iterator begin() {
        return Iterator{*this};
    }
    __device__ __forceinline__ End end() {
        return End{};
    }
};

// `body` takes an HdYield<T>. It does not start before the first call of `next`.
template <typename T, typename Body>
__device__ __forceinline__ HdGenerator<T, Body> hd_generator(const Body &body) {
    return HdGenerator<T, Body>(body);
}
