/* The steps of a search that probes only the cells near each query. */
#pragma once

#include "methods/shared/search/queue_items.h"

/* Every point belongs to the cell of its nearest centre. A query probes the cells whose centres are
 * at most `stretch` times as far as that, or all if its own holds too few references. Float64
 * decides both, so the answer depends on no device and on no division into blocks. */
typedef struct {
    cv_points centers;
    double stretch;
    const int64_t *sizes; /* of the cells, among all references */
    int64_t least_size;
    const int32_t *query_cells;
    const int32_t *reference_cells;
} cv_probing;

CV_INLINE cv_neighbour cv_measure_center(const cv_probing *probing, const cv_points *queries,
                                         int64_t query, int64_t cell) {
    const cv_search search = {*queries, probing->centers, 1, false, CV_EUCLIDEAN, NULL, NULL, NULL,
                              0};
    return cv_measure_pair(&search, query, cell);
}

CV_INLINE bool cv_probes_all(const cv_probing *probing, cv_neighbour own) {
    return probing->sizes[own.row] < probing->least_size;
}

/* The least stretch at which a query probes the cell of another centre than its `own`. */
CV_INLINE double cv_stretch_to(const cv_probing *probing, cv_neighbour own, cv_neighbour other) {
    if (cv_probes_all(probing, own) || (other.band == own.band && other.sum == own.sum))
        return 1;
    return cv_scaled_distance(other, -own.band * CV_BAND_EXPONENT) / sqrt(own.sum);
}

/* The probes of one batch. */
typedef struct {
    cv_probing probing;
    cv_points points;
    cv_scaling scaling;
    cv_packed queries;
    cv_packed centers;
    cv_neighbour *owns;
    cv_score_range *ranges;
    cv_probes probes;
    cv_probes doubts;
} cv_probe_choice;

/* A query that the screen cannot serve has every cell in doubt. */
CV_INLINE void cv_open_probes(const cv_probe_choice *job, int64_t query) {
    const cv_probing *probing = &job->probing;
    const int64_t row = cv_row_id(&job->queries, query);
    const cv_neighbour own =
        cv_measure_center(probing, &job->points, row, probing->query_cells[row]);
    const cv_bound bound = cv_bound_for(&job->queries, query, &job->centers);
    const double reach = probing->stretch * cv_scaled_distance(own, *job->scaling.exponent);
    const double ample = reach * (1 + 0x1p-24);
    const bool takes_all = cv_probes_all(probing, own);
    cv_score_range range = {-INFINITY, -INFINITY};
    if (!takes_all && ample <= cv_widest_radius(&bound)) {
        range.clear = cv_score_within(&bound, reach);
        range.limit = cv_score_limit(&bound, ample);
    } else {
        for (int64_t cell = 0; cell < job->probes.cells; cell++)
            cv_mark_probe(takes_all ? job->probes : job->doubts, cell, query);
    }
    job->owns[query] = own;
    job->ranges[query] = range;
}

/* An item is a word of the doubts. */
CV_INLINE void cv_settle_probes(const cv_probe_choice *job, int64_t word) {
    for (uint64_t bits = job->doubts.bits[word]; bits; bits &= bits - 1) {
        const int32_t query = cv_marked_query(job->doubts, word, bits);
        const cv_neighbour other = cv_measure_center(
            &job->probing, &job->points, cv_row_id(&job->queries, query), word / job->doubts.words);
        if (cv_stretch_to(&job->probing, job->owns[query], other) <= job->probing.stretch)
            job->probes.bits[word] |= cv_probe_bit(query);
    }
}

/* The queues in which each query has only its own cell, for queries in the order of their cells. */
typedef struct {
    cv_packed queries;
    const int32_t *cells;
    int64_t *offsets;
} cv_own_queues;

CV_INLINE void cv_find_own_queues(const cv_own_queues *job, int64_t cell) {
    int64_t first = 0;
    for (int64_t step = job->queries.rows; step > 0; step /= 2)
        while (first + step <= job->queries.rows &&
               job->cells[cv_row_id(&job->queries, first + step - 1)] < cell)
            first += step;
    job->offsets[cell] = first;
}

/* A list that overflowed gives no answer, but what it holds still narrows the radius for the next
 * pass. */
typedef struct {
    cv_packed queries;
    cv_lists lists;
    uint8_t *overflowed;
    double *row_radii;  /* by matrix row */
    int32_t *overflows; /* counts them */
} cv_narrowing;

CV_INLINE void cv_resume_radii(const cv_narrowing *job, int64_t query) {
    job->lists.radii[query] =
        fmin(job->lists.radii[query], job->row_radii[cv_row_id(&job->queries, query)]);
}

CV_INLINE void cv_cap_lists(const cv_narrowing *job, int64_t query) {
    job->overflowed[query] = job->lists.counts[query] > job->lists.capacity;
    if (job->overflowed[query])
        job->lists.counts[query] = (int32_t)job->lists.capacity;
}

CV_INLINE void cv_drop_overflowed(const cv_narrowing *job, int64_t query) {
    if (!job->overflowed[query])
        return;
    cv_atomic_count(job->overflows);
    job->lists.counts[query] = 0;
    job->row_radii[cv_row_id(&job->queries, query)] = job->lists.radii[query];
}

/* Searching the probed cells in float64 alone. Each of a query's parts takes every so many
 * references, and keeps its own k nearest. */
typedef struct {
    cv_search search;
    cv_packed queries;
    cv_packed references;
    const int32_t *starts;
    cv_probes probes;
    int64_t parts;
    cv_neighbour *nearest; /* queries x parts x k */
} cv_direct_probing;

/* False if it is not among the k nearest. */
CV_INLINE bool cv_insert_neighbour(cv_neighbour *nearest, int64_t k, cv_neighbour pair) {
    int64_t rank = k;
    for (; rank > 0 && cv_nearer(pair, nearest[rank - 1]); rank--)
        if (rank < k)
            nearest[rank] = nearest[rank - 1];
    if (rank < k)
        nearest[rank] = pair;
    return rank < k;
}

CV_INLINE void cv_search_part(const cv_direct_probing *job, int64_t item) {
    const cv_search *search = &job->search;
    const int64_t position = item / job->parts;
    const int64_t query = cv_row_id(&job->queries, position);
    cv_neighbour *nearest = job->nearest + item * search->k;
    for (int64_t rank = 0; rank < search->k; rank++)
        nearest[rank] = cv_no_neighbour();
    for (int64_t cell = 0; cell < job->probes.cells; cell++) {
        if (!(*cv_probe_word(job->probes, cell, position) & cv_probe_bit(position)))
            continue;
        for (int64_t at = job->starts[cell] + (item + cell) % job->parts;
             at < job->starts[cell + 1]; at += job->parts) {
            const int64_t row = cv_row_id(&job->references, at);
            if (!search->skip_self || row != query)
                cv_insert_neighbour(nearest, search->k, cv_measure_pair(search, query, row));
        }
    }
}

CV_INLINE void cv_join_parts(const cv_direct_probing *job, int64_t position) {
    const int64_t k = job->search.k;
    cv_neighbour *nearest = job->nearest + position * job->parts * k;
    for (int64_t part = 1; part < job->parts; part++)
        for (int64_t rank = 0;
             rank < k && cv_insert_neighbour(nearest, k, nearest[part * k + rank]);)
            rank++;
    for (int64_t rank = 0; rank < k; rank++)
        cv_report_neighbour(&job->search, cv_row_id(&job->queries, position), rank, nearest[rank]);
}
