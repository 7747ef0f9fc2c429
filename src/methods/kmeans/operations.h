/* The operations that kmeans needs besides Lloyd's iteration: seeding, and the sum of squares. */
#pragma once

#include "methods/shared/ranking/operations.h"

/* k-means++ by a minimum: the row with the least exponential variate over its squared distance is
 * chosen with probability proportional to that squared distance. Updates the row's log squared
 * distance to the nearest centre, and returns that quotient's order above the row's 32 bits. */
CV_INLINE uint64_t cv_seeding_draw(cv_neighbour pair, int64_t row, uint64_t key,
                                   float *log_square) {
    float latest = (float)(log2(pair.sum) + 2 * pair.band * CV_BAND_EXPONENT);
    if (!(*log_square <= latest))
        *log_square = latest;
    double time = log2(-log(cv_uniform(key, (uint64_t)row))) - *log_square;
    return (uint64_t)cv_sortable((float)time) << 32 | (uint64_t)row;
}

typedef struct {
    /* Takes the one reference as a new centre and lowers *draw to the least cv_seeding_draw of
     * the queries, which are the rows from `first` on. */
    void (*draw_center)(cv_backend *backend, const cv_search *search, int64_t first, uint64_t key,
                        float *log_squares, uint64_t *draw);
    /* The squared distance from each query to the reference in `index`, where k is 1. */
    void (*assigned_squares)(cv_backend *backend, const cv_search *search, double *squares);
} cv_kmeans_operations;
CV_DECLARE_TABLES(kmeans);
