/* Element-wise arithmetic between a matrix and an operand that broadcasts over it. */
#pragma once

#include "base/matrix.h"

typedef enum {
    CV_ADD,
    CV_SUBTRACT,
    CV_MULTIPLY,
    CV_DIVIDE,
    CV_POWER,
} cv_operator;

/* A side of length 1 repeats. */
CV_INLINE double cv_broadcast_at(const cv_matrix *operand, int64_t row, int64_t column) {
    row = operand->rows == 1 ? 0 : row;
    column = operand->columns == 1 ? 0 : column;
    if (!operand->row_offsets)
        return cv_dense_at(operand, row, column);
    int64_t end = operand->row_offsets[row + 1];
    int64_t at = cv_lower_bound(operand->column_indices, operand->row_offsets[row], end, column);
    return at < end && operand->column_indices[at] == column ? cv_value_at(operand, at) : 0;
}

/* The GPU's pow is not rounded correctly, so the commonest powers avoid it. */
CV_INLINE double cv_power(double base, double exponent) {
    if (exponent == 1 || exponent == 2)
        return exponent == 1 ? base : base * base;
    if (exponent == 0.5 || exponent == -1)
        return exponent == 0.5 ? sqrt(base) : 1 / base;
    return pow(base, exponent);
}

CV_INLINE double cv_operate(cv_operator kind, double value, double operand) {
    switch (kind) {
    case CV_ADD:
        return value + operand;
    case CV_SUBTRACT:
        return value - operand;
    case CV_MULTIPLY:
        return value * operand;
    case CV_DIVIDE:
        return value / operand;
    default:
        return cv_power(value, operand);
    }
}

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
