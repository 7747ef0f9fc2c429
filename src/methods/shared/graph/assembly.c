#include "methods/shared/graph/assembly.h"

#include "methods/shared/graph/operations.h"

enum {
    MOST_LISTINGS = 1 << 30, /* in a band; larger ones sort no faster */
    ROOM_PER_BAND = 2,       /* leaves some for the sort's workspace, and for rows that run over */
};

static int64_t sorted_bytes(bool has_values) {
    return (has_values ? 2 : 1) * (int64_t)CV_SORTED_WORD_BYTES;
}

/* The entries are allocated while the keys, values and places are still held. An eighth
 * more covers the sort's workspace, and what a device's allocator wastes. */
static bool fits_whole(cv_backend *backend, const cv_assembly *how) {
    const int64_t merging = (how->has_values ? 3 : 2) * (int64_t)sizeof(uint64_t);
    const int64_t each = cv_max(merging + (int64_t)how->entry_bytes, sorted_bytes(how->has_values));
    return how->listings <= MOST_LISTINGS && how->listings * (each + each / 8) <= cv_room(backend);
}

/* In scratch. */
static void sort_band(cv_backend *backend, const cv_assembly *how, bool has_values,
                      cv_sorted_band *band) {
    band->keys = cv_scratch(backend, band->count, sizeof *band->keys);
    uint64_t *values = has_values ? cv_scratch(backend, band->count + 1, sizeof *values) : NULL;
    band->values = values ? values + 1 : NULL;
    how->list(backend, how->job, band);
    CV_RUN(backend, sort_pairs, band->keys, band->values, band->count,
           cv_bits_for(band->end_row - band->first_row) + band->column_bits);
    band->places = cv_scratch(backend, band->count + 1, sizeof *band->places);
    CV_RUN_IN(backend, graph, mark_entries, band->count, band);
    CV_RUN(backend, accumulate, band->places, band->count);
}

static void count_entries(cv_backend *backend, const cv_sorted_band *band) {
    CV_RUN_IN(backend, graph, find_row_ends, band->end_row - band->first_row, band);
}

static void allocate_entries(cv_backend *backend, const cv_assembly *how, const int64_t *offsets) {
    int64_t entries = 0;
    CV_RUN(backend, download, &entries, offsets + how->rows, sizeof entries);
    how->allocate(backend, how->job, entries);
}

/* Moves on to the next band, as large as the free memory allows. */
static void cut_band(cv_backend *backend, const cv_assembly *how, const int64_t *starts,
                     bool has_values, cv_sorted_band *band) {
    CV_SCRATCH_SCOPE(backend);
    const int64_t fitting = cv_room(backend) / ROOM_PER_BAND / sorted_bytes(has_values);
    int64_t found[2] = {how->rows, 0};
    const cv_band_cutting job = {
        starts, how->rows, band->end_row,
        cv_min(cv_max(fitting, how->listings / CV_MOST_BANDS), MOST_LISTINGS),
        cv_scratch(backend, 1, sizeof found)};
    CV_RUN_IN(backend, graph, cut_band, 1, &job);
    CV_RUN(backend, download, found, job.found, sizeof found);
    band->first_row = band->end_row;
    band->first_listing += band->count;
    band->end_row = found[0];
    band->count = found[1];
}

static void pass_over_bands(cv_backend *backend, const cv_assembly *how, const int64_t *starts,
                            bool fills, cv_sorted_band band) {
    const bool has_values = fills && how->has_values;
    while (band.end_row < how->rows && cv_ok(backend)) {
        CV_SCRATCH_SCOPE(backend);
        cut_band(backend, how, starts, has_values, &band);
        sort_band(backend, how, has_values, &band);
        if (fills)
            how->merge(backend, how->job, &band);
        else
            count_entries(backend, &band);
    }
}

void cv_assemble(cv_backend *backend, const cv_assembly *how, int64_t *offsets) {
    CV_SCRATCH_SCOPE(backend);
    cv_sorted_band band = {.column_bits = cv_bits_for(how->rows), .needs_two = how->needs_two};
    band.offsets = offsets;
    CV_RUN(backend, fill, offsets, 0, sizeof *offsets);
    if (!cv_ok(backend))
        return;
    if (fits_whole(backend, how)) {
        band.end_row = how->rows;
        band.count = how->listings;
        sort_band(backend, how, how->has_values, &band);
        count_entries(backend, &band);
        allocate_entries(backend, how, offsets);
        how->merge(backend, how->job, &band);
        return;
    }
    const int64_t *starts = how->count(backend, how->job);
    pass_over_bands(backend, how, starts, false, band);
    allocate_entries(backend, how, offsets);
    pass_over_bands(backend, how, starts, true, band);
}
