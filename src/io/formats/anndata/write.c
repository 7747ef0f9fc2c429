/* Where each result goes in an AnnData file: under scanpy's key if it has one, and else by its
 * axes. docs/outputs.md has the map as a table. */
#include <stdio.h>

#include "io/formats/anndata/alignment.h"
#include "io/formats/anndata/h5ad.h"
#include "io/formats/result/result.h"
#include "io/store/objects.h"

static const struct {
    const char *path;
    const char *key;
} scanpy_keys[] = {
    {"pca/rotation", "PCs"},
    {"hvg/mean", "means"},
    {"hvg/dispersion", "dispersions_norm"},
    {"hvg/log_dispersion", "dispersions"},
    {"filter/counts", "total_counts"},
    {"filter/detected", "n_genes_by_counts"},
};

static bool is_embedding(const cv_array *array) {
    return array->rank == 2 && (cv_has_leaf(array, "x") || cv_has_leaf(array, "coordinates"));
}

const char *cv_h5ad_group(cv_h5ad *out, const cv_array *array) {
    return cv_anndata_format(&out->file, "%.*s", (int)strcspn(array->path, "/"), array->path);
}

const char *cv_h5ad_key(cv_h5ad *out, const cv_array *array) {
    for (size_t i = 0; i < sizeof scanpy_keys / sizeof *scanpy_keys; i++)
        if (strcmp(array->path, scanpy_keys[i].path) == 0)
            return scanpy_keys[i].key;
    const char *group = cv_h5ad_group(out, array);
    if (is_embedding(array))
        return cv_anndata_format(&out->file, "X_%s", group);
    if (cv_has_leaf(array, "cluster") || cv_has_leaf(array, "membership"))
        return group;
    return cv_anndata_format(&out->file, "%s_%s", group, cv_leaf_name(array->path));
}

const char *cv_h5ad_free_path(cv_h5ad *out, const char *parent, const char *key) {
    const char *path = cv_anndata_format(&out->file, "%s/%s", parent, key);
    while (cv_anndata_has(&out->file, path))
        path = cv_anndata_format(&out->file, "%s_", path);
    return path;
}

const char *cv_h5ad_uns(cv_h5ad *out, const char *name) {
    const char *path = cv_anndata_format(&out->file, "uns/%s", name);
    cv_anndata_group(&out->file, path, "dict");
    return path;
}

/* Labels become categories "1", "2", ..., as scanpy's clusterings are. False if they cannot. */
static bool as_categories(cv_h5ad *out, const cv_array *labels, cv_annotation *column) {
    enum {
        WIDTH = sizeof "2147483647"
    };
    const int32_t *values = labels->data;
    int32_t highest = 0;
    for (int64_t i = 0; i < labels->shape[0]; i++)
        highest = (int32_t)cv_max(highest, values[i]);
    if (highest > labels->shape[0] + UINT16_MAX)
        return false;
    cv_names names = {highest + 1, cv_anndata_scratch(&out->file, highest + 1, sizeof(int64_t)),
                      cv_anndata_scratch(&out->file, highest + 1, WIDTH)};
    for (int32_t label = 0; names.offsets && names.text && label <= highest; label++) {
        names.offsets[label] = (int64_t)label * WIDTH;
        snprintf(names.text + names.offsets[label], WIDTH, "%u", (unsigned)label);
    }
    *column = (cv_annotation){.values = {CV_CELLS_TEXT, names.count, .texts = names},
                              .codes = labels->data};
    return true;
}

static void put_column(cv_h5ad *out, cv_frame *frame, const cv_array *array,
                       const int32_t *places) {
    const bool real = array->type == CV_FLOAT64 || array->type == CV_FLOAT32;
    cv_annotation column = {.values = {real ? CV_CELLS_REAL : CV_CELLS_SIGNED, array->shape[0],
                                       cv_type_size(array->type), .numbers = array->data}};
    if (array->is_index && !array->refers_to.count && array->type == CV_INT32 &&
        as_categories(out, array, &column) && !places) {
        /* Given places, the frame drops the labels that no row has. */
        int32_t *all = cv_anndata_scratch(&out->file, array->shape[0], sizeof *all);
        for (int32_t row = 0; all && row < array->shape[0]; row++)
            all[row] = row;
        places = all;
    }
    cv_frame_add(frame, cv_h5ad_key(out, array), &column, places);
}

static void put_variable_features(cv_h5ad *out, const cv_array *chosen) {
    const cv_axis *axis = &out->frames[VAR].axis;
    const int32_t *origins = chosen->data;
    const int base = out->outcome->index_base;
    int64_t span = 0;
    for (int64_t i = 0; i < axis->count; i++)
        span = cv_max(span, cv_axis_origin(axis, i) + 1);
    uint8_t *by_origin = cv_anndata_scratch(&out->file, span, 1);
    int32_t *places = cv_anndata_scratch(&out->file, axis->count, sizeof *places);
    if (!by_origin || !places)
        return;
    for (int64_t i = 0; i < chosen->shape[0]; i++)
        if (origins[i] >= base && origins[i] - base < span)
            by_origin[origins[i] - base] = 1;
    for (int64_t i = 0; i < axis->count; i++)
        places[i] = (int32_t)cv_axis_origin(axis, i);
    cv_frame_add(&out->frames[VAR], "highly_variable",
                 &(cv_annotation){.values = {CV_CELLS_BOOLEAN, span, 1, .numbers = by_origin}},
                 places);
    cv_anndata_text(&out->file, cv_h5ad_uns(out, "hvg"), "flavor", "seurat");
}

