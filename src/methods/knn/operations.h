/* The operations that knn needs besides the search: merging the results of blocks, and voting. */
#pragma once

#include "methods/shared/ranking/operations.h"

/* Each query's nearest neighbours so far, when the references come in blocks. */
typedef struct {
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
CV_INLINE void cv_merge_found(const cv_search *found, int64_t query, cv_best_so_far so_far) {
    const cv_neighbour none = {0, 2, 0};
    const int64_t self = so_far.first_query < 0 ? -1 : so_far.first_query + query;
    const int64_t first = query * so_far.k;
    int64_t taken = 0;
    int64_t kept = 0;
    cv_neighbour next = none;
    for (int64_t at = first; at < first + so_far.k; at++) {
        while (next.band == none.band && taken < found->k) {
            const int64_t row = found->index[query * found->k + taken++];
            if (so_far.first_reference + row == self)
                continue;
            next = cv_measure_pair(found, query, row);
            next.row += (int32_t)so_far.first_reference;
        }
        cv_neighbour best = so_far.old ? so_far.old[first + kept] : none;
        if (cv_nearer(next, best)) {
            best = next;
            next = none;
        } else {
            kept++;
        }
        so_far.pairs[at] = best;
        so_far.index[at] = best.row;
        so_far.distance[at] = cv_reported_distance(found, best);
    }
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

typedef struct {
    /* cv_merge_found for each query. */
    void (*merge_found)(cv_backend *backend, const cv_search *found, cv_best_so_far so_far);
    /* cv_vote for each query of a finished search, with the winner's share of the votes. */
    void (*vote)(cv_backend *backend, const cv_search *search, const int32_t *labels,
                 int32_t *winners, double *shares);
} cv_knn_operations;
CV_DECLARE_TABLES(knn);
