/* Stores a dataset of a result, whole or by rows, and takes its checksum on the way. */
#include "io/formats/result/writer.h"

enum {
    LONG_LIST = 100000,
    MOSTLY_DROPPED = 10, /* times as many entries as the result has rows */
};

cv_status cv_result_put_integer(cv_result_file *file, const char *path, const char *name,
                                int32_t value, cv_error *error) {
    const bool written = file->observe || cv_store_attribute(&file->store, path, name,
                                                             H5T_NATIVE_INT32, NULL, &value);
    return cv_store_check(&file->store, written, path, error);
}

static bool is_last(const cv_slab *slab) {
    return !slab->rows || slab->first_row + slab->rows == slab->shape[0];
}

cv_status cv_result_hash(cv_result_file *file, const cv_slab *slab, cv_error *error) {
    if (file->observe) {
        file->observe(file->observer, slab, error);
        return error->status;
    }
    size_t bytes = H5Tget_size(slab->type);
    for (int axis = 0; axis < slab->rank; axis++)
        bytes *= axis == 0 && slab->rows ? slab->rows : slab->shape[axis];
    XXH3_state_t *hash = file->hashes[slab->lane];
    if (slab->first_row == 0)
        XXH3_64bits_reset(hash);
    XXH3_64bits_update(hash, slab->data, bytes);
    if (is_last(slab))
        cv_put_checksum(file->checksums, slab->path, XXH3_64bits_digest(hash), error);
    return error->status;
}

static bool store_rows(cv_result_file *file, const cv_slab *slab) {
    if (slab->first_row == 0) {
        hid_t space = cv_store_space(slab->rank, slab->shape);
        file->growing = cv_store_begin_copy(&file->store, slab->path, slab->type, space, false);
        cv_hdf5_release(space);
    }
    bool written =
        cv_store_rows(file->growing, slab->type, slab->first_row, slab->rows, slab->data);
    if (is_last(slab)) {
        written = cv_store_end_array(file->growing);
        file->growing = NULL;
    }
    return written;
}

/* The names and sums of a raw 10x matrix's millions of empty barcodes would dwarf the rest. */
static bool store_whole(cv_result_file *file, const cv_slab *slab) {
    file->has_dropped_most |= slab->rank == 1 && file->row_count > 0 &&
                              slab->shape[0] >= cv_max(LONG_LIST, MOSTLY_DROPPED * file->row_count);
    return (file->has_dropped_most ? cv_store_compressed : cv_store_dataset)(
        &file->store, slab->path, slab->type, slab->rank, slab->shape, slab->data);
}

/* The checksum comes second, while the disk is busy with the values. */
cv_status cv_result_put(cv_result_file *file, const cv_slab *slab, cv_error *error) {
    cv_silence_hdf5();
    const bool written = file->observe || (slab->rows ? store_rows : store_whole)(file, slab);
    if (!cv_store_check(&file->store, written, slab->path, error) &&
        !cv_result_hash(file, slab, error) && slab->is_index)
        cv_result_put_integer(file, slab->path, CV_RESULT_IS_INDEX, 1, error);
    return error->status;
}
