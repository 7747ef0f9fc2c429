/* Column moments, and the standardization that operations apply to values as they read them. */
#pragma once

#include "base/scalars.h"

/* A value v of column j counts as (v - center[j]) * weight[j]; either array may be NULL. */
typedef struct {
    const double *center;
    const double *weight;
    bool by_row; /* the arrays go with rows, as for a transposed matrix */
} cv_standardization;

CV_INLINE double cv_standardize(cv_standardization how, int64_t row, int64_t column, double value) {
    int64_t index = how.by_row ? row : column;
    if (how.center)
        value -= how.center[index];
    return how.weight ? value * how.weight[index] : value;
}

/* The transformation of each value before its moments are taken. */
typedef struct {
    cv_standardization how;
    bool undo_log1p;
} cv_measure;

CV_INLINE double cv_measured(cv_measure measure, int64_t row, int64_t column, double value) {
    return cv_standardize(measure.how, row, column, measure.undo_log1p ? expm1(value) : value);
}

/* The moments of a column's stored values. */
typedef struct {
    double count;
    double sum;
    double squares;
    double low;
    double high;
} cv_moments;

CV_INLINE cv_moments cv_no_moments(void) {
    cv_moments none = {0, 0, 0, INFINITY, -INFINITY};
    return none;
}

CV_INLINE void cv_merge_moments(cv_moments *total, cv_moments part) {
    total->count += part.count;
    total->sum += part.sum;
    total->squares += part.squares;
    total->low = part.low < total->low ? part.low : total->low;
    total->high = part.high > total->high ? part.high : total->high;
}

CV_INLINE void cv_add_moment(cv_moments *total, double value) {
    cv_moments one = {1, value, value * value, value, value};
    cv_merge_moments(total, one);
}
