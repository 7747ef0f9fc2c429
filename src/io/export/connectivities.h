/* The neighbour graph that scanpy's clustering and layouts start from. */
#ifndef CUDAVERSE_IO_EXPORT_CONNECTIVITIES_H
#define CUDAVERSE_IO_EXPORT_CONNECTIVITIES_H

#include "cudaverse/matrix.h"

/* `distances` is square and sparse, with the same number of float64 entries in each row: those of
 * the nearest other rows, nearest first. The result is symmetric, in float32; free it even after
 * a failure. */
cv_status cv_connectivities(const cv_matrix *distances, cv_matrix *graph, cv_error *error);

#endif
