/* Goes once through some rows of a dataset of any type, in bands of bounded size, whatever order
 * the rows are wanted in. */
#pragma once

#include "io/store/raw.h"

enum {
    CV_BAND_BYTES = 64 << 20 /* enough for all threads to read and write their share */
};

/* Some of an axis's entries, in any order and each at most once. */
typedef struct {
    int64_t stored;           /* the entries of the whole axis */
    int64_t count;            /* those that are kept */
    const int32_t *places;    /* of each kept entry in the whole axis; NULL for all, as they are */
    const int32_t *positions; /* of each stored entry among the kept ones, or -1; NULL likewise */
    bool is_reordered;
} cv_subset;

static inline cv_subset cv_whole_axis(int64_t count) {
    return (cv_subset){.stored = count, .count = count};
}

/* The places must be below `stored`, and last as long as the subset. */
cv_subset cv_subset_at(const int32_t *places, int64_t count, int64_t stored, cv_arena *arena);

/* Start it with `rows`, `most_entries` and any `offsets`. */
typedef struct {
    const cv_subset *rows;
    int64_t most_entries;   /* in a band of several rows */
    const int64_t *offsets; /* where each stored row's entries start; NULL for one entry a row */
    int64_t first;          /* the stored rows of the current band */
    int64_t end;
    int64_t kept;       /* how many of them are wanted */
    int32_t *positions; /* theirs in the subset, ascending; NULL if the subset is whole */
} cv_bands;

/* False after the last band or a failure in `error`, and the bands can then be gone through again.
 * Call it until then. */
bool cv_next_band(cv_bands *bands, cv_error *error);

/* The position in the subset of the band's kept row `i`, and that row's place in the file. */
static inline int64_t cv_band_position(const cv_bands *bands, int64_t i) {
    return bands->positions ? bands->positions[i] : bands->first + i;
}

static inline int64_t cv_band_place(const cv_bands *bands, int64_t i) {
    return cv_index_at(bands->rows->places, cv_band_position(bands, i));
}

/* The end of the run of the band's kept rows, from `i` on, that are neighbours in the subset. */
int64_t cv_band_run_end(const cv_bands *bands, int64_t i);

/* Reads rows as they are stored. It must stay at one address. */
typedef struct {
    cv_tree_dataset dataset;
    cv_chunk_map map;
    hid_t type;         /* a copy of the stored one, which another file can use */
    hid_t space;        /* for a field of records, with the field's own axes */
    int64_t cell_bytes; /* at one place on the first two axes */
    char *buffer;
    int64_t room;
    int64_t elements; /* in the buffer, if they may point at more memory */
} cv_band_reader;

/* Close the reader even after a failure. */
cv_status cv_band_reader_open(cv_tree *file, const char *path, cv_band_reader *reader);
void cv_band_reader_close(cv_band_reader *reader);

/* The rows last until the next call. NULL after a failure. */
const char *cv_read_band(cv_band_reader *reader, int64_t first, int64_t rows);

/* Frees what elements of variable length point at. */
void cv_hdf5_free_elements(hid_t type, int64_t count, void *elements);
