/* The operations behind leiden and louvain. */
#pragma once

#include "methods/communities/move_items.h"

#define CV_COMMUNITY_ITEMS(ITEM)                                                                   \
    ITEM(sum_strengths, cv_weight_summing)                                                         \
    ITEM(size_hubs, cv_level)                                                                      \
    ITEM(label_singletons, cv_numbering)                                                           \
    ITEM(mark_labels, cv_numbering)                                                                \
    ITEM(number_labels, cv_numbering)                                                              \
    ITEM(list_vertices, cv_coarsening)                                                             \
    ITEM(note_degrees, cv_coarsening)                                                              \
    ITEM(find_group_starts, cv_coarsening)                                                         \
    ITEM(list_entries, cv_coarsening)                                                              \
    ITEM(merge_runs, cv_coarsening)                                                                \
    ITEM(merge_vertices, cv_coarsening)                                                            \
    ITEM(inherit_labels, cv_coarsening)                                                            \
    ITEM(unite_components, cv_splitting)                                                           \
    ITEM(label_components, cv_splitting)                                                           \
    ITEM(list_labels, cv_size_order)                                                               \
    ITEM(count_members, cv_size_order)                                                             \
    ITEM(rank_labels, cv_size_order)                                                               \
    ITEM(merge_singletons, cv_moving)                                                              \
    ITEM(add_strengths, cv_moving)                                                                 \
    ITEM(add_inner_weights, cv_moving)                                                             \
    ITEM(find_terms, cv_moving)

typedef struct {
    CV_COMMUNITY_ITEMS(CV_ITEM_MEMBER)
    /* Scratch for cv_moving's `spill`. */
    void *(*take_spill)(cv_backend *backend, const cv_level *level);
    /* Each slot's vertex, if active, sums its links by label and proposes the best move. */
    CV_ITEM_MEMBER(choose_labels, cv_moving)
    /* Each slot's vertex, if it has a move, notifies its neighbours, sets `gained` and moves. */
    CV_ITEM_MEMBER(move_vertices, cv_moving)
} cv_community_operations;
CV_DECLARE_TABLES(community);
