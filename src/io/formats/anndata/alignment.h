/* Lines up results from different points of a chain, between which entries were dropped. */
#pragma once

#include "io/formats/anndata/anndata.h"

typedef struct {
    bool related;          /* both axes choose from the same entries */
    bool complete;         /* related, and the source has every wanted entry */
    const int32_t *places; /* of each wanted entry in the source, or -1; NULL if they are equal */
} cv_alignment;

cv_alignment cv_align(cv_anndata *file, const cv_axis *source, const cv_axis *wanted);

/* Writes the matrix, which may be of any type if dense, with its rows and columns at the places.
 * Those at -1 are zero. */
void cv_anndata_aligned(cv_anndata *file, const char *path, const cv_matrix *matrix,
                        const int32_t *row_places, int64_t rows, const int32_t *column_places,
                        int64_t columns);
