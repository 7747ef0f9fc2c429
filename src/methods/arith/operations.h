/* The operation that finds the pattern of a sum of two sparse matrices. */
#pragma once

#include "device/method_table.h"

/* Gives `united` the columns that either sparse matrix stores in a row, with the first one's
 * values. Until it has `values`, only their count is written, after the row's offset. */
CV_INLINE void cv_unite_row(const cv_matrix *first, const cv_matrix *second, int64_t row,
                            const cv_matrix *united) {
    int64_t left = first->row_offsets[row];
    int64_t right = second->row_offsets[row];
    int64_t left_end = first->row_offsets[row + 1];
    int64_t right_end = second->row_offsets[row + 1];
    int64_t count = 0;
    for (; left < left_end || right < right_end; count++) {
        int32_t own = left < left_end ? first->column_indices[left] : INT32_MAX;
        int32_t other = right < right_end ? second->column_indices[right] : INT32_MAX;
        if (united->values) {
            int64_t at = united->row_offsets[row] + count;
            united->column_indices[at] = own < other ? own : other;
            cv_store(united->values, united->type, at, own <= other ? cv_value_at(first, left) : 0);
        }
        left += own <= other;
        right += other <= own;
    }
    if (!united->values)
        united->row_offsets[row + 1] = count;
}

typedef struct {
    /* cv_unite_row on every row. Call it without `values` for the row offsets, then with them. */
    void (*unite)(cv_backend *backend, const cv_matrix *first, const cv_matrix *second,
                  const cv_matrix *united);
} cv_arith_operations;
CV_DECLARE_TABLES(arith);
