/* Where each result goes in an AnnData file: under the key in its description, and else by its
 * axes. docs/outputs.md has the map as a table. */
#include <stdio.h>

#include "io/formats/anndata/h5ad.h"
#include "io/store/objects.h"

/* Labels become categories "1", "2", ..., as scanpy's clusterings are. False if they cannot. */
static bool as_categories(cv_h5ad *out, const cv_array *labels, cv_annotation *column) {
    const int width = sizeof "2147483647";
    const int32_t *values = labels->data;
    int32_t highest = 0;
    for (int64_t i = 0; i < labels->shape[0]; i++)
        highest = (int32_t)cv_max(highest, values[i]);
    if (highest > labels->shape[0] + UINT16_MAX)
        return false;
    cv_names names = {highest + 1, cv_arena_alloc(&out->file.arena, highest + 1, sizeof(int64_t)),
                      cv_arena_alloc(&out->file.arena, highest + 1, width)};
    for (int32_t label = 0; names.offsets && names.text && label <= highest; label++) {
        names.offsets[label] = (int64_t)label * width;
        snprintf(names.text + names.offsets[label], width, "%u", (unsigned)label);
    }
    *column = (cv_annotation){.values = {CV_CELLS_TEXT, names.count, .texts = names},
                              .codes = labels->data};
    return true;
}

static void put_column(cv_h5ad *out, cv_data_frame *frame, const cv_array *array,
                       const int32_t *places) {
    const bool real = array->type == CV_FLOAT64 || array->type == CV_FLOAT32;
    cv_annotation column = {.values = {real ? CV_CELLS_REAL : CV_CELLS_SIGNED, array->shape[0],
                                       cv_type_size(array->type), .numbers = array->data}};
    if (array->is_index && !array->refers_to.count && array->type == CV_INT32 &&
        as_categories(out, array, &column) && !places) {
        /* Given places, the frame drops the labels that no row has. */
        int32_t *all = cv_arena_alloc(&out->file.arena, array->shape[0], sizeof *all);
        for (int32_t row = 0; all && row < array->shape[0]; row++)
            all[row] = row;
        places = all;
    }
    cv_data_frame_add(frame, cv_h5ad_key(out, array), &column, places);
}

/* Kept columns with a key of their own become a boolean column of var. */
static bool is_column_mask(cv_h5ad *out, const cv_array *array) {
    return cv_is_kind(array, CV_KEPT_COLUMNS) && cv_h5ad_own_key(out, array) &&
           array->type == CV_INT32 && array->rank == 1 &&
           array->axes[0].labels == out->frames[VAR].axis.labels;
}

static void put_column_mask(cv_h5ad *out, const cv_array *chosen) {
    const cv_axis *axis = &out->frames[VAR].axis;
    const int32_t *origins = chosen->data;
    const int base = out->dataset->index_base;
    int64_t span = 0;
    for (int64_t i = 0; i < axis->count; i++)
        span = cv_max(span, cv_axis_origin(axis, i) + 1);
    uint8_t *by_origin = cv_arena_alloc(&out->file.arena, span, 1);
    int32_t *places = cv_arena_alloc(&out->file.arena, axis->count, sizeof *places);
    if (!by_origin || !places)
        return;
    for (int64_t i = 0; i < chosen->shape[0]; i++)
        if (origins[i] >= base && origins[i] - base < span)
            by_origin[origins[i] - base] = 1;
    for (int64_t i = 0; i < axis->count; i++)
        places[i] = (int32_t)cv_axis_origin(axis, i);
    cv_data_frame_add(&out->frames[VAR], cv_h5ad_own_key(out, chosen),
                      &(cv_annotation){.values = {CV_CELLS_BOOLEAN, span, 1, .numbers = by_origin}},
                      places);
}

static void put_by_axes(cv_h5ad *out, const cv_array *array) {
    static const char *const tables[] = {[OBS] = "obsm", [VAR] = "varm"};
    for (int side = OBS; side <= VAR && array->rank > 0; side++) {
        cv_data_frame *frame = &out->frames[side];
        const cv_alignment rows = cv_align(&out->file, &array->axes[0], &frame->axis);
        if (!rows.related)
            continue;
        const cv_matrix values = cv_array_matrix(array);
        if (array->rank == 1)
            put_column(out, frame, array, rows.places);
        else
            cv_anndata_aligned(&out->file,
                               cv_h5ad_free_path(out, tables[side], cv_h5ad_key(out, array)),
                               &values, rows.places, frame->axis.count, NULL, 0);
        return;
    }
    const char *group = cv_h5ad_uns(out, cv_h5ad_group(out, array));
    cv_anndata_array(&out->file, cv_h5ad_free_path(out, group, cv_leaf_name(array->path)),
                     cv_hdf5_native_type(array->type), array->rank, array->shape, array->data);
}

static void put_array(cv_h5ad *out, const cv_array *array) {
    const char *group = cv_h5ad_group(out, array);
    if (array->row_offsets || strcmp(group, CV_FEATURE_SELECTIONS) == 0)
        return; /* graphs come later, and var's index tells the selections already */
    if (cv_h5ad_is_self_search(out, array))
        cv_h5ad_put_search(out, array);
    else if (is_column_mask(out, array))
        put_column_mask(out, array);
    else if (!cv_is_kind(array, CV_DISTANCES) ||
             !cv_h5ad_is_self_search(out,
                                     cv_find_kind(&out->dataset->results, group, CV_NEIGHBOURS)))
        put_by_axes(out, array);
}

