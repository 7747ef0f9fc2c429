/* A band of a sparse matrix's rows, whose entries are being made by sorting (assembly.h). */
#pragma once

#include "device/items.h"

/* The bits that hold every number under `count`; at least 1. */
static inline int cv_bits_for(int64_t count) {
    return 64 - __builtin_clzll((uint64_t)cv_max(count - 1, 1));
}

/* How many of the ascending keys are below `wanted`. */
CV_INLINE int64_t cv_keys_below(const uint64_t *keys, int64_t count, uint64_t wanted) {
    int64_t first = 0;
    for (int64_t step = count; step > 0; step /= 2)
        while (first + step <= count && keys[first + step - 1] < wanted)
            first += step;
    return first;
}

/* Which range holds `place`, of `count` adjacent ranges that begin at `starts`, the first at 0. */
CV_INLINE int64_t cv_range_holding(const int64_t *starts, int64_t count, int64_t place) {
    return cv_keys_below((const uint64_t *)starts, count, (uint64_t)place + 1) - 1;
}

/* A listing names a row and a column. Once sorted, each run of equal ones off the diagonal makes an
 * entry, at its first listing. */
typedef struct {
    int64_t first_row;
    int64_t end_row;
    int64_t first_listing; /* the number of listings in earlier rows */
    int64_t count;
    int column_bits;
    bool needs_two;   /* a listing that stands alone makes no entry */
    uint64_t *keys;   /* from cv_band_key */
    uint64_t *values; /* NULL if they are not wanted; else values[-1] is spare */
    int64_t *places;  /* count + 1: the number of entries that the band's earlier listings make */
    int64_t *offsets; /* of the whole matrix */
} cv_sorted_band;

CV_INLINE uint64_t cv_band_key(const cv_sorted_band *band, int64_t row, int64_t column) {
    return (uint64_t)(row - band->first_row) << band->column_bits | (uint64_t)column;
}

CV_INLINE int32_t cv_listed_column(const cv_sorted_band *band, int64_t item) {
    return (int32_t)(band->keys[item] & ((UINT64_C(1) << band->column_bits) - 1));
}

CV_INLINE bool cv_is_repeated(const cv_sorted_band *band, int64_t item) {
    return item + 1 < band->count && band->keys[item + 1] == band->keys[item];
}

CV_INLINE void cv_mark_entries(const cv_sorted_band *band, int64_t item) {
    const int64_t row = band->first_row + (int64_t)(band->keys[item] >> band->column_bits);
    band->places[item + 1] = row != cv_listed_column(band, item) &&
                             (item == 0 || band->keys[item - 1] != band->keys[item]) &&
                             (!band->needs_two || cv_is_repeated(band, item));
}

/* An item is a row of the band. The earlier band has set the first row's offset. */
CV_INLINE void cv_find_row_ends(const cv_sorted_band *band, int64_t item) {
    const int64_t next = band->first_row + item + 1;
    band->offsets[next] =
        band->offsets[band->first_row] +
        band->places[cv_keys_below(band->keys, band->count, cv_band_key(band, next, 0))];
}

/* The entry of the whole matrix that a listing makes, or -1. */
CV_INLINE int64_t cv_entry_made_by(const cv_sorted_band *band, int64_t item) {
    const int64_t place = band->places[item];
    return band->places[item + 1] == place ? -1 : band->offsets[band->first_row] + place;
}

/* Ends a band at the last row that keeps it within `most` listings; it has at least one row. */
typedef struct {
    const int64_t *starts; /* rows + 1: the number of listings in earlier rows */
    int64_t rows;
    int64_t first_row;
    int64_t most;
    int64_t *found; /* the band's end_row and count */
} cv_band_cutting;

CV_INLINE void cv_cut_band(const cv_band_cutting *job, CV_UNUSED int64_t item) {
    const int64_t start = job->starts[job->first_row];
    const int64_t end =
        cv_max(cv_range_holding(job->starts, job->rows + 1, start + job->most), job->first_row + 1);
    job->found[0] = end;
    job->found[1] = job->starts[end] - start;
}
