// What the programs with recorded results share: seeded inputs, and a hash of each output.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <initializer_list>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ELEMENTS = 4096, OUTPUT_BYTES = 32768 };

static unsigned long long next_random() {
    static unsigned long long state = 1;
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return state >> 11;
}

// Full significands over a few binades, so that the order of rounding shows.
template <class Element> static Element random_element() {
    double fraction = (double)next_random() * 0x1p-52 - 1;
    return (Element)(fraction * (1 << next_random() % 16 / 4));
}
template <> inline signed char random_element() {
    return (signed char)(next_random() >> 20);
}
template <> inline unsigned char random_element() {
    return (unsigned char)(next_random() >> 20);
}
// Many are near enough to a limit to saturate.
template <> inline int random_element() {
    return (int)(0x7fff0000U + (unsigned)(next_random() >> 20) % 0x20000);
}

template <class Element> static Element *random_array() {
    static Element host[ELEMENTS];
    Element *device;
    for (Element &element : host) element = random_element<Element>();
    cudaMalloc(&device, sizeof host);
    cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice);
    return device;
}

static char *output() {
    static char *device;
    if (!device) cudaMalloc(&device, OUTPUT_BYTES), cudaMemset(device, 0, OUTPUT_BYTES);
    return device;
}

// Prints the output's hash and clears it. RESULTS_FOLDER names a place for the bytes themselves.
static void report(const char *name) {
    static unsigned char bytes[OUTPUT_BYTES];
    cudaError_t status = cudaMemcpy(bytes, output(), sizeof bytes, cudaMemcpyDeviceToHost);
    cudaMemset(output(), 0, OUTPUT_BYTES);
    unsigned long long hash = 0xcbf29ce484222325;
    for (unsigned char byte : bytes) hash = (hash ^ byte) * 0x100000001b3;
    printf("%s\t%016llx\n", name, hash);
    if (status != cudaSuccess) printf("%s\n", cudaGetErrorString(status));
    if (!getenv("RESULTS_FOLDER")) return;
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("RESULTS_FOLDER"), name);
    if (FILE *file = fopen(path, "wb")) fwrite(bytes, 1, sizeof bytes, file), fclose(file);
}
