/* The formats that live in HDF5: plain datasets, AnnData, loom, 10x, pandas and our own results. */
#pragma once

#include "io/formats/hdf5/matrix.h"

/* The result file's fixed vocabulary, which its reader and writer share. */
#define CV_RESULT_FORMAT "cudaverse-result"
#define CV_RESULT_VERSION 1
#define CV_RESULT_CURRENT_MATRIX "current_matrix"
#define CV_RESULT_IS_INDEX "is_index"

/* Tells the formats apart, chooses the matrix and reads it. */
cv_status cv_read_hdf5(const cv_source *source, cv_input *input);

typedef struct {
    const char *name;
    bool (*matches)(const cv_hdf5 *file);
    /* Names the format's own matrix, or fails. */
    cv_status (*choose)(cv_hdf5 *file, const cv_names *matrices, char path[CV_HDF5_MAX_PATH]);
    /* Settles input->transposed when no flag did. NULL if the rows are the observations. */
    cv_status (*orient)(cv_hdf5 *file, cv_input *input);
    cv_matrix_reader *read; /* NULL for cv_hdf5_read_matrix */
    /* Adds what goes with the matrix that was read: names for the axes as stored, and more. */
    cv_status (*complete)(cv_hdf5 *file, const int64_t stored_shape[2], cv_input *input);
    /* Drops part of the input, which by now has its final orientation. May be NULL. */
    cv_status (*narrow)(cv_hdf5 *file, cv_input *input);
} cv_hdf5_format;

extern const cv_hdf5_format cv_plain_hdf5_format;
extern const cv_hdf5_format cv_h5ad_format;
extern const cv_hdf5_format cv_loom_format;
extern const cv_hdf5_format cv_10x_h5_format;
extern const cv_hdf5_format cv_pandas_format;
extern const cv_hdf5_format cv_result_format;

/* Fails with `problem` and its remedies: `remedy` unless that is NULL, and picking a matrix. */
cv_status cv_refuse_with_choices(const cv_hdf5 *file, const char *problem, const char *remedy,
                                 const cv_names *matrices);

/* Chooses the only matrix, or the only likely one; `problem` says that there are several. */
cv_status cv_choose_only(const cv_hdf5 *file, const cv_names *matrices,
                         bool (*is_likely)(const cv_hdf5 *, const char *), const char *problem,
                         char path[CV_HDF5_MAX_PATH]);
