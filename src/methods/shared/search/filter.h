/* The low-precision filter and its error bound. docs/exactness.md has the argument.
 *
 * Rows are centred, scaled and rounded into a frame. There the product of a packed query x and a
 * packed reference y is the score |y|^2 / 2 - x.y, which orders references as distance does.
 * Every length here is in the frame's units. */
#pragma once

#include "base/random.h"
#include "methods/shared/search/ranking.h"

enum {
    CV_FRAME_SAMPLES = 255,
    CV_FRAME_QUANTILE = 247,     /* the rank of the sampled length that is scaled to 32..64 */
    CV_FAR_LENGTH = 4096,        /* longer rows would overflow float16 and are left out */
    CV_NEAR_LENGTH = 4000,       /* so every row left out is truly longer than this */
    CV_NORM_FACTOR = 256,        /* |y|^2 / 2 rides in two spare columns, divided by this */
    CV_PACKED_PADDING = 256,     /* spare rows that let a tile run past the end */
    CV_FILTER_COLUMNS = 1 << 20, /* the bound needs the summation error well under 1 */
    CV_MAX_CELLS = 1024,
};

typedef struct {
    double *center;
    int32_t *exponent; /* one value: offsets from the centre are multiplied by 2^exponent */
} cv_frame;

typedef struct {
    double square; /* of the rounded row's length; infinite for a row that is left out */
    double error;  /* at least the distance between the row and its rounded form */
} cv_rounding;

/* Bit patterns, which order as the non-negative doubles do. */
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
    cv_rounding *roundings; /* of each query; NULL for references */
    cv_extent *extent;      /* the largest among the references; NULL for queries */
} cv_packed;

typedef struct {
    float score;
    int32_t position; /* among the packed references */
} cv_candidate;

/* A query's list holds every scanned reference within its radius. Radii only shrink, and a
 * negative one means that the filter has given the query up. */
typedef struct {
    int64_t capacity;
    int32_t *counts; /* above the capacity after an overflow */
    double *radii;
    cv_candidate *entries;
} cv_lists;

/* Packed references in runs, one per cell, with a lower bound on the distance between cells. */
typedef struct {
    int32_t count;
    const int32_t *starts; /* count + 1 positions; NULL for one run of everything */
    const int32_t *labels; /* the cell of each query; NULL for one cell */
    const float *gaps;     /* a query's cell x a reference's; NULL for one cell */
} cv_cells;

/* Matrix rows set aside for more work, in no particular order. */
typedef struct {
    int32_t *count;
    int32_t *ids;
} cv_row_set;

CV_INLINE int64_t cv_row_id(const cv_packed *packed, int64_t position) {
    return packed->ids ? packed->ids[position] : position;
}

CV_INLINE int64_t cv_frame_sample(const cv_matrix *matrix, int sample) {
    return (int64_t)(cv_random(1, (uint64_t)sample) % (uint64_t)matrix->rows);
}

/* The binary order of a sampled row's distance from the centre; INT32_MIN at the centre. */
CV_INLINE int32_t cv_sample_order(const cv_matrix *matrix, int sample, const double *center) {
    int exponent;
    double fraction = cv_row_length(matrix, cv_frame_sample(matrix, sample), center, &exponent);
    return fraction > 0 ? exponent + (int32_t)(cv_bits(fraction) >> 52) - 1023 : INT32_MIN;
}

/* From the orders of the quantile and of the longest sample. */
CV_INLINE int32_t cv_frame_exponent(int32_t quantile, int32_t longest) {
    int32_t order = quantile != INT32_MIN ? quantile : longest;
    return order == INT32_MIN ? 0 : (int32_t)cv_min(cv_max(5 - order, -1022), 1023);
}

/* A value in the frame. The offset alone may overflow where the scaled one is small. */
CV_INLINE double cv_in_frame(double value, double center, double scale) {
    double offset = value - center;
    return isinf(offset) ? value * scale - center * scale : offset * scale;
}

/* From the sums of the rounded values' squares and of the rounding errors' squares. The added
 * terms cover float64's own rounding and underflow. */
CV_INLINE cv_rounding cv_rounding_of(double square, double error_square) {
    cv_rounding far_row = {INFINITY, 0};
    cv_rounding rounding = {square,
                            sqrt(error_square) * (1 + 0x1p-20) + sqrt(square) * 0x1p-50 + 0x1p-100};
    return square <= (double)CV_FAR_LENGTH * CV_FAR_LENGTH ? rounding : far_row;
}

/* What the bound needs to know of one query and of the references. */
typedef struct {
    double square;
    double length;
    double error;
    double unit;
    double underflow; /* a row's rounding error below the normal range */
    double gamma;     /* the relative error of a sum of products */
    double reference_length;
    double reference_error;
} cv_bound;

#define CV_SUBNORMAL_LENGTH 0x1p-13 /* tensor cores align a subnormal as if it were this large */
#define CV_NORM_UNDERFLOW 0x1p-16   /* the absolute error of the norm's two columns */

CV_INLINE cv_bound cv_bound_for(const cv_packed *queries, int64_t query,
                                const cv_packed *references) {
    cv_rounding own = queries->roundings[query];
    cv_bound bound = {own.square,
                      sqrt(own.square),
                      own.error,
                      queries->unit * (1 + 0x1p-10),
                      sqrt((double)queries->width) * 0x1p-25,
                      (1.5 * (double)queries->width + 16) * 0x1p-23,
                      sqrt(cv_from_bits(references->extent->square)),
                      cv_from_bits(references->extent->error)};
    return bound;
}