/* What has keys that give way to those of put_array. */
static void put_extras(cv_h5ad *out, const cv_array *array) {
    const cv_matrix graph = cv_array_matrix(array);
    if (array->row_offsets)
        cv_anndata_matrix(&out->file, cv_h5ad_free_path(out, "obsp", array->path), &graph);
    if (!cv_is_kind(array, CV_KEPT_COLUMNS) || is_column_mask(out, array))
        cv_h5ad_put_additions(out, array);
}

/* Whether the expression is on a log1p scale. */
static bool took_log(const cv_history *history) {
    for (int i = 0; i < history->count; i++) {
        const cv_call *call = &history->calls[i].call;
        if (call->stage && call->group && cv_saves_layer(call->stage, CV_EXPRESSION))
            break;
        if (call->stage && call->stage->takes_log && call->stage->takes_log(call->values))
            return true;
    }
    return false;
}

/* Whether the current matrix is the expression less some columns, which var marks already. */
static bool ends_with_selection(const cv_history *history) {
    bool is_selected = false;
    for (int i = 0; i < history->count; i++) {
        const cv_call *call = &history->calls[i].call;
        if (is_selected && cv_only_alters_matrix(call))
            return false;
        is_selected |= call->stage && call->stage->effect == CV_DROPS_ENTRIES &&
                       cv_saves_layer(call->stage, CV_EXPRESSION);
    }
    return is_selected;
}

static bool has_all_rows(cv_h5ad *out, const cv_labelled_matrix *matrix) {
    return matrix->matrix.rows &&
           cv_align(&out->file, &matrix->axes[0], &out->dataset->current.axes[0]).complete;
}

/* With `as_layer`, only if it also has all the columns of X. */
static void put_matrix(cv_h5ad *out, const char *path, const cv_labelled_matrix *matrix,
                       bool as_layer) {
    if (!matrix->matrix.rows)
        return;
    const cv_axis *obs = &out->frames[OBS].axis;
    const cv_axis *var = as_layer ? &out->frames[VAR].axis : &matrix->axes[1];
    const cv_alignment rows = cv_align(&out->file, &matrix->axes[0], obs);
    const cv_alignment columns = cv_align(&out->file, &matrix->axes[1], var);
    if (rows.complete && columns.complete)
        cv_anndata_aligned(&out->file, path, &matrix->matrix, rows.places, obs->count,
                           columns.places, var->count);
}

static void put_matrices(cv_h5ad *out, const cv_labelled_matrix *x) {
    const cv_dataset *dataset = out->dataset;
    put_matrix(out, "X", x, true);
    put_matrix(out, "layers/counts", &dataset->layers[CV_COUNTS], true);
    put_matrix(out, "obsm/pre_pca", &dataset->layers[CV_PRE_PCA], false);
    if (dataset->current.matrix.values != x->matrix.values && !ends_with_selection(&out->history))
        put_matrix(out, "obsm/matrix", &dataset->current, false);
    if (x->matrix.rows && x->axes[1].labels && took_log(&out->history))
        cv_h5ad_uns(out, "log1p");
}

cv_status cv_write_h5ad(const cv_dataset *dataset, cv_destination destination, cv_error *error) {
    static const char *const mappings[] = {"layers", "obsm", "obsp", "uns", "varm", "varp"};
    cv_h5ad out = {.dataset = dataset};
    cv_anndata *file = &out.file;
    cv_anndata_start(destination, error, file);
    out.history = cv_read_history(dataset->provenance, &file->arena);
    for (size_t i = 0; i < sizeof mappings / sizeof *mappings; i++)
        cv_anndata_group(file, mappings[i], "dict");
    if (dataset->provenance)
        cv_anndata_text(file, cv_h5ad_uns(&out, "cudaverse"), "provenance", dataset->provenance);

    const cv_labelled_matrix *x = has_all_rows(&out, &dataset->layers[CV_EXPRESSION])
                                      ? &dataset->layers[CV_EXPRESSION]
                                      : &dataset->current;
    cv_data_frame_begin(file, "obs", &dataset->current.axes[0], dataset->results.count,
                        &out.frames[OBS]);
    cv_data_frame_begin(file, "var", x->matrix.rows ? &x->axes[1] : &dataset->features,
                        dataset->results.count, &out.frames[VAR]);
    put_matrices(&out, x);
    for (int i = 0; i < dataset->results.count && cv_anndata_ok(file); i++)
        put_array(&out, &dataset->results.items[i]);
    for (int i = 0; i < dataset->results.count && cv_anndata_ok(file); i++)
        put_extras(&out, &dataset->results.items[i]);
    cv_h5ad_put_parameters(&out);
    /* An .h5ad keeps its index; scanpy names the genes of other files by their symbols. */
    const bool by_symbol = strcmp(cv_text_at(out.history.first_input, "format"), "h5ad") != 0;
    cv_data_frame_finish(&out.frames[OBS], by_symbol, dataset->index_base);
    cv_data_frame_finish(&out.frames[VAR], by_symbol, dataset->index_base);
    return cv_anndata_finish(file);
}
