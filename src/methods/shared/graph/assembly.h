/* Makes a square sparse matrix from listings of its entries, which come in any order and may
 * repeat. They are sorted all at once if there is room, and else in bands of rows, twice: to count
 * the entries, and to fill them in. The matrix is the same either way. */
#pragma once

#include "methods/shared/graph/band_items.h"

enum {
    CV_MOST_BANDS = 64, /* about; listing a band may take a pass over all of its source */
    CV_SORTED_WORD_BYTES = 2 * sizeof(uint64_t), /* sorting holds a key or a value twice */
};

typedef struct {
    int64_t rows;
    int64_t listings;
    bool has_values;
    bool needs_two;     /* as in cv_sorted_band */
    size_t entry_bytes; /* that `allocate` takes */
    void *job;          /* for these hooks: */
    /* Only for several bands. Returns, in scratch, rows + 1 counts of the listings before a row. */
    const int64_t *(*count)(cv_backend *backend, void *job);
    /* Fills the band's keys, and its values if it has any. */
    void (*list)(cv_backend *backend, void *job, const cv_sorted_band *band);
    /* Takes lasting memory for the entries. */
    void (*allocate)(cv_backend *backend, void *job, int64_t entries);
    /* Fills the entries that a sorted band makes. */
    void (*merge)(cv_backend *backend, void *job, const cv_sorted_band *band);
} cv_assembly;

/* Fills the matrix's rows + 1 `offsets`, and its entries through the hooks. */
void cv_assemble(cv_backend *backend, const cv_assembly *how, int64_t *offsets);
