/* Copies objects from an HDF5 input to a store, with their types, and with all or some of their
 * rows and columns. A failure goes to the error of the input's source. */
#pragma once

#include "io/store/bands.h"
#include "io/store_output/writer.h"

typedef struct {
    cv_tree *from;
    cv_output_store *to;
    int64_t band_bytes; /* read at once, unless one row has more */
} cv_copier;

/* What is kept of the first two axes; NULL for an axis that may have any length. */
typedef struct {
    const cv_subset *rows;
    const cv_subset *columns;
} cv_subsets;

static inline bool cv_selects(cv_subsets subsets) {
    return (subsets.rows && subsets.rows->places) || (subsets.columns && subsets.columns->places);
}

/* A dataset of any type and rank, or a field of records, without its attributes. */
void cv_copy_dataset(const cv_copier *copier, const char *from, const char *to, cv_subsets subsets);

/* The `data`, `indices` and `indptr` of a compressed sparse group. For one that goes by column,
 * the subsets are those of its transpose. Neither may be NULL. */
void cv_copy_sparse(const cv_copier *copier, const char *from, const char *to, cv_subsets subsets);

/* Those that the copy lacks, except references, which mean nothing in another file. */
void cv_copy_attributes(const cv_copier *copier, const char *from, const char *to);

/* Refuses `from` unless the step that wrote a part of its copy succeeded. */
void cv_check_copied(const cv_copier *copier, bool succeeded, const char *from);

/* Refuses `from` unless its axis of this length is the one that the subset, if any, is of. */
bool cv_fits_subset(const cv_copier *copier, const char *from, int64_t length,
                    const cv_subset *subset);
