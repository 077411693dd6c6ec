// Changes what a recording holds and packs it again, since changed bytes would fail the checksum.
#include <string.h>
#include <zstd.h>

#include "tests/fuzz/fuzz.h"

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t room, unsigned seed) {
    static uint8_t content[1 << 17];
    uint8_t *frame = memchr(bytes, '\n', length);
    if (!frame || seed % 8 == 0) return LLVMFuzzerMutate(bytes, length, room);
    size_t heading = (size_t)(++frame - bytes);
    size_t size = ZSTD_decompress(content, sizeof content, frame, length - heading);
    if (ZSTD_isError(size)) return LLVMFuzzerMutate(bytes, length, room);
    size = LLVMFuzzerMutate(content, size, sizeof content);
    size_t packed = ZSTD_compress(frame, room - heading, content, size, 1);
    return heading + (ZSTD_isError(packed) ? 0 : packed);
}
