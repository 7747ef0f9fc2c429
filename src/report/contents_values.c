/* The values that a report draws: from a result file when they are asked for, or from those of an
 * AnnData file that were read at the start. */
#include <stdlib.h>

#include "report/anndata.h"
#include "report/contents.h"

enum {
    BAND_VALUES = 1 << 17,
    MAX_LABEL = 1 << 26, /* or the rows, if more; transferred labels can exceed the rows */
};

static const double largest_coordinate = 1e300; /* so that differences are finite */

static double value_of(const cv_array *array, int64_t position) {
    if (array->type == CV_INT32)
        return ((const int32_t *)array->data)[position];
    if (array->type == CV_INT64)
        return (double)((const int64_t *)array->data)[position];
    const cv_matrix values = cv_array_matrix(array);
    return cv_value_at(&values, position);
}

static void take_points(cv_contents *contents, const cv_found_array *table, const cv_array *rows,
                        double *plane) {
    for (int64_t row = 0; row < rows->shape[0] && !contents->error->status; row++) {
        double *point = plane + 2 * row;
        point[0] = value_of(rows, row * table->columns);
        point[1] = table->columns > 1 ? value_of(rows, row * table->columns + 1) : 0;
        if (!(fabs(point[0]) + fabs(point[1]) < largest_coordinate))
            cv_refuse_invalid(contents, table->path);
    }
}

double *cv_contents_plane(cv_contents *contents, const cv_found_array *table) {
    cv_error *error = contents->error;
    const cv_array *loaded = cv_drawn_result(&contents->anndata, table->path);
    double *plane = cv_host_alloc(2 * contents->rows, sizeof *plane, error);
    if (loaded) {
        take_points(contents, table, loaded, plane);
        return plane;
    }
    const int64_t band_rows = cv_divide_up(BAND_VALUES, table->columns);
    cv_array rows = {.type = CV_FLOAT64,
                     .data = cv_host_alloc(band_rows * table->columns, sizeof(double), error)};
    cv_tree_dataset dataset;
    cv_tree_dataset_open(&contents->file, table->path, NULL, &dataset);
    for (int64_t first = 0; first < contents->rows && !error->status; first += band_rows) {
        rows.shape[0] = cv_min(band_rows, contents->rows - first);
        const cv_tree_dataset band = cv_tree_dataset_band(&dataset, first, rows.shape[0]);
        cv_tree_dataset_read(&band, H5T_NATIVE_DOUBLE, rows.data);
        take_points(contents, table, &rows, plane + 2 * first);
    }
    free(rows.data);
    cv_tree_dataset_close(&dataset);
    return plane;
}

int32_t *cv_contents_labels(cv_contents *contents, const cv_found_array *labels) {
    const cv_array *loaded = cv_drawn_result(&contents->anndata, labels->path);
    cv_bounds bounds = {contents->index_base, (double)cv_max(contents->rows, MAX_LABEL),
                        .position = -1};
    int64_t count = contents->rows;
    int32_t *values =
        loaded ? cv_host_alloc(count, sizeof *values, contents->error)
               : cv_tree_read_numbers(&contents->file, labels->path, CV_INT32, &bounds, &count);
    for (int64_t row = 0; loaded && values && row < count; row++) {
        const double label = value_of(loaded, row);
        if (label >= bounds.low && label <= bounds.high)
            values[row] = (int32_t)label;
        else
            bounds.position = row;
    }
    if (count && bounds.position >= 0)
        cv_refuse_invalid(contents, labels->path);
    return values;
}

double *cv_contents_reals(cv_contents *contents, const cv_found_array *array, cv_output_kind kind,
                          int64_t *count) {
    *count = 0;
    const cv_output *output = cv_output_of_kind(array->stage, kind);
    if (contents->error->status || !output)
        return NULL;
    const char *group = cv_arena_format(&contents->arena, "/%s", array->group);
    const char *path = cv_arena_format(&contents->arena, "%s/%s", group, output->name);
    if (!contents->anndata.provenance)
        return cv_tree_has_member(&contents->file, group, output->name)
                   ? cv_tree_read_numbers(&contents->file, path, CV_FLOAT64, NULL, count)
                   : NULL;
    const cv_array *loaded = cv_drawn_result(&contents->anndata, path);
    double *values =
        loaded ? cv_host_alloc(cv_array_length(loaded), sizeof *values, contents->error) : NULL;
    for (; values && *count < cv_array_length(loaded); ++*count)
        values[*count] = value_of(loaded, *count);
    return values;
}

double cv_contents_scalar(cv_contents *contents, const cv_found_array *array, cv_output_kind kind) {
    int64_t count = 0;
    double *values = cv_contents_reals(contents, array, kind, &count);
    const double value = count == 1 ? values[0] : NAN;
    free(values);
    return value;
}
