#include "io/store_output/writer.h"

#include <errno.h>
#include <unistd.h>

#include "io/atomic/folder_tree.h"
#include "io/atomic/staged_file.h"
#include "io/store/dataset.h"
#include "io/store_output/zarr/zarr.h"

bool cv_store_start(cv_destination destination, cv_output_store *store) {
    if (destination.folder && (destination.descriptor = cv_open_scratch(destination.name)) < 0) {
        store->hdf5 = (cv_tree){.name = destination.name, .write_error = errno};
        return false;
    }
    store->destination = destination;
    bool created = cv_hdf5_create(destination.descriptor, destination.name, &store->hdf5);
    store->link_creation = H5Pcreate(H5P_LINK_CREATE);
    store->dataset_creation = H5Pcreate(H5P_DATASET_CREATE);
    store->text_type = H5Tcopy(H5T_C_S1);
    return created && H5Pset_create_intermediate_group(store->link_creation, 1) >= 0 &&
           H5Pset_obj_track_times(store->dataset_creation, false) >= 0 &&
           H5Tset_size(store->text_type, H5T_VARIABLE) >= 0 &&
           H5Tset_cset(store->text_type, H5T_CSET_UTF8) >= 0;
}

bool cv_store_close(cv_output_store *store) {
    bool closed = cv_tree_close(&store->hdf5);
    if (store->destination.folder)
        close(store->destination.descriptor);
    cv_hdf5_release(store->link_creation);
    cv_hdf5_release(store->dataset_creation);
    cv_hdf5_release(store->text_type);
    *store = (cv_output_store){.hdf5 = store->hdf5};
    return closed;
}

cv_status cv_store_check(const cv_output_store *store, bool succeeded, const char *what,
                         cv_error *error) {
    if (store->hdf5.write_error)
        return cv_fail_writing(store->hdf5.name, store->hdf5.write_error, error);
    if (!succeeded)
        return cv_fail(error, CV_BAD_INPUT,
                       "%s: %s could not store %s; check that no other result has that name",
                       store->hdf5.name, store->destination.is_zarr ? "Zarr" : "HDF5", what);
    return CV_OK;
}

/* What has been written so far, as an input. It must stay at one address. */
typedef struct {
    cv_read_options options;
    cv_source source;
} read_back;

static bool start_reading(cv_output_store *store, read_back *input, cv_error *error) {
    cv_tree *file = &store->hdf5;
    if (cv_store_check(store, H5Fflush(file->id, H5F_SCOPE_LOCAL) >= 0, "its header", error))
        return false;
    *input = (read_back){{.path = file->name},
                         {.options = &input->options,
                          .descriptor = file->descriptor,
                          .bytes = file->end,
                          .error = error}};
    file->address_size = file->length_size = sizeof(haddr_t);
    file->source = &input->source;
    cv_hdf5_watch_memory(file);
    return true;
}

/* The readers take what they could not read for damaged, and pass over it. */
static cv_status stop_reading(cv_output_store *store, cv_error *error) {
    cv_silence_hdf5();
    store->hdf5.source = NULL;
    return store->hdf5.lacked_memory ? cv_fail_allocating(error) : error->status;
}

cv_status cv_store_complete_checksums(cv_output_store *store, const char *root, cv_error *error) {
    read_back input;
    if (start_reading(store, &input, error))
        cv_tree_add_checksums(&store->hdf5, root, NULL, store->checksums);
    return stop_reading(store, error);
}

cv_status cv_store_finish(cv_output_store *store, cv_error *error) {
    const char *folder = store->destination.folder;
    read_back input;
    if (folder && !error->status && start_reading(store, &input, error))
        cv_store_check(store, cv_zarr_write_outline(&store->hdf5, folder), "its metadata", error);
    stop_reading(store, error);
    cv_store_check(store, cv_store_close(store), "its last part", error);
    return error->status;
}

