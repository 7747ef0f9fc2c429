/* What one pass finds out about a matrix's stored values. */
#pragma once

#include "base/matrix.h"

/* Each field is a minimum, so summaries merge in any order; CV_NOT_FOUND where no value counts. The
 * first three are positions among the stored values. */
enum {
    CV_FIRST_NEGATIVE,
    CV_FIRST_ZERO_OR_INFINITE,
    CV_FIRST_FRACTION,
    CV_SMALLEST_BITS,    /* of the nonzero magnitudes */
    CV_LARGEST_INVERTED, /* the complement of the largest magnitude's bits */
    CV_SUMMARY_FIELDS,
};
#define CV_NOT_FOUND UINT64_MAX

typedef struct {
    uint64_t found[CV_SUMMARY_FIELDS];
} cv_value_summary;

CV_INLINE cv_value_summary cv_empty_summary(void) {
    cv_value_summary summary;
    for (int field = 0; field < CV_SUMMARY_FIELDS; field++)
        summary.found[field] = CV_NOT_FOUND;
    return summary;
}

CV_INLINE void cv_lower_field(cv_value_summary *summary, int field, bool applies, uint64_t value) {
    if (applies && value < summary->found[field])
        summary->found[field] = value;
}

CV_INLINE void cv_add_to_summary(cv_value_summary *summary, int64_t position, double value) {
    double size = fabs(value);
    bool fraction = size < 0x1p52 && (size + 0x1p52) - 0x1p52 != size;
    cv_lower_field(summary, CV_FIRST_NEGATIVE, value < 0, (uint64_t)position);
    cv_lower_field(summary, CV_FIRST_ZERO_OR_INFINITE, size == 0 || size == INFINITY,
                   (uint64_t)position);
    cv_lower_field(summary, CV_FIRST_FRACTION, fraction, (uint64_t)position);
    cv_lower_field(summary, CV_SMALLEST_BITS, size != 0, cv_bits(size));
    cv_lower_field(summary, CV_LARGEST_INVERTED, true, ~cv_bits(size));
}

CV_INLINE double cv_largest_magnitude(const cv_value_summary *summary) {
    return cv_from_bits(~summary->found[CV_LARGEST_INVERTED]);
}
