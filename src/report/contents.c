#include "report/contents.h"

#include <stdlib.h>

#include "io/formats/anndata/reopen.h"
#include "report/anndata.h"

cv_status cv_refuse_invalid(const cv_contents *contents, const char *path) {
    return cv_refuse(&contents->source,
                     "%s holds what no stage writes; check the file with 'cudaverse verify'", path);
}

static int64_t integer_at(const cv_contents *contents, const char *path, const char *name) {
    int64_t value = -1;
    cv_tree_integer_attribute(&contents->file, path, name, 1, &value);
    return value;
}

static cv_status read_history(cv_contents *contents, const char *provenance) {
    contents->history = cv_read_history(provenance, &contents->arena);
    if (!json_is_array(json_object_get(contents->history.provenance, "stages")))
        return cv_refuse_invalid(contents, "/provenance");
    return CV_OK;
}

static cv_status read_header(cv_contents *contents) {
    const int64_t index_base = integer_at(contents, "/", "index_base");
    contents->index_base = (int)index_base;
    contents->rows = integer_at(contents, cv_axis_path(CV_OBSERVATION_AXIS).text, CV_AXIS_COUNT);
    contents->features = integer_at(contents, cv_axis_path(CV_FEATURE_AXIS).text, CV_AXIS_COUNT);
    if (index_base != 0 && index_base != 1)
        return cv_refuse_invalid(contents, "its index_base");
    if (contents->rows < 1 || contents->rows > CV_MAX_DIMENSION || contents->features < 1)
        return cv_refuse_invalid(contents, "/" CV_AXES);
    char *text = NULL;
    if (!cv_read_text_dataset(&contents->file, "/provenance", &text))
        read_history(contents, text);
    free(text);
    return contents->error->status;
}

static bool has_position(const cv_tree *file, const char *path) {
    return cv_tree_has_attribute(file, path, CV_ARRAY_POSITION);
}

static cv_status open_result(cv_contents *contents) {
    const cv_source *source = &contents->source;
    if (!source->is_pipe && !cv_is_tree(source))
        return cv_refuse(
            source, "is not a cudaverse result; name a .h5, .h5ad or .zarr that cudaverse wrote");
    if (!cv_result_open(source, &contents->file) && !cv_result_check(&contents->file) &&
        !read_header(contents))
        cv_list_by_position(&contents->file, has_position, &contents->paths);
    return contents->error->status;
}

static cv_status open_anndata(cv_contents *contents) {
    cv_dataset *dataset = &contents->dataset;
    if (cv_read_drawn_results(&contents->file, &contents->record, dataset))
        return contents->error->status;
    contents->index_base = dataset->index_base;
    contents->rows = dataset->current.axes[0].count;
    contents->features = dataset->features.count;
    cv_name_list paths = {0};
    for (int i = 0; i < dataset->results.count; i++) {
        const char *path = cv_arena_format(&contents->arena, "/%s", dataset->results.items[i].path);
        cv_append_name(&paths, path, strlen(path), contents->error);
    }
    contents->paths = paths.names;
    return read_history(contents, dataset->provenance);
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

static bool is_along_rows(const cv_contents *contents, const char *path) {
    const cv_array *loaded = cv_drawn_result(&contents->dataset, path);
    if (loaded)
        return cv_same_axis(&loaded->axes[0], &contents->dataset.current.axes[0]);
    int64_t axes[CV_AXES_PER_ARRAY];
    cv_read_axis_numbers(&contents->file, path, axes);
    return axes[0] == CV_OBSERVATION_AXIS;
}

/* The rank and the shape of a dense array. */
static cv_array find_form(cv_contents *contents, const char *path) {
    const cv_array *loaded = cv_drawn_result(&contents->dataset, path);
    if (loaded)
        return loaded->row_offsets ? (cv_array){0} : *loaded;
    cv_tree_dataset dataset;
    cv_array form = {0};
    if (!cv_tree_dataset_open(&contents->file, path, NULL, &dataset))
        form = (cv_array){.rank = dataset.rank, .shape = {dataset.shape[0], dataset.shape[1]}};
    cv_tree_dataset_close(&dataset);
    return form;
}

/* Passes over labels and coordinates that belong to other rows than the final observations. */
static void add_array(cv_contents *contents, cv_found_array array, int rank,
                      cv_found_arrays *list) {
    const bool is_by_row = array.output->kind != CV_VARIANCE_SHARES;
    if (is_by_row && !is_along_rows(contents, array.path))
        return;
    const cv_array form = find_form(contents, array.path);
    if (form.rank != rank || cv_array_length(&form) < 1 ||
        (is_by_row && form.shape[0] != contents->rows))
        cv_refuse_invalid(contents, array.path);
    array.columns = rank == 2 ? form.shape[1] : 1;
    list->items[list->count++] = array;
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

static void read_summaries(cv_contents *contents, bool wants_genes) {
    cv_name_list wanted = {0};
    for (int64_t i = 0; i < contents->paths.count; i++) {
        const char *path = cv_name_at(&contents->paths, i);
        if (cv_is_summary(describe_array(contents, path).output))
            cv_append_name(&wanted, path, strlen(path), contents->error);
    }
    contents->dataset.index_base = contents->index_base;
    if ((wanted.names.count || wants_genes) && !contents->error->status)
        cv_read_some_results(&contents->file, &wanted.names, &contents->dataset);
    cv_names_free(&wanted.names);
}

cv_status cv_contents_open(const char *path, bool wants_genes, cv_contents *contents,
                           cv_error *error) {
    *contents = (cv_contents){
        .options = {.path = path, .flag_prefix = "--"}, .error = error, .arena = {.error = error}};
    contents->dataset.arena.error = error;
    if (cv_source_open(&contents->options, &contents->source, error))
        return error->status;
    contents->is_anndata = cv_open_if_h5ad(&contents->source, &contents->file);
    if ((contents->is_anndata ? open_anndata : open_result)(contents))
        return error->status;
    if (!contents->is_anndata)
        read_summaries(contents, wants_genes);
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
    cv_dataset_free(&contents->dataset);
    cv_arena_free(&contents->arena);
    cv_tree_close(&contents->file);
    cv_source_close(&contents->source);
}
