/* Where each result goes in an AnnData file: under the key in its description, and else by its
 * axes. man/cudaverse-outputs.5 lists the keys. */
#include <stdio.h>
#include <stdlib.h>

#include "io/formats/anndata/carry.h"
#include "io/formats/format.h"
#include "io/store/objects.h"

static void put_by_axes(cv_h5ad *out, const cv_array *array) {
    static const char *const tables[] = {[CV_ROWS] = "obsm", [CV_COLUMNS] = "varm"};
    for (int side = CV_ROWS; side <= CV_COLUMNS && array->rank > 0; side++) {
        const cv_frame *frame = &out->frames[side];
        const cv_alignment rows = cv_align(&array->axes[0], &frame->axis, &out->file.arena);
        if (!rows.related)
            continue;
        const cv_matrix values = cv_array_matrix(array);
        const cv_matrix_part part = {
            values, NULL, frame->axis.count, values.columns, {rows.places}};
        if (array->rank > 1) /* a list is a column of the frame */
            cv_anndata_part(&out->file,
                            cv_h5ad_locate(out, array,
                                           cv_h5ad_free_path(out, tables[side],
                                                             cv_key_of(array, &out->file.arena))),
                            &part, part.rows * part.columns, NULL);
        return;
    }
    const char *group = cv_h5ad_uns(out, cv_group_of(array, &out->file.arena));
    cv_anndata_array(
        &out->file,
        cv_h5ad_locate(out, array, cv_h5ad_free_path(out, group, cv_leaf_name(array->path))),
        cv_hdf5_native_type(array->type), array->rank, array->shape, array->data);
}

static void put_array(cv_h5ad *out, const cv_array *array) {
    const char *group = cv_group_of(array, &out->file.arena);
    if (array->row_offsets || strcmp(group, CV_FEATURE_SELECTIONS) == 0)
        return; /* graphs come later, and var's index tells the selections already */
    if (cv_h5ad_is_self_search(out, array))
        cv_h5ad_put_search(out, array);
    else if (!cv_is_kind(array, CV_DISTANCES) ||
             !cv_h5ad_is_self_search(out,
                                     cv_find_kind(&out->dataset->results, group, CV_NEIGHBOURS)))
        put_by_axes(out, array);
}

/* What has keys that give way to those of put_array. */
static void put_extras(cv_h5ad *out, const cv_array *array) {
    const cv_matrix graph = cv_array_matrix(array);
    if (array->row_offsets)
        cv_anndata_matrix(&out->file,
                          cv_h5ad_locate(out, array, cv_h5ad_free_path(out, "obsp", array->path)),
                          &graph);
    if (!cv_is_kind(array, CV_KEPT_COLUMNS) || array == cv_column_mask(&out->dataset->results))
        cv_h5ad_put_additions(out, array);
}

static void put_results(cv_h5ad *out) {
    const cv_arrays *results = &out->dataset->results;
    cv_anndata *file = &out->file;
    out->search_params =
        (const char **)cv_arena_alloc(&file->arena, results->count, sizeof(char *));
    for (int i = 0; i < results->count && cv_anndata_ok(file) && !out->search; i++)
        if (cv_h5ad_is_self_search(out, &results->items[i]))
            cv_h5ad_begin_search(out, &results->items[i]);
    for (int i = 0; i < results->count && cv_anndata_ok(file); i++)
        put_array(out, &results->items[i]);
    cv_h5ad_put_parameters(out);
    for (int i = 0; i < results->count && cv_anndata_ok(file); i++)
        put_extras(out, &results->items[i]);
    out->has_own_pca = cv_anndata_has(file, "obsm/X_pca");
}

