/* The operations behind leiden and louvain. */
#pragma once

#include "methods/communities/move_items.h"

#define CV_COMMUNITY_ITEMS(ITEM)                                                                   \
    ITEM(round_weights, cv_weight_rounding)                                                        \
    ITEM(label_singly, cv_numbering)                                                               \
    ITEM(mark_labels, cv_numbering)                                                                \
    ITEM(number_labels, cv_numbering)                                                              \
    ITEM(list_entries, cv_coarsening)                                                              \
    ITEM(mark_runs, cv_coarsening)                                                                 \
    ITEM(merge_runs, cv_coarsening)                                                                \
    ITEM(merge_vertices, cv_coarsening)                                                            \
    ITEM(inherit_labels, cv_coarsening)                                                            \
    ITEM(unite_pieces, cv_splitting)                                                               \
    ITEM(label_pieces, cv_splitting)                                                               \
    ITEM(list_labels, cv_size_order)                                                               \
    ITEM(count_members, cv_size_order)                                                             \
    ITEM(rank_labels, cv_size_order)                                                               \
    ITEM(merge_lone, cv_moving)                                                                    \
    ITEM(add_strengths, cv_moving)                                                                 \
    ITEM(add_inner_weights, cv_moving)                                                             \
    ITEM(find_terms, cv_moving)

typedef struct {
    CV_COMMUNITY_ITEMS(CV_ITEM_MEMBER)
    /* Scratch for cv_moving's `spill`. */
    void *(*take_spill)(cv_backend *backend, const cv_level *level);
    /* Each slot's vertex, if awake, sums its links by label and wishes for the best offer. */
    CV_ITEM_MEMBER(choose_labels, cv_moving)
    /* Each slot's vertex, if it has a wish, tells its neighbours, sets `gained` and moves. */
    CV_ITEM_MEMBER(move_vertices, cv_moving)
} cv_community_operations;
CV_DECLARE_TABLES(community);
