/* The connected components of a graph, here called pieces, by a union-find without locks (Playne
 * and Hawick, 2018). A parent is never above its child, so whatever the order of the unions, a
 * piece's root ends up as its first row. */
#pragma once

#include "methods/shared/graph/operations.h"

/* Pieces are numbered by their first rows. */
typedef struct {
    int64_t rows;
    int64_t count;
    int32_t *of_row;
    uint64_t *order; /* the rows, piece by piece */
    int64_t *starts; /* count + 1 places in that order, on the host */
} cv_pieces;

typedef struct {
    cv_matrix graph;
    int32_t *parents;
    int64_t *numbers; /* rows + 1: the roots before each row; later the pieces' starts */
    uint64_t *keys;
    cv_pieces pieces;
} cv_forest;

CV_INLINE int32_t cv_parent_of(const int32_t *parents, int32_t row) {
    return ((const volatile int32_t *)parents)[row];
}

/* Halves the path on its way. */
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

/* If the higher root has gained a parent meanwhile, that parent must join the lower one too. */
CV_INLINE void cv_unite_rows(int32_t *parents, int32_t a, int32_t b) {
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

CV_INLINE void cv_plant_rows(const cv_forest *job, int64_t row) {
    job->parents[row] = (int32_t)row;
}

CV_INLINE void cv_unite_edges(const cv_forest *job, int64_t row) {
    const cv_matrix *graph = &job->graph;
    for (int64_t at = graph->row_offsets[row];
         at < graph->row_offsets[row + 1] && graph->column_indices[at] < row; at++)
        if (cv_value_at(graph, at) > 0)
            cv_unite_rows(job->parents, (int32_t)row, graph->column_indices[at]);
}

CV_INLINE void cv_mark_roots(const cv_forest *job, int64_t row) {
    job->numbers[row + 1] = job->parents[row] == row;
}

CV_INLINE void cv_number_rows(const cv_forest *job, int64_t row) {
    int64_t piece = job->numbers[cv_root_of(job->parents, (int32_t)row)];
    job->pieces.of_row[row] = (int32_t)piece;
    job->keys[row] = (uint64_t)piece;
    job->pieces.order[row] = (uint64_t)row;
}

CV_INLINE void cv_find_piece_starts(const cv_forest *job, int64_t piece) {
    job->numbers[piece] = cv_first_key_from(job->keys, job->pieces.rows, (uint64_t)piece);
}
