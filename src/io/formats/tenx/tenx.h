/* What the readers of 10x Genomics folders and .h5 files are built from. */
#pragma once

#include <limits.h>

#include "io/source/source.h"

typedef enum {
    CV_10X_MATRIX,
    CV_10X_FEATURES,
    CV_10X_BARCODES,
    CV_10X_MEMBERS,
} cv_10x_member;

typedef struct {
    char paths[CV_10X_MEMBERS][PATH_MAX];
} cv_10x_files;

/* Finds the files of the sample that is meant, and sets the input's `dataset`, `other_datasets` and
 * note. A folder's source needs only its options, its error and any given names. */
cv_status cv_10x_find_files(const cv_source *folder, cv_10x_files *files, cv_input *input);

/* Whether `path` is named like the matrix of a sample, and its barcodes lie beside it. */
bool cv_10x_has_barcodes_beside(const char *path);

/* Keeps the features of the wanted type with their names, ids and symbols, and notes what was left
 * out. `types` has one for each feature, or none if the file (v2) holds genes only. The features
 * are the matrix's columns if input->transposed, and otherwise its rows. */
cv_status cv_keep_feature_type(const cv_source *source, const cv_names *types, cv_input *input);
