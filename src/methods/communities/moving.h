/* Local moving and refinement. Labels have no gaps, before or after; their count is returned. */
#pragma once

#include "methods/communities/operations.h"

/* Moves vertices for as long as modularity rises, within `most_sweeps`. */
int64_t cv_move_locally(cv_backend *backend, const cv_level *level, double resolution, uint64_t key,
                        int most_sweeps, int32_t *labels);

/* Divides each community into connected groups. */
int64_t cv_refine(cv_backend *backend, const cv_level *level, double resolution, double randomness,
                  uint64_t key, const int32_t *labels, int32_t *groups);

/* The labels' modularity, on the first level only: it must have no self-loops. */
double cv_modularity(cv_backend *backend, const cv_level *level, double resolution,
                     int32_t *labels);
