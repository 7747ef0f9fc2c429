/* Points: the rows of a dense matrix as a search sees them. The values stay as they are stored, and
 * a metric that moves the rows does so as each coordinate is read. */
#pragma once

#include "device/items.h"

/* A row's coordinates are value * scale / divisor, and then `height` if there is one more. */
typedef struct {
    double scale;
    double divisor;
    double inverse; /* of the divisor */
    double height;
} cv_placing;

CV_INLINE cv_placing cv_new_placing(double scale, double divisor, double height) {
    const cv_placing placing = {scale, divisor, 1 / divisor, height};
    return placing;
}

typedef struct {
    int64_t rows;
    int64_t columns;            /* the stored ones, and one more if the points have heights */
    cv_matrix stored;           /* float64, float32 or float16 */
    const cv_placing *placings; /* NULL if the rows stay where they are */
} cv_points;

CV_INLINE cv_points cv_points_of(cv_matrix stored) {
    cv_points points = {stored.rows, stored.columns, stored, NULL};
    return points;
}

static inline bool cv_same_points(const cv_points *a, const cv_points *b) {
    return a->stored.values == b->stored.values && a->placings == b->placings && a->rows == b->rows;
}

/* A view of `count` of them. */
static inline cv_points cv_some_points(const cv_points *points, int64_t first, int64_t count) {
    cv_points view = {count, points->columns, cv_matrix_rows(&points->stored, first, count),
                      points->placings ? points->placings + first : NULL};
    return view;
}

CV_INLINE double cv_coordinate(const cv_points *points, int64_t row, int64_t column) {
    const int64_t position = row * points->stored.columns + column;
    if (!points->placings)
        return cv_stored_at(&points->stored, position);
    const cv_placing *placing = points->placings + row;
    return column < points->stored.columns
               ? cv_stored_at(&points->stored, position) * placing->scale / placing->divisor
               : placing->height;
}

enum {
    CV_COORDINATE_RUN = 8
};

/* So many coordinates from `column` on, `step` apart. Only the first `inside` lie within the stored
 * row; the others get the point's height, if it has one. With the type settled first, the loads
 * overlap. */
CV_INLINE void cv_read_coordinates(const cv_points *points, int64_t row, int64_t column, int step,
                                   int inside, double *run) {
    const int64_t first = row * points->stored.columns + (inside > 0 ? column : 0);
    const void *values = points->stored.values;
    int offsets[CV_COORDINATE_RUN];
    for (int at = 0; at < CV_COORDINATE_RUN; at++)
        offsets[at] = at < inside ? at * step : 0;
    if (points->stored.type == CV_FLOAT64)
        for (int at = 0; at < CV_COORDINATE_RUN; at++)
            run[at] = ((const double *)values + first)[offsets[at]];
    else if (points->stored.type == CV_FLOAT32)
        for (int at = 0; at < CV_COORDINATE_RUN; at++)
            run[at] = ((const float *)values + first)[offsets[at]];
    else
        for (int at = 0; at < CV_COORDINATE_RUN; at++)
            run[at] = cv_half_value(((const uint16_t *)values + first)[offsets[at]]);
    if (!points->placings)
        return;
    const cv_placing placing = points->placings[row];
    for (int at = 0; at < CV_COORDINATE_RUN; at++)
        run[at] = at < inside ? run[at] * placing.scale / placing.divisor : placing.height;
}

/* The same for a run that may pass the end of the row. */
CV_INLINE void cv_read_to_end(const cv_points *points, int64_t row, int column, int step,
                              double *run) {
    const int inside = ((int)points->stored.columns - column + step - 1) / step;
    cv_read_coordinates(points, row, column, step, inside, run);
}

/* Both compilers are told not to fuse; on the GPU the intrinsic says so. */
CV_INLINE double cv_rounded_product(double a, double b) {
#ifdef __CUDA_ARCH__
    return __dmul_rn(a, b);
#else
    return a * b;
#endif
}

CV_INLINE double cv_squared_difference(double a, double b) {
    return cv_rounded_product(a - b, a - b);
}

/* A point's distance from `center` (NULL for the origin) as fraction * 2^exponent, at any scale. */
CV_INLINE double cv_point_length(const cv_points *points, int64_t row, const double *center,
                                 int *exponent) {
    double largest = 0;
    for (int64_t column = 0; column < points->columns; column++) {
        double size = fabs(cv_coordinate(points, row, column) - (center ? center[column] : 0));
        largest = size > largest ? size : largest;
    }
    *exponent = (int)cv_min(cv_max((int64_t)(cv_bits(largest) >> 52) - 1023, -1000), 1000);
    double scale = ldexp(1.0, -*exponent);
    double sum = 0;
    for (int64_t column = 0; column < points->columns; column++) {
        double offset = cv_coordinate(points, row, column) - (center ? center[column] : 0);
        sum += cv_squared_difference(offset * scale, 0);
    }
    return sqrt(sum);
}

typedef struct {
    cv_points rows;
    cv_placing *placings;
    double *lengths;
} cv_unit_placing;

/* Places a row at unit length. A row of zeros stays at the origin. */
CV_INLINE void cv_place_on_sphere(const cv_unit_placing *job, int64_t row) {
    int exponent;
    const double fraction = cv_point_length(&job->rows, row, NULL, &exponent);
    job->placings[row] = cv_new_placing(ldexp(1.0, -exponent), fraction > 0 ? fraction : 1, 0);
    job->lengths[row] = fmin(ldexp(fraction, exponent), 0x1p1023);
}

/* Inner products become distances on a sphere with one more dimension (Bachrach et al., 2014): a
 * reference is divided by the longest one's length, and its height brings it to unit length. */
typedef struct {
    const double *lengths;
    double longest;
    cv_placing *placings;
} cv_lifting;

CV_INLINE void cv_lift_to_sphere(const cv_lifting *job, int64_t row) {
    const double length = job->lengths[row] / job->longest;
    job->placings[row] = cv_new_placing(1, job->longest, sqrt(fmax(1 - length * length, 0.0)));
}
