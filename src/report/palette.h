/* The colours of a picture, by their index in it. */
#pragma once

#include <stdint.h>

enum {
    HUES = 40,
    SHADES = 16,

    BACKGROUND = 0,
    FIRST_HUE = 1,
    FIRST_TINT = FIRST_HUE + HUES,   /* the same hues, paler */
    FIRST_SHADE = FIRST_TINT + HUES, /* one hue, from sparse to dense */
    COLOURS = FIRST_SHADE + SHADES,
};

/* 0xRRGGBB. */
uint32_t colour_value(int colour);
