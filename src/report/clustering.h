/* A clustering as the page shows it. The largest clusters are listed by number and get a hue each;
 * the others share the tints. */
#pragma once

#include "report/contents.h"
#include "report/palette.h"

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
