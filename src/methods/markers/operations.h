/* The operations of markers. */
#pragma once

#include "methods/markers/preview_items.h"
#include "methods/markers/statistic_items.h"
#include "methods/shared/groups/operations.h"

/* Some columns of a block of rows. */
typedef struct {
    cv_matrix block;
    const int32_t *groups;               /* of its rows; -1 for none */
    int32_t bounds[CV_WINDOW_PARTS + 1]; /* the first column of each part, and their end */
} cv_block_window;

typedef struct {
    cv_block_window from;
    cv_dictionary dictionary;
    cv_rank_window window;
    uint64_t *next;                /* the next free place of each part */
    int64_t ends[CV_WINDOW_PARTS]; /* which no entry may pass, even if its file has changed */
} cv_entry_listing;

CV_INLINE uint64_t cv_entry_key(const cv_rank_window *window, int64_t group, int64_t column,
                                int64_t number) {
    return (uint64_t)group << window->group_shift | (uint64_t)column << window->column_shift |
           (uint64_t)number;
}

#define CV_MARKERS_ITEMS(ITEM)                                                                     \
    ITEM(number_value, cv_numbering)                                                               \
    ITEM(compare_entries, cv_rank_window)                                                          \
    ITEM(rank_zeros, cv_rank_window)                                                               \
    ITEM(total_column, cv_marker_tests)                                                            \
    ITEM(test_marker, cv_marker_tests)                                                             \
    ITEM(list_pvalue, cv_adjustment)                                                               \
    ITEM(scan_run, cv_adjustment)                                                                  \
    ITEM(adjust_run, cv_adjustment)                                                                \
    ITEM(preview_row, cv_preview_block)

typedef struct {
    /* Adds the nonzeros of the rows in groups to the dictionary. */
    void (*add_values)(cv_backend *backend, const cv_block_window *from,
                       const cv_dictionary *dictionary);
    /* Appends their keys to their parts, in any order. */
    void (*list_entries)(cv_backend *backend, const cv_entry_listing *job);
    /* Without a reference: sets the leads of the nonzeros, and adds their ties. */
    void (*rank_entries)(cv_backend *backend, const cv_rank_window *window);
    CV_MARKERS_ITEMS(CV_ITEM_MEMBER)
} cv_markers_operations;
CV_DECLARE_TABLES(markers);
