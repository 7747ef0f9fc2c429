/* The cells of a search that probes: a k-means of sampled references. */
#pragma once

#include "methods/knn/blocks.h"

/* Sets the job's centres, the cells' sizes, the references' cells and `longest`, in scratch. */
void cv_divide_references(cv_step *step, cv_block_search *job, int64_t cells);

/* One row at random from each of `count` equal runs, in host scratch. */
uint64_t *cv_spread_sample(cv_backend *backend, int64_t rows, int64_t count, uint64_t key);

/* Copies, in float64, those of the ascending `rows` that lie in a block of points which starts at
 * `first`. They go to their places in `sample`, which is resident or else on the host. */
void cv_sample_block(cv_backend *backend, const cv_points *block, int64_t first,
                     const uint64_t *rows, const cv_matrix *sample, bool is_resident);
