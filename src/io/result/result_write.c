/* Writes the result file: contiguous, uncompressed datasets without timestamps. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "io/hdf5/formats.h"
#include "io/result/staged_file.h"

enum {
    MIN_PARALLEL_NAMES = 1 << 16
};

struct cv_result_file {
    cv_staged_file result;
    cv_staged_file provenance; /* zeroed when there is none */
    cv_hdf5 hdf5;
    hid_t link_creation;
    hid_t dataset_creation;
    hid_t text_type;
};

/* A thread-safe HDF5 keeps this setting for each thread, and any thread may write. */
static void silence_library(void) {
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

static cv_status check(const cv_result_file *file, bool succeeded, const char *what,
                       cv_error *error) {
    if (file->hdf5.write_error)
        return cv_staged_fail(&file->result, file->hdf5.write_error, error);
    if (!succeeded)
        return cv_fail(error, CV_BAD_INPUT,
                       "%s: HDF5 could not store %s; check that no other result has that name",
                       file->result.path, what);
    return CV_OK;
}

static hid_t create_space(int rank, const int64_t *shape) {
    hsize_t extent[2] = {0};
    for (int axis = 0; axis < rank; axis++)
        extent[axis] = shape[axis];
    return rank ? H5Screate_simple(rank, extent, NULL) : H5Screate(H5S_SCALAR);
}

/* A `count` of 0 makes a scalar. */
static bool put_attribute(const cv_result_file *file, const char *path, const char *name,
                          hid_t type, int64_t count, const void *data) {
    hid_t space = create_space(count > 0, &count);
    hid_t object = H5Oopen(file->hdf5.id, path, H5P_DEFAULT);
    hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    bool written = H5Awrite(attribute, type, data) >= 0;
    cv_hdf5_release(attribute);
    cv_hdf5_release(object);
    cv_hdf5_release(space);
    return written;
}

static bool put_text_attribute(const cv_result_file *file, const char *path, const char *name,
                               const char *text) {
    return put_attribute(file, path, name, file->text_type, 0, (const void *)&text);
}

static bool put_integer_attribute(const cv_result_file *file, const char *path, const char *name,
                                  int32_t value) {
    return put_attribute(file, path, name, H5T_NATIVE_INT32, 0, &value);
}

static bool put_dataset(const cv_result_file *file, hid_t parent, const char *path, hid_t type,
                        int rank, const int64_t *shape, const void *data) {
    hid_t space = create_space(rank, shape);
    hid_t dataset = H5Dcreate2(parent, path, type, space, file->link_creation,
                               file->dataset_creation, H5P_DEFAULT);
    bool written = dataset >= 0 && (H5Sget_simple_extent_npoints(space) == 0 ||
                                    H5Dwrite(dataset, type, space, space, H5P_DEFAULT, data) >= 0);
    cv_hdf5_release(space);
    return H5Dclose(dataset) >= 0 && written;
}

static cv_status start_hdf5(cv_result_file *file, int index_base, cv_error *error) {
    bool started = cv_hdf5_create(file->result.descriptor, file->result.path, &file->hdf5);
    file->link_creation = H5Pcreate(H5P_LINK_CREATE);
    file->dataset_creation = H5Pcreate(H5P_DATASET_CREATE);
    file->text_type = H5Tcopy(H5T_C_S1);
    started = started && H5Pset_create_intermediate_group(file->link_creation, 1) >= 0 &&
              H5Pset_obj_track_times(file->dataset_creation, false) >= 0 &&
              H5Tset_size(file->text_type, H5T_VARIABLE) >= 0 &&
              H5Tset_cset(file->text_type, H5T_CSET_UTF8) >= 0 &&
              put_text_attribute(file, "/", "format", CV_RESULT_FORMAT) &&
              put_integer_attribute(file, "/", "format_version", CV_RESULT_VERSION) &&
              put_integer_attribute(file, "/", "index_base", index_base) &&
              H5Fflush(file->hdf5.id, H5F_SCOPE_LOCAL) >= 0; /* so that a full disk shows now */
    return check(file, started, "its header", error);
}

cv_status cv_result_create(const char *path, const char *provenance_path, int index_base,
                           cv_result_file **file, cv_error *error) {
    cv_result_file *created = *file = cv_host_alloc(1, sizeof *created, error);
    if (!created)
        return CV_NO_MEMORY;
    *created = (cv_result_file){0};
    if (!cv_staged_create(path, &created->result, error) &&
        !(provenance_path && cv_staged_create(provenance_path, &created->provenance, error)) &&
        !start_hdf5(created, index_base, error))
        return CV_OK;
    cv_result_close(created);
    *file = NULL;
    return error->status;
}

cv_status cv_result_add_array(cv_result_file *file, const cv_array *array, cv_error *error) {
    silence_library();
    bool written =
        put_dataset(file, file->hdf5.id, array->path, cv_hdf5_native_type(array->type), array->rank,
                    array->shape, array->data) &&
        (!array->is_index || put_integer_attribute(file, array->path, CV_RESULT_IS_INDEX, 1));
    return check(file, written, array->path, error);
}

static cv_status add_sparse(cv_result_file *file, const char *path, const cv_matrix *matrix,
                            cv_error *error) {
    const int64_t shape[2] = {matrix->rows, matrix->columns};
    const int64_t offset_count = matrix->rows + 1;
    const int64_t first = matrix->row_offsets[0]; /* above 0 in a view */
    const int64_t stored = matrix->row_offsets[matrix->rows] - first;
    int64_t *offsets = cv_host_alloc(offset_count, sizeof *offsets, error);
    if (!offsets)
        return CV_NO_MEMORY;
    for (int64_t i = 0; i < offset_count; i++)
        offsets[i] = matrix->row_offsets[i] - first;

    hid_t group = H5Gcreate2(file->hdf5.id, path, file->link_creation, H5P_DEFAULT, H5P_DEFAULT);
    bool written =
        put_dataset(file, group, "data", cv_hdf5_native_type(matrix->type), 1, &stored,
                    (const char *)matrix->values + first * cv_type_size(matrix->type)) &&
        put_dataset(file, group, "indices", H5T_NATIVE_INT32, 1, &stored,
                    matrix->column_indices + first) &&
        put_dataset(file, group, "indptr", H5T_NATIVE_INT64, 1, &offset_count, offsets) &&
        put_text_attribute(file, path, "encoding-type", "csr_matrix") &&
        put_text_attribute(file, path, "encoding-version", "0.1.0") &&
        put_attribute(file, path, "shape", H5T_NATIVE_INT64, 2, shape);
    cv_hdf5_release(group);
    free(offsets);
    return check(file, written, path, error);
}

cv_status cv_result_add_matrix(cv_result_file *file, const char *path, const cv_matrix *matrix,
                               cv_error *error) {
    silence_library();
    if (matrix->row_offsets)
        return add_sparse(file, path, matrix, error);
    const int64_t shape[2] = {matrix->rows, matrix->columns};
    bool written = put_dataset(file, file->hdf5.id, path, cv_hdf5_native_type(matrix->type), 2,
                               shape, matrix->values);
    return check(file, written, path, error);
}

/* Fixed-length strings are one plain write; variable-length ones would be a heap object each. */
cv_status cv_result_add_names(cv_result_file *file, const char *path, const cv_names *names,
                              cv_error *error) {
    if (names->count == 0)
        return CV_OK;
    int64_t width = 1;
#pragma omp parallel for reduction(max : width) if (names->count > MIN_PARALLEL_NAMES)
    for (int64_t i = 0; i < names->count; i++)
        width = cv_max(width, (int64_t)strlen(names->text + names->offsets[i]));
    char *padded = cv_host_alloc(names->count, width, error);
    if (!padded)
        return CV_NO_MEMORY;
#pragma omp parallel for if (names->count > MIN_PARALLEL_NAMES)
    for (int64_t i = 0; i < names->count; i++)
        strncpy(padded + i * width, names->text + names->offsets[i], width);

    silence_library();
    hid_t type = H5Tcopy(H5T_C_S1);
    bool written = H5Tset_size(type, width) >= 0 && H5Tset_cset(type, H5T_CSET_UTF8) >= 0 &&
                   H5Tset_strpad(type, H5T_STR_NULLPAD) >= 0 &&
                   put_dataset(file, file->hdf5.id, path, type, 1, &names->count, padded);
    cv_hdf5_release(type);
    free(padded);
    return check(file, written, path, error);
}

cv_status cv_result_sync(cv_result_file *file, cv_error *error) {
    if (fdatasync(file->result.descriptor))
        return cv_staged_fail(&file->result, errno, error);
    return check(file, true, "", error);
}

static cv_status write_provenance_file(cv_staged_file *file, const char *json, cv_error *error) {
    const int64_t length = (int64_t)strlen(json);
    int cause = cv_write_at(file->descriptor, 0, length, json);
    if (!cause && length && json[length - 1] != '\n')
        cause = cv_write_at(file->descriptor, length, 1, "\n");
    return cause ? cv_staged_fail(file, cause, error) : cv_staged_finish(file, error);
}

cv_status cv_result_publish(cv_result_file *file, const char *matrix_path, const char *provenance,
                            cv_error *error) {
    silence_library();
    bool written =
        (!matrix_path || put_text_attribute(file, "/", CV_RESULT_CURRENT_MATRIX, matrix_path)) &&
        put_dataset(file, file->hdf5.id, "provenance", file->text_type, 0, NULL,
                    (const void *)&provenance) &&
        cv_hdf5_close(&file->hdf5);
    if (check(file, written, "provenance", error) || cv_staged_finish(&file->result, error))
        return error->status;
    if (!file->provenance.is_open)
        return cv_staged_publish(&file->result, error);

    /* In this order, a provenance file never describes another result than the one beside it. */
    if (write_provenance_file(&file->provenance, provenance, error))
        return error->status;
    if (unlink(file->provenance.path) && errno != ENOENT)
        return cv_staged_fail(&file->provenance, errno, error);
    if (cv_staged_publish(&file->result, error))
        return error->status;
    return cv_staged_publish(&file->provenance, error);
}

void cv_result_close(cv_result_file *file) {
    if (!file)
        return;
    cv_hdf5_close(&file->hdf5);
    cv_hdf5_release(file->link_creation);
    cv_hdf5_release(file->dataset_creation);
    cv_hdf5_release(file->text_type);
    cv_staged_discard(&file->result);
    cv_staged_discard(&file->provenance);
    free(file);
}
