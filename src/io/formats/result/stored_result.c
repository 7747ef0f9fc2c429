/* Checks a result file against its checksums, and against a recomputation. */
#include <stdio.h>
#include <stdlib.h>

#include "io/formats/result/writer.h"

enum {
    BAND_BYTES = 16 << 20
};

/* The file stays open while the chain is recomputed, so only the functions that read it set the
 * reading mark: a crash in between is not the file's doing. */
struct cv_stored_result {
    cv_read_options options;
    cv_source source;
    cv_tree file;
    char *provenance;
    cv_comparison *comparisons;
    int64_t count;
    int64_t room;
};

cv_status cv_stored_result_open(const char *path, cv_stored_result **result, cv_error *error) {
    cv_stored_result *opened = *result = cv_host_alloc(1, sizeof *opened, error);
    if (!opened)
        return CV_NO_MEMORY;
    *opened = (cv_stored_result){.options = {.path = path, .flag_prefix = "--"}};
    if (!cv_source_open(&opened->options, &opened->source, error) &&
        !cv_result_open(&opened->source, &opened->file))
        cv_read_text_dataset(&opened->file, "/provenance", &opened->provenance);
    cv_mark_reading(NULL);
    return error->status;
}

void cv_stored_result_close(cv_stored_result *result) {
    if (!result)
        return;
    cv_mark_reading(result->options.path);
    cv_tree_close(&result->file);
    cv_source_close(&result->source);
    for (int64_t i = 0; i < result->count; i++)
        free(result->comparisons[i].path);
    free(result->comparisons);
    free(result->provenance);
    free(result);
}

const char *cv_stored_result_provenance(const cv_stored_result *result, bool *is_intact) {
    cv_mark_reading(result->options.path);
    *is_intact = cv_tree_attribute_is(&result->file, "/", CV_PROVENANCE_CHECKSUM,
                                      cv_provenance_checksum(result->provenance).text);
    cv_mark_reading(NULL);
    return result->provenance;
}

bool cv_stored_result_has_header(const cv_stored_result *result, int index_base,
                                 const char *matrix_path) {
    const cv_tree *file = &result->file;
    int64_t stored_base = -1;
    cv_mark_reading(result->options.path);
    cv_tree_integer_attribute(file, "/", "index_base", 1, &stored_base);
    const bool matches =
        stored_base == index_base &&
        (matrix_path ? cv_tree_attribute_is(file, "/", CV_RESULT_CURRENT_MATRIX, matrix_path)
                     : !cv_tree_has_attribute(file, "/", CV_RESULT_CURRENT_MATRIX));
    cv_mark_reading(NULL);
    return matches;
}

static bool is_copy_of_list(const cv_tree *file, const char *path) {
    const int frame = cv_group_length(path);
    if (!path[frame] || !cv_lies_in_frame(file, path))
        return false;
    char column[CV_TREE_MAX_PATH];
    snprintf(column, sizeof column, "%.*s", frame + 1 + cv_group_length(path + frame + 1), path);
    return cv_tree_attribute_is(file, column, CV_COLUMN_ORIGIN, CV_FROM_RESULT);
}

bool cv_stored_result_compares(const cv_stored_result *result, const char *path) {
    cv_mark_reading(result->options.path);
    const bool compares =
        !cv_tree_is_group(&result->file, path) && !is_copy_of_list(&result->file, path);
    cv_mark_reading(NULL);
    return compares;
}

/* `offset` counts bytes from the first row that was asked for. */
typedef void band_visitor(void *user, const char *values, size_t offset, size_t bytes);

/* Reads rows as they are stored, a band at a time. False if that fails. */
static bool read_bands(const cv_tree_dataset *dataset, int64_t first_row, int64_t rows,
                       band_visitor *use, void *user, cv_error *error) {
    const int64_t row_bytes = dataset->shape[1] * (int64_t)H5Tget_size(dataset->type);
    const int64_t height = cv_min(rows, cv_max(1, BAND_BYTES / cv_max(1, row_bytes)));
    char *band = cv_host_alloc(height, row_bytes, error);
    bool is_read = band;
    for (int64_t done = 0; is_read && done < rows; done += height) {
        const cv_tree_dataset part =
            cv_tree_dataset_band(dataset, first_row + done, cv_min(height, rows - done));
        is_read = cv_tree_dataset_try_reading(&part, dataset->type, band);
        if (is_read)
            use(user, band, done * row_bytes, part.shape[0] * row_bytes);
    }
    free(band);
    return is_read;
}

/* Opens a dataset of numbers or fixed-length strings. If it cannot, that is a difference for
 * verify to report, and no failure. */
