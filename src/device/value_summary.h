/* What one pass finds out about a matrix's stored values. */
#pragma once

#include "base/matrix.h"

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
