#include "report/contents.h"

#include <stdlib.h>

enum {
    BAND_VALUES = 1 << 17,
    MAX_LABEL = 1 << 26, /* or the rows, if more; transferred labels can exceed the rows */
};

static const double largest_coordinate = 1e300; /* so that differences are finite */

static cv_status refuse_invalid(const cv_contents *contents, const char *path) {
    return cv_refuse(&contents->source,
                     "%s holds what no stage writes; check the file with 'cudaverse verify'", path);
}

static cv_status open_result(cv_contents *contents) {
    const cv_source *source = &contents->source;
    if (!source->is_pipe && cv_hdf5_base(source) < 0)
        return cv_refuse(source, "is not a cudaverse result; name a .h5 file that cudaverse wrote");
    if (!cv_result_open(source, &contents->file) || contents->file.id <= 0 ||
        !cv_hdf5_has_member(&contents->file, "", "obs"))
        return contents->error->status;
    contents->error->status = CV_OK; /* to give a better remedy */
    return cv_refuse(source, "is AnnData, and report reads a .h5 result; add -o NAME.h5 to the "
                             "chain, beside its other outputs, and name that file");
}

static int64_t integer_at(const cv_contents *contents, const char *path, const char *name) {
    int64_t value = -1;
    cv_hdf5_integer_attribute(&contents->file, path, name, 1, &value);
    return value;
}

static cv_status read_header(cv_contents *contents) {
    const int64_t index_base = integer_at(contents, "/", "index_base");
    contents->index_base = (int)index_base;
    contents->rows = integer_at(contents, cv_axis_path(CV_OBSERVATION_AXIS).text, CV_AXIS_COUNT);
    contents->features = integer_at(contents, cv_axis_path(CV_FEATURE_AXIS).text, CV_AXIS_COUNT);
    if (index_base != 0 && index_base != 1)
        return refuse_invalid(contents, "its index_base");
    if (contents->rows < 1 || contents->rows > CV_MAX_DIMENSION || contents->features < 1)
        return refuse_invalid(contents, "/" CV_AXES);
    char *text = NULL;
    if (cv_read_text_dataset(&contents->file, "/provenance", &text))
        return contents->error->status;
    contents->history = cv_read_history(text, &contents->arena);
    free(text);
    if (!json_is_array(json_object_get(contents->history.provenance, "stages")))
        return refuse_invalid(contents, "/provenance");
    return CV_OK;
}

static bool has_position(const cv_hdf5 *file, const char *path) {
    return cv_hdf5_has_attribute(file, path, CV_ARRAY_POSITION);
}

/* Its `output` is NULL unless the history leads to a stage that describes the array. */
static cv_found_array describe_array(cv_contents *contents, const char *path) {
    const int length = cv_group_length(path + 1);
    const char *rest = path + 1 + length;
    cv_found_array array = {.path = path,
                            .group = cv_arena_format(&contents->arena, "%.*s", length, path + 1)};
    array.stage = cv_stage_of_group(&contents->history, array.group);
    array.output = array.stage ? cv_find_output(array.stage, *rest ? rest + 1 : rest) : NULL;
    return array;
}

/* Passes over labels and coordinates that belong to other rows than the final observations. */
static void add_array(cv_contents *contents, cv_found_array array, int rank,
                      cv_found_arrays *list) {
    int64_t axes[CV_AXES_PER_ARRAY];
    cv_read_axis_numbers(&contents->file, array.path, axes);
    const bool is_by_row = array.output->kind != CV_VARIANCE_SHARES;
    if (is_by_row && axes[0] != CV_OBSERVATION_AXIS)
        return;
    cv_hdf5_dataset dataset;
    if (!cv_hdf5_dataset_open(&contents->file, array.path, NULL, &dataset) &&
        (dataset.rank != rank || dataset.count < 1 ||
         (is_by_row && dataset.shape[0] != contents->rows)))
        refuse_invalid(contents, array.path);
    array.columns = dataset.shape[1];
    list->items[list->count++] = array;
    cv_hdf5_dataset_close(&dataset);
}

/* Asking for CV_SCORES finds every table with a title for its plot, except the layouts. */
static bool is_of_kind(const cv_output *output, cv_output_kind kind) {
    if (kind == CV_SCORES)
        return output->title && (output->kind == CV_SCORES || output->kind == CV_PLAIN_VALUES);
    return output->kind == kind;
}

