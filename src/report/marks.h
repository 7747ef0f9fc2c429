/* Where the clusters' numbers go on a plot. */
#pragma once

#include "report/clustering.h"
#include "report/frame.h"

/* In shares of the side, from the top left corner. */
typedef struct {
    double x;
    double y;
    bool is_placed; /* false where larger clusters' numbers leave no room */
} mark;

/* One for each named cluster: at its densest place, which a mean or a median can miss. */
void place_marks(const spot *spots, int64_t rows, const clustering *clusters, mark marks[HUES]);
