/* Makes r.h5 with chosen points and labels, and reads its page as a person would. */
#pragma once

#include "support/cli/tampering.h"

enum {
    WHITE = 0xffffff
};

/* The points, two values each, become pca/x. The labels, unless NULL, become kmeans/cluster. */
void plant_result(const double *points, const double *labels, int rows);

/* Adds to the provenance of r.h5 that the stage wrote the group. */
void record_group(const char *stage, const char *group);

/* Runs the command on r.h5, and returns the page. */
const char *make_page(void);

/* What follows the first `part`, which must be there. */
const char *after(const char *text, const char *part);
int count_of(const char *text, const char *part);

/* These take the first plot in `text`. */

typedef struct {
    int side;
    const uint8_t *rgb;
} picture;

picture decode_picture(const char *text);

/* In shares of the side, from the top left corner. */
typedef struct {
    double x;
    double y;
} place;

/* Where the ticks put a point. */
place place_by_ticks(const char *text, double x, double y);
place place_of_number(const char *text, int label);

uint32_t colour_at(picture image, place where);
uint32_t legend_colour(const char *text, int label);
int64_t count_pixels(picture image, uint32_t colour);
