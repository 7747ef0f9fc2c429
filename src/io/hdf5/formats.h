/* The formats that live in HDF5: plain datasets, AnnData and our own results. */
#ifndef CUDAVERSE_IO_HDF5_FORMATS_H
#define CUDAVERSE_IO_HDF5_FORMATS_H

#include "io/hdf5/values.h"

/* The result file's fixed vocabulary, which its reader and writer share. */
#define CV_RESULT_FORMAT "cudaverse-result"
#define CV_RESULT_VERSION 1
#define CV_RESULT_CURRENT_MATRIX "current_matrix"
#define CV_RESULT_IS_INDEX "is_index"

/* Tells the formats apart, chooses the matrix and reads it. */
cv_status cv_read_hdf5(const cv_source *source, cv_input *input);

typedef struct {
    const char *name;
    /* Names the format's own matrix, or fails. NULL if the format has none. */
    cv_status (*choose)(cv_hdf5 *file, const cv_names *matrices, char path[CV_HDF5_MAX_PATH]);
    /* Adds what goes with the matrix that was read: names for the axes as stored, and more. */
    cv_status (*complete)(cv_hdf5 *file, const int64_t stored_shape[2], cv_input *input);
} cv_hdf5_format;

extern const cv_hdf5_format cv_h5ad_format;
extern const cv_hdf5_format cv_result_format;

/* Fails with `problem` and its remedies: `remedy` unless that is NULL, and picking a matrix. */
cv_status cv_refuse_with_choices(const cv_hdf5 *file, const char *problem, const char *remedy,
                                 const cv_names *matrices);

/* A 2-D dataset of numbers, or a CSR or CSC group with AnnData's attributes. */
bool cv_hdf5_is_matrix(const cv_hdf5 *file, const char *path);
cv_status cv_hdf5_read_matrix(cv_hdf5 *file, const char *path, bool transposed, cv_matrix *matrix);

/* Reads the names for an axis of `count` (-1 for any), if `path` is a dataset of strings. */
cv_status cv_hdf5_read_names(cv_hdf5 *file, const char *path, int64_t count, cv_names *names);

#endif