static bool open_plain(cv_stored_result *result, const char *path, cv_tree_dataset *dataset) {
    cv_error *error = result->source.error;
    cv_error ignored = {0};
    result->source.error = &ignored;
    cv_tree_dataset_open(&result->file, path, NULL, dataset);
    result->source.error = error;
    if (ignored.status)
        return false;
    return dataset->kind == CV_HOLDS_INTEGERS || dataset->kind == CV_HOLDS_REALS ||
           dataset->kind == CV_HOLDS_ENUMERATION ||
           (dataset->kind == CV_HOLDS_TEXT && H5Tis_variable_str(dataset->type) == 0);
}

static void hash_band(void *state, const char *values, size_t offset, size_t bytes) {
    (void)offset;
    XXH3_64bits_update(state, values, bytes);
}

json_t *cv_stored_result_checksums(cv_stored_result *result, const json_t *recorded) {
    cv_error *error = result->source.error;
    json_t *found = json_pack("{s:{}, s:{}}", "datasets", "layouts");
    json_t *layouts = json_object_get(found, "layouts");
    XXH3_state_t *state = XXH3_createState();
    if (!state)
        cv_fail(error, CV_NO_MEMORY, "out of host memory; use a job with more");
    cv_mark_reading(result->options.path);
    cv_put_layout_checksums(&result->file, layouts, error);
    const char *path = NULL;
    const json_t *layout = NULL;
    json_object_foreach(layouts, path, layout) {
        if (error->status || !json_object_get(json_object_get(recorded, "datasets"), path) ||
            !json_equal(layout, json_object_get(json_object_get(recorded, "layouts"), path)))
            continue;
        cv_tree_dataset dataset;
        XXH3_64bits_reset(state);
        if (open_plain(result, path, &dataset) &&
            read_bands(&dataset, 0, dataset.shape[0], hash_band, state, error))
            cv_put_checksum(json_object_get(found, "datasets"), path, XXH3_64bits_digest(state),
                            error);
        cv_tree_dataset_close(&dataset);
    }
    cv_mark_reading(NULL);
    XXH3_freeState(state);
    return found;
}

typedef struct {
    const char *fresh;
    size_t size; /* of a value */
    cv_comparison *comparison;
} band_comparison;

static void compare_band(void *user, const char *values, size_t offset, size_t bytes) {
    const band_comparison *pair = user;
    cv_compare_values(values, pair->fresh + offset, bytes, pair->size, pair->comparison);
}

static bool has_layout_of(const cv_tree_dataset *dataset, const cv_slab *slab) {
    return dataset->rank == slab->rank && H5Tequal(dataset->type, slab->type) > 0 &&
           memcmp(dataset->shape, slab->shape, slab->rank * sizeof *slab->shape) == 0;
}

static void compare_slab(void *observer, const cv_slab *slab, cv_error *error) {
    cv_stored_result *result = observer;
    if (slab->first_row == 0) {
        if (cv_grow((void *)&result->comparisons, &result->room, result->count + 1,
                    sizeof *result->comparisons, error))
            return;
        result->comparisons[result->count++] =
            (cv_comparison){.path = cv_copy_text(slab->path, error),
                            .fits = true,
                            .is_real = H5Tget_class(slab->type) == H5T_FLOAT};
    }
    cv_comparison *comparison = &result->comparisons[result->count - 1];
    if (slab->first_row > 0 && strcmp(comparison->path, slab->path) != 0)
        comparison--; /* that of the other lane */
    band_comparison pair = {slab->data, H5Tget_size(slab->type), comparison};
    cv_tree_dataset dataset;
    cv_mark_reading(result->options.path);
    if (!open_plain(result, slab->path, &dataset) || !has_layout_of(&dataset, slab) ||
        !read_bands(&dataset, slab->first_row, slab->rows ? slab->rows : dataset.shape[0],
                    compare_band, &pair, error))
        *comparison = (cv_comparison){.path = comparison->path};
    cv_tree_dataset_close(&dataset);
    cv_mark_reading(NULL);
}

cv_status cv_result_create_comparing(cv_stored_result *result, int index_base,
                                     cv_result_file **file, cv_error *error) {
    if (cv_result_create_observed(index_base, compare_slab, result, file, error))
        return error->status;
    cv_mark_reading(result->options.path);
    (*file)->omits_frames = !cv_tree_is_group(&result->file, CV_VAR_AXIS);
    cv_mark_reading(NULL);
    return error->status;
}

const cv_comparison *cv_stored_result_comparisons(const cv_stored_result *result, int64_t *count) {
    *count = result->count;
    return result->comparisons;
}
