// The work of four_kernels.cu as plain loops. Prints each one's seconds.
#include <stdint.h>
#include <stdio.h>
#include <time.h>

enum { SIDE = 256, STREAM = 1 << 20, TABLE = 1 << 22, GATHERED = 1 << 18 };

// Not static, so that the compiler must keep the stores.
float table[TABLE], results[STREAM];
int32_t indices[GATHERED];

static void saxpy(void) {
    for (int i = 0; i < STREAM; i++) results[i] += 2 * table[i];
}

static void sgemm(void) {
    const float *a = table, *b = table + SIDE * SIDE;
    for (int row = 0; row < SIDE; row++)
        for (int k = 0; k < SIDE; k++)
            for (int column = 0; column < SIDE; column++)
                results[row * SIDE + column] += a[row * SIDE + k] * b[k * SIDE + column];
}

static void mandel(void) {
    for (int pixel = 0; pixel < SIDE * SIDE; pixel++) {
        int row = pixel / SIDE, column = pixel % SIDE, i = 0;
        float real = -2 + (float)column * 3 / SIDE, imaginary = -1.5F + (float)row * 3 / SIDE;
        for (float x = 0, y = 0; i < SIDE && x * x + y * y <= 4; i++) {
            float next = x * x - y * y + real;
            y = 2 * x * y + imaginary;
            x = next;
        }
        results[pixel] = (float)i;
    }
}

static void gather(void) {
    for (int i = 0; i < GATHERED; i++) results[i] = table[indices[i]];
}

static void report(const char *name, void (*loop)(void)) {
    clock_t start = clock();
    loop();
    printf("%s %f\n", name, (double)(clock() - start) / CLOCKS_PER_SEC);
}

int main(void) {
    for (uint32_t i = 0; i < TABLE; i++) table[i] = results[i % STREAM] = (float)(i % 16);
    for (uint32_t i = 0; i < GATHERED; i++) indices[i] = (int32_t)(i * i * 2654435761U % TABLE);
    report("saxpy", saxpy);
    report("sgemm", sgemm);
    report("mandel", mandel);
    report("gather", gather);
    return 0;
}
