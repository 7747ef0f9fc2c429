#include "io/store_output/copy.h"

#include <stdlib.h>

enum {
    MIN_PARALLEL_BYTES = 1 << 20
};

void cv_check_copied(const cv_copier *copier, bool succeeded, const char *from) {
    if (!succeeded || copier->to->hdf5.write_error)
        cv_refuse(copier->from->source, "%s %s",
                  copier->to->destination.is_zarr ? "Zarr cannot hold" : "HDF5 cannot copy", from);
}

bool cv_fits_subset(const cv_copier *copier, const char *from, int64_t length,
                    const cv_subset *subset) {
    return !subset || subset->stored == length ||
           !cv_refuse(copier->from->source, "%s has %" PRId64 " entries along an axis of %" PRId64,
                      from, length, subset->stored);
}

static inline void gather_cells(const char *from, const cv_subset *columns, size_t size, char *to) {
    for (int64_t i = 0; i < columns->count; i++)
        memcpy(to + i * size, from + columns->places[i] * size, size);
}

static void gather_band(const cv_bands *bands, const cv_subset *columns, int64_t cell_bytes,
                        const char *stored, char *gathered) {
    const int64_t row_bytes = columns->count * cell_bytes;
#pragma omp parallel for if (bands->kept * row_bytes > MIN_PARALLEL_BYTES)
    for (int64_t i = 0; i < bands->kept; i++) {
        const char *from =
            stored + (cv_band_place(bands, i) - bands->first) * columns->stored * cell_bytes;
        char *to = gathered + i * row_bytes;
        /* With a constant size a cell is one load and one store. */
        if (!columns->places)
            memcpy(to, from, row_bytes);
        else if (cell_bytes == 4)
            gather_cells(from, columns, 4, to);
        else if (cell_bytes == 8)
            gather_cells(from, columns, 8, to);
        else
            gather_cells(from, columns, cell_bytes, to);
    }
}

static void copy_bands(const cv_copier *copier, cv_band_reader *reader, cv_subsets subsets,
                       cv_open_array *copy) {
    cv_error *error = copier->from->source->error;
    const int64_t row_bytes = subsets.columns->count * reader->cell_bytes;
    cv_bands bands = {subsets.rows, .most_entries = copier->band_bytes /
                                                    (subsets.columns->stored * reader->cell_bytes)};
    const int64_t most_rows = cv_min(cv_max(bands.most_entries, 1), subsets.rows->count);
    char *gathered = cv_selects(subsets) ? cv_host_alloc(most_rows, row_bytes, error) : NULL;
    while (cv_next_band(&bands, error)) {
        const char *rows = cv_read_band(reader, bands.first, bands.end - bands.first);
        if (rows && gathered) {
            gather_band(&bands, subsets.columns, reader->cell_bytes, rows, gathered);
            rows = gathered;
        }
        for (int64_t i = 0, end = 0; i < bands.kept && !error->status; i = end) {
            end = cv_band_run_end(&bands, i);
            cv_check_copied(copier,
                            cv_store_rows(copy, reader->type, cv_band_position(&bands, i), end - i,
                                          rows + i * row_bytes),
                            reader->dataset.path);
        }
    }
    free(gathered);
}

static hid_t space_of_subsets(const cv_band_reader *reader, cv_subsets subsets) {
    const int rank = reader->dataset.rank;
    hsize_t shape[H5S_MAX_RANK];
    H5Sget_simple_extent_dims(reader->space, shape, NULL);
    shape[0] = subsets.rows->count;
    shape[1] = subsets.columns->count;
    return rank ? H5Screate_simple(rank, shape, NULL) : H5Scopy(reader->space);
}

static void copy_rows(const cv_copier *copier, cv_band_reader *reader, cv_subsets subsets,
                      const char *to, hid_t space) {
    cv_open_array *copy =
        cv_store_begin_copy(copier->to, to, reader->type, space, subsets.rows->is_reordered);
    if (copy && H5Sget_simple_extent_npoints(space) > 0)
        copy_bands(copier, reader, subsets, copy);
    cv_check_copied(copier, cv_store_end_array(copy), reader->dataset.path);
}

