/* A graph's pieces, and the leading eigenpairs of its normalised adjacency in each of them. All
 * results are scratch, and have the same bits on every back end. */
#pragma once

#include "methods/shared/spectrum/operations.h"

/* A forest in which every row stands alone, and its pieces once rows have been united. */
cv_forest cv_new_forest(cv_backend *backend, int64_t rows);
cv_pieces cv_forest_pieces(cv_backend *backend, cv_forest forest);

/* Edges of no weight join nothing. */
cv_pieces cv_graph_pieces(cv_backend *backend, const cv_matrix *graph);

static inline int64_t cv_piece_size(const cv_pieces *pieces, int64_t piece) {
    return pieces->starts[piece + 1] - pieces->starts[piece];
}

/* A pair is done when its residual is under `tolerance` + `gap_share` * (1 - its value). */
typedef struct {
    int64_t wanted; /* pairs after the trivial one */
    int64_t spare;  /* at least 1; more make each product dearer, and fewer products do */
    double tolerance;
    double gap_share;
    int64_t most_products;
    uint64_t key;
} cv_spectrum_goal;

/* Column j of a piece is its j-th pair, by falling value; zero if the piece has too few rows. */
typedef struct {
    int64_t width;
    double *block;
    double *images; /* the normalised adjacency times the block */
    double *roots;  /* of the degrees */
    double *values; /* pieces x width, on the host */
    int64_t products;
    double residual; /* the largest among the wanted pairs */
} cv_spectrum;

cv_spectrum cv_find_spectrum(cv_backend *backend, const cv_matrix *graph, const cv_pieces *pieces,
                             cv_spectrum_goal goal);

/* What that holds at the least. */
double cv_spectrum_bytes(int64_t rows, cv_spectrum_goal goal);
