/* The ways in which HDF5 files hold a matrix. Each is read with the shape that the file gives it,
 * or transposed. */
#pragma once

#include "io/store/values.h"

typedef cv_status cv_matrix_reader(cv_hdf5 *file, const char *path, bool transposed,
                                   cv_matrix *matrix);

/* A 2-D dataset of numbers, or any of the groups below. */
bool cv_hdf5_is_matrix(const cv_hdf5 *file, const char *path);
cv_matrix_reader cv_hdf5_read_matrix;

/* A compressed sparse group, as AnnData, Cell Ranger, MATLAB or a script with SciPy writes it. */
bool cv_hdf5_is_sparse(const cv_hdf5 *file, const char *path);
bool cv_hdf5_is_10x_matrix(const cv_hdf5 *file, const char *path);
cv_matrix_reader cv_hdf5_read_sparse;

/* A data frame of numbers in AnnData's obsm or varm. */
bool cv_hdf5_is_frame(const cv_hdf5 *file, const char *path);
cv_matrix_reader cv_hdf5_read_frame;

/* Like cv_hdf5_read_matrix, but a dataset that is mostly zeros becomes sparse as it is read. */
cv_matrix_reader cv_hdf5_read_thinned;

/* What those share. */

cv_type cv_value_type(const cv_hdf5_dataset *values);
cv_bounds cv_value_bounds(const cv_hdf5_dataset *values);

/* Sets the matrix's type, `stored` and values. `bounds` tells of the first NaN, infinity or NA. */
cv_status cv_read_values(const cv_hdf5_dataset *values, cv_matrix *matrix, cv_bounds *bounds);
cv_status cv_refuse_value(const cv_hdf5 *file, const char *path, const cv_bounds *bounds,
                          int64_t row, int64_t column);

/* Reads a dataset or a band as a dense matrix, and refuses such values. */
cv_status cv_read_dense_rows(const cv_hdf5_dataset *values, cv_matrix *matrix);

/* The entries of a compressed sparse group. One that goes by column is read as the CSR form of its
 * transpose. */
typedef struct {
    const char *path;
    bool by_column;
    cv_hdf5_dataset values;
    cv_hdf5_dataset indices;
} cv_sparse_entries;

/* Fills a matrix that has its shape and offsets, unsorted. Its first row is `first_row` of the
 * whole, and starts at `first_entry`. */
cv_status cv_read_sparse_rows(const cv_sparse_entries *entries, int64_t first_row,
                              int64_t first_entry, cv_matrix *matrix);