static cv_found_arrays find_arrays(cv_contents *contents, cv_output_kind kind, int rank) {
    cv_found_arrays list = {
        .items = cv_arena_alloc(&contents->arena, contents->paths.count, sizeof *list.items)};
    for (int64_t i = 0; i < contents->paths.count && !contents->error->status; i++) {
        const cv_found_array array = describe_array(contents, cv_name_at(&contents->paths, i));
        if (array.output && is_of_kind(array.output, kind))
            add_array(contents, array, rank, &list);
    }
    return list;
}

cv_status cv_contents_open(const char *path, cv_contents *contents, cv_error *error) {
    *contents = (cv_contents){
        .options = {.path = path, .flag_prefix = "--"}, .error = error, .arena = {.error = error}};
    if (cv_source_open(&contents->options, &contents->source, error) || open_result(contents) ||
        read_header(contents) ||
        cv_list_by_position(&contents->file, has_position, &contents->paths))
        return error->status;
    contents->embeddings = find_arrays(contents, CV_LAYOUT, 2);
    if (!contents->embeddings.count)
        contents->embeddings = cv_latest_arrays(find_arrays(contents, CV_SCORES, 2), 1);
    contents->clusterings = find_arrays(contents, CV_LABELS, 1);
    contents->variances = find_arrays(contents, CV_VARIANCE_SHARES, 1);
    return error->status;
}

void cv_contents_close(cv_contents *contents) {
    /* When HDF5 lacks memory, an array can seem absent, and the page would leave it out. */
    if (contents->file.lacked_memory)
        cv_fail(contents->error, CV_NO_MEMORY,
                "%s: the HDF5 library ran out of memory; use a machine or a job with more",
                contents->options.path);
    cv_names_free(&contents->paths);
    cv_arena_free(&contents->arena);
    cv_hdf5_close(&contents->file);
    cv_source_close(&contents->source);
}

double *cv_contents_plane(cv_contents *contents, const cv_found_array *table) {
    cv_error *error = contents->error;
    const int64_t band_rows = cv_divide_up(BAND_VALUES, table->columns);
    double *plane = cv_host_alloc(2 * contents->rows, sizeof *plane, error);
    double *values = cv_host_alloc(band_rows * table->columns, sizeof *values, error);
    cv_hdf5_dataset dataset;
    cv_hdf5_dataset_open(&contents->file, table->path, NULL, &dataset);
    for (int64_t first = 0; first < contents->rows && !error->status; first += band_rows) {
        const int64_t count = cv_min(band_rows, contents->rows - first);
        const cv_hdf5_dataset band = cv_hdf5_dataset_band(&dataset, first, count);
        cv_hdf5_dataset_read(&band, H5T_NATIVE_DOUBLE, values);
        for (int64_t row = 0; row < count && !error->status; row++) {
            double *point = plane + 2 * (first + row);
            point[0] = values[row * table->columns];
            point[1] = table->columns > 1 ? values[row * table->columns + 1] : 0;
            if (!(fabs(point[0]) + fabs(point[1]) < largest_coordinate))
                refuse_invalid(contents, dataset.path);
        }
    }
    free(values);
    cv_hdf5_dataset_close(&dataset);
    return plane;
}

int32_t *cv_contents_labels(cv_contents *contents, const cv_found_array *labels) {
    cv_bounds bounds = {contents->index_base, .high = (double)cv_max(contents->rows, MAX_LABEL)};
    int64_t count = 0;
    int32_t *values =
        cv_hdf5_read_numbers(&contents->file, labels->path, CV_INT32, &bounds, &count);
    if (count && bounds.position >= 0)
        refuse_invalid(contents, labels->path);
    return values;
}

double *cv_contents_reals(cv_contents *contents, const cv_found_array *array, cv_output_kind kind,
                          int64_t *count) {
    *count = 0;
    const cv_output *output = cv_output_of_kind(array->stage, kind);
    const char *group = cv_arena_format(&contents->arena, "/%s", array->group);
    if (contents->error->status || !output ||
        !cv_hdf5_has_member(&contents->file, group, output->name))
        return NULL;
    const char *path = cv_arena_format(&contents->arena, "%s/%s", group, output->name);
    return cv_hdf5_read_numbers(&contents->file, path, CV_FLOAT64, NULL, count);
}

double cv_contents_scalar(cv_contents *contents, const cv_found_array *array, cv_output_kind kind) {
    int64_t count = 0;
    double *values = cv_contents_reals(contents, array, kind, &count);
    const double value = count == 1 ? values[0] : NAN;
    free(values);
    return value;
}
