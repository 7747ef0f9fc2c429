#include "io/store/gaps.h"

#include <stdio.h>
#include <stdlib.h>

#include "io/store/zarr/chunks.h"
#include "io/store/zarr/outline.h"

typedef struct {
    const int64_t *offsets;
    int64_t rows;
    int64_t stored;
    int64_t row; /* the gaps in the indices come in order, so earlier rows are done with */
} pattern;

/* Whether elements `first` to `end` of a part of the matrix can all have one value. */
typedef bool gap_rule(pattern *matrix, int64_t first, int64_t end);

static bool offsets_may_be_equal(pattern *matrix, int64_t first, int64_t end) {
    const int64_t *offsets = matrix->offsets;
    return (first == 0 || offsets[first - 1] <= offsets[first]) &&
           (end <= matrix->rows || offsets[first] == matrix->stored);
}

static bool indices_may_be_equal(pattern *matrix, int64_t first, int64_t end) {
    for (; matrix->row < matrix->rows; matrix->row++) {
        const int64_t *bounds = matrix->offsets + matrix->row;
        if (cv_min(bounds[1], end) > cv_max(bounds[0], first) + 1)
            return false;
        if (bounds[1] > end)
            break;
    }
    return true;
}

static void check_part(const cv_tree_dataset *part, pattern *matrix, gap_rule *is_possible) {
    const cv_source *source = part->file->source;
    const int64_t length = cv_tree_chunk_height(part);
    const int64_t count = cv_divide_up(part->count, length);
    cv_chunk *chunks =
        count && part->rank == 1 ? cv_zarr_locate(source, part->zarr, 0, count) : NULL;
    for (int64_t i = 0; chunks && i < count; i++)
        if (!chunks[i].size &&
            !is_possible(matrix, i * length, cv_min((i + 1) * length, part->count)))
            cv_refuse(source,
                      "the chunk %s is missing, and a sparse matrix cannot have the fill value "
                      "there; copy or download the store again",
                      chunks[i].file);
    free(chunks);
}

cv_status cv_check_sparse_gaps(const cv_tree_dataset *indices, const char *offsets_path,
                               const int64_t *offsets) {
    if (!indices->zarr)
        return CV_OK;
    cv_tree_dataset stored_offsets;
    if (!cv_tree_dataset_open(indices->file, offsets_path, NULL, &stored_offsets)) {
        pattern matrix = {offsets, stored_offsets.count - 1, .stored = indices->count};
        check_part(&stored_offsets, &matrix, offsets_may_be_equal);
        check_part(indices, &matrix, indices_may_be_equal);
    }
    cv_tree_dataset_close(&stored_offsets);
    return indices->file->source->error->status;
}

/* The values of a sparse matrix, and the names of a table's rows. */
static bool is_seldom_filled(const cv_tree *file, const cv_zarr_array *array) {
    char group[CV_TREE_MAX_PATH];
    const char *leaf = cv_leaf_name(array->path);
    snprintf(group, sizeof group, "/%.*s", (int)cv_max(leaf - array->path - 1, 0), array->path);
    return array->rank == 1 && array->shape[0] > 0 && !array->problem && !array->has_every_chunk &&
           ((strcmp(leaf, "data") == 0 && cv_tree_has_member(file, group, "indptr")) ||
            (array->holds_texts && cv_tree_attribute_is(file, group, "_index", leaf)));
}

/* Damage is for the array's reader to report, if it has one. */
static void warn_of_missing_chunk(const cv_tree *file, const cv_zarr_array *array,
                                  cv_input *input) {
    cv_error damage = {0};
    const cv_source quiet = cv_source_with_error(*file->source, &damage);
    const int64_t count = cv_zarr_chunks_along(array, 0);
    cv_chunk *chunks = cv_zarr_locate(&quiet, array, 0, count);
    for (int64_t i = 0; chunks && i < count && !*input->warning; i++)
        if (!chunks[i].size)
            snprintf(
                input->warning, sizeof input->warning,
                "the chunk %.100s is missing, so its entries have the fill value; if the store "
                "is incomplete, copy or download it again",
                chunks[i].file);
    free(chunks);
}

static bool lies_in_array(const cv_tree *file, const char *path) {
    char above[CV_TREE_MAX_PATH];
    snprintf(above, sizeof above, "%s", path);
    while (*above && !cv_tree_is_dataset(file, above))
        *strrchr(above, '/') = '\0';
    return *above;
}

/* The first chunk of an array is called 0, 0.0, c/0 or the like. Later ones, such as c/1/0, can end
 * in the same way. */
static void warn_of_lost_array(const cv_tree *file, const char *name, cv_input *input) {
    size_t length = strlen(name);
    while (length > 1 && name[length - 1] == '0' && strchr("./", name[length - 2]))
        length -= 2;
    char path[CV_TREE_MAX_PATH];
    snprintf(path, sizeof path, "/%.*s", (int)length, name);
    if (!strchr(name + length, '/') || cv_tree_exists(file, path))
        return;
    if (strcmp(cv_leaf_name(path), "c") == 0 && length > 2)
        path[length - 1] = '\0';
    if (!lies_in_array(file, path))
        snprintf(input->warning, sizeof input->warning,
                 "%.100s has chunks but no metadata, so it is left out; copy or download the store "
                 "again, with its hidden files",
                 path);
}

void cv_warn_of_gaps(const cv_tree *file, cv_input *input) {
    int64_t count = 0;
    const cv_zarr_array *const *arrays = cv_zarr_arrays(file, &count);
    for (int64_t i = 0; i < count && !*input->warning; i++)
        if (is_seldom_filled(file, arrays[i]))
            warn_of_missing_chunk(file, arrays[i], input);
    const cv_names *files = &file->source->files;
    for (int64_t i = 0; i < files->count && !*input->warning; i++)
        warn_of_lost_array(file, cv_name_at(files, i), input);
}
