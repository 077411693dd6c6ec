#include "viz/palette.h"

#include <math.h>

#include "base/numbers.h"

Colour palette_category(uint32_t index) {
    static const Colour hues[] = {TEAL, INDIGO, SAND, ROSE, CYAN, GREEN, WINE, OLIVE, PURPLE};
    return hues[index % COUNT_OF(hues)];
}

Colour colour_mix(Colour from, Colour to, float share) {
    Colour mixed = 0;
    for (uint32_t shift = 0; shift < 24; shift += 8) {
        float a = (float)(from >> shift & 0xff), b = (float)(to >> shift & 0xff);
        mixed |= (Colour)(a + (b - a) * share + 0.5F) << shift;
    }
    return mixed;
}

Colour palette_heat(float level) {
    level = fminf(fmaxf(level, 0), 1);
    if (level < 0.25F) return colour_mix(0xe4f2fa, CYAN, level * 4);
    return colour_mix(CYAN, INDIGO, (level - 0.25F) / 0.75F);
}

Colour colour_of_text_on(Colour background) {
    uint32_t red = background >> 16 & 0xff, green = background >> 8 & 0xff;
    return 3 * red + 6 * green + (background & 0xff) > 1280 ? INK : PAPER;
}
