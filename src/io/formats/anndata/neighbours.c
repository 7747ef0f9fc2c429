/* A search of the rows among themselves, as scanpy's pp.neighbors leaves it: distances and
 * connectivities in obsp, and its settings in uns. */
#include "io/formats/anndata/h5ad.h"
#include "methods/shared/graph/connectivities.h"

bool cv_h5ad_is_self_search(cv_h5ad *out, const cv_array *index) {
    if (!index || !cv_distances_of(&out->dataset->results, index))
        return false;
    const cv_axis *rows = &out->frames[OBS].axis;
    const cv_alignment queries = cv_align(&out->file, &index->axes[0], rows);
    const cv_alignment targets = cv_align(&out->file, &index->refers_to, rows);
    return queries.related && !queries.places && targets.related && !targets.places;
}

/* Whether the search ran on scores that a stage had changed since, which AnnData does not hold. */
static bool searched_changed_scores(const cv_history *history, const cv_past_call *search) {
    bool has_scores = false;
    bool changed = false;
    for (const cv_past_call *past = history->calls; search && past < search; past++) {
        const bool makes_scores = past->call.stage && past->call.stage->effect == CV_MAKES_SCORES;
        changed = !makes_scores && (changed || (has_scores && cv_only_alters_matrix(&past->call)));
        has_scores |= makes_scores;
    }
    return changed;
}

static void put_search_settings(cv_h5ad *out, const cv_array *index, const char *key,
                                const char *prefix) {
    cv_anndata *file = &out->file;
    const char *settings = cv_h5ad_free_path(out, "uns", key);
    cv_anndata_group(file, settings, "dict");
    cv_anndata_text(file, settings, "connectivities_key",
                    cv_arena_format(&file->arena, "%sconnectivities", prefix));
    cv_anndata_text(file, settings, "distances_key",
                    cv_arena_format(&file->arena, "%sdistances", prefix));
    const char *params = cv_arena_format(&file->arena, "%s/params", settings);
    const cv_past_call *search = cv_find_writer(&out->history, cv_h5ad_group(out, index));
    const char *metric = search ? cv_text_at(search->parameters, "metric") : "";
    const char *searched = "X";
    for (const cv_array *array = out->dataset->results.items; array < index; array++)
        if (array->rank == 2 && !array->row_offsets && cv_is_kind(array, CV_SCORES))
            searched = cv_h5ad_key(out, array);
    cv_anndata_group(file, params, "dict");
    cv_anndata_text(file, params, "method", "umap");
    cv_anndata_text(file, params, "metric", *metric ? metric : "euclidean");
    if (!searched_changed_scores(&out->history, search))
        cv_anndata_text(file, params, "use_rep", searched);
    cv_anndata_integer(file, params, "n_neighbors", index->shape[1] + 1); /* scanpy counts self */
}

/* A renamed search gets the keys of scanpy's key_added. */
void cv_h5ad_put_search(cv_h5ad *out, const cv_array *index) {
    cv_anndata *file = &out->file;
    const int64_t rows = index->shape[0];
    const int64_t stored = cv_array_length(index);
    const cv_matrix distances = {
        .rows = rows,
        .columns = rows,
        .stored = stored,
        .type = CV_FLOAT64,
        .values = cv_distances_of(&out->dataset->results, index)->data,
        .row_offsets = cv_arena_alloc(&file->arena, rows + 1, sizeof(int64_t)),
        .column_indices = cv_arena_alloc(&file->arena, stored, sizeof(int32_t)),
    };
    if (!distances.row_offsets || !distances.column_indices)
        return;
    for (int64_t row = 0; row <= rows; row++)
        distances.row_offsets[row] = row * index->shape[1];
    for (int64_t i = 0; i < stored; i++) {
        const int64_t row = ((const int32_t *)index->data)[i] - (int64_t)out->dataset->index_base;
        if (row < 0 || row >= rows) {
            cv_fail(file->error, CV_BAD_INPUT,
                    "%s: %s points outside its %" PRId64 " rows; run the search again",
                    file->store.hdf5.name, index->path, rows);
            return;
        }
        distances.column_indices[i] = (int32_t)row;
    }
    const char *group = cv_h5ad_group(out, index);
    const char *key = cv_h5ad_own_key(out, index);
    const char *prefix = key ? "" : cv_arena_format(&file->arena, "%s_", group);
    cv_matrix graph;
    cv_connectivities(&distances, &graph, file->error);
    cv_anndata_matrix(file, cv_arena_format(&file->arena, "obsp/%sdistances", prefix), &distances);
    cv_anndata_matrix(file, cv_arena_format(&file->arena, "obsp/%sconnectivities", prefix), &graph);
    cv_matrix_free(&graph);
    put_search_settings(out, index, key ? key : group, prefix);
}
