/* Makes the levels of a graph, and renumbers labels: resident arrays with one for each vertex. */
#pragma once

#include "methods/communities/operations.h"

/* The graph with integer weights, in scratch; its total is 0 if the graph has no weight. A positive
 * weight becomes `least` or more. */
cv_level cv_first_level(cv_backend *backend, const cv_matrix *graph, int64_t least);

/* The level whose vertices are the `count` groups, with their labels, in scratch. */
cv_coarsening cv_coarsen(cv_backend *backend, const cv_level *fine, const int32_t *groups,
                         int64_t count, int32_t *labels);

void cv_make_singletons(cv_backend *backend, int64_t vertices, int32_t *labels);

/* Renumbers labels that are under `range` from 0, in order, and returns how many there are. */
int64_t cv_close_gaps(cv_backend *backend, int64_t vertices, int64_t range, int32_t *labels);

/* Splits communities into connected components, numbered by first vertex; returns their count. */
int64_t cv_split_unconnected(cv_backend *backend, const cv_level *level, int32_t *labels);

/* Renumbers the `count` labels by falling size; equal sizes keep their order. */
void cv_order_by_size(cv_backend *backend, int64_t vertices, int64_t count, int32_t *labels,
                      int32_t *sizes);
