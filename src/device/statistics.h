/* Per-value and per-column summaries, and the map from stored values to what PCA sees. */
#pragma once

#include "base/element.h"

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

/* What moments are taken of. */
typedef struct {
    cv_standardization how;
    bool undo_log1p;
} cv_measure;

CV_INLINE double cv_measured(cv_measure measure, int64_t row, int64_t column, double value) {
    return cv_standardize(measure.how, row, column, measure.undo_log1p ? expm1(value) : value);
}

/* Of a column's stored values. */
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

/* Each finding is a minimum, so surveys merge in any order; CV_NOT_FOUND where nothing counts. */
enum {
    CV_FIRST_NEGATIVE,
    CV_FIRST_ZERO_OR_INFINITE,
    CV_FIRST_FRACTION,
    CV_SMALLEST_BITS,    /* of the nonzero magnitudes */
    CV_LARGEST_INVERTED, /* the complement of the largest magnitude's bits */
    CV_FINDINGS,
};
#define CV_NOT_FOUND UINT64_MAX

typedef struct {
    uint64_t found[CV_FINDINGS];
} cv_survey;

CV_INLINE cv_survey cv_empty_survey(void) {
    cv_survey survey;
    for (int finding = 0; finding < CV_FINDINGS; finding++)
        survey.found[finding] = CV_NOT_FOUND;
    return survey;
}

CV_INLINE void cv_record_finding(cv_survey *survey, int finding, bool applies, uint64_t value) {
    if (applies && value < survey->found[finding])
        survey->found[finding] = value;
}

CV_INLINE void cv_survey_value(cv_survey *survey, int64_t position, double value) {
    double size = fabs(value);
    bool fraction = size < 0x1p52 && (size + 0x1p52) - 0x1p52 != size;
    cv_record_finding(survey, CV_FIRST_NEGATIVE, value < 0, (uint64_t)position);
    cv_record_finding(survey, CV_FIRST_ZERO_OR_INFINITE, size == 0 || size == INFINITY,
                      (uint64_t)position);
    cv_record_finding(survey, CV_FIRST_FRACTION, fraction, (uint64_t)position);
    cv_record_finding(survey, CV_SMALLEST_BITS, size != 0, cv_bits(size));
    cv_record_finding(survey, CV_LARGEST_INVERTED, true, ~cv_bits(size));
}

CV_INLINE double cv_largest_magnitude(const cv_survey *survey) {
    return cv_from_bits(~survey->found[CV_LARGEST_INVERTED]);
}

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

/* The first entry of a loading within this fraction of its largest magnitude is positive. */
#define CV_SIGN_FRACTION (1 - 1e-6)

/* Adding zero turns -0, which tables would show, into 0. */
CV_INLINE double cv_with_sign(double value, double sign) {
    return value * sign + 0.0;
}
