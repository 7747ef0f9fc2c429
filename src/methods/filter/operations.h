/* The operations that count what filter's limits apply to. */
#pragma once

#include "device/method_table.h"

typedef struct {
    double sum;
    double marked_sum;
    int32_t detected; /* values above 0 */
} cv_tally;

typedef struct {
    const uint8_t *marked; /* for each column; may be NULL */
    double *sums;          /* these are for each row */
    int32_t *detected;
    double *shares; /* of the sum that lies in the marked columns; NULL without those */
} cv_row_tally;

CV_INLINE void cv_tally_value(cv_tally *tally, const cv_matrix *matrix, const uint8_t *marked,
                              int64_t row_start, int64_t position) {
    double value = cv_value_at(matrix, position);
    tally->sum += value;
    tally->detected += value > 0;
    if (marked && marked[cv_column_at(matrix, row_start, position)])
        tally->marked_sum += value;
}

CV_INLINE void cv_store_tally(cv_row_tally rows, int64_t row, cv_tally tally) {
    rows.sums[row] = tally.sum;
    rows.detected[row] = tally.detected;
    if (rows.marked)
        rows.shares[row] = tally.sum == 0 ? 0 : tally.marked_sum / tally.sum;
}

typedef struct {
    void (*tally_rows)(cv_backend *backend, const cv_matrix *matrix, cv_row_tally tally);
    /* Adds to each column's count its values above 0. */
    void (*count_detected)(cv_backend *backend, const cv_matrix *matrix, int32_t *counts);
} cv_filter_operations;
CV_DECLARE_TABLES(filter);
