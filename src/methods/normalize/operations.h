/* The operation that scales each stored value by the sum of its row or column. */
#pragma once

#include "device/method_table.h"

typedef struct {
    const double *sums;
    bool by_row;
    double factor;
    bool take_log1p;
} cv_normalization;

/* Dividing first cannot overflow, and gives proportional rows of counts the same bits. */
CV_INLINE double cv_normalize(cv_normalization how, int64_t row, int64_t column, double value) {
    if (value == 0)
        return 0;
    double scaled = value / how.sums[how.by_row ? row : column] * how.factor;
    return how.take_log1p ? log1p(scaled) : scaled;
}

typedef struct {
    /* Writes cv_normalize of each stored value. */
    void (*normalize)(cv_backend *backend, const cv_matrix *matrix, cv_normalization how,
                      double *values);
} cv_normalize_operations;
CV_DECLARE_TABLES(normalize);
