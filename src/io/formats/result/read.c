/* A result file as an input: its current matrix, and the dataset that it stores. */
#include <stdio.h>
#include <stdlib.h>

#include "io/formats/anndata/reopen.h"
#include "io/formats/format.h"
#include "io/formats/result/layout.h"
#include "io/source/checksum.h"
#include "io/store/recorded.h"
#include "methods/stage/history.h"

static bool find_current(const cv_tree *file, char path[CV_TREE_MAX_PATH]) {
    char name[CV_TREE_MAX_PATH];
    return cv_tree_text_attribute(file, "/", CV_RESULT_CURRENT_MATRIX, name) &&
           snprintf(path, CV_TREE_MAX_PATH, "/%s", name) < CV_TREE_MAX_PATH &&
           cv_tree_is_matrix(file, path);
}

static cv_status choose_current(cv_tree *file, const cv_names *matrices,
                                char path[CV_TREE_MAX_PATH]) {
    if (cv_result_check(file) || find_current(file, path))
        return file->source->error->status;
    return cv_refuse_with_choices(file, "is a result that holds no current matrix",
                                  "add 'convert' to the chain that wrote it", matrices);
}

static cv_status read_matrix(cv_tree *file, const char *path, bool transposed, cv_matrix *matrix) {
    if (!cv_result_check(file))
        cv_tree_read_matrix(file, path, transposed, matrix);
    return file->source->error->status;
}

static void warn_if_edited(const cv_tree *file, cv_input *input) {
    if (cv_result_is_edited(file))
        snprintf(input->warning, sizeof input->warning,
                 "it has the attribute '" CV_EDITED "', so it is not held to its checksums");
}

/* `refers_to` may be NULL. */
static cv_status find_axes(const cv_tree *file, const cv_axis_table *table, const char *path,
                           int rank, const int64_t *shape, cv_axis *axes, cv_axis *refers_to) {
    int64_t numbers[CV_AXES_PER_ARRAY];
    cv_read_axis_numbers(file, path, numbers);
    for (int i = 0; i < rank; i++) {
        axes[i] = numbers[i] ? cv_axis_at(table, numbers[i])
                             : cv_numbered_axis(i ? "column" : "row", shape[i]);
        if (axes[i].count != shape[i])
            return cv_refuse_misfit(file, path);
    }
    if (refers_to)
        *refers_to = cv_axis_at(table, numbers[2]);
    return CV_OK;
}

static cv_status find_matrix_axes(const cv_tree *file, const cv_axis_table *table, const char *path,
                                  const cv_matrix *matrix, cv_axis axes[2]) {
    return find_axes(file, table, path, 2, (int64_t[]){matrix->rows, matrix->columns}, axes, NULL);
}

static bool is_result_array(const cv_tree *file, const char *path) {
    char top[CV_TREE_MAX_PATH];
    snprintf(top, sizeof top, "%.*s", cv_group_length(path + 1), path + 1);
    if ((cv_result_reserves(top) && strcmp(top, CV_FEATURE_SELECTIONS) != 0) ||
        cv_lies_in_frame(file, top))
        return false;
    const char *member = path + 1 + strlen(top);
    if (!*member && cv_tree_is_sparse(file, path))
        return true;
    const bool is_sparse_part = strcmp(member, "/data") == 0 || strcmp(member, "/indices") == 0 ||
                                strcmp(member, "/indptr") == 0;
    return cv_tree_numeric_rank(file, path) >= 0 &&
           !(is_sparse_part && cv_tree_is_sparse(file, top));
}

static bool is_result_list(const cv_tree *file, const char *path) {
    return is_result_array(file, path) && cv_tree_numeric_rank(file, path) == 1;
}

/* Indices are used to look names up, so they are checked like any other input. */
static void read_values(const cv_tree_dataset *dataset, int index_base, cv_array *array) {
    const int64_t count = array->refers_to.count ? array->refers_to.count : CV_MAX_DIMENSION;
    cv_bounds bounds = {index_base, (double)(count - 1 + index_base), .position = -1};
    const bool is_wide = H5Tget_size(dataset->type) > 4;
    if (array->is_index)
        array->type = CV_INT32;
    else if (dataset->kind == CV_HOLDS_REALS)
        array->type = is_wide ? CV_FLOAT64 : CV_FLOAT32;
    else
        array->type = is_wide ? CV_INT64 : CV_INT32;
    if (!cv_tree_dataset_read_numbers(dataset, array->type, array->is_index ? &bounds : NULL,
                                      &array->data) &&
        bounds.position >= 0)
        cv_refuse_misfit(dataset->file, dataset->path);
}

