/* The range of each axis that a scatter plot shows, and where the points lie in it. */
#pragma once

#include <stdbool.h>

#include "base/host_memory.h"

enum {
    CV_PLOT_UNITS = 1 << 16,
    CV_PLOT_EDGE = 800, /* a point that is off the plot is pinned this far inside it */
};

typedef struct {
    double low;
    double high;
} cv_plot_range;

/* From the top left corner, in CV_PLOT_UNITS. */
typedef struct {
    uint16_t x;
    uint16_t y;
} cv_plot_point;

typedef struct {
    cv_plot_range ranges[2];
    int64_t pinned; /* how many points lie outside the ranges, and are drawn at the edge */
} cv_viewport;

/* `plane` has two values for each row. With `is_strip` only the first counts, and the rows are
 * spread evenly over the height. The caller frees the points; NULL when memory has run out. */
cv_plot_point *cv_place_points(const double *plane, int64_t rows, bool is_strip, cv_viewport *made,
                               cv_error *error);

static inline bool cv_is_pinned(cv_plot_point place) {
    return place.x == CV_PLOT_EDGE || place.x == CV_PLOT_UNITS - CV_PLOT_EDGE ||
           place.y == CV_PLOT_EDGE || place.y == CV_PLOT_UNITS - CV_PLOT_EDGE;
}

/* 1, 2 or 5 times a power of ten, for a few ticks along this length. */
double cv_tick_step(double length);
