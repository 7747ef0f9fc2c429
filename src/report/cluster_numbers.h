/* Where the clusters' numbers go on a plot. */
#pragma once

#include "report/clustering.h"
#include "report/viewport.h"

/* In shares of the side, from the top left corner. */
typedef struct {
    double x;
    double y;
    bool is_placed; /* false where larger clusters' numbers leave no room */
} cv_number_place;

/* Puts each listed cluster's number at its densest place, which a mean or a median can miss. */
void cv_place_numbers(const cv_plot_point *points, int64_t rows, const cv_clustering *clusters,
                      cv_number_place numbers[CV_HUES], cv_error *error);