static void put_variances(cv_h5ad *out, const cv_array *sdev) {
    double *variances = cv_anndata_scratch(&out->file, sdev->shape[0], sizeof *variances);
    for (int64_t i = 0; variances && i < sdev->shape[0]; i++)
        variances[i] = ((const double *)sdev->data)[i] * ((const double *)sdev->data)[i];
    cv_anndata_array(&out->file,
                     cv_h5ad_free_path(out, cv_h5ad_uns(out, cv_h5ad_group(out, sdev)), "variance"),
                     H5T_NATIVE_DOUBLE, 1, sdev->shape, variances);
}

static void put_by_axes(cv_h5ad *out, const cv_array *array) {
    static const char *const tables[] = {[OBS] = "obsm", [VAR] = "varm"};
    for (int side = OBS; side <= VAR && array->rank > 0; side++) {
        cv_frame *frame = &out->frames[side];
        const cv_alignment rows = cv_align(&out->file, &array->axes[0], &frame->axis);
        if (!rows.related)
            continue;
        const cv_matrix values = {array->shape[0], array->shape[1], cv_array_length(array),
                                  array->type, .values = array->data};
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
    if (strcmp(cv_h5ad_group(out, array), CV_FEATURE_SELECTIONS) == 0)
        return; /* a model's bookkeeping, which var's index tells already */
    if (cv_h5ad_is_self_search(out, array))
        cv_h5ad_put_search(out, array);
    else if (strcmp(array->path, "hvg/features") == 0 && array->type == CV_INT32 &&
             array->rank == 1 && array->axes[0].labels == out->frames[VAR].axis.labels)
        put_variable_features(out, array);
    else if (!cv_has_leaf(array, "distance") ||
             !cv_h5ad_is_self_search(out, cv_sibling(out->outcome, array, "index")))
        put_by_axes(out, array);
    if (cv_has_leaf(array, "sdev") && array->type == CV_FLOAT64 && array->rank == 1)
        put_variances(out, array);
}

static bool has_all_rows(cv_h5ad *out, const cv_labelled_matrix *matrix) {
    return matrix->matrix.rows &&
           cv_align(&out->file, &matrix->axes[0], &out->outcome->observations).complete;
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
    const cv_outcome *outcome = out->outcome;
    put_matrix(out, "X", x, true);
    put_matrix(out, "layers/counts", &outcome->counts, true);
    put_matrix(out, "obsm/pre_pca", &outcome->pre_pca, false);
    if (outcome->matrix.matrix.values != x->matrix.values &&
        !cv_history_ends_with_hvg(&out->history))
        put_matrix(out, "obsm/matrix", &outcome->matrix, false);
    if (x->matrix.rows && x->axes[1].labels && cv_history_took_log(&out->history))
        cv_h5ad_uns(out, "log1p");
}

cv_status cv_write_h5ad(const cv_outcome *outcome, cv_destination destination, cv_error *error) {
    static const char *const mappings[] = {"layers", "obsm", "obsp", "uns", "varm", "varp"};
    cv_h5ad out = {.outcome = outcome, .history = cv_history_read(outcome->provenance)};
    cv_anndata *file = &out.file;
    cv_anndata_start(destination, error, file);
    for (size_t i = 0; i < sizeof mappings / sizeof *mappings; i++)
        cv_anndata_group(file, mappings[i], "dict");
    if (outcome->provenance)
        cv_anndata_text(file, cv_h5ad_uns(&out, "cudaverse"), "provenance", outcome->provenance);

    const cv_labelled_matrix *x =
        has_all_rows(&out, &outcome->expression) ? &outcome->expression : &outcome->matrix;
    cv_frame_begin(file, "obs", &outcome->observations, outcome->array_count, &out.frames[OBS]);
    cv_frame_begin(file, "var", x->matrix.rows ? &x->axes[1] : &outcome->features,
                   outcome->array_count, &out.frames[VAR]);
    put_matrices(&out, x);
    for (int i = 0; i < outcome->array_count && cv_anndata_ok(file); i++)
        if (!outcome->arrays[i].row_offsets)
            put_array(&out, &outcome->arrays[i]);
    for (int i = 0; i < outcome->array_count && cv_anndata_ok(file); i++)
        cv_h5ad_put_extras(&out, &outcome->arrays[i]);
    /* An .h5ad keeps its index; scanpy names the genes of other files by their symbols. */
    const bool by_symbol = strcmp(out.history.format, "h5ad") != 0;
    cv_frame_finish(&out.frames[OBS], by_symbol, outcome->index_base);
    cv_frame_finish(&out.frames[VAR], by_symbol, outcome->index_base);
    cv_history_free(&out.history);
    return cv_anndata_finish(file);
}
