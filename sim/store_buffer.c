// The stores that an SM has made in this quantum.
#include <string.h>

#include "sim/traffic.h"

static uint64_t *table_entry(const StoreBuffer *buffer, Line line) {
    uint32_t index = scale(spread(line), buffer->table_size);
    while (buffer->table[index] && buffer->table[index] >> 32 != line)
        index = (index + 1) & (buffer->table_size - 1);
    return &buffer->table[index];
}

PendingLine *store_buffer_find(const StoreBuffer *buffer, Line line) {
    if (buffer->lines.count == 0) return NULL;
    uint64_t entry = *table_entry(buffer, line);
    return entry ? &buffer->lines.items[(uint32_t)entry] : NULL;
}

OUT_OF_LINE static void grow(Arena *arena, StoreBuffer *buffer) {
    buffer->table_size = MAX(2 * buffer->table_size, 64);
    buffer->table = ARENA_NEW(arena, uint64_t, buffer->table_size);
    for (uint32_t i = 0; i < buffer->lines.count; i++) {
        Line line = buffer->lines.items[i].line;
        *table_entry(buffer, line) = (uint64_t)line << 32 | i;
    }
    VECTOR_RESERVE(arena, buffer->lines, buffer->table_size / 2);
}

PendingLine *store_buffer_claim(Arena *arena, StoreBuffer *buffer, Line line, uint8_t *target) {
    if (2 * buffer->lines.count >= buffer->table_size) grow(arena, buffer);
    uint64_t *entry = table_entry(buffer, line);
    if (*entry) return &buffer->lines.items[(uint32_t)*entry];
    *entry = (uint64_t)line << 32 | buffer->lines.count;
    PendingLine *pending = &buffer->lines.items[buffer->lines.count++];
    pending->written[0] = pending->written[1] = 0;
    pending->target = target;
    pending->line = line;
    pending->atomic_words = 0;
    return pending;
}

void store_buffer_clear(StoreBuffer *buffer) {
    if (buffer->lines.count == 0) return;
    memset(buffer->table, 0, buffer->table_size * sizeof *buffer->table);
    buffer->lines.count = 0;
    buffer->allocations = 0;
    buffer->has_atomics = false;
}

void pending_overlay(const PendingLine *pending, uint32_t offset, uint32_t size, uint8_t *bytes) {
    uint64_t written = pending_bytes(pending, offset, size);
    for (uint32_t i = 0; i < size; i++)
        if (written >> i & 1) bytes[i] = pending->data[offset + i];
}

void pending_commit(const PendingLine *pending) {
#ifdef __AVX512BW__
    for (size_t half = 0; half < 2; half++)
        if (pending->written[half])
            _mm512_mask_storeu_epi8(pending->target + 64 * half, pending->written[half],
                                    _mm512_loadu_si512(pending->data + 64 * half));
#else
    if ((pending->written[0] & pending->written[1]) == UINT64_MAX) {
        memcpy(pending->target, pending->data, LINE_BYTES);
        return;
    }
    for (uint32_t half = 0; half < 2; half++)
        for (uint64_t rest = pending->written[half]; rest;) {
            uint64_t after_run = rest + (rest & -rest);
            uint32_t start = 64 * half + (uint32_t)__builtin_ctzll(rest);
            uint32_t end = 64 * half + (after_run ? (uint32_t)__builtin_ctzll(after_run) : 64);
            memcpy(pending->target + start, pending->data + start, end - start);
            rest &= after_run;
        }
#endif
}
