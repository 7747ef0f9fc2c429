/* Choosing rows and columns, and the counts that the choice may rest on. */
#pragma once

#include "base/matrix.h"

typedef struct {
    int64_t rows;
    int64_t columns;
    const int32_t *row_subset; /* NULL for every row in order */
    /* For a dense matrix, each new column's old place. For a sparse one, each old column's new
     * place, or -1. NULL for every column in order. */
    const int32_t *column_map;
    bool reorders_columns;
} cv_selection;

CV_INLINE void cv_select_dense(const cv_matrix *matrix, cv_selection selection, int64_t row,
                               int64_t column, const cv_matrix *selected) {
    cv_store(selected->values, selected->type, row * selection.columns + column,
             cv_dense_at(matrix, cv_index_at(selection.row_subset, row),
                         cv_index_at(selection.column_map, column)));
}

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
