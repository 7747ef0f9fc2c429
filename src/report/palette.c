#include "report/palette.h"

#include <math.h>

/* After the first twelve, each is the colour farthest from those before it in CIELAB, among colours
 * that stand out on white. */
static const uint32_t hues[CV_HUES] = {
    0x2b74b8, 0xf28e2b, 0x2f9e62, 0xd43d4f, 0x8e63c7, 0x35bfd4, 0xe9c62f, 0xee82c0,
    0x8c5a3c, 0x9bc53d, 0x27357e, 0x7d8a96, 0x185040, 0xe0b8a8, 0x881060, 0xb8b8f8,
    0x586810, 0xa8c8a0, 0x284860, 0x906078, 0xa89858, 0x10d8b8, 0x881010, 0x18b0f8,
    0x108888, 0xf88878, 0xc85010, 0x58d878, 0xd83088, 0x688060, 0x603838, 0x504828,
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
