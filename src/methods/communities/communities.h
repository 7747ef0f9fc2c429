/* The steps of Louvain and Leiden. Labels are resident arrays with one for each vertex. */
#pragma once

#include "methods/communities/operations.h"

/* levels.c: making the first level of a graph, and renumbering labels. */

/* The graph with integer weights, in scratch and the graph's own memory; its total is 0 if the
 * graph has no weight. A positive weight becomes `least` or more. Without values, each is 1. */
cv_level cv_first_level(cv_backend *backend, const cv_matrix *graph, int64_t least);

/* Sets a level's `hub_starts`, in scratch, and its `hub_entries`. */
void cv_find_hubs(cv_backend *backend, cv_level *level);

void cv_make_singletons(cv_backend *backend, int64_t vertices, int32_t *labels);

/* Renumbers labels that are under `range` from 0, in order, and returns how many there are. */
int64_t cv_close_gaps(cv_backend *backend, int64_t vertices, int64_t range, int32_t *labels);

/* Splits communities into connected components, numbered by first vertex; returns their count. */
int64_t cv_split_unconnected(cv_backend *backend, const cv_level *level, int32_t *labels);

/* Renumbers the `count` labels by falling size; equal sizes keep their order. */
void cv_order_by_size(cv_backend *backend, int64_t vertices, int64_t count, int32_t *labels,
                      int32_t *sizes);

/* coarsening.c: the other levels. */

/* The level whose vertices are the `count` groups, with their labels. It is scratch but for its
 * entries, which the caller releases. */
cv_coarsening cv_coarsen(cv_backend *backend, const cv_level *fine, const int32_t *groups,
                         int64_t count, int32_t *labels);
void cv_release_entries(cv_backend *backend, cv_level *coarse);

/* If memory is short for the work on the `coarser` level, moves this coarse level's entries to host
 * scratch. cv_take_back undoes that, given what this returns. */
cv_level cv_set_level_aside(cv_backend *backend, cv_level *level, const cv_level *coarser);
void cv_take_back(cv_backend *backend, cv_level *level, const cv_level *aside);

/* moving.c: labels have no gaps, before or after, and their count is returned. */

/* Moves vertices for as long as modularity rises, within `most_sweeps`. */
int64_t cv_move_locally(cv_backend *backend, const cv_level *level, double resolution, uint64_t key,
                        int most_sweeps, int32_t *labels);

/* Divides each community into connected groups. */
int64_t cv_refine(cv_backend *backend, const cv_level *level, double resolution, double randomness,
                  uint64_t key, const int32_t *labels, int32_t *groups);

/* The labels' modularity, on the first level only: it must have no self-loops. */
double cv_modularity(cv_backend *backend, const cv_level *level, double resolution,
                     int32_t *labels);
