/* The stretch of each axis that a plot shows, and the points' places in it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    FRAME_UNITS = 1 << 16,
    FRAME_EDGE = 800, /* a point that is off the plot is pinned this far inside it */
};

typedef struct {
    double low;
    double high;
} axis_range;

/* From the top left corner, in FRAME_UNITS. */
typedef struct {
    uint16_t x;
    uint16_t y;
} spot;

typedef struct {
    axis_range ranges[2];
    int64_t pinned;
} frame;

/* `plane` has two values for each row. In a strip, only the first counts, and the rows are spread
 * evenly over the height. The caller frees the spots. */
spot *place_points(const double *plane, int64_t rows, bool is_strip, frame *made);

static inline bool is_pinned(spot place) {
    return place.x == FRAME_EDGE || place.x == FRAME_UNITS - FRAME_EDGE || place.y == FRAME_EDGE ||
           place.y == FRAME_UNITS - FRAME_EDGE;
}

/* 1, 2 or 5 times a power of ten, for a few ticks along this length. */
double tick_step(double length);
