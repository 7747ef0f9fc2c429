#include "io/store_input/rows.h"

#include <float.h>

#include "io/store/raw.h"

enum {
    R_NA_PAYLOAD = 1954 /* the low word of the NaN that is R's NA */
};

/* What netCDF stores for a missing value, or 0. */
static double fill_value(const cv_tree *file, const char *path) {
    double fill = 0;
    if (!cv_tree_real_attribute(file, path, "missing_value", &fill))
        cv_tree_real_attribute(file, path, "_FillValue", &fill);
    return isfinite(fill) ? fill : 0;
}

/* The bounds exclude NaN, infinity, a fill value, and the integers that stand for NA in R: the
 * lowest of 32 or 64 bits, and a logical that is neither 0 nor 1. rhdf5 clamps NA to the lowest of
 * a narrower type and widens it as it is, but in data that it did not mark those are numbers. */
cv_bounds cv_value_bounds(const cv_tree_dataset *values) {
    if (values->map)
        return values->map->bounds;
    const int size = (int)H5Tget_size(values->type);
    const double fill = fill_value(values->file, values->path);
    cv_bounds bounds = {.low = -DBL_MAX, .high = DBL_MAX, .excluded = fill, .fill = fill};
    if (values->kind == CV_HOLDS_ENUMERATION ||
        cv_tree_attribute_is(values->file, values->path, "storage.mode", "logical"))
        return (cv_bounds){.low = 0, .high = 1, .fill = fill};
    if (values->kind != CV_HOLDS_INTEGERS)
        return bounds;
    const bool from_rhdf5 = cv_tree_has_attribute(values->file, values->path, "rhdf5-NA.OK");
    if (size >= 4 || from_rhdf5)
        bounds.low = nextafter(-ldexp(1, 8 * size - 1), 0);
    if (from_rhdf5)
        bounds.excluded = INT32_MIN;
    return bounds;
}

cv_type cv_value_type(const cv_tree_dataset *values) {
    if (values->map)
        return values->map->type;
    if (values->file->keeps_half && values->rank == 2 && cv_hdf5_is_half(values->type))
        return CV_FLOAT16;
    const bool is_float32 = values->kind == CV_HOLDS_REALS && H5Tget_size(values->type) <= 4;
    return is_float32 ? CV_FLOAT32 : CV_FLOAT64;
}

/* Sets the matrix's type, `stored` and values. `bounds` tells of the first NaN, infinity or NA. */
static cv_status read_values(const cv_tree_dataset *values, cv_matrix *matrix, cv_bounds *bounds) {
    matrix->type = cv_value_type(values);
    matrix->stored = values->count;
    *bounds = cv_value_bounds(values);
    return cv_tree_dataset_read_numbers(values, matrix->type, bounds, &matrix->values);
}

static cv_status refuse_value(const cv_tree *file, const char *path, const cv_bounds *bounds,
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

cv_status cv_read_dense_rows(const cv_tree_dataset *values, cv_matrix *matrix) {
    cv_bounds bounds;
    matrix->rows = values->shape[0];
    matrix->columns = values->shape[1];
    if (!read_values(values, matrix, &bounds) && bounds.position >= 0)
        refuse_value(values->file, values->path, &bounds,
                     values->first_row + bounds.position / matrix->columns,
                     bounds.position % matrix->columns);
    return values->file->source->error->status;
}

cv_status cv_read_positions(const cv_tree_dataset *part, cv_type type, int64_t highest,
                            void **data) {
    const cv_source *source = part->file->source;
    cv_bounds bounds = {.low = 0, .high = (double)highest};
    if (!cv_tree_dataset_read_numbers(part, type, &bounds, data) && bounds.position >= 0)
        cv_refuse(source, "%s[%" PRId64 "] is %.15g, %s 0 to %" PRId64 "; write the matrix again",
                  part->path, part->first_row + bounds.position, bounds.value,
                  bounds.value == floor(bounds.value) ? "outside" : "not a whole number from",
                  highest);
    return source->error->status;
}

cv_status cv_read_sparse_rows(const cv_stored_entries *entries, int64_t first_row,
                              int64_t first_entry, cv_matrix *matrix) {
    const int64_t count = matrix->row_offsets[matrix->rows];
    const cv_tree_dataset indices = cv_tree_dataset_band(&entries->indices, first_entry, count);
    const cv_tree_dataset values = cv_tree_dataset_band(&entries->values, first_entry, count);
    const cv_error *error = values.file->source->error;
    cv_bounds bounds;
    void *columns = NULL;
    cv_read_positions(&indices, CV_INT32, matrix->columns - 1, &columns);
    matrix->column_indices = columns;
    if (error->status || read_values(&values, matrix, &bounds) || bounds.position < 0)
        return error->status;
    const int64_t place[2] = {first_row + cv_row_holding(matrix, bounds.position),
                              matrix->column_indices[bounds.position]};
    return refuse_value(values.file, entries->path, &bounds, place[entries->by_column],
                        place[!entries->by_column]);
}
