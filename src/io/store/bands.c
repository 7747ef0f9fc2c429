#include "io/store/bands.h"

#include <stdlib.h>

cv_subset cv_subset_at(const int32_t *places, int64_t count, int64_t stored, cv_arena *arena) {
    cv_subset subset = {.stored = stored, .count = count};
    for (int64_t i = 1; i < count; i++)
        subset.is_reordered |= places[i] < places[i - 1];
    if (count == stored && !subset.is_reordered)
        return subset;
    int32_t *positions = cv_arena_alloc(arena, stored, sizeof *positions);
    if (!positions)
        return cv_whole_axis(0);
    memset(positions, -1, stored * sizeof *positions);
    for (int64_t i = 0; i < count; i++)
        positions[places[i]] = (int32_t)i;
    subset.places = places;
    subset.positions = positions;
    return subset;
}

static int compare_positions(const void *left, const void *right) {
    return *(const int32_t *)left - *(const int32_t *)right;
}

/* The end of the longest band that starts at `first`. */
static int64_t band_end(const cv_bands *bands, int64_t first) {
    const int64_t stored = bands->rows->stored;
    if (!bands->offsets)
        return cv_min(first + cv_max(bands->most_entries, 1), stored);
    int64_t end = first + 1;
    while (end < stored && bands->offsets[end + 1] - bands->offsets[first] <= bands->most_entries)
        end++;
    return end;
}

bool cv_next_band(cv_bands *bands, cv_error *error) {
    const cv_subset *rows = bands->rows;
    int64_t first = bands->end;
    while (rows->places && first < rows->stored && rows->positions[first] < 0)
        first++;
    if (rows->places && !bands->positions)
        bands->positions = cv_host_alloc(rows->count, sizeof *bands->positions, error);
    if (first == rows->stored || error->status) {
        free(bands->positions);
        bands->positions = NULL;
        bands->end = 0;
        return false;
    }
    const int64_t end = band_end(bands, first);
    bands->first = first;
    bands->end = end;
    bands->kept = rows->places ? 0 : end - first;
    for (int64_t row = first; rows->places && row < end; row++)
        if (rows->positions[row] >= 0) {
            bands->positions[bands->kept++] = rows->positions[row];
            bands->end = row + 1;
        }
    if (rows->places && rows->is_reordered)
        qsort(bands->positions, bands->kept, sizeof *bands->positions, compare_positions);
    return true;
}

int64_t cv_band_run_end(const cv_bands *bands, int64_t i) {
    if (!bands->rows->is_reordered)
        return bands->kept;
    int64_t end = i + 1;
    while (end < bands->kept && bands->positions[end] == bands->positions[end - 1] + 1)
        end++;
    return end;
}

cv_status cv_band_reader_open(cv_tree *file, const char *path, cv_band_reader *reader) {
    *reader = (cv_band_reader){0};
    cv_tree_dataset *dataset = &reader->dataset;
    if (cv_tree_dataset_open_any_rank(file, path, dataset))
        return file->source->error->status;
    if (H5Tdetect_class(dataset->type, H5T_REFERENCE) > 0)
        return cv_refuse(file->source, "%s holds references to places in that file", path);
    reader->type = H5Tcopy(dataset->type);
    hsize_t shape[H5S_MAX_RANK] = {dataset->shape[0], dataset->shape[1]};
    if (dataset->record > 0 && dataset->rank > 2)
        return cv_refuse(file->source, "%s is a field with %d axes", path, dataset->rank);
    reader->space = dataset->record > 0 ? H5Screate_simple(dataset->rank, shape, NULL)
                                        : H5Dget_space(dataset->id);
    H5Sget_simple_extent_dims(reader->space, shape, NULL);
    reader->cell_bytes = (int64_t)H5Tget_size(reader->type);
    for (int axis = 2; axis < dataset->rank; axis++)
        if (__builtin_mul_overflow(reader->cell_bytes, shape[axis], &reader->cell_bytes))
            return cv_tree_refuse_damaged(file, path);
    if (dataset->rank <= 2 && cv_hdf5_is_number(dataset->type) &&
        cv_map_numbers(dataset, &reader->map))
        dataset->map = &reader->map;
    return file->source->error->status;
}

void cv_hdf5_free_elements(hid_t type, int64_t count, void *elements) {
    if (!count || !elements)
        return;
    hid_t space = H5Screate_simple(1, &(hsize_t){count}, NULL);
#if H5_VERSION_GE(1, 12, 0)
    H5Treclaim(type, space, H5P_DEFAULT, elements);
#else
    H5Dvlen_reclaim(type, space, H5P_DEFAULT, elements);
#endif
    cv_hdf5_release(space);
}

void cv_band_reader_close(cv_band_reader *reader) {
    cv_hdf5_free_elements(reader->type, reader->elements, reader->buffer);
    free(reader->buffer);
    cv_hdf5_release(reader->space);
    cv_hdf5_release(reader->type);
    cv_chunk_map_free(&reader->map);
    cv_tree_dataset_close(&reader->dataset);
}

const char *cv_read_band(cv_band_reader *reader, int64_t first, int64_t rows) {
    const cv_tree_dataset band = cv_tree_dataset_band(&reader->dataset, first, rows);
    cv_error *error = band.file->source->error;
    const int64_t bytes = band.count * reader->cell_bytes;
    cv_hdf5_free_elements(reader->type, reader->elements, reader->buffer);
    reader->elements = 0;
    if (bytes >= reader->room) {
        free(reader->buffer);
        reader->room = bytes + bytes / 8 + 1; /* bands of sparse rows differ a little in size */
        reader->buffer = cv_host_alloc(reader->room, 1, error);
    }
    if (error->status)
        return NULL;
    if (band.map && !band.map->swaps) {
        cv_tree_dataset_read_elements(&band, &(cv_element_sink){.copy = reader->buffer});
    } else {
        memset(reader->buffer, 0, bytes);
        if (!cv_hdf5_is_number(reader->type))
            reader->elements = bytes / (int64_t)H5Tget_size(reader->type);
        cv_tree_dataset_read(&band, reader->type, reader->buffer);
    }
    return error->status ? NULL : reader->buffer;
}
