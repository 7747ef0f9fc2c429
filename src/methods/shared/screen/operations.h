/* The screen: low-precision scores rule out most references as neighbours of a query, under the
 * error bound in bound.h, and float64 ranks the candidates that are left. Both the neighbour search
 * and k-means assignment are built on it. */
#pragma once

#include "methods/shared/screen/probes.h"

enum {
    CV_MAX_SCREEN_COLUMNS = 1 << 20, /* the bound needs the summation error well under 1 */
    CV_MAX_CELLS = 1024,
};

typedef struct {
    float score;
    int32_t position; /* among the packed references */
} cv_candidate;

/* A query's list holds every scanned reference within its radius. Radii only shrink, and a negative
 * one means that the screen has given up on the query. */
typedef struct {
    int64_t capacity;
    int32_t *counts; /* above the capacity after an overflow */
    double *radii;
    cv_candidate *entries;
} cv_lists;

/* Packed references in runs, one for each cell of a coarse k-means, with lower bounds on the
 * distances between cells. */
typedef struct {
    int32_t count;
    const int32_t *starts; /* count + 1 positions; NULL for one run of everything */
    const int32_t *labels; /* the cell of each query; NULL for one cell */
    const float *gaps;     /* a query's cell x a reference's; NULL for one cell */
    int64_t rows;          /* about how many the runs hold, which affects only the speed */
    /* The queries are the references, in the same order, and reach nearly every cell. A scan may
     * then score each pair only once, and skip nothing. */
    bool are_mutual;
} cv_cells;

/* Matrix rows set aside for more work, in no particular order. */
typedef struct {
    int32_t *count;
    int32_t *ids;
} cv_row_set;

CV_INLINE void cv_set_aside(cv_row_set set, int64_t row) {
    set.ids[cv_atomic_count(set.count)] = (int32_t)row;
}

typedef struct {
    cv_packed queries;
    cv_packed references; /* with their roundings */
    cv_lists lists;
} cv_pruning;

CV_INLINE cv_bound cv_bound_for_entry(const cv_pruning *job, cv_bound bound, cv_candidate entry) {
    bound.reference_length = sqrt(job->references.roundings[entry.position].square);
    bound.reference_error = job->references.roundings[entry.position].error;
    return bound;
}

/* Narrows a list to the references that may be the nearest, each by its own length and error. The
 * scan had to allow for the longest, and one long centre among short ones makes that far looser. */
CV_INLINE void cv_prune_lists(const cv_pruning *job, int64_t query) {
    cv_candidate *entries = job->lists.entries + query * job->lists.capacity;
    const int32_t count = job->lists.counts[query];
    if (count <= 2 || count > job->lists.capacity)
        return;
    cv_candidate best = entries[0];
    for (int32_t at = 1; at < count; at++)
        best = entries[at].score < best.score ? entries[at] : best;
    const cv_bound for_all = cv_bound_for(&job->queries, query, &job->references);
    const cv_bound for_best = cv_bound_for_entry(job, for_all, best);
    const double radius = fmin(job->lists.radii[query], cv_radius_of(&for_best, best.score));
    int32_t kept = 0;
    for (int32_t at = 0; at < count; at++) {
        const cv_bound own = cv_bound_for_entry(job, for_all, entries[at]);
        if (entries[at].score <= cv_score_limit(&own, radius))
            entries[kept++] = entries[at];
    }
    job->lists.radii[query] = radius;
    job->lists.counts[query] = kept;
}

typedef struct {
    double (*products_per_second)(cv_backend *backend); /* of two packed values, roughly */
    size_t packed_size;                                 /* of one packed value, in bytes */
    double packed_unit;                                 /* the rounding unit of a packed value */
    int64_t (*packed_width)(int64_t columns);
    /* Sets the centre to the sampled medians, and the exponent. */
    void (*fit_scaling)(cv_backend *backend, const cv_points *points, cv_scaling scaling);
    /* Packs as queries or references, by whether `extent` is set. */
    void (*pack)(cv_backend *backend, const cv_points *points, cv_scaling scaling,
                 const cv_packed *packed);
    /* The same as packing `chosen`, by copying from queries that hold every row in order. */
    void (*copy_queries)(cv_backend *backend, const cv_packed *all, const cv_packed *chosen);
    /* Each query's best score and whose it is. Queries without a clear winner join `doubtful`,
     * if that is set. The queries must be packed in the order of their rows. */
    void (*nearest)(cv_backend *backend, const cv_packed *queries, const cv_packed *references,
                    int32_t *labels, float *scores, cv_row_set doubtful);
    /* The same, when `labels` and `scores` hold an answer from before the references moved, so that
     * each label names one of them. A back end may start from that. */
    void (*nearest_again)(cv_backend *backend, const cv_packed *queries,
                          const cv_packed *references, int32_t *labels, float *scores,
                          cv_row_set doubtful);
    /* Lowers each pair of cells' least margin, from what `nearest` gave for the rows. */
    void (*cell_margins)(cv_backend *backend, const cv_packed *rows, const cv_packed *centers,
                         const int32_t *labels, const float *scores, uint32_t *margins);
    /* cv_cell_gap from each cell's queries to each cell's references, and cv_border_of. */
    void (*cell_gaps)(cv_backend *backend, const cv_packed *centers, const uint32_t *query_margins,
                      const uint32_t *reference_margins, float *gaps, cv_border *borders);
    /* Empties the lists. Radii are the widest, or just hold `scores`, indexed by matrix row. */
    void (*open_lists)(cv_backend *backend, const cv_packed *queries, const cv_packed *references,
                       const float *scores, cv_lists lists);
    /* Appends every reference in the cells' runs that scores within the query's limit. It may
     * skip cells beyond a query's reach. */
    void (*scan)(cv_backend *backend, const cv_packed *queries, const cv_packed *references,
                 cv_cells cells, cv_lists lists);
    /* Marks the cells whose centres score within each query's range: in `probes` if that is
     * clear, and else in `doubts`. */
    void (*mark_near_cells)(cv_backend *backend, const cv_packed *queries, const cv_packed *centers,
                            const cv_score_range *ranges, cv_probes probes, cv_probes doubts);
    /* Marks the cells that cv_may_reach allows each query, in `probes` that have no marks yet. */
    void (*mark_reachable_cells)(cv_backend *backend, const cv_packed *queries,
                                 const cv_packed *centers, const cv_standpoint *standpoints,
                                 const cv_border *borders, cv_probes probes);
    /* Like `scan`, but each cell for the queries in its queue. */
    void (*scan_queues)(cv_backend *backend, const cv_packed *queries, const cv_packed *references,
                        const cv_cell_queues *queues, cv_lists lists);
    CV_ITEM_MEMBER(prune_lists, cv_pruning)
    /* Shrinks each radius to hold the `rank` best scores and drops the entries beyond it. */
    void (*tighten)(cv_backend *backend, const cv_packed *queries, const cv_packed *references,
                    int64_t rank, cv_lists lists);
    /* Ranks each list in float64 and reports it if certain; other queries join `failed`. */
    void (*refine)(cv_backend *backend, const cv_search *search, cv_scaling scaling,
                   const cv_packed *queries, const cv_packed *references, cv_lists lists,
                   cv_row_set failed);
    /* `tighten` to k and then `refine`, for a search with tallies. It may leave unranked the
     * candidates that are neighbours by their scores alone. */
    void (*tally)(cv_backend *backend, const cv_search *search, cv_scaling scaling,
                  const cv_packed *queries, const cv_packed *references, cv_lists lists,
                  cv_row_set failed);
} cv_screen_operations;
CV_DECLARE_TABLES(screen);
