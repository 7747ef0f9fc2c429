/* Points as discs on a square of pixels. They are stacked in an order that a hash of the row
 * decides, so where clusters overlap, each shows in proportion to its rows. */
#pragma once

#include <stddef.h>

#include "base/status.h"
#include "report/frame.h"

typedef struct {
    uint64_t top;   /* the uppermost disc's height, row, and whether this is its rim; 0 for none */
    uint32_t depth; /* how many discs lie here */
} canvas_pixel;

typedef struct {
    int side;
    canvas_pixel *pixels; /* the caller frees them */
} canvas;

typedef struct {
    unsigned char *bytes; /* the caller frees them */
    size_t size;
} png_file;

canvas stack_points(const spot *spots, int64_t rows, int side);

/* In each row's colour or, if `colours` is NULL, in shades for the density. */
cv_status paint_canvas(const canvas *stacked, const uint8_t *colours, png_file *png,
                       cv_error *error);
