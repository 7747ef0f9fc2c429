/* Normalization's arithmetic, which both back ends compile. */
#pragma once

#include "base/matrix.h"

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