static void put_frame(cv_h5ad *out, cv_side_of_matrix side, cv_carry *carry) {
    const bool by_symbol = cv_h5ad_names_by_symbol(out);
    const cv_frame *frame = &out->frames[side];
    cv_written_frame written =
        cv_anndata_data_frame(&out->file, cv_frame_name(side), frame, by_symbol,
                              out->dataset->index_base, carry->tables[side].count);
    for (int i = 0; i < frame->annotation_count && cv_anndata_ok(&out->file); i++)
        cv_h5ad_rename(out, written.path, frame->columns[i].source.name, written.keys[i]);
    if (written.had_repeats)
        cv_h5ad_note(out,
                     "repeated names in %s got -1, -2, ...; its column original_name has them "
                     "as they were",
                     written.path);
    cv_carry_frame(carry, side, &written);
    cv_anndata_column_order(&out->file, written.path, written.index_key, written.keys,
                            written.count);
}

static cv_h5ad *begin(const cv_dataset *dataset, json_t *known, cv_destination destination,
                      cv_error *error) {
    static const char *const mappings[] = {"layers", "obsm", "obsp", "uns", "varm", "varp"};
    cv_h5ad *out = error->status ? NULL : cv_host_zeroed(1, sizeof *out, error);
    if (!out)
        return NULL;
    out->dataset = dataset;
    cv_anndata_start(destination, error, &out->file);
    cv_h5ad_begin_record(out, known);
    for (size_t i = 0; i < sizeof mappings / sizeof *mappings; i++)
        cv_anndata_group(&out->file, mappings[i], "dict");
    cv_h5ad_put_layers(out);
    return out;
}

cv_h5ad *cv_begin_h5ad(const cv_dataset *dataset, cv_destination destination, cv_error *error) {
    return begin(dataset, NULL, destination, error);
}

static void put_the_rest(cv_h5ad *out) {
    const cv_dataset *dataset = out->dataset;
    cv_anndata *file = &out->file;
    out->history = cv_read_history(dataset->provenance, &file->arena);
    out->lineage = cv_read_lineage(&out->history, &file->arena);
    if (dataset->provenance) {
        cv_anndata_text(file, cv_h5ad_uns(out, "cudaverse"), "provenance", dataset->provenance);
        out->places =
            (const char **)cv_arena_alloc(&file->arena, dataset->results.count, sizeof(char *));
    }
    out->frames[CV_ROWS] = cv_frame_of(dataset, CV_ROWS, &file->arena);
    out->frames[CV_COLUMNS] = cv_frame_along(dataset, CV_COLUMNS, &out->var, &file->arena);
    cv_carry carry;
    cv_carry_open(out, &carry);
    cv_h5ad_put_other_matrices(out);
    put_results(out);
    put_frame(out, CV_ROWS, &carry);
    put_frame(out, CV_COLUMNS, &carry);
    cv_carry_elements(&carry);
    cv_carry_close(&carry);
    for (int i = 0; i < dataset->results.count && cv_anndata_ok(file); i++)
        if (out->search_params[i])
            cv_h5ad_put_representation(out, &dataset->results.items[i], out->search_params[i]);
    cv_h5ad_note_renamed(out);
    cv_h5ad_finish_record(out);
}

cv_status cv_finish_h5ad(cv_h5ad *out, cv_error *error) {
    if (!out)
        return error->status;
    out->file.error = out->file.arena.error = error;
    if (!error->status)
        put_the_rest(out);
    cv_anndata_finish(&out->file);
    free(out);
    return error->status;
}

static cv_status write_all(const cv_dataset *dataset, json_t *known, cv_destination destination,
                           cv_error *error) {
    return cv_finish_h5ad(begin(dataset, known, destination, error), error);
}

/* An array in blocks shows only at its end that it differs, and is then written in a second round.
 */
cv_status cv_write_h5ad_changes(const cv_dataset *dataset, const json_t *known,
                                cv_destination destination, cv_error *error) {
    json_t *trusted = json_deep_copy(known);
    if (!write_all(dataset, trusted, destination, error) && trusted && !json_equal(trusted, known))
        write_all(dataset, trusted, destination, error);
    json_decref(trusted);
    return error->status;
}
