/* The values that a report draws: from a result file when they are asked for, or from those of an
 * AnnData file that were read at the start. */
#include <stdlib.h>

#include "io/store/raw.h"
#include "report/anndata.h"
#include "report/contents.h"

enum {
    MAX_LABEL = 1 << 26, /* or the rows, if more; transferred labels can exceed the rows */
};

double cv_number_in(const cv_array *array, int64_t position) {
    if (array->type == CV_INT32)
        return ((const int32_t *)array->data)[position];
    if (array->type == CV_INT64)
        return (double)((const int64_t *)array->data)[position];
    const cv_matrix values = cv_array_matrix(array);
    return cv_value_at(&values, position);
}

typedef struct {
    cv_type type;
    int64_t columns;
    double *plane;
} projection;

/* Takes the first two columns from a run of the table's values. */
static void take_points(void *context, const void *values, int64_t first, int64_t count) {
    const projection *job = context;
    const cv_array run = {.type = job->type, .data = (void *)values};
    for (int64_t row = first / job->columns; row * job->columns < first + count; row++)
        for (int64_t column = 0; column < cv_min(job->columns, 2); column++) {
            const int64_t position = row * job->columns + column - first;
            if (position >= 0 && position < count)
                job->plane[2 * row + column] = cv_number_in(&run, position);
        }
}

static void read_points(cv_contents *contents, const char *path, projection *job) {
    cv_tree_dataset dataset;
    if (!cv_tree_dataset_open(&contents->file, path, NULL, &dataset)) {
        job->type = cv_value_type(&dataset);
        if (cv_hdf5_is_number(dataset.type))
            cv_tree_dataset_read_elements(&dataset,
                                          &(cv_element_sink){.type = cv_hdf5_native_type(job->type),
                                                             .visit = take_points,
                                                             .context = job});
        else
            cv_refuse_invalid(contents, path);
    }
    cv_tree_dataset_close(&dataset);
}

double *cv_contents_plane(cv_contents *contents, const cv_found_array *table) {
    cv_error *error = contents->error;
    const cv_array *loaded = cv_drawn_result(&contents->dataset, table->path);
    double *plane = cv_host_zeroed(2 * contents->rows, sizeof *plane, error);
    projection job = {loaded ? loaded->type : CV_FLOAT64, table->columns, plane};
    if (plane && loaded)
        take_points(&job, loaded->data, 0, cv_array_length(loaded));
    else if (plane)
        read_points(contents, table->path, &job);
    for (int64_t row = 0; plane && row < contents->rows && !error->status; row++)
        if (!isfinite(plane[2 * row]) || !isfinite(plane[2 * row + 1]))
            cv_refuse_invalid(contents, table->path);
    return plane;
}

int32_t *cv_contents_labels(cv_contents *contents, const cv_found_array *labels) {
    const cv_array *loaded = cv_drawn_result(&contents->dataset, labels->path);
    cv_bounds bounds = {contents->index_base, (double)cv_max(contents->rows, MAX_LABEL),
                        .position = -1};
    int64_t count = contents->rows;
    int32_t *values =
        loaded ? cv_host_alloc(count, sizeof *values, contents->error)
               : cv_tree_read_numbers(&contents->file, labels->path, CV_INT32, &bounds, &count);
    for (int64_t row = 0; loaded && values && row < count; row++) {
        const double label = cv_number_in(loaded, row);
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
    if (!contents->is_anndata)
        return cv_tree_has_member(&contents->file, group, output->name)
                   ? cv_tree_read_numbers(&contents->file, path, CV_FLOAT64, NULL, count)
                   : NULL;
    const cv_array *loaded = cv_drawn_result(&contents->dataset, path);
    double *values =
        loaded ? cv_host_alloc(cv_array_length(loaded), sizeof *values, contents->error) : NULL;
    for (; values && *count < cv_array_length(loaded); ++*count)
        values[*count] = cv_number_in(loaded, *count);
    return values;
}

double cv_contents_scalar(cv_contents *contents, const cv_found_array *array, cv_output_kind kind) {
    int64_t count = 0;
    double *values = cv_contents_reals(contents, array, kind, &count);
    const double value = count == 1 ? values[0] : NAN;
    free(values);
    return value;
}
