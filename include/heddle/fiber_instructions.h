// How heddle/fiber.h reaches the FIBER instructions. Programs use nothing here directly.
//
// Each is written `name {results}, {sources}, detail;`, and isa/fiber.h gives the operands.
#pragma once

// Without line information of their own, faults name the caller's line.
#ifdef __clang__
#define HD_FIBER_FUNCTION __device__ inline __attribute__((always_inline, nodebug))
#else
#define HD_FIBER_FUNCTION __device__ __forceinline__
#endif

// nvcc has ptxas check all PTX, and ptxas passes over a pragma that it does not know.
#define HD_FIBER_PTX(text) ".pragma \"heddle " text ";\";"

namespace heddle_fiber {

enum { A_IN_ROWS = 1, B_IN_ROWS = 2, SUMS_IN_ROWS = 4, TAKES_A = 8, TAKES_B = 16, TYPE_SHIFT = 5 };

template <unsigned MOST>
HD_FIBER_FUNCTION void rescale(unsigned count, unsigned &index, unsigned &lane) {
    asm volatile(HD_FIBER_PTX("fiber.rescale {%0, %1}, {%2}, %3")
                 : "=r"(index), "=r"(lane)
                 : "r"(count), "n"(MOST)
                 : "memory");
}

HD_FIBER_FUNCTION bool has_shared_operands() {
    unsigned has;
    asm volatile(HD_FIBER_PTX("fiber.has_shared_operands {%0}, {}, 0") : "=r"(has));
    return has;
}

template <unsigned COUNT> HD_FIBER_FUNCTION void reserve() {
    asm volatile(HD_FIBER_PTX("rows.reserve {}, {}, %0")::"n"(COUNT));
}

HD_FIBER_FUNCTION void mark_busy(unsigned first, unsigned count) {
    asm volatile(HD_FIBER_PTX("rows.mark_busy {}, {%0, 0, %1}, 0")::"r"(first), "r"(count));
}

HD_FIBER_FUNCTION void release(unsigned first, unsigned count) {
    asm volatile(HD_FIBER_PTX("rows.release {}, {%0, 0, %1}, 0")::"r"(first), "r"(count));
}

template <unsigned COUNT, bool TAKES> HD_FIBER_FUNCTION void read(unsigned *to, unsigned row) {
#pragma unroll
    for (unsigned i = 0; i + 4 <= COUNT; i += 4)
        asm volatile(HD_FIBER_PTX("rows.read {%0, %1, %2, %3}, {%4, 0}, %5")
                     : "=r"(to[i]), "=r"(to[i + 1]), "=r"(to[i + 2]), "=r"(to[i + 3])
                     : "r"(row + i), "n"((int)TAKES));
    if (COUNT & 2)
        asm volatile(HD_FIBER_PTX("rows.read {%0, %1}, {%2, 0}, %3")
                     : "=r"(to[COUNT & ~3U]), "=r"(to[(COUNT & ~3U) + 1])
                     : "r"(row + (COUNT & ~3U)), "n"((int)TAKES));
    if (COUNT & 1)
        asm volatile(HD_FIBER_PTX("rows.read {%0}, {%1, 0}, %2")
                     : "=r"(to[COUNT - 1])
                     : "r"(row + COUNT - 1), "n"((int)TAKES));
}

template <unsigned COUNT>
HD_FIBER_FUNCTION void write(unsigned row, const unsigned *from, unsigned readers) {
#pragma unroll
    for (unsigned i = 0; i + 4 <= COUNT; i += 4)
        asm volatile(HD_FIBER_PTX("rows.write {}, {%0, 0, %1, %2, %3, %4, %5}, 0")::"r"(row + i),
                     "r"(readers), "r"(from[i]), "r"(from[i + 1]), "r"(from[i + 2]),
                     "r"(from[i + 3]));
    if (COUNT & 2)
        asm volatile(
            HD_FIBER_PTX("rows.write {}, {%0, 0, %1, %2, %3}, 0")::"r"(row + (COUNT & ~3U)),
            "r"(readers), "r"(from[COUNT & ~3U]), "r"(from[(COUNT & ~3U) + 1]));
    if (COUNT & 1)
        asm volatile(HD_FIBER_PTX("rows.write {}, {%0, 0, %1, %2}, 0")::"r"(row + COUNT - 1),
                     "r"(readers), "r"(from[COUNT - 1]));
}

template <typename T, bool TAKES> HD_FIBER_FUNCTION T read_value(unsigned row) {
    static_assert(sizeof(T) % 4 == 0, "a value in rows has a multiple of 4 bytes");
    unsigned words[sizeof(T) / 4];
    read<sizeof(T) / 4, TAKES>(words, row);
    T value;
    __builtin_memcpy(&value, words, sizeof(T));
    return value;
}

template <typename T>
HD_FIBER_FUNCTION void write_value(unsigned row, const T &value, unsigned readers) {
    static_assert(sizeof(T) % 4 == 0, "a value in rows has a multiple of 4 bytes");
    unsigned words[sizeof(T) / 4];
    __builtin_memcpy(words, &value, sizeof(T));
    write<sizeof(T) / 4>(row, words, readers);
}

template <unsigned COUNT, unsigned STEP>
HD_FIBER_FUNCTION void load(const void *address, unsigned row, unsigned readers, bool in_bounds) {
    asm volatile(HD_FIBER_PTX("rows.load {}, {%0, %1, 0, %2, %3, %4}, 0")::"l"(address), "r"(row),
                 "r"(readers), "r"((unsigned)in_bounds), "n"(STEP | COUNT << 8)
                 : "memory");
}

template <unsigned LAYOUT>
HD_FIBER_FUNCTION void load_matrices(const void *address, unsigned row, unsigned readers) {
    unsigned long long shared;
    asm("cvta.to.shared.u64 %0, %1;" : "=l"(shared) : "l"(address));
    asm volatile(
        HD_FIBER_PTX("rows.load.shared {}, {%0, %1, 0, %2, 1, %3}, 0")::"r"((unsigned)shared),
        "r"(row), "r"(readers), "n"(1 | 4 << 8 | LAYOUT << 12)
        : "memory");
}

template <bool TAKEN> struct Fragments { unsigned first, step; };

// What the instruction names for a fragment of SIZE rows: its first row, or its words.
template <unsigned SIZE, bool TAKEN>
HD_FIBER_FUNCTION void name(unsigned (&words)[SIZE], Fragments<TAKEN> rows, unsigned index) {
    words[0] = rows.first + index * (rows.step ? rows.step : SIZE);
}

template <unsigned SIZE, unsigned COUNT>
HD_FIBER_FUNCTION void name(unsigned (&words)[SIZE], const unsigned (&own)[COUNT][SIZE],
                            unsigned index) {
#pragma unroll
    for (unsigned i = 0; i < SIZE; i++) words[i] = own[index][i];
}

template <typename T> struct Kind {
    enum { IN_ROWS = 0, TAKEN = 0 };
};

template <bool IS_TAKEN> struct Kind<Fragments<IS_TAKEN>> {
    enum { IN_ROWS = 1, TAKEN = IS_TAKEN };
};

template <unsigned DETAIL, unsigned M, unsigned N, typename T>
HD_FIBER_FUNCTION void product(T (&sums)[M][N][4], unsigned i, unsigned j, const unsigned *a,
                               const unsigned *b) {
    static_assert(sizeof(T) == 4 && ((T)0.5 == 0) == (DETAIL >> TYPE_SHIFT >= 3),
                  "sums are float, or int for the 8-bit types");
    unsigned c[4];
    __builtin_memcpy(c, sums[i][j], sizeof c);
    asm volatile(
        HD_FIBER_PTX("rows.mma {%0, %1, %2, %3}, {%4, %5, %6, %7, %8, %9, %0, %1, %2, %3}, %10")
        : "+r"(c[0]), "+r"(c[1]), "+r"(c[2]), "+r"(c[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]), "n"(DETAIL));
    __builtin_memcpy(sums[i][j], c, sizeof c);
}

template <unsigned DETAIL, unsigned M, unsigned N>
HD_FIBER_FUNCTION void product(Fragments<false> sums, unsigned i, unsigned j, const unsigned *a,
                               const unsigned *b) {
    unsigned c[4];
    name(c, sums, i * N + j);
    asm volatile(HD_FIBER_PTX("rows.mma {}, {%0, %1, %2, %3, %4, %5, %6, 0, 0, 0}, %7")::"r"(a[0]),
                 "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]), "r"(c[0]),
                 "n"(DETAIL | SUMS_IN_ROWS));
}

// A fragment is released by the last product that names it.
template <unsigned TYPE, unsigned M, unsigned N, typename Sums, typename A, typename B>
HD_FIBER_FUNCTION void multiply(Sums &sums, const A &a, const B &b) {
    enum : unsigned {
        PLAIN = TYPE << TYPE_SHIFT | Kind<A>::IN_ROWS * A_IN_ROWS | Kind<B>::IN_ROWS * B_IN_ROWS,
        LAST_OF_A = Kind<A>::TAKEN * TAKES_A,
        LAST_OF_B = Kind<B>::TAKEN * TAKES_B,
    };
#pragma unroll
    for (unsigned i = 0; i < M; i++)
#pragma unroll
        for (unsigned j = 0; j < N; j++) {
            unsigned left[4] = {}, right[2] = {};
            name(left, a, i);
            name(right, b, j);
            if (i + 1 < M && j + 1 < N)
                product<PLAIN, M, N>(sums, i, j, left, right);
            else if (i + 1 < M)
                product<PLAIN | LAST_OF_A, M, N>(sums, i, j, left, right);
            else if (j + 1 < N)
                product<PLAIN | LAST_OF_B, M, N>(sums, i, j, left, right);
            else
                product<PLAIN | LAST_OF_A | LAST_OF_B, M, N>(sums, i, j, left, right);
        }
}

// Copies the fragments that one instruction can move, from `index` on: one of A, or two of B.
template <unsigned COUNT, unsigned SIZE>
HD_FIBER_FUNCTION void copy(unsigned (&to)[COUNT][SIZE], const unsigned (&own)[COUNT][SIZE],
                            unsigned index) {
#pragma unroll
    for (unsigned i = 0; i < 4; i++)
        if (index + i / SIZE < COUNT)
            to[index + i / SIZE][i % SIZE] = own[index + i / SIZE][i % SIZE];
}

template <unsigned COUNT, unsigned SIZE, bool TAKEN>
HD_FIBER_FUNCTION void copy(unsigned (&to)[COUNT][SIZE], Fragments<TAKEN> rows, unsigned index) {
    unsigned step = rows.step ? rows.step : SIZE, words[4 / SIZE][SIZE];
    if (step == SIZE && index + 4 / SIZE <= COUNT) {
        read<4, TAKEN>(&words[0][0], rows.first + index * step);
    } else {
#pragma unroll
        for (unsigned i = 0; i < 4 / SIZE; i++)
            if (index + i < COUNT) read<SIZE, TAKEN>(words[i], rows.first + (index + i) * step);
    }
#pragma unroll
    for (unsigned i = 0; i < 4; i++)
        if (index + i / SIZE < COUNT) to[index + i / SIZE][i % SIZE] = words[i / SIZE][i % SIZE];
}

// As a good kernel does with ldmatrix: each fragment is copied once, and B a little ahead of its
// use, so that neither the wait nor the temporaries are more than they need be.
template <unsigned TYPE, unsigned M, unsigned N, typename Sums, typename A, typename B>
HD_FIBER_FUNCTION void multiply_copies(Sums &sums, const A &a, const B &b) {
    unsigned own_a[M][4], own_b[N][2];
#pragma unroll
    for (unsigned i = 0; i < M; i++) copy(own_a, a, i);
    copy(own_b, b, 0);
#pragma unroll
    for (unsigned j = 0; j < N; j++) {
        if (j % 2 == 0 && j + 2 < N) copy(own_b, b, j + 2);
#pragma unroll
        for (unsigned i = 0; i < M; i++)
            product<TYPE << TYPE_SHIFT, M, N>(sums, i, j, own_a[i], own_b[j]);
    }
}

} // namespace heddle_fiber

#undef HD_FIBER_PTX
