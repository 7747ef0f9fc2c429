/* A result file as an input: its current matrix, and what it hands on to the next result. */
#include "io/hdf5/formats.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/checksum.h"

static cv_status check_version(const cv_hdf5 *file) {
    int64_t version = 0;
    cv_hdf5_integer_attribute(file, "/", "format_version", 1, &version);
    if (version == CV_RESULT_VERSION)
        return CV_OK;
    return cv_refuse(file->source,
                     "is a result in format version %" PRId64
                     " and this program reads version %d; install a newer cudaverse",
                     version, CV_RESULT_VERSION);
}

static bool find_current(const cv_hdf5 *file, char path[CV_HDF5_MAX_PATH]) {
    char name[CV_HDF5_MAX_PATH];
    return cv_hdf5_text_attribute(file, "/", CV_RESULT_CURRENT_MATRIX, name) &&
           snprintf(path, CV_HDF5_MAX_PATH, "/%s", name) < CV_HDF5_MAX_PATH &&
           cv_hdf5_is_matrix(file, path);
}

static cv_status choose_current(cv_hdf5 *file, const cv_names *matrices,
                                char path[CV_HDF5_MAX_PATH]) {
    if (check_version(file) || find_current(file, path))
        return file->source->error->status;
    return cv_refuse_with_choices(file, "is a result that holds no current matrix",
                                  "add 'convert' to the chain that wrote it", matrices);
}

static cv_status read_provenance(cv_hdf5 *file, char **json) {
    cv_dataset dataset;
    cv_names text = {0};
    if (!cv_dataset_open(file, "/provenance", NULL, &dataset) &&
        !cv_dataset_read_strings(&dataset, &text))
        *json = cv_copy_text(text.count ? text.text + text.offsets[0] : "", file->source->error);
    cv_names_free(&text);
    cv_dataset_close(&dataset);
    return file->source->error->status;
}

static bool is_within(const char *path, const char *top) {
    return fnmatch(top, path, FNM_LEADING_DIR) == 0;
}

static bool is_result_array(const cv_hdf5 *file, const char *path) {
    return !is_within(path, "/matrix") && !is_within(path, "/pre_pca") &&
           cv_hdf5_numeric_rank(file, path) >= 0;
}

static cv_status read_array(cv_hdf5 *file, const char *path, cv_array *array) {
    cv_dataset dataset;
    if (!cv_dataset_open(file, path, NULL, &dataset)) {
        const bool is_wide = H5Tget_size(dataset.type) > 4;
        if (H5Tget_class(dataset.type) == H5T_FLOAT)
            array->type = is_wide ? CV_FLOAT64 : CV_FLOAT32;
        else
            array->type = is_wide ? CV_INT64 : CV_INT32;
        array->path = cv_copy_text(path + 1, file->source->error);
        array->rank = dataset.rank;
        memcpy(array->shape, dataset.shape, dataset.rank * sizeof *array->shape);
        array->is_index = cv_hdf5_has_attribute(file, path, CV_RESULT_IS_INDEX);
        cv_dataset_read_numbers(&dataset, array->type, NULL, &array->data);
    }
    cv_dataset_close(&dataset);
    return file->source->error->status;
}

static cv_status read_arrays(cv_hdf5 *file, cv_carried *carried) {
    cv_error *error = file->source->error;
    cv_names paths = {0};
    if (!cv_hdf5_list(file, is_result_array, &paths))
        carried->arrays = cv_host_alloc(paths.count, sizeof *carried->arrays, error);
    for (int64_t i = 0; carried->arrays && !error->status && i < paths.count; i++) {
        cv_array *array = &carried->arrays[carried->array_count++];
        *array = (cv_array){0};
        read_array(file, paths.text + paths.offsets[i], array);
    }
    cv_names_free(&paths);
    return error->status;
}

