/* Packing: rows are centred, scaled by a power of two and rounded to low precision, with a record
 * of what the rounding cost. Every length in this folder is in those scaled units. */
#pragma once

#include "methods/shared/ranking/operations.h"

enum {
    CV_SCALING_SAMPLES = 255,
    CV_SCALING_QUANTILE = 247, /* the rank of the sampled length that is scaled to 32..64 */
    CV_FAR_LENGTH = 4096,      /* longer rows would overflow float16 and are left out */
    CV_NEAR_LENGTH = 4000,     /* so every row left out is truly longer than this */
    CV_SPHERE_EXPONENT = 9,
    CV_NORM_FACTOR = 256,    /* |y|^2 / 2 is kept in two spare columns, divided by this */
    CV_PACKED_PADDING = 256, /* spare rows that let a tile run past the end */
};

typedef struct {
    double *center;
    int32_t *exponent; /* one value: offsets from the centre are multiplied by 2^exponent */
} cv_scaling;

typedef struct {
    double square;       /* of the rounded row's length; infinite for a row that is left out */
    double error;        /* at least the distance between the row and its rounded form */
    double exact_square; /* of its length before rounding */
} cv_rounding;

/* The largest cv_rounding among rows, as bit patterns, which order as non-negative doubles do. */
typedef struct {
    uint64_t square;
    uint64_t error;
} cv_extent;

typedef struct {
    int64_t rows;
    int64_t columns;
    int64_t width;      /* columns, the two spare ones, and zeros */
    double unit;        /* the rounding unit of `values` */
    const int32_t *ids; /* the matrix row of each packed row; NULL when they are the same */
    void *values;
    cv_rounding *roundings; /* of each row; references may go without */
    cv_extent *extent;      /* the largest among the references; NULL for queries */
} cv_packed;

CV_INLINE int64_t cv_row_id(const cv_packed *packed, int64_t position) {
    return packed->ids ? packed->ids[position] : position;
}

CV_INLINE int64_t cv_sampled_row(const cv_points *points, int sample) {
    return (int64_t)(cv_random(1, (uint64_t)sample) % (uint64_t)points->rows);
}

/* The binary order of a sampled row's distance from the centre; INT32_MIN at the centre. */
CV_INLINE int32_t cv_sample_order(const cv_points *points, int sample, const double *center) {
    int exponent;
    double fraction = cv_point_length(points, cv_sampled_row(points, sample), center, &exponent);
    return fraction > 0 ? exponent + (int32_t)(cv_bits(fraction) >> 52) - 1023 : INT32_MIN;
}

/* The scaling's exponent, from cv_sample_order of the quantile and of the longest sample. The
 * queries for points with heights lie anywhere on the unit sphere, which must stay within reach. */
CV_INLINE int32_t cv_scaling_exponent(const cv_points *points, int32_t quantile, int32_t longest) {
    const int most = points->columns > points->stored.columns ? CV_SPHERE_EXPONENT : 1023;
    int32_t order = quantile != INT32_MIN ? quantile : longest;
    return order == INT32_MIN ? 0 : (int32_t)cv_min(cv_max(5 - order, -1022), most);
}

/* A value, centred and scaled. The offset alone may overflow where the scaled one is small. */
CV_INLINE double cv_scaled_value(double value, double center, double scale) {
    double offset = value - center;
    return isinf(offset) ? value * scale - center * scale : offset * scale;
}

/* A row's rounding, from the sums of the squares of its rounded values, of their errors and of the
 * exact values. The added terms cover float64's own rounding and underflow. */
CV_INLINE cv_rounding cv_rounding_of(double square, double error_square, double exact_square) {
    cv_rounding far_row = {INFINITY, 0, INFINITY};
    cv_rounding rounding = {square,
                            sqrt(error_square) * (1 + 0x1p-20) + sqrt(square) * 0x1p-50 + 0x1p-100,
                            exact_square};
    return square <= (double)CV_FAR_LENGTH * CV_FAR_LENGTH ? rounding : far_row;
}
