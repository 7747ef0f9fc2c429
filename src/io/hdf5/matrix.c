/* Dense and sparse matrices in HDF5, and their names, checked as they are read. */
#include "io/hdf5/formats.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "io/assemble.h"

static bool is_encoded_as(const cv_hdf5 *file, const char *path, const char *encoding) {
    return cv_hdf5_attribute_is(file, path, "encoding-type", encoding);
}

bool cv_hdf5_is_matrix(const cv_hdf5 *file, const char *path) {
    return cv_hdf5_numeric_rank(file, path) == 2 || is_encoded_as(file, path, "csr_matrix") ||
           is_encoded_as(file, path, "csc_matrix");
}

/* Shuts out NaN, infinity, and the integers that stand for NA in R: the lowest of 32 or 64 bits,
 * and a logical that is neither 0 nor 1. In unmarked 8-bit data, -128 is a number. */
static cv_bounds value_bounds(const cv_dataset *values) {
    const H5T_class_t class = H5Tget_class(values->type);
    const size_t size = H5Tget_size(values->type);
    cv_bounds bounds = {.low = -DBL_MAX, .high = DBL_MAX};
    if (class == H5T_ENUM ||
        cv_hdf5_attribute_is(values->file, values->path, "storage.mode", "logical"))
        return (cv_bounds){.low = 0, .high = 1};
    if (class == H5T_INTEGER && size >= 4)
        bounds.low = nextafter(size == 4 ? INT32_MIN : (double)INT64_MIN, 0);
    if (class == H5T_INTEGER && size == 1 &&
        cv_hdf5_has_attribute(values->file, values->path, "rhdf5-NA.OK"))
        bounds.low = INT8_MIN + 1;
    return bounds;
}

static cv_status read_values(const cv_dataset *values, cv_matrix *matrix, cv_bounds *bounds) {
    bool is_float32 = H5Tget_class(values->type) == H5T_FLOAT && H5Tget_size(values->type) == 4;
    matrix->type = is_float32 ? CV_FLOAT32 : CV_FLOAT64;
    matrix->stored = values->count;
    *bounds = value_bounds(values);
    return cv_dataset_read_numbers(values, matrix->type, bounds, &matrix->values);
}

static cv_status refuse_value(const cv_hdf5 *file, const char *path, double value, int64_t row,
                              int64_t column) {
    const char *meaning = isnan(value) ? "NaN" : isinf(value) ? "an infinite value" : "R's NA";
    return cv_refuse(file->source,
                     "%s has %s at row %" PRId64 ", column %" PRId64
                     "; remove or replace such values",
                     path, meaning, row + 1, column + 1);
}

static cv_status read_dense(cv_hdf5 *file, const char *path, cv_matrix *matrix) {
    cv_dataset values;
    cv_bounds bounds;
    if (!cv_dataset_open(file, path, NULL, &values) &&
        !cv_check_shape(file->source, path, values.shape[0], values.shape[1])) {
        matrix->rows = values.shape[0];
        matrix->columns = values.shape[1];
        if (!read_values(&values, matrix, &bounds) && bounds.position >= 0)
            refuse_value(file, path, bounds.value, bounds.position / matrix->columns,
                         bounds.position % matrix->columns);
    }
    cv_dataset_close(&values);
    return file->source->error->status;
}

typedef struct {
    cv_dataset values;
    cv_dataset indices;
    cv_dataset offsets;
} sparse_group;

static cv_status open_part(cv_hdf5 *file, const char *path, const char *member, bool integers,
                           cv_dataset *part) {
    if (cv_dataset_open(file, path, member, part))
        return file->source->error->status;
    if (cv_hdf5_numeric_rank(file, part->path) != 1 ||
        (integers && H5Tget_class(part->type) != H5T_INTEGER))
        return cv_refuse(file->source, "%s is not a vector of %s; write the matrix again",
                         part->path, integers ? "integers" : "numbers");
    return CV_OK;
}

static cv_status check_length(const cv_dataset *part, int64_t expected, const char *reason) {
    if (part->count == expected)
        return CV_OK;
    return cv_refuse(part->file->source,
                     "%s has %" PRId64 " elements where %s calls for %" PRId64
                     "; write the matrix again",
                     part->path, part->count, reason, expected);
}

