/* Builds a graph from lists of neighbours. The caller releases it with cv_matrix_release. */
#pragma once

#include "methods/shared/graph/neighbour_lists.h"
#include "methods/shared/graph/operations.h"

/* `weights` has one for each entry of the lists. */
cv_matrix cv_symmetrize(cv_backend *backend, const cv_neighbours *lists, const double *weights,
                        cv_link_rule rule);

/* The graph of cv_neighbours_for(step, 0, metric), weighted by distance. For Gaussian weights, a
 * `sigma` of 0 becomes the median positive distance. */
cv_matrix cv_weighted_graph(cv_step *step, int metric, cv_weighting weighting, double *sigma,
                            cv_link_rule rule);
