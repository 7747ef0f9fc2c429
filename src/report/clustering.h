/* A clustering as the page shows it. The largest clusters are listed by number and get a hue each;
 * the others share the tints. */
#pragma once

#include "report/contents.h"
#include "report/palette.h"
#include "report/viewport.h"

typedef struct {
    int32_t label;
    int colour;
    int64_t size;
} cv_listed_cluster;

typedef struct {
    const cv_found_array *array;
    uint8_t *colours;                  /* of each row, in the arena of the contents */
    int64_t count;                     /* of clusters that have rows */
    cv_listed_cluster listed[CV_HUES]; /* in order of label */
    int listed_count;
} cv_clustering;

cv_status cv_read_clustering(cv_contents *contents, const cv_found_array *array,
                             cv_clustering *made);

/* In shares of the side, from the top left corner. */
typedef struct {
    double x;
    double y;
    bool is_placed; /* false where larger clusters' numbers leave no room */
} cv_number_place;

/* Puts each listed cluster's number at its densest place, which a mean or a median can miss. */
void cv_place_numbers(const cv_plot_point *points, int64_t rows, const cv_clustering *clusters,
                      cv_number_place numbers[CV_HUES], cv_error *error);
