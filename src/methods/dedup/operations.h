/* The operations of dedup. Rows within the radius are joined in a forest as they are found, so no
 * pair is ever kept. */
#pragma once

#include "methods/shared/graph/union_find.h"
#include "methods/shared/screen/operations.h"

/* A block of rows against another. */
typedef struct {
    cv_search search;
    double radius;       /* as the search would report it */
    int64_t first_query; /* where the blocks start among the forest's rows */
    int64_t first_reference;
    int32_t *parents;
} cv_linking;

/* The radius as a distance between points. No pair that is reported within it lies farther, but
 * for relative rounding. */
CV_INLINE double cv_point_radius(const cv_linking *linking) {
    const double radius = linking->radius + 0x1p-1073;
    return linking->search.metric == CV_EUCLIDEAN ? radius : radius < 2 ? sqrt(2 * radius) : 4;
}

/* The sum only grows, so most pairs are refused after a few columns. */
CV_INLINE bool cv_is_within(const cv_linking *linking, int64_t query, int64_t row) {
    const cv_search *search = &linking->search;
    const double radius = cv_point_radius(linking);
    const double too_large = fmax(radius * radius * (1 + 0x1p-40), 0x1p-890);
    double sum = 0;
    for (int64_t column = 0; column < search->queries.columns; column++) {
        sum += cv_squared_difference(cv_coordinate(&search->queries, query, column),
                                     cv_coordinate(&search->references, row, column));
        if (sum > too_large)
            return false;
    }
    return cv_reported_distance(search, cv_rank_pair(search, query, row, sum)) <= linking->radius;
}

CV_INLINE void cv_link_pair(const cv_linking *linking, int64_t query, int64_t row, bool is_clear) {
    const int32_t a = cv_root_of(linking->parents, (int32_t)(linking->first_query + query));
    const int32_t b = cv_root_of(linking->parents, (int32_t)(linking->first_reference + row));
    if (a != b && (is_clear || cv_is_within(linking, query, row)))
        cv_merge_trees(linking->parents, a, b);
}

/* Tags each packed row with its group so far, whose members the screen then does not list. */
typedef struct {
    cv_packed rows;
    int64_t first;
    int32_t *parents;
    int32_t *tags;
} cv_tagging;

CV_INLINE void cv_tag_rows(const cv_tagging *job, int64_t position) {
    job->tags[position] =
        cv_root_of(job->parents, (int32_t)(job->first + cv_row_id(&job->rows, position)));
}

typedef struct {
    cv_linking linking;
    double radius; /* cv_point_radius, scaled */
    cv_packed queries;
    cv_packed references;
    cv_lists lists;
    cv_row_set overflowed;
    cv_row_set unscreened;
} cv_listed_links;

CV_INLINE void cv_open_links(const cv_listed_links *job, int64_t position) {
    const cv_bound bound = cv_bound_for(&job->queries, position, &job->references);
    const double ample = job->radius * (1 + 0x1p-24);
    const bool can_screen = ample <= cv_widest_radius(&bound);
    job->lists.radii[position] = can_screen ? ample : -1;
    job->lists.counts[position] = 0;
    if (!can_screen)
        cv_set_aside(job->unscreened, cv_row_id(&job->queries, position));
}

CV_INLINE void cv_link_listed(const cv_listed_links *job, int64_t position) {
    const int64_t query = cv_row_id(&job->queries, position);
    const int64_t count = job->lists.counts[position];
    if (count == 0)
        return;
    const cv_bound bound = cv_bound_for(&job->queries, position, &job->references);
    const float clear = cv_score_within(&bound, job->radius);
    const cv_candidate *entries = job->lists.entries + position * job->lists.capacity;
    for (int64_t at = 0; at < cv_min(count, job->lists.capacity); at++)
        cv_link_pair(&job->linking, query, cv_row_id(&job->references, entries[at].position),
                     entries[at].score <= clear);
    if (count > job->lists.capacity)
        cv_set_aside(job->overflowed, query);
}

/* Some queries against every reference, in float64 alone. An item is a pair. */
typedef struct {
    cv_linking linking;
    const int32_t *ids; /* NULL for all queries */
    int64_t first;      /* among those */
} cv_direct_links;

CV_INLINE void cv_link_directly(const cv_direct_links *job, int64_t item) {
    const int64_t rows = job->linking.search.references.rows;
    cv_link_pair(&job->linking, cv_index_at(job->ids, job->first + item / rows), item % rows,
                 false);
}

typedef struct {
    int32_t *parents;
    const int32_t *other_parents; /* of another rank's forest */
    int32_t *keep;
} cv_forest_job;

CV_INLINE void cv_join_forests(const cv_forest_job *job, int64_t row) {
    cv_merge_trees(job->parents, (int32_t)row, job->other_parents[row]);
}

CV_INLINE void cv_keep_roots(const cv_forest_job *job, int64_t row) {
    job->keep[row] = job->parents[row] == row;
}

#define CV_DEDUP_ITEMS(ITEM)                                                                       \
    ITEM(tag_rows, cv_tagging)                                                                     \
    ITEM(open_links, cv_listed_links)                                                              \
    ITEM(link_listed, cv_listed_links)                                                             \
    ITEM(link_directly, cv_direct_links)                                                           \
    ITEM(join_forests, cv_forest_job)                                                              \
    ITEM(keep_roots, cv_forest_job)

typedef struct {
    CV_DEDUP_ITEMS(CV_ITEM_MEMBER)
} cv_dedup_operations;
CV_DECLARE_TABLES(dedup);
