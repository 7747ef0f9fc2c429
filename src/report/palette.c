#include "report/palette.h"

#include <math.h>

/* The first twelve are from Okabe and Ito's and Paul Tol's palettes for colour-blind readers. The
 * others lie far apart in CIELAB, and stand out on white. */
static const uint32_t hues[CV_HUES] = {
    0x0072b2, 0xe69f00, 0x009e73, 0xcc79a7, 0x56b4e9, 0xd55e00, 0x332288, 0xf0e442,
    0x882255, 0x999933, 0x222222, 0x999999, 0x185040, 0xe0b8a8, 0x8e63c7, 0xb8b8f8,
    0x586810, 0xa8c8a0, 0x284860, 0x906078, 0xa89858, 0x10d8b8, 0x881010, 0x9bc53d,
    0x108888, 0xf88878, 0xd43d4f, 0x58d878, 0xd83088, 0x688060, 0x603838, 0x504828,
    0x701890, 0xd090f8, 0x509810, 0xc8a0b8, 0x105010, 0xa87010, 0x7090f8, 0x9080b0,
};

static const uint32_t white = 0xffffff;
static const uint32_t sparse = 0x86b8e2;
static const uint32_t dense = 0x0a1f55;

static uint32_t blend(uint32_t from, uint32_t to, double share) {
    uint32_t blended = 0;
    for (int shift = 0; shift < 24; shift += 8)
        blended |=
            (uint32_t)lround((from >> shift & 0xff) * (1 - share) + (to >> shift & 0xff) * share)
            << shift;
    return blended;
}

uint32_t cv_colour_rgb(int colour) {
    if (colour >= CV_FIRST_SHADE)
        return blend(sparse, dense, (colour - CV_FIRST_SHADE) / (CV_SHADES - 1.0));
    if (colour >= CV_FIRST_TINT)
        return blend(hues[colour - CV_FIRST_TINT], white, 0.55);
    return colour == CV_BACKGROUND ? white : hues[colour - CV_FIRST_HUE];
}
