// Bytes of an image: colour to grey, then a median by insertion sort in a local array.
#include "harness.h"

enum { WIDTH = 1024, HEIGHT = 1024 };

__global__ void to_grey(uint8_t *grey, const uint8_t *colour) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    grey[i] =
        (uint8_t)((77 * colour[3 * i] + 150 * colour[3 * i + 1] + 29 * colour[3 * i + 2]) >> 8);
}

__global__ void median(uint8_t *out, const uint8_t *in, int radius) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int window[25], count = 0;
    for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++) {
            int value =
                    in[min(max(y + dy, 0), HEIGHT - 1) * WIDTH + min(max(x + dx, 0), WIDTH - 1)],
                at = count++;
            for (; at > 0 && window[at - 1] > value; at--) window[at] = window[at - 1];
            window[at] = value;
        }
    out[y * WIDTH + x] = (uint8_t)window[count / 2];
}

int main(void) {
    uint8_t *colour = random_array<uint8_t>(3 * WIDTH * HEIGHT, 256),
            *grey = random_array<uint8_t>(WIDTH * HEIGHT, 1);
    to_grey<<<WIDTH * HEIGHT / 256, 256>>>(grey, colour);
    median<<<dim3(WIDTH / 32, 32), dim3(32, 8)>>>(colour, grey, 1);
    return print_checksum(colour, WIDTH * HEIGHT);
}