static cv_status read_positions(const cv_dataset *part, cv_type type, int64_t highest,
                                void **data) {
    const cv_source *source = part->file->source;
    cv_bounds bounds = {.low = 0, .high = (double)highest};
    if (!cv_dataset_read_numbers(part, type, &bounds, data) && bounds.position >= 0)
        cv_refuse(source,
                  "%s[%" PRId64 "] is %.0f, outside 0 to %" PRId64 "; write the matrix again",
                  part->path, bounds.position, bounds.value, highest);
    return source->error->status;
}

static cv_status read_offsets(const sparse_group *group, cv_matrix *matrix) {
    const int64_t stored = group->values.count;
    void *data = NULL;
    cv_status status = read_positions(&group->offsets, CV_INT64, stored, &data);
    const int64_t *offsets = matrix->row_offsets = data;
    for (int64_t i = 0; !status && i <= matrix->rows; i++) {
        bool fits = i == 0              ? offsets[i] == 0
                    : i == matrix->rows ? offsets[i] == stored
                                        : offsets[i] >= offsets[i - 1];
        if (!fits)
            status =
                cv_refuse(group->offsets.file->source,
                          "%s[%" PRId64 "] is %" PRId64 ", but offsets must go from 0 to %" PRId64
                          " and never fall; write the matrix again",
                          group->offsets.path, i, offsets[i], stored);
    }
    return status;
}

/* A CSC group is read as the CSR form of its transpose. */
static cv_status read_sparse(cv_hdf5 *file, const char *path, bool by_column, cv_matrix *matrix) {
    const cv_source *source = file->source;
    int64_t shape[2];
    if (!cv_hdf5_integer_attribute(file, path, "shape", 2, shape))
        return cv_refuse(source, "%s has no 'shape' attribute of two numbers; write it again",
                         path);
    matrix->rows = shape[by_column];
    matrix->columns = shape[!by_column];

    sparse_group group = {0};
    cv_bounds bounds;
    void *indices = NULL;
    if (cv_check_shape(source, path, shape[0], shape[1]) ||
        open_part(file, path, "data", false, &group.values) ||
        open_part(file, path, "indices", true, &group.indices) ||
        open_part(file, path, "indptr", true, &group.offsets) ||
        check_length(&group.offsets, matrix->rows + 1, "the shape") ||
        check_length(&group.indices, group.values.count, "'data'") || read_offsets(&group, matrix))
        goto done;
    read_positions(&group.indices, CV_INT32, matrix->columns - 1, &indices);
    matrix->column_indices = indices;
    if (source->error->status || read_values(&group.values, matrix, &bounds))
        goto done;
    if (bounds.position >= 0) {
        const int64_t place[2] = {cv_row_holding(matrix, bounds.position),
                                  matrix->column_indices[bounds.position]};
        refuse_value(file, path, bounds.value, place[by_column], place[!by_column]);
    }
done:
    cv_dataset_close(&group.values);
    cv_dataset_close(&group.indices);
    cv_dataset_close(&group.offsets);
    return source->error->status;
}

cv_status cv_hdf5_read_matrix(cv_hdf5 *file, const char *path, bool transposed, cv_matrix *matrix) {
    const bool is_sparse = cv_hdf5_kind(file, path) == H5I_GROUP;
    const bool by_column = is_sparse && is_encoded_as(file, path, "csc_matrix");
    cv_status status =
        is_sparse ? read_sparse(file, path, by_column, matrix) : read_dense(file, path, matrix);
    if (!status && transposed != by_column)
        status = cv_flip(matrix, file->source->error);
    if (!status && is_sparse)
        status = cv_sort_rows(file->source, matrix);
    return status;
}

cv_status cv_hdf5_read_names(cv_hdf5 *file, const char *path, int64_t count, cv_names *names) {
    if (cv_hdf5_kind(file, path) != H5I_DATASET)
        return CV_OK;
    cv_dataset strings;
    if (!cv_dataset_open(file, path, NULL, &strings) && H5Tget_class(strings.type) == H5T_STRING &&
        (count < 0 || !check_length(&strings, count, "the matrix")))
        cv_dataset_read_strings(&strings, names);
    cv_dataset_close(&strings);
    return file->source->error->status;
}
