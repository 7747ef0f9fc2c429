/* A search of the rows among themselves, as scanpy's pp.neighbors leaves it: distances and
 * connectivities in obsp, and its settings in uns. */
#include "io/formats/anndata/h5ad.h"
#include "methods/shared/graph/connectivities.h"

bool cv_h5ad_is_self_search(cv_h5ad *out, const cv_array *index) {
    if (!index || !cv_distances_of(&out->dataset->results, index))
        return false;
    const cv_axis *rows = &out->frames[CV_ROWS].axis;
    const cv_alignment queries = cv_align(&index->axes[0], rows, &out->file.arena);
    const cv_alignment targets = cv_align(&index->refers_to, rows, &out->file.arena);
    return queries.related && !queries.places && targets.related && !targets.places;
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
    const cv_past_call *search =
        cv_find_writer(&out->history, cv_group_of(index, &out->file.arena));
    const char *metric = search ? cv_text_at(search->parameters, "metric") : "";
    cv_anndata_group(file, params, "dict");
    cv_anndata_text(file, params, "method", "umap");
    cv_anndata_text(file, params, "metric", *metric ? metric : "euclidean");
    out->search_params[index - out->dataset->results.items] = params;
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
    const char *group = cv_group_of(index, &out->file.arena);
    const char *key = cv_own_key(index, &out->file.arena);
    const char *prefix = key ? "" : cv_arena_format(&file->arena, "%s_", group);
    cv_matrix graph;
    cv_connectivities(&distances, &graph, file->error);
    const char *path = cv_arena_format(&file->arena, "obsp/%sdistances", prefix);
    cv_h5ad_locate(out, cv_distances_of(&out->dataset->results, index), path);
    cv_anndata_matrix(file, cv_h5ad_locate(out, index, path), &distances);
    path = cv_arena_format(&file->arena, "obsp/%sconnectivities", prefix);
    cv_anndata_matrix(file, cv_h5ad_derive(out, index, path), &graph);
    cv_matrix_free(&graph);
    put_search_settings(out, index, key ? key : group, prefix);
}
