/* The leading eigenpairs of a graph's normalised adjacency, in each of its connected components.
 * All results are scratch, and have the same bits on every back end. */
#pragma once

#include "methods/shared/graph/components.h"
#include "methods/shared/spectrum/renumbering_items.h"

/* A pair has converged when its residual is under `tolerance` + `gap_share` * (1 - its value). */
typedef struct {
    int64_t wanted; /* pairs after the trivial one */
    int64_t spare;  /* further vectors, at least 1; more make products dearer but fewer */
    double tolerance;
    double gap_share;
    int64_t most_products;
    uint64_t key;
} cv_spectrum_options;

/* In a component's rows, column j is its j-th eigenvector by falling value, or 0 if it has none. */
typedef struct {
    int64_t width;
    double *block;
    double *images; /* the normalised adjacency times the block */
    double *roots;  /* square roots of the degrees */
    double *values; /* components x width, on the host */
    int64_t products;
    double residual; /* the largest among the wanted pairs */
} cv_spectrum;

/* The normalised adjacency, with its rows renumbered. Of the graph, it refers only to the row
 * offsets, so the caller may free the entries before the vectors take their memory. */
typedef struct {
    cv_matrix matrix;
    cv_renumbering renumbering;
    const int64_t *segment_starts;
    double *roots;
} cv_normalised_graph;

cv_normalised_graph cv_normalise_graph(cv_backend *backend, const cv_matrix *graph,
                                       const cv_components *components);

cv_spectrum cv_find_spectrum(cv_backend *backend, const cv_normalised_graph *graph,
                             cv_spectrum_options options);

/* A lower bound on the memory that those two take, with the components and the row offsets. */
double cv_spectrum_bytes(int64_t rows, double entries, cv_spectrum_options options);