bool cv_hdf5_write_rows(hid_t dataset, hid_t type, int64_t first, int64_t rows, const void *data) {
    hid_t stored = H5Dget_space(dataset);
    hid_t given = cv_hdf5_select_rows(stored, first, rows);
    const bool written = H5Dwrite(dataset, type, given, stored, H5P_DEFAULT, data) >= 0;
    cv_hdf5_release(given);
    cv_hdf5_release(stored);
    return written;
}

bool cv_store_has(const cv_output_store *store, const char *path) {
    return H5Lexists(store->hdf5.id, path, H5P_DEFAULT) > 0;
}

bool cv_store_takes_path(const cv_output_store *store, const char *path) {
    return !store->destination.is_zarr || cv_zarr_takes_path(path);
}

hid_t cv_store_space(int rank, const int64_t *shape) {
    hsize_t extent[2] = {0};
    for (int axis = 0; axis < rank; axis++)
        extent[axis] = shape[axis];
    return rank ? H5Screate_simple(rank, extent, NULL) : H5Screate(H5S_SCALAR);
}

static bool create_group(const cv_output_store *store, const char *path, hid_t creation) {
    return cv_store_takes_path(store, path) &&
           H5Gclose(
               H5Gcreate2(store->hdf5.id, path, store->link_creation, creation, H5P_DEFAULT)) >= 0;
}

bool cv_store_group(const cv_output_store *store, const char *path) {
    return create_group(store, path, H5P_DEFAULT);
}

/* Tracking the order of attributes is what makes the library use the later encoding. */
bool cv_store_group_for_large_attributes(const cv_output_store *store, const char *path) {
    hid_t creation = H5Pcreate(H5P_GROUP_CREATE);
    H5Pset_attr_creation_order(creation, H5P_CRT_ORDER_TRACKED);
    H5Pset_obj_track_times(creation, false);
    const bool is_made = create_group(store, path, creation);
    cv_hdf5_release(creation);
    return is_made;
}

bool cv_store_remove(const cv_output_store *store, const char *path) {
    json_t *checksums = json_object_get(store->checksums, "datasets");
    const char *key = NULL;
    json_t *checksum = NULL;
    void *next = NULL;
    json_object_foreach_safe(checksums, next, key, checksum) {
        if (cv_is_in_group(key, path))
            json_object_del(checksums, key);
    }
    if (H5Ldelete(store->hdf5.id, path, H5P_DEFAULT) < 0)
        return false;
    if (store->destination.folder)
        cv_remove_below(store->destination.folder, path);
    return true;
}

bool cv_store_link(cv_output_store *store, const char *path, const char *target) {
    const hid_t file = store->hdf5.id;
    cv_share_dataset_checksum(store->checksums, path, target);
    const char *folder = store->destination.folder;
    return cv_store_takes_path(store, path) &&
           H5Lcreate_hard(file, target, file, path, store->link_creation, H5P_DEFAULT) >= 0 &&
           (!folder || cv_zarr_copy_chunks(&store->hdf5, folder, path, target));
}

bool cv_store_attribute(const cv_output_store *store, const char *path, const char *name,
                        hid_t type, const int64_t *count, const void *data) {
    hid_t space = cv_store_space(count != NULL, count);
    hid_t object = H5Oopen(store->hdf5.id, path, H5P_DEFAULT);
    hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    bool written = attribute >= 0 && ((count && !*count) || H5Awrite(attribute, type, data) >= 0);
    cv_hdf5_release(attribute);
    cv_hdf5_release(object);
    cv_hdf5_release(space);
    return written;
}

bool cv_store_text_attribute(const cv_output_store *store, const char *path, const char *name,
                             const char *text) {
    return cv_store_attribute(store, path, name, store->text_type, NULL, (const void *)&text);
}

bool cv_store_encoding(const cv_output_store *store, const char *path, const char *type,
                       const char *version) {
    return cv_store_text_attribute(store, path, "encoding-type", type) &&
           cv_store_text_attribute(store, path, "encoding-version", version);
}
