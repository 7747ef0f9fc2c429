/* The operations of a diffusion map: the full kernel's entries, and the final coordinates. */
#pragma once

#include "methods/shared/graph/union_find.h"

/* Added to the full kernel's eigenvalues. The trivial ones are deflated to 0, under all others. */
#define CV_KERNEL_SHIFT 2.0

/* A tile: some rows of the distances between all pairs, which are turned into kernel entries. */
typedef struct {
    double *tile;
    int64_t first_row;
    int64_t columns;
    double sigma;
    int32_t *parents;
    const double *inverse_roots; /* 1 / sqrt(degree); if set, the kernel is normalised */
    const int32_t *component_of_row;
    const double *trivial; /* each component's unit eigenvector of eigenvalue 1 */
    double shift;
} cv_kernel_tile;

/* The kernel's entry for two different rows. */
CV_INLINE double cv_plain_kernel(const cv_kernel_tile *job, double distance) {
    return cv_weight_at(CV_WEIGHT_GAUSSIAN, distance, job->sigma);
}

CV_INLINE double cv_normalised_kernel(const cv_kernel_tile *job, int64_t row, int64_t column,
                                      double plain) {
    const double deflation =
        job->component_of_row[row] == job->component_of_row[column] ? 1 + CV_KERNEL_SHIFT : 0;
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
        cv_merge_trees(job->parents, row, column);
}

/* Copies one connected component's part of a column of the block, with 0 in the other rows. */
typedef struct {
    const double *block;
    int64_t width;
    int64_t column;
    const int32_t *component_of_row;
    int32_t component;
    double *vector;
} cv_extraction;

CV_INLINE void cv_extract_vector(const cv_extraction *job, int64_t row) {
    job->vector[row] = job->component_of_row[row] == job->component
                           ? job->block[row * job->width + job->column]
                           : 0;
}

typedef struct {
    int64_t rows;
    int64_t dimensions;
    const double *vectors; /* one in each row */
    const double *factors;
    const double *roots; /* square roots of the degrees */
    double *coordinates;
} cv_diffusion_scaling;

CV_INLINE void cv_scale_vectors(const cv_diffusion_scaling *job, int64_t item) {
    int64_t row = item / job->dimensions;
    int64_t dimension = item % job->dimensions;
    double entry = job->vectors[dimension * job->rows + row] * job->factors[dimension];
    job->coordinates[item] = job->roots[row] > 0 ? entry / job->roots[row] + 0.0 : 0;
}

#define CV_DIFFMAP_ITEMS(ITEM)                                                                     \
    ITEM(unite_pairs, cv_kernel_tile)                                                              \
    ITEM(extract_vector, cv_extraction)                                                            \
    ITEM(scale_vectors, cv_diffusion_scaling)

typedef struct {
    CV_DIFFMAP_ITEMS(CV_ITEM_MEMBER)
    /* Turns `count` lines of a tile from distances into the kernel. */
    CV_ITEM_MEMBER(weigh_lines, cv_kernel_tile)
} cv_diffmap_operations;
CV_DECLARE_TABLES(diffmap);
