/* The screen's error bound. docs/exactness.md has the proof.
 *
 * The product of a packed query x and a packed reference y is the score |y|^2 / 2 - x.y, which
 * orders references as distance does. Every length here is in the units of packing.h. */
#pragma once

#include "methods/shared/screen/packing.h"

/* What the bound needs to know of one query and of the references. */
typedef struct {
    double square;
    double exact_square;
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

CV_INLINE double cv_summation_error(int64_t width) {
    return (1.5 * (double)width + 16) * 0x1p-23;
}

CV_INLINE cv_bound cv_bound_for(const cv_packed *queries, int64_t query,
                                const cv_packed *references) {
    cv_rounding own = queries->roundings[query];
    cv_bound bound = {own.square,
                      own.exact_square,
                      sqrt(own.square),
                      own.error,
                      queries->unit * (1 + 0x1p-10),
                      sqrt((double)queries->width) * 0x1p-25,
                      cv_summation_error(queries->width),
                      sqrt(cv_from_bits(references->extent->square)),
                      cv_from_bits(references->extent->error)};
    return bound;
}

/* How far a computed score can be from the exact one, for a reference up to this length. */
CV_INLINE double cv_score_error(const cv_bound *bound, double length) {
    double products = (bound->length + CV_SUBNORMAL_LENGTH) * (length + CV_SUBNORMAL_LENGTH);
    return bound->gamma * (products + length * length / 2) + CV_NORM_UNDERFLOW;
}

/* How far rounding can move a reference up to this length. */
CV_INLINE double cv_reference_error(const cv_bound *bound, double length) {
    return fmin(bound->reference_error, bound->unit * length + bound->underflow);
}

/* How far it can move the distance to one. */
CV_INLINE double cv_distance_error(const cv_bound *bound, double length) {
    return bound->error + cv_reference_error(bound, length);
}

/* How far it can move the score. Where references are much shorter than the query, as centres of
 * wide rows are, this is the tighter bound. The last term covers the rounding of `exact_square`. */
CV_INLINE double cv_score_shift(const cv_bound *bound, double length) {
    double error = cv_reference_error(bound, length);
    return bound->error * length + error * (bound->length + bound->error + length + error) +
           bound->gamma * 0x1p-28 * bound->exact_square;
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
    double length = cv_length_within(bound, radius);
    double by_distance = (reach * reach - bound->square) / 2;
    double by_score = (radius * radius - bound->exact_square) / 2 + cv_score_shift(bound, length);
    double limit = fmin(by_distance, by_score) + cv_score_error(bound, length);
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
    double most = score + cv_score_error(bound, length);
    double by_distance =
        sqrt(fmax(bound->square + 2 * most, 0.0)) + cv_distance_error(bound, length);
    double by_score = sqrt(bound->exact_square + 2 * (most + cv_score_shift(bound, length)));
    return fmin(by_distance, by_score) * (1 + 0x1p-24);
}

/* A reference that scores no more than this lies within the radius, float64 rounding included. */
CV_INLINE float cv_score_within(const cv_bound *bound, double radius) {
    double middle = (radius * radius - bound->exact_square) / 2;
    float guess = (float)(middle - 2 * fabs(cv_score_limit(bound, radius) - middle));
    return cv_radius_of(bound, guess) <= radius ? guess : -INFINITY;
}

/* Whether every reference outside the radius ranks after this one, float64 rounding included. */
CV_INLINE bool cv_certain(const cv_search *search, int64_t query, cv_neighbour last, int exponent,
                          double radius) {
    return last.band < 2 &&
           cv_point_distance(search, query, last, exponent) * (1 + 0x1p-28) <= radius;
}

/* A reference that scores no more than this lies within the radius, and every reference as near as
 * it scores under `score`. If that is the k-th score, it is thus among the k nearest. */
CV_INLINE float cv_clear_score(const cv_bound *bound, float score, double radius) {
    double slack = (double)cv_score_limit(bound, cv_radius_of(bound, score)) - score;
    float guess = (float)(score - 1.125 * slack);
    double holding = cv_radius_of(bound, guess);
    return holding <= radius && cv_score_limit(bound, holding) < score ? guess : -INFINITY;
}

/* A query's first radius: the widest, or one that just holds a reference with this score. */
CV_INLINE double cv_opening_radius(const cv_bound *bound, const float *score) {
    return score ? fmin(cv_widest_radius(bound), cv_radius_of(bound, *score))
                 : cv_widest_radius(bound);
}

/* A row's margin is a lower bound on how much its score for another cell's centre exceeds that for
 * its own. It is that score minus this base, whose third error term covers the subtraction. */
CV_INLINE float cv_margin_base(const cv_bound *bound, float own_score) {
    return (float)(own_score + 3 * cv_score_error(bound, bound->reference_length));
}

/* A lower bound on the distance between rows of two cells, from their least margins (UINT32_MAX for
 * a cell without rows) and the squared distance between their rounded centres. */
CV_INLINE float cv_cell_gap(uint32_t margin, uint32_t opposite, double center_square) {
    if (margin == UINT32_MAX || opposite == UINT32_MAX)
        return INFINITY;
    double total = (double)cv_from_sortable(margin) + cv_from_sortable(opposite);
    return total > 0 ? (float)(total / sqrt(center_square) * (1 - 0x1p-20)) : 0;
}
