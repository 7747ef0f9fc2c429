/* The colours of a picture, by their index in it. */
#pragma once

#include <stdint.h>

enum {
    CV_HUES = 40,
    CV_SHADES = 16,

    CV_BACKGROUND = 0,
    CV_FIRST_HUE = 1,
    CV_FIRST_TINT = CV_FIRST_HUE + CV_HUES,   /* the same hues, paler */
    CV_FIRST_SHADE = CV_FIRST_TINT + CV_HUES, /* one hue, from sparse to dense */
    CV_COLOURS = CV_FIRST_SHADE + CV_SHADES,
};

/* 0xRRGGBB. */
uint32_t cv_colour_rgb(int colour);
