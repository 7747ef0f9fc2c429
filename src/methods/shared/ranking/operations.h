/* The float64 order of distances that decides every neighbour and every cluster label, and the
 * operations that apply it to all pairs of rows. */
#pragma once

#include "methods/shared/ranking/points.h"

/* Where the plain sum of squares would overflow or underflow, the differences are divided by
 * 2^(band * CV_BAND_EXPONENT) first. */
enum {
    CV_BAND_EXPONENT = 600
};

typedef struct {
    double sum;
    int32_t band;
    int32_t row;
} cv_neighbour;

/* In the order of the --metric option. */
typedef enum {
    CV_EUCLIDEAN,
    CV_COSINE, /* the points have unit length, and half their sum of squares is reported */
    CV_DOT,    /* the stored rows' negated inner product ranks; the points serve the screen */
} cv_metric;

/* An exact search among points. Results of query q go to row q of `index` and `distance`. */
typedef struct {
    cv_points queries;
    cv_points references;
    int64_t k;
    bool skip_self;
    cv_metric metric;
    int32_t *index;
    double *distance; /* may be NULL */
    /* If set, no neighbour is listed. Each query's tally, which must start at 0, gets how many of
     * its neighbours are references from `first_tallied` on. */
    int64_t *tallies;
    int64_t first_tallied;
} cv_search;

/* The search with the points whose coordinates go into its sums. */
CV_INLINE cv_search cv_as_ranked(const cv_search *search) {
    cv_search ranked = *search;
    if (search->metric == CV_DOT) {
        ranked.queries = cv_points_of(search->queries.stored);
        ranked.references = cv_points_of(search->references.stored);
    }
    return ranked;
}

/* What one column adds to a pair's sum. */
CV_INLINE double cv_pair_term(cv_metric metric, double a, double b) {
    return metric == CV_DOT ? cv_rounded_product(-a, b) : cv_squared_difference(a, b);
}

/* Ranks a pair from the plain sum of its terms, in column order. A sum of squares that overflowed
 * or underflowed is taken again in another band. */
CV_INLINE cv_neighbour cv_rank_pair(const cv_search *search, int64_t query, int64_t row,
                                    double sum) {
    cv_neighbour pair = {sum, 0, (int32_t)row};
    if ((sum >= 0x1p-900 && sum < INFINITY) || search->metric == CV_DOT)
        return pair;
    pair.band = sum < 1 ? -1 : 1;
    pair.sum = 0;
    for (int64_t column = 0; column < search->queries.columns; column++) {
        double a = cv_coordinate(&search->queries, query, column);
        double b = cv_coordinate(&search->references, row, column);
        pair.sum += pair.band < 0 ? cv_squared_difference((a - b) * 0x1p600, 0)
                                  : cv_squared_difference(a * 0x1p-600, b * 0x1p-600);
    }
    return pair;
}

CV_INLINE cv_neighbour cv_measure_pair(const cv_search *search, int64_t query, int64_t row) {
    const cv_search ranked = cv_as_ranked(search);
    const int64_t stored = cv_min(ranked.queries.stored.columns, ranked.references.stored.columns);
    double sum = 0;
    int64_t column = 0;
    for (; column + CV_COORDINATE_RUN <= stored; column += CV_COORDINATE_RUN) {
        double own[CV_COORDINATE_RUN];
        double other[CV_COORDINATE_RUN];
        cv_read_coordinates(&ranked.queries, query, column, 1, CV_COORDINATE_RUN, own);
        cv_read_coordinates(&ranked.references, row, column, 1, CV_COORDINATE_RUN, other);
        for (int at = 0; at < CV_COORDINATE_RUN; at++)
            sum += cv_pair_term(search->metric, own[at], other[at]);
    }
    for (; column < ranked.queries.columns; column++)
        sum += cv_pair_term(search->metric, cv_coordinate(&ranked.queries, query, column),
                            cv_coordinate(&ranked.references, row, column));
    return cv_rank_pair(search, query, row, sum);
}

CV_INLINE bool cv_nearer(cv_neighbour a, cv_neighbour b) {
    if (a.band != b.band)
        return a.band < b.band;
    return a.sum != b.sum ? a.sum < b.sum : a.row < b.row;
}

/* The index that a search reports for cv_no_neighbour. */
#define CV_NO_ROW INT32_MAX

/* Sorts after every real pair. */
CV_INLINE cv_neighbour cv_no_neighbour(void) {
    cv_neighbour none = {INFINITY, 2, CV_NO_ROW};
    return none;
}

/* The Euclidean distance times 2^exponent. */
CV_INLINE double cv_scaled_distance(cv_neighbour pair, int exponent) {
    return ldexp(sqrt(pair.sum), pair.band * CV_BAND_EXPONENT + exponent);
}

CV_INLINE double cv_squared_distance(cv_neighbour pair) {
    return ldexp(pair.sum, 2 * pair.band * CV_BAND_EXPONENT);
}

CV_INLINE double cv_reported_distance(const cv_search *search, cv_neighbour pair) {
    if (search->metric == CV_EUCLIDEAN)
        return cv_scaled_distance(pair, 0);
    return search->metric == CV_COSINE ? fmin(cv_squared_distance(pair) / 2, 2.0) : pair.sum;
}

/* How far from the query's point the point of a reference can be that ranks no later than `pair`,
 * times 2^exponent. For inner products it allows for their rounding and underflow, and for that of
 * the points. */
CV_INLINE double cv_point_distance(const cv_search *search, int64_t query, cv_neighbour pair,
                                   int exponent) {
    if (search->metric != CV_DOT)
        return cv_scaled_distance(pair, exponent);
    const cv_placing own = search->queries.placings[query];
    const double longest = search->references.placings->divisor;
    const double columns = (double)search->queries.columns;
    const double sum = pair.sum + columns * 0x1p-1074;
    const double square = 2 + 2 * (sum * own.scale / own.divisor / longest);
    return ldexp(sqrt(square + (columns + 16) * 0x1p-48), exponent);
}

CV_INLINE void cv_report_neighbour(const cv_search *search, int64_t query, int64_t rank,
                                   cv_neighbour pair) {
    if (search->tallies) {
        if (pair.row >= search->first_tallied)
            cv_atomic_add(search->tallies + query, 1);
        return;
    }
    search->index[query * search->k + rank] = pair.row;
    if (search->distance)
        search->distance[query * search->k + rank] = cv_reported_distance(search, pair);
}

#define CV_RANKING_ITEMS(ITEM)                                                                     \
    ITEM(place_on_sphere, cv_unit_placing)                                                         \
    ITEM(lift_to_sphere, cv_lifting)

typedef struct {
    CV_RANKING_ITEMS(CV_ITEM_MEMBER)
    /* Answers queries in float64 alone: those in `ids`, or the first `count` if that is NULL. */
    void (*search_directly)(cv_backend *backend, const cv_search *search, const int32_t *ids,
                            int64_t count);
    /* Fills search->distance with the distance from every query to every reference. Not for
     * inner products. */
    void (*all_distances)(cv_backend *backend, const cv_search *search);
} cv_ranking_operations;
CV_DECLARE_TABLES(ranking);
