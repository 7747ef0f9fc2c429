/* The parts that leiden and louvain are made of. Labels are resident, one for each vertex. */
#pragma once

#include "methods/communities/operations.h"

/* The graph with whole weights, in scratch; its total is 0 if the graph has no weight. A positive
 * weight becomes `least` or more. */
cv_level cv_first_level(cv_backend *backend, const cv_matrix *graph, int64_t least);

/* The level whose vertices are the `count` groups, with their labels, in scratch. */
cv_coarsening cv_coarsen(cv_backend *backend, const cv_level *fine, const int32_t *groups,
                         int64_t count, int32_t *labels);

void cv_make_singletons(cv_backend *backend, int64_t vertices, int32_t *labels);

/* Renumbers labels that are under `range` from 0, in order, and returns how many there are. */
int64_t cv_close_gaps(cv_backend *backend, int64_t vertices, int64_t range, int32_t *labels);

/* Makes each connected piece a community, numbered by first vertex, and returns their count. */
int64_t cv_split_pieces(cv_backend *backend, const cv_level *level, int32_t *labels);

/* Renumbers the `count` labels by falling size; equal sizes keep their order. */
void cv_order_by_size(cv_backend *backend, int64_t vertices, int64_t count, int32_t *labels,
                      int32_t *sizes);

/* In moving.c. Labels come and go without gaps, and the first two return their count. */

/* Moves vertices for as long as modularity rises, within `most_sweeps`. */
int64_t cv_move_locally(cv_backend *backend, const cv_level *level, double resolution, uint64_t key,
                        int most_sweeps, int32_t *labels);

/* Divides each community into connected groups. */
int64_t cv_refine(cv_backend *backend, const cv_level *level, double resolution, double randomness,
                  uint64_t key, const int32_t *labels, int32_t *groups);

/* Of the first level, which has no loops. */
double cv_modularity(cv_backend *backend, const cv_level *level, double resolution,
                     int32_t *labels);