/* Zarr keeps no type for None, so it gets the one with which it is read back. */
static bool store_none(cv_output_store *store, const char *path, hid_t space) {
    return cv_store_end_array(cv_store_begin_copy(store, path, H5T_NATIVE_FLOAT, space, false));
}

void cv_copy_dataset(const cv_copier *copier, const char *from, const char *to,
                     cv_subsets subsets) {
    cv_band_reader reader;
    const cv_tree_dataset *dataset = &reader.dataset;
    if (!cv_band_reader_open(copier->from, from, &reader) &&
        cv_fits_subset(copier, from, dataset->rank > 0 ? dataset->shape[0] : 0, subsets.rows) &&
        cv_fits_subset(copier, from, dataset->rank > 1 ? dataset->shape[1] : 0, subsets.columns)) {
        const cv_subset whole[2] = {cv_whole_axis(dataset->shape[0]),
                                    cv_whole_axis(dataset->shape[1])};
        subsets = (cv_subsets){subsets.rows ? subsets.rows : &whole[0],
                               subsets.columns ? subsets.columns : &whole[1]};
        hid_t space = space_of_subsets(&reader, subsets);
        if (copier->to->destination.is_zarr && H5Sget_simple_extent_type(space) == H5S_NULL)
            cv_check_copied(copier, store_none(copier->to, to, space), from);
        else
            copy_rows(copier, &reader, subsets, to, space);
        cv_hdf5_release(space);
    }
    cv_band_reader_close(&reader);
}

typedef struct {
    const cv_source *source;
    hid_t copy;
} attribute_target;

static bool copy_values(const attribute_target *target, hid_t attribute, const char *name,
                        hid_t type) {
    hid_t space = H5Aget_space(attribute);
    const int64_t count = H5Sget_simple_extent_npoints(space);
    const int64_t size = (int64_t)H5Tget_size(type);
    const bool is_sound = count >= 0 && size > 0 && count <= target->source->bytes / size;
    void *values = is_sound ? cv_host_zeroed(count + 1, size, target->source->error) : NULL;
    hid_t copy = H5Acreate2(target->copy, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    const bool copied =
        values && copy >= 0 &&
        (!count || (H5Aread(attribute, type, values) >= 0 && H5Awrite(copy, type, values) >= 0));
    cv_hdf5_free_elements(type, count, values);
    free(values);
    cv_hdf5_release(copy);
    cv_hdf5_release(space);
    return copied;
}

static herr_t copy_attribute(hid_t object, const char *name, const H5A_info_t *info,
                             void *context) {
    (void)info;
    const attribute_target *target = context;
    if (H5Aexists(target->copy, name) > 0)
        return 0;
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    hid_t stored_type = H5Aget_type(attribute);
    hid_t type = H5Tcopy(stored_type);
    const bool done =
        H5Tdetect_class(type, H5T_REFERENCE) > 0 || copy_values(target, attribute, name, type);
    cv_hdf5_release(type);
    cv_hdf5_release(stored_type);
    cv_hdf5_release(attribute);
    return done ? 0 : -1;
}

void cv_copy_attributes(const cv_copier *copier, const char *from, const char *to) {
    if (copier->from->source->error->status)
        return;
    hid_t object = H5Oopen(copier->from->id, from, H5P_DEFAULT);
    attribute_target target = {copier->from->source, H5Oopen(copier->to->hdf5.id, to, H5P_DEFAULT)};
    if (object >= 0) /* a field of records is no object, and has none */
        cv_check_copied(
            copier,
            H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, NULL, copy_attribute, &target) >= 0,
            from);
    cv_hdf5_release(target.copy);
    cv_hdf5_release(object);
}
