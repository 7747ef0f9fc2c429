/* The neighbour graph that scanpy's clustering and layouts start from. */
#pragma once

#include "base/matrix.h"

/* `distances` is square and sparse, and lists as many nearest other rows for each, nearest first,
 * in float64. The result is symmetric, in float32; free it even after a failure. */
cv_status cv_connectivities(const cv_matrix *distances, cv_matrix *graph, cv_error *error);