static cv_status read_sparse_array(cv_tree *file, const cv_axis_table *table, const char *path,
                                   cv_array *array) {
    cv_matrix matrix = {0};
    const cv_status status = cv_tree_read_sparse(file, path, false, &matrix);
    *array = (cv_array){.path = cv_copy_text(path + 1, file->source->error),
                        .type = matrix.type,
                        .rank = 2,
                        .shape = {matrix.rows, matrix.columns},
                        .stored = matrix.stored};
    cv_array_point_at(array, &matrix);
    return status ? status : find_matrix_axes(file, table, path, &matrix, array->axes);
}

static cv_status read_array(cv_tree *file, const cv_axis_table *table, int index_base,
                            const char *path, cv_array *array) {
    if (cv_tree_is_group(file, path))
        return read_sparse_array(file, table, path, array);
    cv_tree_dataset dataset;
    if (!cv_tree_dataset_open(file, path, NULL, &dataset) &&
        !find_axes(file, table, path, dataset.rank, dataset.shape, array->axes,
                   &array->refers_to)) {
        array->path = cv_copy_text(path + 1, file->source->error);
        array->rank = dataset.rank;
        memcpy(array->shape, dataset.shape, dataset.rank * sizeof *array->shape);
        array->is_index = cv_tree_has_attribute(file, path, CV_RESULT_IS_INDEX);
        read_values(&dataset, index_base, array);
    }
    cv_tree_dataset_close(&dataset);
    return file->source->error->status;
}

static cv_status read_listed(cv_tree *file, const cv_axis_table *table, const cv_names *paths,
                             cv_dataset *stored) {
    cv_error *error = file->source->error;
    for (int64_t i = 0; !error->status && i < paths->count; i++) {
        cv_array *array = cv_arrays_add(&stored->results, error);
        if (array)
            read_array(file, table, stored->index_base, cv_name_at(paths, i), array);
    }
    return error->status;
}

static cv_status read_arrays(cv_tree *file, const cv_axis_table *table, bool only_lists,
                             cv_dataset *stored) {
    cv_names paths = {0};
    cv_list_by_position(file, only_lists ? is_result_list : is_result_array, &paths);
    const cv_status status = read_listed(file, table, &paths, stored);
    cv_names_free(&paths);
    return status;
}

cv_status cv_read_some_results(cv_tree *file, const cv_names *paths, cv_dataset *dataset) {
    const cv_axis_table *table = cv_read_axis_table(file, dataset->index_base, &dataset->arena);
    if (!table)
        return file->source->error->status;
    dataset->current.axes[0] = cv_axis_at(table, CV_OBSERVATION_AXIS);
    dataset->genes = cv_read_gene_axis(file, table);
    return read_listed(file, table, paths, dataset);
}

/* Fills input->stored with all but the matrices. Returns the file's axes, or NULL on failure. */
static const cv_axis_table *read_dataset(cv_tree *file, bool only_lists, cv_input *input) {
    cv_error *error = file->source->error;
    int64_t index_base = -1;
    cv_tree_integer_attribute(file, "/", "index_base", 1, &index_base);
    if (index_base != 0 && index_base != 1) {
        cv_refuse(file->source, "its index_base is neither 0 nor 1; write the result again");
        return NULL;
    }
    cv_dataset *stored = input->stored = cv_host_alloc(1, sizeof *stored, error);
    if (!stored)
        return NULL;
    *stored = (cv_dataset){.index_base = (int)index_base, .arena.error = error};
    char *provenance = NULL;
    if (!cv_read_text_dataset(file, "/provenance", &provenance))
        stored->provenance = cv_arena_format(&stored->arena, "%s", provenance);
    free(provenance);
    const cv_axis_table *table = cv_read_axis_table(file, stored->index_base, &stored->arena);
    if (!table || read_arrays(file, table, only_lists, stored) ||
        cv_tree_read_names(file, "/input_features", -1, &stored->input_features) ||
        cv_tree_read_names(file, "/input_feature_symbols", -1, &stored->input_symbols))
        return NULL;
    cv_describe_results(stored);
    stored->features = cv_axis_at(table, CV_FEATURE_AXIS);
    stored->current.axes[0] = cv_axis_at(table, CV_OBSERVATION_AXIS);
    stored->current.axes[1] = stored->features; /* unless a matrix tells otherwise */
    return error->status || cv_read_frames(file, table, stored) ? NULL : table;
}

