/* Joins lists of neighbours into a graph. The caller releases it with cv_matrix_release. */
#pragma once

#include "methods/shared/graph/operations.h"

/* `weights` has one for each entry of the lists. If it is NULL, each of those is 1. */
cv_matrix cv_symmetrize(cv_backend *backend, const cv_neighbours *lists, const double *weights,
                        cv_link_rule rule);

/* Likewise by CV_LINKS_UNION, but the graph has no `values`, since all would be 1. */
cv_matrix cv_union_pattern(cv_backend *backend, const cv_neighbours *lists);
