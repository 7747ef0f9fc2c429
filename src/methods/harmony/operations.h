/* Harmony's operations. Every product is summed in the order of its inner index, without fused
 * multiply-add, so that both back ends give the same bits. */
#pragma once

#include "methods/harmony/lisi_items.h"
#include "methods/shared/ranking/operations.h"

enum {
    CV_PIECE_ROWS = 1024
};

/* From the rows and the centres to the affinities. */
typedef struct {
    cv_matrix points;
    double *inverse_lengths;
    cv_matrix centers; /* of unit length */
    double *affinities;
} cv_affinity_job;

/* 0 for a row too short to have a direction, which is then at a right angle to everything. */
CV_INLINE double cv_inverse_length(const cv_matrix *matrix, int64_t row) {
    const double *values = (const double *)matrix->values + row * matrix->columns;
    double squares = 0;
    for (int64_t column = 0; column < matrix->columns; column++)
        squares += values[column] * values[column];
    if (squares > 0x1p-900)
        return 1 / sqrt(squares);
    int exponent;
    const cv_points points = cv_points_of(*matrix);
    const double fraction = cv_point_length(&points, row, NULL, &exponent);
    return fraction > 0 && exponent > -960 ? ldexp(1 / fraction, -exponent) : 0;
}

CV_INLINE void cv_measure_row(const cv_affinity_job *job, int64_t row) {
    job->inverse_lengths[row] = cv_inverse_length(&job->points, row);
}

CV_INLINE double cv_affinity(double product, double inverse_length) {
    return cv_exp((product * inverse_length - 1) * (2 / CV_HARMONY_SIGMA));
}

/* Up to CV_PIECE_ROWS rows of one group. */
typedef struct {
    int64_t first; /* in `members` */
    int32_t count;
    int32_t group;
} cv_piece;

/* A table is clusters x (columns + 1). As moments, it has the sums of R Z and then that of R. */
typedef struct {
    cv_matrix input; /* Z */
    int64_t clusters;
    const double *memberships; /* R */
    const uint64_t *members;   /* the rows, by group */
    int64_t piece_count;
    const cv_piece *pieces;
    const int64_t *first_pieces; /* of each group, and the end */
    double *piece_tables;
    double *group_tables; /* first the moments, and then the coefficients */
    double *corrected;
} cv_regression;

CV_INLINE int64_t cv_table_size(const cv_regression *job) {
    return job->clusters * (job->input.columns + 1);
}

CV_INLINE void cv_add_pieces(const cv_regression *job, int64_t item) {
    const int64_t size = cv_table_size(job);
    const int64_t group = item / size;
    double sum = 0;
    for (int64_t piece = job->first_pieces[group]; piece < job->first_pieces[group + 1]; piece++)
        sum += job->piece_tables[piece * size + item % size];
    job->group_tables[item] = sum;
}

#define CV_HARMONY_ITEMS(ITEM)                                                                     \
    ITEM(measure_row, cv_affinity_job)                                                             \
    ITEM(deal_row, cv_sweep_order)                                                                 \
    ITEM(find_block, cv_sweep_order)                                                               \
    ITEM(score_cell, cv_objective)                                                                 \
    ITEM(add_pieces, cv_regression)                                                                \
    ITEM(measure_mixing, cv_lisi_job)

typedef struct {
    CV_HARMONY_ITEMS(CV_ITEM_MEMBER)
    /* cv_take_out and then cv_set_penalty, on every cell. */
    void (*penalize)(cv_backend *backend, const cv_sweep *job);
    /* Finds the memberships and the terms of the block's rows, and puts the rows back. */
    void (*update_block)(cv_backend *backend, const cv_sweep *job);
} cv_harmony_operations;
CV_DECLARE_TABLES(harmony);

typedef struct {
    void (*find_affinities)(cv_backend *backend, const cv_affinity_job *job);
    /* The moments of each piece. */
    void (*sum_moments)(cv_backend *backend, const cv_regression *job);
    /* corrected = Z - R times the coefficients of the row's group. */
    void (*correct_rows)(cv_backend *backend, const cv_regression *job);
} cv_harmony_products_operations;
CV_DECLARE_TABLES(harmony_products);
