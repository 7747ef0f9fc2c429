/* Writes the result file, and takes a checksum of every dataset on its way there. */
#include <stdlib.h>

#include "io/formats/result/writer.h"

/* A thread-safe HDF5 keeps this setting for each thread, and any thread may write. */
static void silence_library(void) {
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

cv_status cv_result_create_observed(int index_base, cv_slab_observer *observe, void *observer,
                                    cv_result_file **file, cv_error *error) {
    cv_result_file *created = *file = cv_host_alloc(1, sizeof *created, error);
    if (!created)
        return CV_NO_MEMORY;
    *created = (cv_result_file){.observe = observe,
                                .observer = observer,
                                .index_base = index_base,
                                .hash = XXH3_createState(),
                                .checksums = json_object()};
    if (!created->hash || !created->checksums)
        return cv_fail(error, CV_NO_MEMORY, "out of host memory; use a job with more");
    return CV_OK;
}

cv_status cv_result_create(cv_destination destination, int index_base, cv_result_file **file,
                           cv_error *error) {
    if (cv_result_create_observed(index_base, NULL, NULL, file, error))
        return error->status;
    cv_hdf5_store *store = &(*file)->store;
    const bool started =
        cv_store_start(destination.descriptor, destination.name, store) &&
        cv_store_text_attribute(store, "/", "format", CV_RESULT_FORMAT) &&
        !cv_result_put_integer(*file, "/", "format_version", CV_RESULT_VERSION, error) &&
        !cv_result_put_integer(*file, "/", "index_base", index_base, error) &&
        H5Fflush(store->hdf5.id, H5F_SCOPE_LOCAL) >= 0; /* so that a full disk shows now */
    return cv_store_check(store, started, "its header", error);
}

cv_status cv_result_put_integer(cv_result_file *file, const char *path, const char *name,
                                int32_t value, cv_error *error) {
    const bool written = file->observe || cv_store_attribute(&file->store, path, name,
                                                             H5T_NATIVE_INT32, NULL, &value);
    return cv_store_check(&file->store, written, path, error);
}

static bool is_last(const cv_slab *slab) {
    return !slab->rows || slab->first_row + slab->rows == slab->shape[0];
}

static cv_status hash_or_observe(cv_result_file *file, const cv_slab *slab, cv_error *error) {
    if (file->observe) {
        file->observe(file->observer, slab, error);
        return error->status;
    }
    size_t bytes = H5Tget_size(slab->type);
    for (int axis = 0; axis < slab->rank; axis++)
        bytes *= axis == 0 && slab->rows ? slab->rows : slab->shape[axis];
    if (slab->first_row == 0)
        XXH3_64bits_reset(file->hash);
    XXH3_64bits_update(file->hash, slab->data, bytes);
    if (is_last(slab))
        cv_put_checksum(file->checksums, slab->path, XXH3_64bits_digest(file->hash), error);
    return error->status;
}

static bool store_rows(cv_result_file *file, const cv_slab *slab) {
    const cv_hdf5_store *store = &file->store;
    const hsize_t corner[2] = {slab->first_row, 0};
    const hsize_t extent[2] = {slab->rows, slab->shape[1]};
    hid_t whole = H5Screate_simple(2, (hsize_t[]){slab->shape[0], slab->shape[1]}, NULL);
    hid_t part = H5Screate_simple(2, extent, NULL);
    if (slab->first_row == 0)
        file->growing = H5Dcreate2(store->hdf5.id, slab->path, slab->type, whole,
                                   store->link_creation, store->dataset_creation, H5P_DEFAULT);
    bool written = H5Sselect_hyperslab(whole, H5S_SELECT_SET, corner, NULL, extent, NULL) >= 0 &&
                   H5Dwrite(file->growing, slab->type, part, whole, H5P_DEFAULT, slab->data) >= 0;
    cv_hdf5_release(part);
    cv_hdf5_release(whole);
    if (is_last(slab))
        written = H5Dclose(file->growing) >= 0 && written;
    return written;
}

/* The checksum comes second, while the disk is busy with the values. */
cv_status cv_result_put(cv_result_file *file, const cv_slab *slab, cv_error *error) {
    silence_library();
    const bool written =
        file->observe || (slab->rows ? store_rows(file, slab)
                                     : cv_store_dataset(&file->store, slab->path, slab->type,
                                                        slab->rank, slab->shape, slab->data));
    if (!cv_store_check(&file->store, written, slab->path, error) &&
        !hash_or_observe(file, slab, error) && slab->is_index)
        cv_result_put_integer(file, slab->path, CV_RESULT_IS_INDEX, 1, error);
    return error->status;
}

static cv_status put_sparse(cv_result_file *file, const char *path, const cv_matrix *matrix,
                            cv_error *error) {
    silence_library();
    if (!file->observe && cv_store_sparse(&file->store, path, matrix, error))
        return error->status;
    cv_slab members[] = {
        {"data", cv_hdf5_native_type(matrix->type), 1, {matrix->stored}, .data = matrix->values},
        {"indices", H5T_NATIVE_INT32, 1, {matrix->stored}, .data = matrix->column_indices},
        {"indptr", H5T_NATIVE_INT64, 1, {matrix->rows + 1}, .data = matrix->row_offsets},
    };
    for (size_t i = 0; i < sizeof members / sizeof *members && !error->status; i++) {
        members[i].path = cv_arena_format(&file->arena, "%s/%s", path, members[i].path);
        hash_or_observe(file, &members[i], error);
    }
    return error->status;
}

/* Stores the values, with the shape in `slab` unless they are sparse, and lists the object. */
static cv_status add_object(cv_result_file *file, cv_stored_object object, cv_slab slab,
                            const cv_matrix *values, cv_error *error) {
    file->arena.error = error;
    slab.path = object.path;
    slab.type = cv_hdf5_native_type(values->type);
    slab.data = values->values;
    if ((values->row_offsets ? put_sparse(file, slab.path, values, error)
                             : cv_result_put(file, &slab, error)) ||
        slab.first_row > 0 ||
        cv_grow((void *)&file->objects, &file->object_room, file->object_count + 1, sizeof object,
                error))
        return error->status;
    object.path = cv_arena_format(&file->arena, "%s", object.path);
    file->objects[file->object_count++] = object;
    return error->status;
}

cv_status cv_result_add_array(cv_result_file *file, const cv_array *array, cv_error *error) {
    const cv_stored_object object = {array->path,
                                     .axes = {array->axes[0], array->axes[1], array->refers_to}};
    const cv_slab slab = {.rank = array->rank,
                          .shape = {array->shape[0], array->shape[1]},
                          .is_index = array->is_index};
    const cv_matrix values = cv_array_matrix(array);
    return add_object(file, object, slab, &values, error);
}

cv_status cv_result_add_matrix(cv_result_file *file, const char *path, int64_t first_row,
                               const cv_labelled_matrix *block, cv_error *error) {
    const cv_stored_object object = {path, {block->axes[0], block->axes[1]}, .is_matrix = true};
    const cv_slab slab = {.rank = 2,
                          .shape = {block->axes[0].count, block->matrix.columns},
                          .first_row = first_row,
                          .rows = block->matrix.rows};
    return add_object(file, object, slab, &block->matrix, error);
}

cv_status cv_result_seal(cv_result_file *file, const char *matrix_path, json_t **checksums,
                         cv_error *error) {
    silence_library();
    *checksums = json_pack("{s:O, s:{}}", "datasets", file->checksums, "layouts");
    if (cv_result_store_axes(file, error) || file->observe)
        return error->status;
    const bool written =
        !matrix_path ||
        cv_store_text_attribute(&file->store, "/", CV_RESULT_CURRENT_MATRIX, matrix_path);
    if (cv_store_check(&file->store, written && H5Fflush(file->store.hdf5.id, H5F_SCOPE_LOCAL) >= 0,
                       "its header", error))
        return error->status;
    /* Read back as an input, which is how verify will see it. */
    cv_hdf5 stored = file->store.hdf5;
    stored.address_size = stored.length_size = sizeof(haddr_t);
    stored.source = &(cv_source){.options = &(cv_read_options){.path = stored.name},
                                 .descriptor = stored.descriptor,
                                 .bytes = stored.end,
                                 .error = error};
    return cv_put_layout_checksums(&stored, json_object_get(*checksums, "layouts"), error);
}

cv_status cv_result_finish(cv_result_file *file, const char *provenance, cv_error *error) {
    silence_library();
    cv_hdf5_store *store = &file->store;
    const cv_short_text checksum = cv_provenance_checksum(provenance);
    const bool written =
        cv_store_dataset(store, "provenance", store->text_type, 0, NULL,
                         (const void *)&provenance) &&
        cv_store_text_attribute(store, "/", CV_PROVENANCE_CHECKSUM, checksum.text) &&
        cv_store_close(store);
    return cv_store_check(store, written, "provenance", error);
}

void cv_result_close(cv_result_file *file) {
    if (!file)
        return;
    cv_store_close(&file->store);
    cv_arena_free(&file->arena);
    free(file->objects);
    XXH3_freeState(file->hash);
    json_decref(file->checksums);
    free(file);
}
