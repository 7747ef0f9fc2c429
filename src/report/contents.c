#include "report/contents.h"

#include <stdlib.h>

#include "cli/process.h"
#include "io/formats/result/axes_read.h"

enum {
    BAND_VALUES = 1 << 17,
    MAX_LABEL = 1 << 26, /* or the rows, if more; a transferred label counts another file's */
};

static const double largest_coordinate = 1e300; /* so that differences are finite */

static cv_status refuse_misfit(const result_contents *contents, const char *path) {
    return cv_refuse(&contents->source,
                     "%s holds what no stage writes; check the file with 'cudaverse verify'", path);
}

static cv_status open_result(result_contents *contents) {
    const cv_source *source = &contents->source;
    if (!source->is_pipe && cv_hdf5_base(source) < 0)
        return cv_refuse(source, "is not a cudaverse result; name a .h5 file that cudaverse wrote");
    cv_error refusal = {0};
    contents->source.error = &refusal;
    cv_result_open(source, &contents->file);
    contents->source.error = contents->error;
    if (!refusal.status)
        return CV_OK;
    if (contents->file.id > 0 && cv_hdf5_has_member(&contents->file, "", "obs"))
        return cv_refuse(source, "is AnnData, and report reads a .h5 result; add -o NAME.h5 to the "
                                 "chain, beside its other outputs, and name that file");
    return cv_fail(contents->error, refusal.status, "%s", refusal.message);
}

static int64_t integer_at(const result_contents *contents, const char *path, const char *name) {
    int64_t value = -1;
    cv_hdf5_integer_attribute(&contents->file, path, name, 1, &value);
    return value;
}

static cv_status read_outline(result_contents *contents) {
    const int64_t index_base = integer_at(contents, "/", "index_base");
    contents->index_base = (int)index_base;
    contents->rows = integer_at(contents, cv_axis_path(CV_OBSERVATION_AXIS).text, CV_AXIS_COUNT);
    contents->features = integer_at(contents, cv_axis_path(CV_FEATURE_AXIS).text, CV_AXIS_COUNT);
    if (index_base != 0 && index_base != 1)
        return refuse_misfit(contents, "its index_base");
    if (contents->rows < 1 || contents->rows > CV_MAX_DIMENSION || contents->features < 1)
        return refuse_misfit(contents, "/" CV_AXES);
    char *text = NULL;
    if (cv_read_text_dataset(&contents->file, "/provenance", &text))
        return contents->error->status;
    contents->provenance = json_loads(text, 0, NULL);
    free(text);
    if (!json_is_array(json_object_get(contents->provenance, "stages")))
        return refuse_misfit(contents, "/provenance");
    return CV_OK;
}

static bool is_group_array(const cv_hdf5 *file, const char *path) {
    return strchr(path + 1, '/') && cv_hdf5_has_attribute(file, path, CV_ARRAY_POSITION);
}

static void describe_array(result_contents *contents, const char *path, int rank,
                           array_list *list) {
    const char *name = strrchr(path, '/') + 1;
    int64_t axes[CV_AXES_PER_ARRAY];
    cv_read_axis_numbers(&contents->file, path, axes);
    const bool is_by_row = list != &contents->variances;
    if (is_by_row && axes[0] != CV_OBSERVATION_AXIS)
        return;
    cv_hdf5_dataset dataset;
    if (!cv_hdf5_dataset_open(&contents->file, path, NULL, &dataset) &&
        (dataset.rank != rank || dataset.count < 1 ||
         (is_by_row && dataset.shape[0] != contents->rows)))
        refuse_misfit(contents, path);
    found_array *array = &list->items[list->count++];
    *array = (found_array){.group = format_text("%.*s", (int)(name - path - 2), path + 1),
                           .name = name,
                           .position = integer_at(contents, path, CV_ARRAY_POSITION),
                           .columns = dataset.shape[1]};
    cv_hdf5_dataset_close(&dataset);
    char word[CV_HDF5_MAX_PATH];
    if (cv_hdf5_text_attribute(&contents->file, cv_axis_path((int)axes[1]).text, CV_AXIS_WORD,
                               word))
        memcpy(array->word, word, strnlen(word, sizeof array->word - 1));
}

static int compare_positions(const void *left, const void *right) {
    const found_array *a = left;
    const found_array *b = right;
    if (a->position == b->position)
        return strcmp(a->group, b->group);
    return a->position < b->position ? -1 : 1;
}

static void free_list(array_list *list) {
    for (int i = 0; i < list->count; i++)
        free(list->items[i].group);
    free(list->items);
    *list = (array_list){0};
}

/* `names` ends with NULL. */
static void find_arrays(result_contents *contents, const char *const *names, int rank,
                        array_list *list) {
    free_list(list);
    list->items = allocate_zeroed((contents->paths.count + 1) * sizeof *list->items);
    for (int64_t i = 0; i < contents->paths.count && !contents->error->status; i++) {
        const char *path = cv_name_at(&contents->paths, i);
        for (const char *const *name = names; *name; name++)
            if (strcmp(strrchr(path, '/') + 1, *name) == 0)
                describe_array(contents, path, rank, list);
    }
    qsort(list->items, list->count, sizeof *list->items, compare_positions);
}

