/* Reads rows of a matrix from its datasets, and refuses the values that no matrix may hold: NaN,
 * infinity and the marks for a missing value. */
#pragma once

#include "io/source/assemble.h"
#include "io/store/dataset.h"

/* Reads the matrix at `path` with the shape that the file gives it, or transposed. */
typedef cv_status cv_matrix_reader(cv_tree *file, const char *path, bool transposed,
                                   cv_matrix *matrix);

/* The type that a dataset's values get in memory, and those of them that are allowed. */
cv_type cv_value_type(const cv_tree_dataset *values);
cv_bounds cv_value_bounds(const cv_tree_dataset *values);

/* Reads a dataset, or a band of its rows, as a dense matrix. */
cv_status cv_read_dense_rows(const cv_tree_dataset *values, cv_matrix *matrix);

/* Reads indices or offsets, which must be whole numbers from 0 to `highest`. */
cv_status cv_read_positions(const cv_tree_dataset *part, cv_type type, int64_t highest,
                            void **data);

/* A matrix's entries; a dense one has no indices. A sparse group that goes by column is read as
 * the CSR form of its transpose. */
typedef struct {
    const char *path;
    bool by_column;
    cv_tree_dataset values;
    cv_tree_dataset indices;
} cv_stored_entries;

/* Fills a matrix that has its shape and offsets, unsorted. Its first row is `first_row` of the
 * whole, and starts at `first_entry`. */
cv_status cv_read_sparse_rows(const cv_stored_entries *entries, int64_t first_row,
                              int64_t first_entry, cv_matrix *matrix);

/* Whether a matrix of this size should stay in the file, as the option `most_bytes` asks. */
bool cv_exceeds_most_bytes(const cv_tree *file, double bytes);

/* Sets the file's reader. `matrix` has its shape and any offsets, which pass to the reader, and
 * gets a type and `stored`. False if the storage does not allow it, or with a failure. */
bool cv_open_row_reader(const cv_stored_entries *entries, cv_matrix *matrix);

/* Has the input's reader apply cv_keep_columns to every block. */
void cv_reader_keep_columns(cv_input *input, const int32_t *places, int64_t kept, cv_error *error);