static cv_status read_dataset_with_matrices(cv_tree *file, cv_input *input) {
    cv_error *error = file->source->error;
    const cv_axis_table *table = read_dataset(file, false, input);
    if (!table)
        return error->status;
    cv_axis *axes = input->stored->current.axes;
    cv_labelled_matrix *pre_pca = &input->stored->layers[CV_PRE_PCA];
    input->stored->current_path = input->dataset + 1;
    if (find_matrix_axes(file, table, input->dataset, &input->matrix, axes) ||
        (file->source->options->wants_annotations &&
         cv_copy_frames(input->stored, axes, input, error)) ||
        cv_copy_origins(&axes[0], &input->rows, error) ||
        cv_copy_origins(&axes[1], &input->columns, error) || !cv_tree_is_matrix(file, "/pre_pca") ||
        cv_tree_read_matrix(file, "/pre_pca", false, &pre_pca->matrix))
        return error->status;
    return find_matrix_axes(file, table, "/pre_pca", &pre_pca->matrix, pre_pca->axes);
}

/* For a matrix that does not take the rest of the dataset along. */
static void add_annotations(cv_tree *file, const int64_t stored_shape[2], cv_input *input) {
    cv_input rest = {0};
    cv_axis axes[2];
    const cv_axis_table *table = read_dataset(file, true, &rest);
    if (table && !find_axes(file, table, input->dataset, 2, stored_shape, axes, NULL))
        cv_copy_frames(rest.stored, axes, input, file->source->error);
    cv_input_free(&rest);
}

static void add_names_and_results(cv_tree *file, const int64_t stored_shape[2], cv_input *input) {
    int64_t axes[CV_AXES_PER_ARRAY];
    cv_read_axis_numbers(file, input->dataset, axes);
    if (cv_result_check(file) || cv_read_axis_names(file, axes[0], stored_shape[0], &input->rows) ||
        cv_read_axis_names(file, axes[1], stored_shape[1], &input->columns))
        return;
    warn_if_edited(file, input);
    /* The stored results describe rows, so they do not survive a transpose. Nor are they part of
     * a header, since they can be as large as the matrix. */
    char current[CV_TREE_MAX_PATH];
    if (find_current(file, current) && strcmp(current, input->dataset) == 0 &&
        file->source->options->orientation != CV_ORIENTATION_TRANSPOSED &&
        !file->source->options->skips_matrix)
        read_dataset_with_matrices(file, input);
    else if (file->source->options->wants_annotations)
        add_annotations(file, stored_shape, input);
}

static bool is_result(const cv_opened_input *opened) {
    return cv_is_result(opened->store);
}

const cv_format cv_result_format = {
    .name = CV_RESULT_FORMAT,
    .container = CV_IN_STORE,
    .recognises = is_result,
    .flags = CV_FLAG_DATASET,
    .steps = {.choose = choose_current, .read = read_matrix, .complete = add_names_and_results},
    .ending = ".h5",
    .holds = CV_RESULT_FILE,
};

static void read_without_matrix(const cv_source *source, void *input) {
    cv_tree file = {0};
    if (cv_open_if_h5ad(source, &file))
        cv_reopen_as_input(&file, NULL, input, &(cv_record){0});
    else if (!cv_result_open(source, &file) && !cv_result_check(&file) &&
             read_dataset(&file, false, input))
        warn_if_edited(&file, input);
    cv_tree_close(&file);
}

cv_status cv_read_model(const char *path, cv_input *input, cv_error *error) {
    const cv_read_options options = {.path = path, .flag_prefix = "--"};
    *input = (cv_input){.format = CV_RESULT_FORMAT};
    return cv_read_with_checksum(&options, NULL, read_without_matrix, input, input, error);
}

bool cv_result_lacks_matrix(const char *path, cv_error *error) {
    struct stat facts;
    if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode))
        return false;
    const cv_read_options options = {.path = path, .flag_prefix = "--"};
    cv_error refusal = {0};
    cv_source source;
    cv_tree file = {0};
    const bool lacks = !cv_source_open(&options, &source, &refusal) &&
                       !cv_result_open(&source, &file) &&
                       !cv_tree_has_attribute(&file, "/", CV_RESULT_CURRENT_MATRIX);
    cv_tree_close(&file);
    cv_source_close(&source);
    if (refusal.status == CV_NO_MEMORY)
        *error = refusal;
    return lacks;
}
