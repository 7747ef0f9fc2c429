#include "io/store/objects.h"

#include <stdio.h>

static H5I_type_t kind_at(const cv_tree *file, const char *path) {
    hid_t object = H5Oopen(file->id, path, H5P_DEFAULT);
    H5I_type_t kind = object < 0 ? H5I_BADID : H5Iget_type(object);
    cv_hdf5_release(object);
    return kind;
}

bool cv_tree_exists(const cv_tree *file, const char *path) {
    return kind_at(file, path) != H5I_BADID;
}

bool cv_tree_is_group(const cv_tree *file, const char *path) {
    return kind_at(file, path) == H5I_GROUP;
}

bool cv_tree_is_dataset(const cv_tree *file, const char *path) {
    return kind_at(file, path) == H5I_DATASET;
}

cv_status cv_tree_check_opens(const cv_tree *file, const char *path) {
    if (cv_tree_exists(file, path) || file->lacked_memory)
        return CV_OK;
    return cv_refuse(file->source,
                     "%s is damaged, or in a form too new for HDF5 %d.%d; copy the file again, or "
                     "write it without libver='latest'",
                     path, H5_VERS_MAJOR, H5_VERS_MINOR);
}

const char *cv_tree_join(const char *path, const char *member, char joined[CV_TREE_MAX_PATH]) {
    if (snprintf(joined, CV_TREE_MAX_PATH, "%s/%s", path, member) >= CV_TREE_MAX_PATH)
        joined[0] = '\0';
    return joined;
}

bool cv_tree_has_member(const cv_tree *file, const char *path, const char *member) {
    char joined[CV_TREE_MAX_PATH];
    return H5Lexists(file->id, cv_tree_join(path, member, joined), H5P_DEFAULT) > 0;
}

hid_t cv_hdf5_native_type(cv_type type) {
    const hid_t types[] = {[CV_FLOAT64] = H5T_NATIVE_DOUBLE,
                           [CV_FLOAT32] = H5T_NATIVE_FLOAT,
                           [CV_INT32] = H5T_NATIVE_INT32,
                           [CV_INT64] = H5T_NATIVE_INT64};
    return types[type];
}

hid_t cv_hdf5_cell_type(const cv_cell_values *values) {
    const hid_t integers[2][4] = {
        {H5T_NATIVE_INT8, H5T_NATIVE_INT16, H5T_NATIVE_INT32, H5T_NATIVE_INT64},
        {H5T_NATIVE_UINT8, H5T_NATIVE_UINT16, H5T_NATIVE_UINT32, H5T_NATIVE_UINT64}};
    if (values->kind == CV_CELLS_REAL)
        return values->size == sizeof(float) ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
    return integers[values->kind == CV_CELLS_UNSIGNED][__builtin_ctzl(values->size)];
}

hid_t cv_hdf5_select_rows(hid_t space, int64_t first, int64_t rows) {
    const hsize_t corner[H5S_MAX_RANK] = {first};
    hsize_t shape[H5S_MAX_RANK];
    const int rank = H5Sget_simple_extent_dims(space, shape, NULL);
    if (rank < 1)
        return H5Scopy(space);
    shape[0] = rows;
    H5Sselect_hyperslab(space, H5S_SELECT_SET, corner, NULL, shape, NULL);
    return H5Screate_simple(rank, shape, NULL);
}
