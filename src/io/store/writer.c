#include "io/store/writer.h"

#include <stdlib.h>

#include "io/atomic/destination.h"
#include "io/store/objects.h"

bool cv_store_start(int descriptor, const char *name, cv_hdf5_store *store) {
    bool created = cv_hdf5_create(descriptor, name, &store->hdf5);
    store->link_creation = H5Pcreate(H5P_LINK_CREATE);
    store->dataset_creation = H5Pcreate(H5P_DATASET_CREATE);
    store->text_type = H5Tcopy(H5T_C_S1);
    return created && H5Pset_create_intermediate_group(store->link_creation, 1) >= 0 &&
           H5Pset_obj_track_times(store->dataset_creation, false) >= 0 &&
           H5Tset_size(store->text_type, H5T_VARIABLE) >= 0 &&
           H5Tset_cset(store->text_type, H5T_CSET_UTF8) >= 0;
}

bool cv_store_close(cv_hdf5_store *store) {
    bool closed = cv_hdf5_close(&store->hdf5);
    cv_hdf5_release(store->link_creation);
    cv_hdf5_release(store->dataset_creation);
    cv_hdf5_release(store->text_type);
    *store = (cv_hdf5_store){.hdf5 = store->hdf5};
    return closed;
}

cv_status cv_store_check(const cv_hdf5_store *store, bool succeeded, const char *what,
                         cv_error *error) {
    if (store->hdf5.write_error)
        return cv_fail_writing(store->hdf5.name, store->hdf5.write_error, error);
    if (!succeeded)
        return cv_fail(error, CV_BAD_INPUT,
                       "%s: HDF5 could not store %s; check that no other result has that name",
                       store->hdf5.name, what);
    return CV_OK;
}

static hid_t create_space(int rank, const int64_t *shape) {
    hsize_t extent[2] = {0};
    for (int axis = 0; axis < rank; axis++)
        extent[axis] = shape[axis];
    return rank ? H5Screate_simple(rank, extent, NULL) : H5Screate(H5S_SCALAR);
}

bool cv_store_group(const cv_hdf5_store *store, const char *path) {
    hid_t group = H5Gcreate2(store->hdf5.id, path, store->link_creation, H5P_DEFAULT, H5P_DEFAULT);
    return H5Gclose(group) >= 0;
}

static bool store_converted(const cv_hdf5_store *store, const char *path, hid_t type,
                            hid_t stored_type, int rank, const int64_t *shape, const void *data) {
    hid_t space = create_space(rank, shape);
    hid_t dataset = H5Dcreate2(store->hdf5.id, path, stored_type, space, store->link_creation,
                               store->dataset_creation, H5P_DEFAULT);
    bool written = dataset >= 0 && (H5Sget_simple_extent_npoints(space) == 0 ||
                                    H5Dwrite(dataset, type, space, space, H5P_DEFAULT, data) >= 0);
    cv_hdf5_release(space);
    return H5Dclose(dataset) >= 0 && written;
}

bool cv_store_dataset(const cv_hdf5_store *store, const char *path, hid_t type, int rank,
                      const int64_t *shape, const void *data) {
    return store_converted(store, path, type, type, rank, shape, data);
}

bool cv_store_attribute(const cv_hdf5_store *store, const char *path, const char *name, hid_t type,
                        const int64_t *count, const void *data) {
    hid_t space = create_space(count != NULL, count);
    hid_t object = H5Oopen(store->hdf5.id, path, H5P_DEFAULT);
    hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    bool written = attribute >= 0 && ((count && !*count) || H5Awrite(attribute, type, data) >= 0);
    cv_hdf5_release(attribute);
    cv_hdf5_release(object);
    cv_hdf5_release(space);
    return written;
}

bool cv_store_text_attribute(const cv_hdf5_store *store, const char *path, const char *name,
                             const char *text) {
    return cv_store_attribute(store, path, name, store->text_type, NULL, (const void *)&text);
}

bool cv_store_encoding(const cv_hdf5_store *store, const char *path, const char *type,
                       const char *version) {
    return cv_store_text_attribute(store, path, "encoding-type", type) &&
           cv_store_text_attribute(store, path, "encoding-version", version);
}

static bool store_member(const cv_hdf5_store *store, const char *group, const char *name,
                         cv_type type, cv_type stored_type, int64_t count, const void *data) {
    char path[CV_HDF5_MAX_PATH];
    cv_hdf5_join(group, name, path);
    return store_converted(store, path, cv_hdf5_native_type(type), cv_hdf5_native_type(stored_type),
                           1, &count, data);
}

cv_status cv_store_sparse(const cv_hdf5_store *store, const char *path, const cv_matrix *matrix,
                          cv_error *error) {
    const int64_t shape[2] = {matrix->rows, matrix->columns};
    const int64_t first = matrix->row_offsets[0]; /* above 0 in a view */
    const int64_t stored = matrix->row_offsets[matrix->rows] - first;
    int64_t *offsets = cv_host_alloc(matrix->rows + 1, sizeof *offsets, error);
    if (!offsets)
        return CV_NO_MEMORY;
    for (int64_t i = 0; i <= matrix->rows; i++)
        offsets[i] = matrix->row_offsets[i] - first;
    const cv_type fitting = stored <= INT32_MAX ? CV_INT32 : CV_INT64;
    bool written =
        store_member(store, path, "data", matrix->type, matrix->type, stored,
                     (const char *)matrix->values + first * cv_type_size(matrix->type)) &&
        store_member(store, path, "indices", CV_INT32, store->one_index_type ? fitting : CV_INT32,
                     stored, matrix->column_indices + first) &&
        store_member(store, path, "indptr", CV_INT64, store->one_index_type ? fitting : CV_INT64,
                     matrix->rows + 1, offsets) &&
        cv_store_encoding(store, path, "csr_matrix", "0.1.0") &&
        cv_store_attribute(store, path, "shape", H5T_NATIVE_INT64, &(int64_t){2}, shape);
    free(offsets);
    return cv_store_check(store, written, path, error);
}
