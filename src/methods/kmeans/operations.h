/* The operations that kmeans needs besides Lloyd's iteration: seeding, and the sum of squares. */
#pragma once

#include "methods/shared/screen/operations.h"

/* What seeding keeps of a row's distance to its nearest centre. */
CV_INLINE float cv_log_square(cv_neighbour pair) {
    return (float)(log2(pair.sum) + 2 * pair.band * CV_BAND_EXPONENT);
}

/* k-means++ by a minimum: the row with the least exponential variate over its squared distance is
 * chosen with probability proportional to that squared distance. Returns that quotient's order
 * above the row's 32 bits. */
CV_INLINE uint64_t cv_seeding_draw(float log_square, int64_t row, uint64_t key) {
    double time = log2(-log(cv_uniform(key, (uint64_t)row))) - log_square;
    return (uint64_t)cv_sortable((float)time) << 32 | (uint64_t)row;
}

/* Whether that draw is surely above `least`, found without a logarithm: the variate is at least
 * one less the uniform number, whose binary order a conversion gives. */
CV_INLINE bool cv_draw_exceeds(float log_square, int64_t row, uint64_t key, uint64_t least) {
    const uint32_t rest = ~(uint32_t)(cv_random(key, (uint64_t)row) >> 32);
    const int order = (int)(cv_float_bits((float)rest) >> 23) - 127 - 32;
    return (float)(order - 1) - log_square > cv_from_sortable((uint32_t)(least >> 32));
}

enum {
    CV_DRAWS_PER_ITEM = 16
};

/* Several draws from the same distances. An item is a row and some of the draws. */
typedef struct {
    const float *log_squares;
    int64_t first_row;
    int64_t rows;
    int64_t count;
    const uint64_t *keys;
    const uint64_t *so_far; /* the least draws of the earlier rows */
    uint64_t *draws;
} cv_drawing;

CV_INLINE void cv_lower_draws(const cv_drawing *job, int64_t item) {
    const int64_t row = job->first_row + item % job->rows;
    const float log_square = job->log_squares[row];
    const int first = (int)(item / job->rows) * CV_DRAWS_PER_ITEM;
    for (int at = first; at < first + CV_DRAWS_PER_ITEM && at < job->count; at++) {
        if (cv_draw_exceeds(log_square, row, job->keys[at], job->so_far[at]))
            continue;
        const uint64_t draw = cv_seeding_draw(log_square, row, job->keys[at]);
        if (draw < job->so_far[at])
            cv_atomic_min_word(job->draws + at, draw);
    }
}

/* Finds the first drawn row that an earlier one of them would have brought nearer to a centre. An
 * item is a pair of them. */
typedef struct {
    cv_search drawn; /* among themselves */
    const uint64_t *draws;
    const float *log_squares;
    int64_t first_row; /* the distances are known for these rows */
    int64_t end_row;
    uint64_t *first_spoiled;
} cv_draw_check;

CV_INLINE void cv_check_draws(const cv_draw_check *job, int64_t item) {
    const int64_t later = item / job->drawn.queries.rows;
    const int64_t earlier = item % job->drawn.queries.rows;
    const int64_t row = (uint32_t)job->draws[later];
    if (earlier < later && row >= job->first_row && row < job->end_row &&
        cv_log_square(cv_measure_pair(&job->drawn, later, earlier)) < job->log_squares[row])
        cv_atomic_min_word(job->first_spoiled, (uint64_t)later);
}

/* Brings the rows' distances up to date with new centres, which are the search's references. The
 * screen lists those that may be nearer than a row's nearest so far. */
typedef struct {
    cv_search search;
    cv_scaling scaling;
    cv_packed rows; /* without values if there is no screen */
    cv_packed centers;
    cv_lists lists;
    float *log_squares;
} cv_approach;

CV_INLINE void cv_open_approach(const cv_approach *job, int64_t row) {
    const cv_bound bound = cv_bound_for(&job->rows, row, &job->centers);
    const double radius =
        exp2((double)job->log_squares[row] / 2 + *job->scaling.exponent) * (1 + 0x1p-20);
    job->lists.radii[row] = radius <= cv_widest_radius(&bound) ? radius : -1;
    job->lists.counts[row] = 0;
}

CV_INLINE void cv_approach_centers(const cv_approach *job, int64_t row) {
    const cv_lists *lists = &job->lists;
    const bool is_listed =
        job->rows.values && lists->radii[row] >= 0 && lists->counts[row] <= lists->capacity;
    const int64_t count = is_listed ? lists->counts[row] : job->search.references.rows;
    for (int64_t at = 0; at < count; at++) {
        const int64_t center = is_listed ? lists->entries[row * lists->capacity + at].position : at;
        job->log_squares[row] =
            fminf(job->log_squares[row], cv_log_square(cv_measure_pair(&job->search, row, center)));
    }
}

#define CV_KMEANS_ITEMS(ITEM)                                                                      \
    ITEM(lower_draws, cv_drawing)                                                                  \
    ITEM(check_draws, cv_draw_check)                                                               \
    ITEM(open_approach, cv_approach)                                                               \
    ITEM(approach_centers, cv_approach)

typedef struct {
    CV_KMEANS_ITEMS(CV_ITEM_MEMBER)
    /* The squared distance from each query to the reference in `index`, where k is 1. */
    void (*assigned_squares)(cv_backend *backend, const cv_search *search, double *squares);
} cv_kmeans_operations;
CV_DECLARE_TABLES(kmeans);