static cv_status read_carried(cv_hdf5 *file, cv_input *input) {
    cv_error *error = file->source->error;
    int64_t index_base = -1;
    cv_hdf5_integer_attribute(file, "/", "index_base", 1, &index_base);
    if (index_base != 0 && index_base != 1)
        return cv_refuse(file->source, "its index_base is neither 0 nor 1; write the result again");
    cv_carried *carried = input->carried = cv_host_alloc(1, sizeof *carried, error);
    if (!carried)
        return CV_NO_MEMORY;
    *carried = (cv_carried){.index_base = (int)index_base};
    if (input->dataset)
        carried->matrix_path = cv_copy_text(input->dataset + 1, error);
    if (!error->status && !read_provenance(file, &carried->provenance) &&
        !read_arrays(file, carried) &&
        !cv_hdf5_read_names(file, "/features", -1, &carried->features.names) && input->dataset &&
        cv_hdf5_is_matrix(file, "/pre_pca"))
        cv_hdf5_read_matrix(file, "/pre_pca", false, &carried->pre_pca);
    return error->status;
}

static bool is_rotation(const cv_hdf5 *file, const char *path) {
    (void)file;
    return fnmatch("/*/rotation", path, FNM_PATHNAME) == 0;
}

/* After a PCA the columns of /matrix are components, even if there are as many as features. */
static bool has_features_in_columns(const cv_hdf5 *file, const char *path) {
    if (strcmp(path, "/matrix") != 0)
        return strcmp(path, "/pre_pca") == 0;
    cv_names rotations = {0};
    cv_hdf5_list(file, is_rotation, &rotations);
    bool before_pca = rotations.count == 0;
    cv_names_free(&rotations);
    return before_pca;
}

static void read_names_that_fit(cv_hdf5 *file, const char *path, int64_t count, cv_names *names) {
    if (!cv_hdf5_read_names(file, path, -1, names) && names->count != count)
        cv_names_free(names);
}

static cv_status add_names_and_carried(cv_hdf5 *file, const int64_t stored_shape[2],
                                       cv_input *input) {
    const char *path = input->dataset;
    if (check_version(file))
        return file->source->error->status;
    read_names_that_fit(file, is_rotation(file, path) ? "/features" : "/observations",
                        stored_shape[0], &input->rows.names);
    if (has_features_in_columns(file, path))
        read_names_that_fit(file, "/features", stored_shape[1], &input->columns.names);
    /* The stored results describe rows, so they do not survive a transpose. */
    char current[CV_HDF5_MAX_PATH];
    if (find_current(file, current) && strcmp(current, path) == 0 &&
        file->source->options->orientation != CV_ORIENTATION_TRANSPOSED)
        read_carried(file, input);
    return file->source->error->status;
}

const cv_hdf5_format cv_result_format = {
    .name = CV_RESULT_FORMAT, .choose = choose_current, .complete = add_names_and_carried};

static cv_status open_result(const cv_source *source, cv_hdf5 *file) {
    if (cv_hdf5_open(source, file))
        return source->error->status;
    if (!cv_hdf5_attribute_is(file, "/", "format", CV_RESULT_FORMAT))
        return cv_refuse(source, "is not a cudaverse result; name a .h5 file that cudaverse wrote");
    return check_version(file);
}

cv_status cv_read_model(const char *path, cv_input *input, cv_error *error) {
    const cv_read_options options = {.path = path, .flag_prefix = "--"};
    cv_source source;
    cv_hdf5 file = {0};
    *input = (cv_input){.format = CV_RESULT_FORMAT};
    if (!cv_source_open(&options, &source, error) && !open_result(&source, &file)) {
        cv_checksum checksum;
        cv_checksum_start(&checksum, &source);
        read_carried(&file, input);
        input->bytes = source.bytes;
        input->checksum = cv_checksum_finish(&checksum, error);
    }
    cv_hdf5_close(&file);
    cv_source_close(&source);
    return error->status;
}

cv_status cv_read_provenance(const char *path, char **json, cv_error *error) {
    const cv_read_options options = {.path = path, .flag_prefix = "--"};
    cv_source source;
    cv_hdf5 file = {0};
    *json = NULL;
    if (!cv_source_open(&options, &source, error) && !open_result(&source, &file))
        read_provenance(&file, json);
    cv_hdf5_close(&file);
    cv_source_close(&source);
    return error->status;
}

void cv_carried_free(cv_carried *carried) {
    if (!carried)
        return;
    for (int i = 0; i < carried->array_count; i++)
        cv_array_free(&carried->arrays[i]);
    free(carried->arrays);
    free(carried->matrix_path);
    free(carried->provenance);
    cv_matrix_free(&carried->pre_pca);
    cv_labels_free(&carried->features);
    cv_names_free(&carried->input_features);
    free(carried);
}
