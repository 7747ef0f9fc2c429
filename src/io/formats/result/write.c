/* Writes the result file: its header, its axes and frames, and its provenance. */
#include <stdlib.h>

#include "io/formats/result/writer.h"

cv_status cv_result_create_observed(int index_base, cv_slab_observer *observe, void *observer,
                                    cv_result_file **file, cv_error *error) {
    cv_result_file *created = *file = cv_host_alloc(1, sizeof *created, error);
    if (!created)
        return CV_NO_MEMORY;
    *created = (cv_result_file){.observe = observe,
                                .observer = observer,
                                .index_base = index_base,
                                .hashes = {XXH3_createState(), XXH3_createState()},
                                .checksums = json_object()};
    if (!created->hashes[0] || !created->hashes[1] || !created->checksums)
        return cv_fail(error, CV_NO_MEMORY, "out of host memory; use a job with more");
    return CV_OK;
}

cv_status cv_result_create(cv_destination destination, int index_base, cv_result_file **file,
                           cv_error *error) {
    if (cv_result_create_observed(index_base, NULL, NULL, file, error))
        return error->status;
    cv_output_store *store = &(*file)->store;
    const bool started =
        cv_store_start(destination, store) &&
        cv_store_text_attribute(store, "/", "format", CV_RESULT_FORMAT) &&
        !cv_result_put_integer(*file, "/", "format_version", CV_RESULT_VERSION, error) &&
        !cv_result_put_integer(*file, "/", "index_base", index_base, error) &&
        H5Fflush(store->hdf5.id, H5F_SCOPE_LOCAL) >= 0; /* so that a full disk shows now */
    return cv_store_check(store, started, "its header", error);
}

void cv_result_set_row_count(cv_result_file *file, int64_t rows) {
    file->row_count = rows;
}

cv_status cv_result_seal(cv_result_file *file, const cv_dataset *dataset, json_t **checksums,
                         cv_error *error) {
    cv_silence_hdf5();
    *checksums = json_pack("{s:O, s:{}}", "datasets", file->checksums, "layouts");
    if (cv_result_store_axes(file, &dataset->genes, error) ||
        (!file->omits_frames && cv_result_store_frames(file, dataset, error)) || file->observe)
        return error->status;
    const char *matrix_path = dataset->current_path;
    const bool written =
        !matrix_path ||
        cv_store_text_attribute(&file->store, "/", CV_RESULT_CURRENT_MATRIX, matrix_path);
    if (cv_store_check(&file->store, written && H5Fflush(file->store.hdf5.id, H5F_SCOPE_LOCAL) >= 0,
                       "its header", error))
        return error->status;
    /* Read back as an input, which is how verify will see it. */
    cv_tree stored = file->store.hdf5;
    stored.address_size = stored.length_size = sizeof(haddr_t);
    stored.source = &(cv_source){.options = &(cv_read_options){.path = stored.name},
                                 .descriptor = stored.descriptor,
                                 .bytes = stored.end,
                                 .error = error};
    return cv_put_layout_checksums(&stored, json_object_get(*checksums, "layouts"), error);
}

cv_status cv_result_finish(cv_result_file *file, const char *provenance, cv_error *error) {
    cv_silence_hdf5();
    cv_output_store *store = &file->store;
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
    cv_store_end_array(file->growing);
    cv_store_close(&file->store);
    cv_arena_free(&file->arena);
    free(file->objects);
    XXH3_freeState(file->hashes[0]);
    XXH3_freeState(file->hashes[1]);
    json_decref(file->checksums);
    free(file);
}
