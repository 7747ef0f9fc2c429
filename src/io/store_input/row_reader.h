/* A matrix that stays in its file, and is read a block of rows at a time. */
#pragma once

#include "io/store_input/rows.h"

/* Whether a matrix of this size should stay in the file, as the option `most_bytes` asks. */
bool cv_exceeds_most_bytes(const cv_hdf5 *file, double bytes);

/* These two set the file's reader, and leave `matrix` with a shape, a type and `stored`. They are
 * false if the storage does not allow it, or with a failure of the source. */
bool cv_open_dense_reader(const cv_hdf5_dataset *values, cv_matrix *matrix);
/* `matrix` has its shape and its offsets, which pass to the reader. */
bool cv_open_sparse_reader(const cv_sparse_entries *entries, cv_matrix *matrix);

/* Has the input's reader apply cv_keep_columns to every block. */
void cv_reader_keep_columns(cv_input *input, const int32_t *places, int64_t kept, cv_error *error);
