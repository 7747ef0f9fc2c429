/* Writes uns/cudaverse: where each result lies, the results that have no place elsewhere, and the
 * checksums of the whole file. */
#include <stdlib.h>

#include "io/formats/anndata/record_writer.h"

void cv_h5ad_begin_record(cv_h5ad *out, json_t *known) {
    cv_arena *arena = &out->file.arena;
    out->contents = cv_json_in(
        arena, json_pack("{s:i, s:{}, s:{}}", "version", CV_RECORD_VERSION, "matrices", "derived"));
    out->file.store.checksums = cv_json_in(arena, cv_new_checksums());
    out->file.store.known = known;
}

const char *cv_h5ad_locate(cv_h5ad *out, const cv_array *array, const char *path) {
    if (out->places)
        out->places[array - out->dataset->results.items] = path;
    return path;
}

const char *cv_h5ad_derive(cv_h5ad *out, const cv_array *array, const char *path) {
    cv_json_put(json_object_get(out->contents, "derived"), path, cv_json_text(array->path));
    return path;
}

const char *cv_h5ad_locate_matrix(cv_h5ad *out, const cv_labelled_matrix *matrix,
                                  const char *path) {
    static const char *const layers[] = {
        [CV_COUNTS] = "counts", [CV_EXPRESSION] = "expression", [CV_PRE_PCA] = "pre_pca"};
    const cv_dataset *dataset = out->dataset;
    json_t *matrices = json_object_get(out->contents, "matrices");
    for (int layer = 0; layer < CV_LAYER_COUNT; layer++)
        if (matrix == &dataset->layers[layer])
            cv_json_put(matrices, layers[layer], cv_json_text(path));
    if (cv_have_same_values(matrix, &dataset->current) && !json_object_get(matrices, "matrix"))
        cv_json_put(matrices, "matrix", cv_json_text(path));
    return path;
}

/* The lists are columns of obs and var, unless one had to be renamed. A selection of columns is
 * copied all the same, since a model needs it whole when var has been cut down. */
static void locate_lists(cv_h5ad *out) {
    cv_anndata *file = &out->file;
    for (int side = CV_ROWS; side <= CV_COLUMNS; side++)
        for (int i = 0; i < out->frames[side].count; i++) {
            const cv_frame_column *column = &out->frames[side].columns[i];
            const char *path =
                cv_arena_format(&file->arena, "%s/%s", cv_frame_name(side), column->name);
            if (!column->result || strcmp(column->name, "_index") == 0 ||
                !cv_anndata_has(file, path))
                continue;
            const bool is_selection = cv_is_kind(column->result, CV_KEPT_COLUMNS);
            (is_selection ? cv_h5ad_derive : cv_h5ad_locate)(out, column->result, path);
        }
}

/* Whether var has each entry of the axis, and the axis has none twice. */
static bool is_within_var(cv_h5ad *out, const cv_axis *axis) {
    const cv_axis *var = &out->frames[CV_COLUMNS].axis;
    const cv_alignment there = cv_align(var, axis, &out->file.arena);
    const cv_alignment back = cv_align(axis, var, &out->file.arena);
    bool is_within = there.complete && back.related && (axis->labels || !there.places);
    for (int64_t i = 0; is_within && i < axis->count; i++)
        is_within = cv_index_at(back.places, cv_index_at(there.places, i)) == i;
    return is_within;
}

static const char *put_copy(cv_h5ad *out, const cv_array *array, int position) {
    cv_anndata *file = &out->file;
    const char *path = cv_arena_format(&file->arena, CV_RECORD "/results/%d", position + 1);
    const cv_matrix matrix = cv_array_matrix(array);
    cv_anndata_group(file, CV_RECORD "/results", "dict");
    if (array->row_offsets)
        cv_anndata_matrix(file, path, &matrix);
    else
        cv_anndata_array(file, path, cv_hdf5_native_type(array->type), array->rank, array->shape,
                         array->data);
    return path;
}

/* A result along the rows is recorded along those of obs. One that the file does not hold in full
 * is copied: a selection, or a list along genes of which some were dropped later. */