static void find_embeddings(result_contents *contents) {
    array_list *list = &contents->embeddings;
    find_arrays(contents, (const char *[]){"coordinates", NULL}, 2, list);
    if (list->count > 0)
        return;
    find_arrays(contents, (const char *[]){"x", "u", NULL}, 2, list);
    while (list->count > 1) {
        free(list->items[0].group);
        memmove(list->items, list->items + 1, --list->count * sizeof *list->items);
    }
}

cv_status open_contents(const char *path, result_contents *contents, cv_error *error) {
    *contents = (result_contents){.options = {.path = path, .flag_prefix = "--"}, .error = error};
    if (cv_source_open(&contents->options, &contents->source, error) || open_result(contents) ||
        read_outline(contents) || cv_hdf5_list(&contents->file, is_group_array, &contents->paths))
        return error->status;
    find_embeddings(contents);
    find_arrays(contents, (const char *[]){"membership", "cluster", "label", NULL}, 1,
                &contents->clusterings);
    find_arrays(contents, (const char *[]){"variance_ratio", NULL}, 1, &contents->variances);
    return error->status;
}

void close_contents(result_contents *contents) {
    /* A query that failed for this reason looked like an absent array. */
    if (contents->file.lacked_memory)
        cv_fail(contents->error, CV_NO_MEMORY,
                "%s: the HDF5 library ran out of memory; use a machine or a job with more",
                contents->options.path);
    free_list(&contents->embeddings);
    free_list(&contents->clusterings);
    free_list(&contents->variances);
    cv_names_free(&contents->paths);
    json_decref(contents->provenance);
    cv_hdf5_close(&contents->file);
    cv_source_close(&contents->source);
}

static cv_status open_array(result_contents *contents, const char *group, const char *name,
                            cv_hdf5_dataset *dataset) {
    char *path = format_text("/%s", group);
    cv_hdf5_dataset_open(&contents->file, path, name, dataset);
    free(path);
    return contents->error->status;
}

static void *close_array(cv_hdf5_dataset *dataset, void *values, const cv_error *error) {
    cv_hdf5_dataset_close(dataset);
    if (!error->status)
        return values;
    free(values);
    return NULL;
}

double *read_plane(result_contents *contents, const found_array *table) {
    cv_error *error = contents->error;
    const int64_t band_rows = cv_divide_up(BAND_VALUES, table->columns);
    double *plane = cv_host_alloc(2 * contents->rows, sizeof *plane, error);
    double *values = cv_host_alloc(band_rows * table->columns, sizeof *values, error);
    cv_hdf5_dataset dataset;
    open_array(contents, table->group, table->name, &dataset);
    for (int64_t first = 0; first < contents->rows && !error->status; first += band_rows) {
        const int64_t count = cv_min(band_rows, contents->rows - first);
        const cv_hdf5_dataset band = cv_hdf5_dataset_band(&dataset, first, count);
        cv_hdf5_dataset_read(&band, H5T_NATIVE_DOUBLE, values);
        for (int64_t row = 0; row < count && !error->status; row++) {
            double *point = plane + 2 * (first + row);
            point[0] = values[row * table->columns];
            point[1] = table->columns > 1 ? values[row * table->columns + 1] : 0;
            if (!(fabs(point[0]) + fabs(point[1]) < largest_coordinate))
                refuse_misfit(contents, dataset.path);
        }
    }
    free(values);
    return close_array(&dataset, plane, error);
}

int32_t *read_labels(result_contents *contents, const found_array *labels) {
    cv_bounds bounds = {contents->index_base, (double)cv_max(contents->rows, MAX_LABEL),
                        .position = -1};
    void *values = NULL;
    cv_hdf5_dataset dataset;
    if (!open_array(contents, labels->group, labels->name, &dataset) &&
        !cv_hdf5_dataset_read_numbers(&dataset, CV_INT32, &bounds, &values) && bounds.position >= 0)
        refuse_misfit(contents, dataset.path);
    return close_array(&dataset, values, contents->error);
}

double *read_reals(result_contents *contents, const char *group, const char *name, int64_t *count) {
    *count = 0;
    if (contents->error->status || !cv_hdf5_has_member(&contents->file, group, name))
        return NULL;
    void *values = NULL;
    cv_hdf5_dataset dataset;
    if (!open_array(contents, group, name, &dataset) &&
        !cv_hdf5_dataset_read_numbers(&dataset, CV_FLOAT64, NULL, &values))
        *count = dataset.count;
    return close_array(&dataset, values, contents->error);
}

double read_scalar(result_contents *contents, const char *group, const char *name) {
    int64_t count = 0;
    double *values = read_reals(contents, group, name, &count);
    const double value = count == 1 ? values[0] : NAN;
    free(values);
    return value;
}
