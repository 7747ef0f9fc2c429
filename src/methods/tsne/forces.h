/* The two forces of t-SNE on resident positions. All their memory is scratch. */
#pragma once

#include "methods/tsne/operations.h"

/* The symmetric affinities times twice the rows, as lasting memory. */
cv_matrix cv_tsne_affinities(cv_backend *backend, const cv_neighbours *lists, double perplexity);

cv_attraction cv_new_attraction(cv_backend *backend, const cv_matrix *affinities,
                                const float *positions, int axes);

/* The positions must be set, and lie around 0. */
cv_layout_tree cv_new_layout_tree(cv_backend *backend, const float *positions, int64_t rows,
                                  int axes, double theta);

/* Rebuilds the tree, and sets the pushes and resident *kernel_total. */
void cv_repel(cv_backend *backend, const cv_layout_tree *tree, double *kernel_total);
