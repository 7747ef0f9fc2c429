/* Draws points as discs on a square of pixels, and encodes that as PNG. A hash of the row decides
 * which disc is on top, so where clusters overlap, each shows in proportion to its rows. */
#pragma once

#include "report/viewport.h"

typedef struct {
    uint64_t top;   /* of the uppermost disc: hash << 32 | row << 1 | is_rim; 0 without a disc */
    uint32_t depth; /* how many discs lie here */
} cv_pixel;

typedef struct {
    int side;
    cv_pixel *pixels; /* the caller frees them; NULL when memory has run out */
} cv_canvas;

typedef struct {
    unsigned char *bytes; /* the caller frees them */
    size_t size;
} cv_png;

cv_canvas cv_stack_points(const cv_plot_point *points, int64_t rows, int side, cv_error *error);

/* Replaces `png` by one in each row's colour or, without `colours`, in shades of density. */
cv_status cv_paint_canvas(const cv_canvas *stacked, const uint8_t *colours, cv_png *png,
                          cv_error *error);
