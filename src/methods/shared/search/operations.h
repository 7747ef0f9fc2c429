/* The operations that set which references the search scans, and in what order. */
#pragma once

#include "methods/shared/search/probing_items.h"

/* The sort key that puts rows in order of level, then cell, with duplicates last. Levels are drawn
 * at random, each three times the size of all those before it. */
CV_INLINE int32_t cv_group_key(int64_t row, const int32_t *labels, const uint8_t *duplicates,
                               int levels, int cells) {
    if (duplicates && duplicates[row])
        return levels * cells;
    int level = levels - 1;
    for (uint64_t draw = cv_random(2, (uint64_t)row); level > 0 && draw % 4 == 0; draw /= 4)
        level--;
    return level * cells + (labels ? labels[row] : 0);
}

/* A row's hash is the sum of these over its columns. */
CV_INLINE uint32_t cv_hash_term(const cv_points *points, int64_t row, int64_t column) {
    return (uint32_t)cv_digest_term(cv_bits(cv_coordinate(points, row, column)), column);
}

/* Whether `keep` equal rows come just before this one, in order of hash and then index. */
CV_INLINE bool cv_is_duplicate(const cv_points *points, const int32_t *hashes, const int32_t *order,
                               int64_t position, int64_t keep) {
    if (position < keep || hashes[position - keep] != hashes[position])
        return false;
    for (int64_t earlier = position - keep; earlier < position; earlier++)
        for (int64_t column = 0; column < points->columns; column++)
            if (cv_coordinate(points, order[earlier], column) !=
                cv_coordinate(points, order[position], column))
                return false;
    return true;
}

#define CV_SEARCH_ITEMS(ITEM)                                                                      \
    ITEM(find_standpoints, cv_standing)                                                            \
    ITEM(count_probes, cv_queueing)                                                                \
    ITEM(find_queue_starts, cv_queueing)                                                           \
    ITEM(fill_queues, cv_queueing)                                                                 \
    ITEM(open_probes, cv_probe_choice)                                                             \
    ITEM(settle_probes, cv_probe_choice)                                                           \
    ITEM(find_own_queues, cv_own_queues)                                                           \
    ITEM(resume_radii, cv_narrowing)                                                               \
    ITEM(cap_lists, cv_narrowing)                                                                  \
    ITEM(drop_overflowed, cv_narrowing)                                                            \
    ITEM(search_part, cv_direct_probing)                                                           \
    ITEM(join_parts, cv_direct_probing)

typedef struct {
    CV_SEARCH_ITEMS(CV_ITEM_MEMBER)
    /* Marks rows that have at least `keep` earlier copies. It may miss some. */
    void (*mark_duplicates)(cv_backend *backend, const cv_points *points, int64_t keep,
                            uint8_t *duplicates);
    /* Sorts rows stably by cv_group_key; `starts` has levels * cells + 1 entries. */
    void (*group_rows)(cv_backend *backend, int64_t rows, const int32_t *labels,
                       const uint8_t *duplicates, int levels, int cells, int32_t *order,
                       int32_t *starts);
} cv_search_operations;
CV_DECLARE_TABLES(search);
