/* Connected components by a union-find without locks (Playne and Hawick, 2018). A parent's index is
 * never above its child's, so in any order of unions a component's root is its first row. */
#pragma once

#include "methods/shared/graph/edge_items.h"

/* Components are numbered in the order of their first rows. */
typedef struct {
    int64_t rows;
    int64_t count;
    int32_t *of_row;
    uint64_t *order; /* the rows, sorted by component */
    int64_t *starts; /* count + 1 offsets into `order`, on the host */
} cv_components;

typedef struct {
    cv_matrix graph;
    int32_t *parents;
    int64_t *numbers; /* rows + 1: the number of roots before each row; later the `starts` */
    uint64_t *keys;
    cv_components components;
} cv_forest;

CV_INLINE int32_t cv_parent_of(const int32_t *parents, int32_t row) {
    return ((const volatile int32_t *)parents)[row];
}

/* Also halves the path to the root, which speeds up later calls. */
CV_INLINE int32_t cv_root_of(int32_t *parents, int32_t row) {
    for (;;) {
        int32_t parent = cv_parent_of(parents, row);
        int32_t above = cv_parent_of(parents, parent);
        if (above == parent)
            return parent;
        cv_atomic_min(parents + row, above);
        row = above;
    }
}

/* Hangs the higher root under the lower; if it had just gained a parent, merges that one too. */
CV_INLINE void cv_merge_trees(int32_t *parents, int32_t a, int32_t b) {
    for (;;) {
        a = cv_root_of(parents, a);
        b = cv_root_of(parents, b);
        if (a == b)
            return;
        int32_t high = a > b ? a : b;
        b = a > b ? b : a;
        a = cv_atomic_min(parents + high, b);
        if (a == high)
            return;
    }
}

CV_INLINE void cv_make_roots(const cv_forest *job, int64_t row) {
    job->parents[row] = (int32_t)row;
}

CV_INLINE void cv_unite_edges(const cv_forest *job, int64_t row) {
    const cv_matrix *graph = &job->graph;
    for (int64_t at = graph->row_offsets[row];
         at < graph->row_offsets[row + 1] && graph->column_indices[at] < row; at++)
        if (cv_value_at(graph, at) > 0)
            cv_merge_trees(job->parents, (int32_t)row, graph->column_indices[at]);
}

CV_INLINE void cv_mark_roots(const cv_forest *job, int64_t row) {
    job->numbers[row + 1] = job->parents[row] == row;
}

CV_INLINE void cv_number_rows(const cv_forest *job, int64_t row) {
    int64_t component = job->numbers[cv_root_of(job->parents, (int32_t)row)];
    job->components.of_row[row] = (int32_t)component;
    job->keys[row] = (uint64_t)component;
    job->components.order[row] = (uint64_t)row;
}

CV_INLINE void cv_find_component_starts(const cv_forest *job, int64_t component) {
    job->numbers[component] = cv_keys_below(job->keys, job->components.rows, (uint64_t)component);
}
