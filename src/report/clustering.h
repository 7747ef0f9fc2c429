/* A clustering as the page shows it. The largest clusters are named and get a hue each; the others
 * share the tints. */
#pragma once

#include "report/contents.h"
#include "report/palette.h"

typedef struct {
    int32_t label;
    int colour;
    int64_t size;
    double within_squares; /* NaN where the stage gives none, as are the clustering's reals */
} named_cluster;

typedef struct {
    const found_array *array;
    uint8_t *colours;          /* of each row; the caller frees them */
    int64_t count;             /* of clusters that have rows */
    named_cluster named[HUES]; /* by label */
    int named_count;
    int64_t unnamed_rows;
    double modularity;
    double within_squares;
} clustering;

cv_status read_clustering(result_contents *contents, const found_array *array, clustering *made);
