/* The two forces of t-SNE on resident positions. All their memory is scratch. */
#pragma once

#include "methods/tsne/operations.h"

cv_attraction cv_new_attraction(cv_backend *backend, const cv_matrix *affinities,
                                const float *positions, int axes);

/* The positions must be set, and lie around 0. */
cv_layout_tree cv_new_layout_tree(cv_backend *backend, const float *positions, int64_t rows,
                                  int axes, double theta);

/* Rebuilds the tree, and sets tree->pushes and *kernel_total, which is back-end memory. */
void cv_find_repulsion(cv_backend *backend, const cv_layout_tree *tree, double *kernel_total);