static json_t *describe_result(cv_h5ad *out, int position, cv_axis_list *axes, json_t *checksums) {
    const cv_array *array = &out->dataset->results.items[position];
    const cv_axis *obs = &out->frames[CV_ROWS].axis;
    const char *place = out->places[position];
    const int side = place ? cv_side_at(place) : -1;
    const cv_alignment rows =
        side == CV_ROWS ? cv_align(&array->axes[0], obs, &out->file.arena) : (cv_alignment){0};
    if (!place || (side == CV_ROWS && !rows.complete) ||
        (side == CV_COLUMNS && !is_within_var(out, &array->axes[0]))) {
        if (place)
            cv_h5ad_derive(out, array, place);
        place = put_copy(out, array, position);
    }
    json_t *shape = json_array();
    for (int i = 0; i < array->rank; i++)
        json_array_append_new(shape,
                              json_integer(i == 0 && rows.complete ? obs->count : array->shape[i]));
    int numbers[3] = {0};
    for (int i = 0; i < array->rank; i++)
        numbers[i] = i == 0 && rows.complete
                         ? CV_AXIS_OF_OBS
                         : cv_number_axis(axes, &array->axes[i], cv_side_at(place) != CV_COLUMNS);
    numbers[2] = cv_number_axis(axes, &array->refers_to, true);
    json_array_append_new(checksums, cv_json_checksum(cv_checksum_result(
                                         array, rows.complete ? rows.places : NULL, obs->count)));
    return json_pack("{s:o, s:o, s:s, s:o, s:[i, i, i], s:b, s:b}", "path",
                     cv_json_text(array->path), "at", cv_json_text(place), "type",
                     cv_type_names[array->type], "shape", shape, "axes", numbers[0], numbers[1],
                     numbers[2], "is_index", array->is_index, "is_sparse",
                     array->row_offsets != NULL);
}

static void put_json(cv_anndata *file, const char *name, const json_t *value) {
    char *text = json_dumps(value, JSON_COMPACT | JSON_SORT_KEYS);
    if (text)
        cv_anndata_text(file, CV_RECORD, name, text);
    else
        cv_fail_allocating(file->error);
    free(text);
}

static void put_contents(cv_h5ad *out, json_t *result_checksums) {
    const cv_dataset *dataset = out->dataset;
    json_t *contents = out->contents;
    cv_axis_list axes = cv_begin_axes(out, 3 * (dataset->results.count + 1));
    cv_json_put(contents, "index_base", json_integer(dataset->index_base));
    cv_json_put(contents, "current_matrix", cv_json_text(dataset->current_path));
    cv_json_put(contents, "features",
                json_integer(cv_number_axis(&axes, &dataset->features, false)));
    cv_json_put(contents, "columns",
                json_integer(cv_number_axis(&axes, &dataset->current.axes[1], false)));
    json_t *results = json_array();
    for (int i = 0; i < dataset->results.count && cv_anndata_ok(&out->file); i++)
        if (json_array_append_new(results, describe_result(out, i, &axes, result_checksums)))
            cv_fail_allocating(out->file.error);
    cv_json_put(contents, "results", results);
    cv_put_axes(&axes, contents);
    cv_put_name_bytes(&out->file, CV_RECORD "/input_features", &dataset->input_features,
                      &(cv_axis){.count = dataset->input_features.count});
    cv_put_name_bytes(&out->file, CV_RECORD "/input_symbols", &dataset->input_symbols,
                      &(cv_axis){.count = dataset->input_symbols.count});
    put_json(&out->file, "contents", contents);
}

void cv_h5ad_finish_record(cv_h5ad *out) {
    cv_anndata *file = &out->file;
    json_t *checksums = file->store.checksums;
    /* The first round tells whether the index of obs holds the names of the rows as they were. */
    if (!out->dataset->provenance || !cv_anndata_ok(file) ||
        cv_store_complete_checksums(&file->store, "/", file->error))
        return;
    locate_lists(out);
    cv_json_put(checksums, "results", json_array());
    put_contents(out, json_object_get(checksums, "results"));
    if (!cv_anndata_ok(file) || cv_store_complete_checksums(&file->store, CV_RECORD, file->error))
        return;
    cv_drop_own_checksums(checksums);
    put_json(file, CV_RECORD_CHECKSUMS, checksums);
    cv_anndata_text(file, CV_RECORD, CV_RECORD_PROVENANCE_CHECKSUM,
                    cv_checksum_provenance(out->dataset->provenance, &file->arena));
}
