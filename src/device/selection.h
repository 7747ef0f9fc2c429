/* The argument of the select operation, and its work on one dense entry. */
#pragma once

#include "base/matrix.h"

typedef struct {
    int64_t rows;
    int64_t columns;
    const int32_t *row_subset; /* NULL for every row in order */
    /* For a dense matrix, each new column's old place, or -1 for zeros. For a sparse one, each old
     * column's new place, or -1. NULL for every column in order. */
    const int32_t *column_map;
    bool reorders_columns;
} cv_selection;

CV_INLINE void cv_select_dense(const cv_matrix *matrix, cv_selection selection, int64_t row,
                               int64_t column, const cv_matrix *selected) {
    const int64_t old = cv_index_at(selection.column_map, column);
    cv_store(selected->values, selected->type, row * selection.columns + column,
             old < 0 ? 0 : cv_dense_at(matrix, cv_index_at(selection.row_subset, row), old));
}
