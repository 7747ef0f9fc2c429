/* 10x Genomics folders: a Matrix Market file of features x cells and two files of names. */
#pragma once

#include <limits.h>

#include "io/source.h"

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

/* Notes a matrix that was named itself, without an orientation, though barcodes lie beside it. */
void cv_10x_note_bare_matrix(const cv_read_options *options, cv_input *input);

cv_status cv_read_10x_folder(const cv_source *folder, cv_input *input);
