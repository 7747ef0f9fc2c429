/* Dense matrices, and the values that no matrix may hold. */
#include "io/formats/hdf5/matrix.h"

#include <float.h>
#include <math.h>

#include "io/assemble.h"
#include "io/formats/hdf5/row_reader.h"
#include "io/store/survey.h"

enum {
    R_NA_PAYLOAD = 1954 /* the low word of the NaN that is R's NA */
};

/* MATLAB also stores text, objects and the shapes of empty arrays as 2-D datasets of integers. */
static bool is_other_matlab_value(const cv_hdf5 *file, const char *path) {
    char class[CV_HDF5_MAX_PATH];
    return cv_hdf5_text_attribute(file, path, "MATLAB_class", class) &&
           (strcmp(class, "char") == 0 || cv_hdf5_has_attribute(file, path, "MATLAB_empty") ||
            cv_hdf5_has_attribute(file, path, "MATLAB_object_decode"));
}

bool cv_hdf5_is_matrix(const cv_hdf5 *file, const char *path) {
    if (cv_hdf5_kind(file, path) == H5I_GROUP)
        return cv_hdf5_is_sparse(file, path) || cv_hdf5_is_frame(file, path);
    return cv_hdf5_numeric_rank(file, path) == 2 && !is_other_matlab_value(file, path);
}

/* What netCDF stores for a missing value, or 0. */
static double fill_value(const cv_hdf5 *file, const char *path) {
    double fill = 0;
    if (!cv_hdf5_real_attribute(file, path, "missing_value", &fill))
        cv_hdf5_real_attribute(file, path, "_FillValue", &fill);
    return isfinite(fill) ? fill : 0;
}

/* Shuts out NaN, infinity, a fill value, and the integers that stand for NA in R: the lowest of 32
 * or 64 bits, and a logical that is neither 0 nor 1. rhdf5 clamps NA to the lowest of a narrower
 * type and widens it as it is, but in data that it did not mark those are numbers. */
cv_bounds cv_value_bounds(const cv_hdf5_dataset *values) {
    if (values->survey)
        return values->survey->bounds;
    const H5T_class_t class = H5Tget_class(values->type);
    const int size = (int)H5Tget_size(values->type);
    const double fill = fill_value(values->file, values->path);
    cv_bounds bounds = {.low = -DBL_MAX, .high = DBL_MAX, .barred = fill, .fill = fill};
    if (class == H5T_ENUM ||
        cv_hdf5_attribute_is(values->file, values->path, "storage.mode", "logical"))
        return (cv_bounds){.low = 0, .high = 1, .fill = fill};
    if (class != H5T_INTEGER)
        return bounds;
    const bool from_rhdf5 = cv_hdf5_has_attribute(values->file, values->path, "rhdf5-NA.OK");
    if (size >= 4 || from_rhdf5)
        bounds.low = nextafter(-ldexp(1, 8 * size - 1), 0);
    if (from_rhdf5)
        bounds.barred = INT32_MIN;
    return bounds;
}

cv_type cv_value_type(const cv_hdf5_dataset *values) {
    if (values->survey)
        return values->survey->type;
    const bool is_float32 =
        H5Tget_class(values->type) == H5T_FLOAT && H5Tget_size(values->type) <= 4;
    return is_float32 ? CV_FLOAT32 : CV_FLOAT64;
}

cv_status cv_read_values(const cv_hdf5_dataset *values, cv_matrix *matrix, cv_bounds *bounds) {
    matrix->type = cv_value_type(values);
    matrix->stored = values->count;
    *bounds = cv_value_bounds(values);
    return cv_hdf5_dataset_read_numbers(values, matrix->type, bounds, &matrix->values);
}

cv_status cv_refuse_value(const cv_hdf5 *file, const char *path, const cv_bounds *bounds,
                          int64_t row, int64_t column) {
    const double value = bounds->value;
    const char *meaning = "R's NA";
    if (isinf(value))
        meaning = "an infinite value";
    else if (isnan(value) && (uint32_t)cv_bits(value) != R_NA_PAYLOAD)
        meaning = "NaN";
    else if (value == bounds->fill)
        meaning = "the fill value that marks a missing one";
    return cv_refuse(file->source,
                     "%s has %s at row %" PRId64 ", column %" PRId64
                     "; remove or replace such values",
                     path, meaning, row + 1, column + 1);
}

cv_status cv_read_dense_rows(const cv_hdf5_dataset *values, cv_matrix *matrix) {
    cv_bounds bounds;
    matrix->rows = values->shape[0];
    matrix->columns = values->shape[1];
    if (!cv_read_values(values, matrix, &bounds) && bounds.position >= 0)
        cv_refuse_value(values->file, values->path, &bounds,
                        values->first_row + bounds.position / matrix->columns,
                        bounds.position % matrix->columns);
    return values->file->source->error->status;
}

static cv_status read_dense(cv_hdf5 *file, const char *path, bool transposed, cv_matrix *matrix) {
    const cv_source *source = file->source;
    cv_hdf5_dataset values;
    if (cv_hdf5_dataset_open(file, path, NULL, &values) ||
        cv_check_shape(source, path, values.shape[0], values.shape[1]))
        goto done;
    const double bytes = (double)values.count * (double)cv_type_size(cv_value_type(&values));
    if (!transposed && cv_exceeds_most_bytes(file, bytes) && cv_leave_dense(&values, matrix))
        goto done;
    if (!source->error->status && !cv_check_room(source, path, (1.0 + transposed) * bytes) &&
        !cv_read_dense_rows(&values, matrix) && transposed)
        cv_flip(matrix, source->error);
done:
    cv_hdf5_dataset_close(&values);
    return source->error->status;
}

cv_status cv_hdf5_read_matrix(cv_hdf5 *file, const char *path, bool transposed, cv_matrix *matrix) {
    if (cv_hdf5_kind(file, path) != H5I_GROUP)
        return read_dense(file, path, transposed, matrix);
    return cv_hdf5_is_frame(file, path) ? cv_hdf5_read_frame(file, path, transposed, matrix)
                                        : cv_hdf5_read_sparse(file, path, transposed, matrix);
}
