// A yardstick for this CPU: the least that an interpreter of 32-lane warps must do.
// Four opcodes, no masks, no coalescer and no L2; "timed" adds a scoreboard and an L1 tag check.
// Build with: cc -O3 -march=native ceiling.c
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { REGS = 32, LENGTH = 64, SMS = 132, SCHEDULERS = 4, WARPS = 8, LINES = 32768, QUANTUM = 200 };
typedef float Floats __attribute__((vector_size(32)));
typedef int32_t Bits __attribute__((vector_size(32)));
typedef Floats Lanes[4];
typedef struct {
    uint8_t op, d, a, b, c, latency;
} Inst;
typedef struct {
    Lanes reg[REGS];
    uint32_t ready[REGS], pc;
} Warp;

static Inst program[LENGTH];
static Warp warps[SMS][SCHEDULERS][WARPS];
static Lanes memory[LINES];
static uint32_t wake[SMS][SCHEDULERS][WARPS], tags[SMS][512][4], seed = 1;

static uint32_t next(void) {
    return (seed = seed * 1664525 + 1013904223) >> 10;
}
static uint32_t later(uint32_t a, uint32_t b) {
    return a > b ? a : b;
}
static double seconds(void) {
    return (double)clock() / CLOCKS_PER_SEC;
}

static inline void execute(Warp *w, const Inst *i, uint32_t (*l1)[4]) {
    Floats *d = w->reg[i->d], *a = w->reg[i->a], *b = w->reg[i->b], *c = w->reg[i->c];
    switch (i->op) {
    case 0:
        for (int k = 0; k < 4; k++) d[k] = a[k] * b[k] + c[k];
        break;
    case 1:
        for (int k = 0; k < 4; k++) d[k] = a[k] - b[k];
        break;
    case 2:
        for (int k = 0; k < 4; k++) d[k] = (Floats)((Bits)a[k] & (Bits)b[k]);
        break;
    default: {
        uint32_t line = next() % LINES;
        for (int k = 0; k < 4; k++) d[k] = memory[line][k];
        uint32_t *set = l1 ? l1[line % 512] : NULL;
        if (set && set[0] != line && set[1] != line && set[2] != line && set[3] != line)
            set[seed >> 30] = line;
    }
    }
}

static long run_functional(void) {
    long count = 0;
    for (Warp *w = &warps[0][0][0]; count < 20000L * SMS * SCHEDULERS * WARPS; w++)
        for (int k = 0; k < 20000; k++, count++) execute(w, &program[k % LENGTH], NULL);
    return count;
}

static int issue(int sm, int scheduler, uint32_t cycle) {
    uint32_t *wakes = wake[sm][scheduler], ready = 0;
    for (int k = 0; k < WARPS; k++) ready |= (uint32_t)(wakes[k] <= cycle) << k;
    if (!ready) return 0;
    int k = __builtin_ctz(ready);
    Warp *w = &warps[sm][scheduler][k];
    const Inst *i = &program[w->pc];
    execute(w, i, tags[sm]);
    w->ready[i->d] = cycle + i->latency;
    i = &program[w->pc = (w->pc + 1) % LENGTH];
    wakes[k] = later(later(cycle + 1, w->ready[i->a]), later(w->ready[i->b], w->ready[i->c]));
    return 1;
}

static long run_timed(void) {
    long count = 0;
    for (uint32_t start = 0; start < 100000; start += QUANTUM)
        for (int sm = 0; sm < SMS; sm++)
            for (uint32_t cycle = start; cycle < start + QUANTUM; cycle++)
                for (int s = 0; s < SCHEDULERS; s++) count += issue(sm, s, cycle);
    return count;
}

static void report(const char *name, long (*run)(void)) {
    double start = seconds();
    long count = run();
    printf("%s %.0f\n", name, (double)count / (seconds() - start));
}

int main(int argc, char **argv) {
    (void)argv;
    memset(memory, argc - 1, sizeof memory);
    memset(warps, argc - 1, sizeof warps);
    for (Inst *i = program; i < program + LENGTH; i++) {
        i->op = (uint8_t) "0000011223"[next() % 10] - '0';
        i->d = next() % REGS, i->a = next() % REGS, i->b = next() % REGS, i->c = next() % REGS;
        i->latency = i->op == 3 ? 200 : 4;
    }
    report("functional", run_functional);
    report("timed", run_timed);
    return warps[1][1][1].reg[1][1][1] != 0;
}
