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

/* An operand with one row, or one column, repeats along that side. */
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