/* How far a computed score can be from the exact one, for a reference up to this length. */
CV_INLINE double cv_score_error(const cv_bound *bound, double length) {
    double products = (bound->length + CV_SUBNORMAL_LENGTH) * (length + CV_SUBNORMAL_LENGTH);
    return bound->gamma * (products + length * length / 2) + CV_NORM_UNDERFLOW;
}

/* How far rounding can move the distance to a reference up to this length. */
CV_INLINE double cv_distance_error(const cv_bound *bound, double length) {
    return bound->error + fmin(bound->reference_error, bound->unit * length + bound->underflow);
}

/* The longest that a reference within the radius can be once rounded. */
CV_INLINE double cv_length_within(const cv_bound *bound, double radius) {
    double exact = bound->length + bound->error + radius;
    return fmin(bound->reference_length, (exact + bound->underflow) * (1 + 2 * bound->unit));
}

/* The farthest that a reference within the radius can be once both rows are rounded. */
CV_INLINE double cv_reach(const cv_bound *bound, double radius) {
    return radius + cv_distance_error(bound, cv_length_within(bound, radius));
}

/* No reference within the radius scores above this. */
CV_INLINE float cv_score_limit(const cv_bound *bound, double radius) {
    if (!(radius >= 0))
        return -INFINITY;
    double reach = cv_reach(bound, radius);
    double limit = (reach * reach - bound->square) / 2 +
                   cv_score_error(bound, cv_length_within(bound, radius));
    return (float)(limit + fabs(limit) * 0x1p-23);
}

/* The widest radius that holds no left-out row; negative if the query is one. */
CV_INLINE double cv_widest_radius(const cv_bound *bound) {
    return CV_NEAR_LENGTH - bound->length - bound->error;
}

/* A radius that holds any reference with this score, with room for cv_certain's margin. */
CV_INLINE double cv_radius_of(const cv_bound *bound, float score) {
    double linear = (1 + bound->gamma) * (bound->length + CV_SUBNORMAL_LENGTH);
    double constant = 2 * (1 - bound->gamma) * (score + cv_score_error(bound, 0));
    double root = (linear + sqrt(fmax(linear * linear + constant, 0.0))) / (1 - bound->gamma);
    double length = fmin(bound->reference_length, root);
    double square = bound->square + 2 * (score + cv_score_error(bound, length));
    return (sqrt(fmax(square, 0.0)) + cv_distance_error(bound, length)) * (1 + 0x1p-24);
}

/* Whether every reference outside the radius ranks after this one, float64 rounding included. */
CV_INLINE bool cv_certain(cv_neighbour last, int exponent, double radius) {
    return last.band < 2 && cv_scaled_distance(last, exponent) * (1 + 0x1p-28) <= radius;
}

/* An opening radius: the widest, or one that just holds a reference with this score. */
CV_INLINE double cv_opening_radius(const cv_bound *bound, const float *score) {
    return score ? fmin(cv_widest_radius(bound), cv_radius_of(bound, *score))
                 : cv_widest_radius(bound);
}

/* Whether the best score belongs to the nearest reference beyond doubt. */
CV_INLINE bool cv_clear_winner(const cv_bound *bound, float best, float second) {
    double radius = cv_radius_of(bound, best);
    return radius <= cv_widest_radius(bound) && second > cv_score_limit(bound, radius);
}

/* What to subtract from a row's score for another cell's centre to get a lower bound on how much
 * it exceeds the score for its own. The third error covers that subtraction. */
CV_INLINE float cv_margin_base(const cv_bound *bound, float own_score) {
    return (float)(own_score + 3 * cv_score_error(bound, bound->reference_length));
}

/* From the two cells' least margins (UINT32_MAX for a cell without rows) and the squared distance
 * between their rounded centres. */
CV_INLINE float cv_cell_gap(uint32_t margin, uint32_t opposite, double center_square) {
    if (margin == UINT32_MAX || opposite == UINT32_MAX)
        return INFINITY;
    double total = (double)cv_from_sortable(margin) + cv_from_sortable(opposite);
    return total > 0 ? (float)(total / sqrt(center_square) * (1 - 0x1p-20)) : 0;
}

/* The sort key that puts rows in order of level, then cell, with surplus copies last. Levels are
 * drawn at random, each three times the size of all those before it. */
CV_INLINE int32_t cv_group_key(int64_t row, const int32_t *labels, const uint8_t *surplus,
                               int levels, int cells) {
    if (surplus && surplus[row])
        return levels * cells;
    int level = levels - 1;
    for (uint64_t draw = cv_random(2, (uint64_t)row); level > 0 && draw % 4 == 0; draw /= 4)
        level--;
    return level * cells + (labels ? labels[row] : 0);
}

/* A row's hash is the sum of these over its columns. */
CV_INLINE uint32_t cv_hash_term(const cv_matrix *matrix, int64_t row, int64_t column) {
    return (uint32_t)cv_digest_term(cv_bits(cv_dense_at(matrix, row, column)), column);
}

/* With rows in order of hash and then index: whether `keep` equal rows come just before this one.
 */
CV_INLINE bool cv_is_surplus(const cv_matrix *matrix, const int32_t *hashes, const int32_t *order,
                             int64_t position, int64_t keep) {
    if (position < keep || hashes[position - keep] != hashes[position])
        return false;
    for (int64_t earlier = position - keep; earlier < position; earlier++)
        for (int64_t column = 0; column < matrix->columns; column++)
            if (cv_dense_at(matrix, order[earlier], column) !=
                cv_dense_at(matrix, order[position], column))
                return false;
    return true;
}
