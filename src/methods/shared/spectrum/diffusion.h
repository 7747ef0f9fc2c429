/* The elements of a diffusion map. */
#pragma once

#include "methods/shared/graph/pieces.h"

/* The full kernel's eigenvalues are raised by this, and its trivial ones then lowered to 0, which
 * is under all the others. */
#define CV_KERNEL_SHIFT 2.0

/* Some rows of the distances between all pairs, which become rows of the kernel. */
typedef struct {
    double *tile;
    int64_t first_row;
    int64_t columns;
    double sigma;
    int32_t *parents;
    const double *inverse_roots; /* of the degrees; with these, the kernel is normalised */
    const int32_t *piece_of_row;
    const double *trivial; /* each piece's unit eigenvector of 1 */
    double shift;
} cv_kernel_tile;

/* For two different rows. */
CV_INLINE double cv_plain_kernel(const cv_kernel_tile *job, double distance) {
    return cv_weight_at(CV_WEIGHT_GAUSSIAN, distance, job->sigma);
}

CV_INLINE double cv_normalised_kernel(const cv_kernel_tile *job, int64_t row, int64_t column,
                                      double plain) {
    const double deflation =
        job->piece_of_row[row] == job->piece_of_row[column] ? 1 + CV_KERNEL_SHIFT : 0;
    return plain * job->inverse_roots[row] * job->inverse_roots[column] -
           deflation * job->trivial[row] * job->trivial[column];
}

CV_INLINE double cv_kernel_diagonal(const cv_kernel_tile *job, int64_t row) {
    return job->inverse_roots ? cv_normalised_kernel(job, row, row, 0) + job->shift : 0;
}

CV_INLINE void cv_unite_pairs(const cv_kernel_tile *job, int64_t item) {
    const int32_t row = (int32_t)(job->first_row + item / job->columns);
    const int32_t column = (int32_t)(item % job->columns);
    if (job->tile[item] > 0 &&
        cv_parent_of(job->parents, row) != cv_parent_of(job->parents, column))
        cv_unite_rows(job->parents, row, column);
}

/* A column of a block of vectors, within one piece. */
typedef struct {
    const double *block;
    int64_t width;
    int64_t column;
    const int32_t *piece_of_row;
    int32_t piece;
    double *vector;
} cv_extraction;

CV_INLINE void cv_extract_vector(const cv_extraction *job, int64_t row) {
    job->vector[row] =
        job->piece_of_row[row] == job->piece ? job->block[row * job->width + job->column] : 0;
}

typedef struct {
    int64_t rows;
    int64_t components;
    const double *vectors; /* one in each row */
    const double *factors;
    const double *roots; /* of the degrees */
    double *coordinates;
} cv_diffusing;

CV_INLINE void cv_diffuse_rows(const cv_diffusing *job, int64_t item) {
    int64_t row = item / job->components;
    int64_t component = item % job->components;
    double entry = job->vectors[component * job->rows + row] * job->factors[component];
    job->coordinates[item] = job->roots[row] > 0 ? entry / job->roots[row] + 0.0 : 0;
}
