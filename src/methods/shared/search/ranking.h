/* The float64 order that decides every neighbour and every cluster label. */
#pragma once

#include "base/matrix.h"
#include "base/random.h"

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

/* An exact search among dense rows. Results of query q go to row q of `index` and `distance`. */
typedef struct {
    cv_matrix queries;
    cv_matrix references;
    int64_t k;
    bool skip_self;
    bool cosine; /* the rows have unit length; report half the sum rather than its root */
    int32_t *index;
    double *distance; /* may be NULL */
} cv_search;

/* Both compilers are told not to fuse; on the GPU the intrinsics say so. */
CV_INLINE double cv_squared_difference(double a, double b) {
#ifdef __CUDA_ARCH__
    return __dmul_rn(a - b, a - b);
#else
    return (a - b) * (a - b);
#endif
}

/* Completes a pair whose plain sum of squared differences, in column order, is known. */
CV_INLINE cv_neighbour cv_rank_pair(const cv_search *search, int64_t query, int64_t row,
                                    double sum) {
    cv_neighbour pair = {sum, 0, (int32_t)row};
    if (sum >= 0x1p-900 && sum < INFINITY)
        return pair;
    pair.band = sum < 1 ? -1 : 1;
    pair.sum = 0;
    for (int64_t column = 0; column < search->queries.columns; column++) {
        double a = cv_dense_at(&search->queries, query, column);
        double b = cv_dense_at(&search->references, row, column);
        pair.sum += pair.band < 0 ? cv_squared_difference((a - b) * 0x1p600, 0)
                                  : cv_squared_difference(a * 0x1p-600, b * 0x1p-600);
    }
    return pair;
}

CV_INLINE cv_neighbour cv_measure_pair(const cv_search *search, int64_t query, int64_t row) {
    double sum = 0;
    for (int64_t column = 0; column < search->queries.columns; column++)
        sum += cv_squared_difference(cv_dense_at(&search->queries, query, column),
                                     cv_dense_at(&search->references, row, column));
    return cv_rank_pair(search, query, row, sum);
}

CV_INLINE bool cv_nearer(cv_neighbour a, cv_neighbour b) {
    if (a.band != b.band)
        return a.band < b.band;
    return a.sum != b.sum ? a.sum < b.sum : a.row < b.row;
}

/* Sorts after every real pair. */
CV_INLINE cv_neighbour cv_no_neighbour(void) {
    cv_neighbour none = {INFINITY, 2, INT32_MAX};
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
    return search->cosine ? fmin(cv_squared_distance(pair) / 2, 2.0) : cv_scaled_distance(pair, 0);
}

CV_INLINE void cv_report_neighbour(const cv_search *search, int64_t query, int64_t rank,
                                   cv_neighbour pair) {
    search->index[query * search->k + rank] = pair.row;
    if (search->distance)
        search->distance[query * search->k + rank] = cv_reported_distance(search, pair);
}

/* Each query's nearest so far, when the references come in blocks. */
typedef struct {
    int64_t k;
    int64_t first_reference; /* of the latest block */
    int64_t first_query;     /* as a reference, which it must skip; negative if it is none */
    const cv_neighbour *old; /* NULL before the first block */
    cv_neighbour *pairs;
    int32_t *index; /* the same, as a search reports them */
    double *distance;
} cv_standings;

/* Merges in what a search of the latest block found. Reported distances can tie where sums do not,
 * so the sums are taken again. */
CV_INLINE void cv_merge_found(const cv_search *found, int64_t query, cv_standings standings) {
    const cv_neighbour none = {0, 2, 0};
    const int64_t self = standings.first_query < 0 ? -1 : standings.first_query + query;
    const int64_t first = query * standings.k;
    int64_t taken = 0;
    int64_t kept = 0;
    cv_neighbour next = none;
    for (int64_t at = first; at < first + standings.k; at++) {
        while (next.band == none.band && taken < found->k) {
            const int64_t row = found->index[query * found->k + taken++];
            if (standings.first_reference + row == self)
                continue;
            next = cv_measure_pair(found, query, row);
            next.row += (int32_t)standings.first_reference;
        }
        cv_neighbour best = standings.old ? standings.old[first + kept] : none;
        if (cv_nearer(next, best)) {
            best = next;
            next = none;
        } else {
            kept++;
        }
        standings.pairs[at] = best;
        standings.index[at] = best.row;
        standings.distance[at] = cv_reported_distance(found, best);
    }
}

/* A row's distance from `center` (NULL for the origin) as fraction * 2^exponent, whatever its
 * magnitude. */
CV_INLINE double cv_row_length(const cv_matrix *matrix, int64_t row, const double *center,
                               int *exponent) {
    double largest = 0;
    for (int64_t column = 0; column < matrix->columns; column++) {
        double size = fabs(cv_dense_at(matrix, row, column) - (center ? center[column] : 0));
        largest = size > largest ? size : largest;
    }
    *exponent = (int)cv_min(cv_max((int64_t)(cv_bits(largest) >> 52) - 1023, -1000), 1000);
    double scale = ldexp(1.0, -*exponent);
    double sum = 0;
    for (int64_t column = 0; column < matrix->columns; column++) {
        double offset = cv_dense_at(matrix, row, column) - (center ? center[column] : 0);
        sum += cv_squared_difference(offset * scale, 0);
    }
    return sqrt(sum);
}

/* Writes the row at unit length and returns its length's fraction, which is 0 for a zero row. */
CV_INLINE double cv_unit_row(const cv_matrix *matrix, int64_t row, double *unit) {
    int exponent;
    double fraction = cv_row_length(matrix, row, NULL, &exponent);
    double scale = ldexp(1.0, -exponent);
    for (int64_t column = 0; column < matrix->columns; column++)
        unit[row * matrix->columns + column] = cv_dense_at(matrix, row, column) * scale / fraction;
    return fraction;
}

/* The commonest label among a query's neighbours, and its share of them. A tie goes to the label of
 * the nearer neighbour. Each pass counts the least label above the one before. */
CV_INLINE int32_t cv_vote(const cv_search *search, int64_t query, const int32_t *labels,
                          double *share) {
    int64_t k = search->k;
    const int32_t *neighbours = search->index + query * k;
    int64_t winner = 0;
    int64_t votes = 0;
    for (int64_t counted = 0, floor = INT64_MIN; counted < k;) {
        int64_t least = INT64_MAX;
        int64_t first = 0;
        int64_t count = 0;
        for (int64_t rank = 0; rank < k; rank++) {
            int32_t label = labels[neighbours[rank]];
            if (label > floor && label < least) {
                least = label;
                first = rank;
                count = 0;
            }
            count += label == least;
        }
        if (count > votes || (count == votes && first < winner)) {
            winner = first;
            votes = count;
        }
        counted += count;
        floor = least;
    }
    *share = (double)votes / (double)k;
    return labels[neighbours[winner]];
}

/* k-means++ as a race: the row whose exponential draw over its squared distance is least wins
 * with probability proportional to that squared distance. Updates the row's log squared distance
 * to the nearest centre, and returns its ticket, with the row in the low half. */
CV_INLINE uint64_t cv_seeding_ticket(cv_neighbour pair, int64_t row, uint64_t key,
                                     float *log_square) {
    float latest = (float)(log2(pair.sum) + 2 * pair.band * CV_BAND_EXPONENT);
    if (!(*log_square <= latest))
        *log_square = latest;
    double time = log2(-log(cv_uniform(key, (uint64_t)row))) - *log_square;
    return (uint64_t)cv_sortable((float)time) << 32 | (uint64_t)row;
}
