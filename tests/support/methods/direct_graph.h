/* Graphs as dense matrices, by direct loops. */
#pragma once

#include "methods/shared/graph/edge_items.h"
#include "support/methods/harness.h"

/* Of the positive values, or 1. */
double direct_median(const double *values, int64_t count);

/* From knn's outcome. A `sigma` of 0 stands for the median. */
cv_matrix direct_graph(const outcome *search, cv_weighting weighting, double sigma, bool is_mutual,
                       int64_t *edges);

/* Between two rows of a dense float64 matrix. */
double direct_distance(const cv_matrix *rows, int64_t first, int64_t second);
