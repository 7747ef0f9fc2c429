/* Which files of a folder make up a 10x sample. GEO puts the same text, such as GSM123_, before or
 * after the word in all three names. */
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
