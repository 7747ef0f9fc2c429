/* The operations that knn needs besides the search: merging the results of blocks, tuning, and
 * voting. */
#pragma once

#include "methods/shared/search/probing_items.h"

/* Each query's nearest neighbours so far, when the references come in blocks. */
typedef struct {
    cv_search found; /* in the latest block */
    int64_t k;
    int64_t first_reference; /* of the latest block */
    int64_t first_query;     /* its row among the references, for skipping self; else -1 */
    const cv_neighbour *old; /* NULL before the first block */
    cv_neighbour *pairs;
    int32_t *index; /* `pairs` again, in the form that a search reports */
    double *distance;
} cv_best_so_far;

/* Merges in what a search of the latest block found. Reported distances can tie where sums do not,
 * so the sums are taken again. */
CV_INLINE void cv_merge_found(const cv_best_so_far *so_far, int64_t query) {
    const cv_search *found = &so_far->found;
    const cv_neighbour none = cv_no_neighbour();
    const int64_t self = so_far->first_query < 0 ? -1 : so_far->first_query + query;
    const int64_t first = query * so_far->k;
    int64_t taken = 0;
    int64_t kept = 0;
    cv_neighbour next = none;
    for (int64_t at = first; at < first + so_far->k; at++) {
        while (next.band == none.band && taken < found->k) {
            const int64_t row = found->index[query * found->k + taken++];
            if (row == CV_NO_ROW || so_far->first_reference + row == self)
                continue;
            next = cv_measure_pair(found, query, row);
            next.row += (int32_t)so_far->first_reference;
        }
        cv_neighbour best = so_far->old ? so_far->old[first + kept] : none;
        if (cv_nearer(next, best)) {
            best = next;
            next = none;
        } else {
            kept++;
        }
        so_far->pairs[at] = best;
        so_far->index[at] = best.row;
        so_far->distance[at] = cv_reported_distance(found, best);
    }
}

typedef struct {
    const int32_t *cells;
    int64_t *sizes;
} cv_cell_count;

CV_INLINE void cv_count_cell_rows(const cv_cell_count *job, int64_t row) {
    cv_atomic_add(job->sizes + job->cells[row], 1);
}

/* What probing would do for every `stride`-th of some sampled queries. */
typedef struct {
    cv_probing probing;
    cv_points queries;
    int64_t stride;
    int64_t k;
    const int32_t *cells; /* of each one's true neighbours */
    double *stretches;    /* that it takes to find those */
    int64_t *probed_rows;
} cv_tuning;

CV_INLINE double cv_sampled_stretch(const cv_tuning *job, int64_t sample, int64_t cell) {
    const cv_probing *probing = &job->probing;
    const int64_t query = sample * job->stride;
    return cv_stretch_to(
        probing, cv_measure_center(probing, &job->queries, query, probing->query_cells[query]),
        cv_measure_center(probing, &job->queries, query, cell));
}

CV_INLINE void cv_find_needed_stretches(const cv_tuning *job, int64_t item) {
    job->stretches[item] = cv_sampled_stretch(job, item / job->k, job->cells[item]);
}

/* An item is a query and a cell. */
CV_INLINE void cv_count_probed_rows(const cv_tuning *job, int64_t item) {
    const int64_t cells = job->probing.centers.rows;
    if (cv_sampled_stretch(job, item / cells, item % cells) <= job->probing.stretch)
        cv_atomic_add(job->probed_rows, job->probing.sizes[item % cells]);
}

typedef struct {
    const int32_t *index; /* of a finished search */
    int64_t k;
    const uint64_t *rows;
    const int32_t *neighbours; /* the true ones of those rows */
    int64_t *found;
} cv_recall_count;

/* Both lists are in order, and the true neighbours that were found lead theirs. */
CV_INLINE void cv_count_found(const cv_recall_count *job, int64_t sample) {
    const int32_t *listed = job->index + (int64_t)job->rows[sample] * job->k;
    int64_t found = 0;
    for (int64_t rank = 0; rank < job->k; rank++)
        found += job->neighbours[sample * job->k + rank] == listed[found];
    cv_atomic_add(job->found, found);
}

/* Of a reference row that does not vote, and of a query that has only such neighbours. */
#define CV_NO_LABEL INT32_MIN

/* The commonest label among a query's neighbours, and its share of their votes. A tie goes to the
 * label of the nearer neighbour. Each pass counts the least label above the one before. */
CV_INLINE int32_t cv_vote(const cv_search *search, int64_t query, const int32_t *labels,
                          double *share) {
    int64_t k = search->k;
    const int32_t *neighbours = search->index + query * k;
    int64_t winner = 0;
    int64_t votes = 0;
    int64_t voters = k;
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
        if (least == CV_NO_LABEL) {
            voters -= count;
        } else if (count > votes || (count == votes && first < winner)) {
            winner = first;
            votes = count;
        }
        counted += count;
        floor = least;
    }
    *share = voters ? (double)votes / (double)voters : 0;
    return labels[neighbours[winner]];
}

#define CV_KNN_ITEMS(ITEM)                                                                         \
    ITEM(merge_found, cv_best_so_far)                                                              \
    ITEM(count_cell_rows, cv_cell_count)                                                           \
    ITEM(find_needed_stretches, cv_tuning)                                                         \
    ITEM(count_probed_rows, cv_tuning)                                                             \
    ITEM(count_found, cv_recall_count)

typedef struct {
    CV_KNN_ITEMS(CV_ITEM_MEMBER)
    /* cv_vote for each query of a finished search, with the winner's share of the votes. */
    void (*vote)(cv_backend *backend, const cv_search *search, const int32_t *labels,
                 int32_t *winners, double *shares);
} cv_knn_operations;
CV_DECLARE_TABLES(knn);
