/* Data that strains a low-precision filter, and the direct float64 distance that judges it. */
#pragma once

#include "support/methods/harness.h"

typedef enum {
    PLAIN,
    INTEGER_GRID,
    HALF_DUPLICATES,
    ALL_EQUAL,
    MANY_OF_ONE_ROW,
    OFFSET,
    SCALED_COLUMNS,
    HUGE_VALUES,
    TINY_VALUES,
    FULL_RANGE,
    MIXED_MAGNITUDES,
    ONE_OUTLIER,
    HEAVY_TAILS,
    TIGHT_GROUPS,
    SORTED_GROUPS,
    NEAR_PARALLEL,
    HARD_CASES,
} hard_case;

cv_matrix hard_matrix(hard_case kind, int64_t rows, int64_t columns);

/* The float64 sum of squared differences in column order, as if the exponent had no limits. */
long double direct_square(const double *a, const double *b, int64_t columns);
