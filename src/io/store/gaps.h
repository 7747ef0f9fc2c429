/* A Zarr store leaves out a chunk that holds only the fill value, so a lost chunk looks like one
 * of those. In a sparse matrix's offsets and indices the two can nearly always be told apart. */
#pragma once

#include "io/store/dataset.h"

/* Refuses a missing chunk that makes the offsets fall or end short, or that gives a row the same
 * index twice. `offsets` are all those at `offsets_path`. */
cv_status cv_check_sparse_gaps(const cv_tree_dataset *indices, const char *offsets_path,
                               const int64_t *offsets);

/* Sets the input's warning if the store lacks what it may rightly lack, but seldom does. */
void cv_warn_of_gaps(const cv_tree *file, cv_input *input);
