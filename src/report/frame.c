#include "report/frame.h"

#include <stdlib.h>

#include "base/random.h"
#include "base/scalars.h"
#include "cli/process.h"

enum {
    MAX_SAMPLE = 1 << 16,
    TAIL_SHARE = 200, /* one row in this many, at each end, is outside the bulk */
    LEAST_TAIL = 5,   /* or this many rows, if they are a tenth at most */
};

static const double reach = 1.5;   /* beyond the bulk, in its lengths, before a point is far */
static const double margin = 0.05; /* around the points that are not */

static int compare_reals(const void *left, const void *right) {
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Also true of values that differ by rounding alone. */
static bool is_flat(axis_range range) {
    return range.high - range.low <= 1e-12 * fabs(range.high) + 1e-290;
}

/* In these two, row r's value is values[2 * r]. */
static axis_range find_bulk(const double *values, int64_t rows) {
    const int64_t count = cv_min(rows, MAX_SAMPLE);
    double *sample = allocate_zeroed(count * sizeof *sample);
    for (int64_t i = 0; i < count; i++)
        sample[i] = values[2 * (count == rows ? i : (int64_t)(cv_mix(i) % rows))];
    qsort(sample, count, sizeof *sample, compare_reals);
    const int64_t tail = cv_max(count / TAIL_SHARE, cv_min(count / 10, LEAST_TAIL));
    const axis_range bulk = {sample[tail], sample[count - 1 - tail]};
    free(sample);
    return bulk;
}

static axis_range choose_range(const double *values, int64_t rows) {
    const axis_range bulk = find_bulk(values, rows);
    const double slack = is_flat(bulk) ? INFINITY : reach * (bulk.high - bulk.low);
    axis_range range = bulk;
    for (int64_t row = 0; row < rows; row++) {
        const double value = values[2 * row];
        if (value < range.low && value >= bulk.low - slack)
            range.low = value;
        if (value > range.high && value <= bulk.high + slack)
            range.high = value;
    }
    const double padding =
        is_flat(range) ? fmax(1, fabs(range.high) / 2) : margin * (range.high - range.low);
    return (axis_range){range.low - padding, range.high + padding};
}

static uint16_t units_along(axis_range range, double value) {
    const double units = (value - range.low) / (range.high - range.low) * FRAME_UNITS;
    if (units < FRAME_EDGE)
        return FRAME_EDGE;
    return units < FRAME_UNITS - FRAME_EDGE ? (uint16_t)units : FRAME_UNITS - FRAME_EDGE;
}

spot *place_points(const double *plane, int64_t rows, bool is_strip, frame *made) {
    *made = (frame){.ranges = {choose_range(plane, rows),
                               is_strip ? (axis_range){-0.5, 1.5} : choose_range(plane + 1, rows)}};
    spot *spots = allocate_zeroed(rows * sizeof *spots);
    for (int64_t row = 0; row < rows; row++) {
        const double height = is_strip ? cv_uniform(0, row) : plane[2 * row + 1];
        spots[row] = (spot){units_along(made->ranges[0], plane[2 * row]),
                            FRAME_UNITS - units_along(made->ranges[1], height)};
        made->pinned += is_pinned(spots[row]);
    }
    return spots;
}

double tick_step(double length) {
    const double least = length / 7;
    const double power = pow(10, floor(log10(least)));
    if (least <= 2 * power)
        return 2 * power;
    return least <= 5 * power ? 5 * power : 10 * power;
}
