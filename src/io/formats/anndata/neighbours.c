/* A search of the rows among themselves, as scanpy's pp.neighbors leaves it: distances and
 * connectivities in obsp, and its settings in uns. */
#include <omp.h>
#include <stdlib.h>

#include "base/threads.h"
#include "io/formats/anndata/h5ad.h"
#include "methods/shared/graph/connectivities.h"

static const char *metric_of(cv_h5ad *out, const cv_array *index) {
    const cv_past_call *search =
        cv_find_writer(&out->history, cv_group_of(index, &out->file.arena));
    const char *metric = search ? cv_text_at(search->parameters, "metric") : "";
    return *metric ? metric : "euclidean";
}

bool cv_h5ad_is_self_search(cv_h5ad *out, const cv_array *index) {
    /* Negated inner products are no distances, and would give scanpy a meaningless graph. */
    if (!index || !cv_distances_of(&out->dataset->results, index) ||
        strcmp(metric_of(out, index), "dot") == 0)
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
    cv_anndata_group(file, params, "dict");
    cv_anndata_text(file, params, "method", "umap");
    cv_anndata_text(file, params, "metric", metric_of(out, index));
    out->search_params[index - out->dataset->results.items] = params;
    cv_anndata_integer(file, params, "n_neighbors", index->shape[1] + 1); /* scanpy counts self */
}

typedef struct cv_search_graphs {
    const cv_array *index;
    cv_matrix distances;
    cv_matrix connectivities; /* these two are the thread's until it is joined */
    cv_error error;
    int threads;
    pthread_t thread;
    bool is_running;
} search_graphs;

static void *find_connectivities(void *argument) {
    search_graphs *graphs = argument;
    omp_set_num_threads(graphs->threads);
    cv_connectivities(&graphs->distances, &graphs->connectivities, &graphs->error);
    return NULL;
}

static void wait_for(search_graphs *graphs) {
    if (graphs->is_running)
        pthread_join(graphs->thread, NULL);
    graphs->is_running = false;
}

static void free_graphs(void *argument) {
    search_graphs *graphs = argument;
    wait_for(graphs);
    free(graphs->distances.row_offsets);
    free(graphs->distances.column_indices);
    graphs->distances = (cv_matrix){0};
    cv_matrix_free(&graphs->connectivities);
}

static cv_status list_distances(cv_h5ad *out, const cv_array *index, cv_matrix *distances) {
    cv_error *error = out->file.error;
    const int64_t rows = index->shape[0];
    const int64_t stored = cv_array_length(index);
    *distances = (cv_matrix){rows,
                             rows,
                             stored,
                             CV_FLOAT64,
                             .values = cv_distances_of(&out->dataset->results, index)->data,
                             .row_offsets = cv_host_alloc(rows + 1, sizeof(int64_t), error),
                             .column_indices = cv_host_alloc(stored, sizeof(int32_t), error)};
    if (error->status)
        return error->status;
    for (int64_t row = 0; row <= rows; row++)
        distances->row_offsets[row] = row * index->shape[1];
    bool is_outside = false;
#pragma omp parallel for reduction(|| : is_outside)
    for (int64_t i = 0; i < stored; i++) {
        const int64_t row = ((const int32_t *)index->data)[i] - (int64_t)out->dataset->index_base;
        is_outside = is_outside || row < 0 || row >= rows;
        distances->column_indices[i] = (int32_t)row;
    }
    if (is_outside)
        cv_fail(error, CV_BAD_INPUT,
                "%s: %s points outside its %" PRId64 " rows; run the search again",
                out->file.store.hdf5.name, index->path, rows);
    return error->status;
}

void cv_h5ad_begin_search(cv_h5ad *out, const cv_array *index) {
    search_graphs *graphs = out->search =
        cv_arena_object(&out->file.arena, sizeof *graphs, free_graphs);
    if (!graphs || list_distances(out, index, &graphs->distances))
        return;
    graphs->index = index;
    graphs->threads = (int)cv_max(omp_get_max_threads() - 1, 1);
    graphs->is_running =
        !cv_start_thread(&graphs->thread, find_connectivities, graphs, out->file.error);
}

/* A renamed search gets the keys of scanpy's key_added. */
void cv_h5ad_put_search(cv_h5ad *out, const cv_array *index) {
    cv_anndata *file = &out->file;
    if (!out->search || out->search->index != index)
        cv_h5ad_begin_search(out, index);
    if (!cv_anndata_ok(file))
        return;
    search_graphs *graphs = out->search;
    const char *group = cv_group_of(index, &out->file.arena);
    const char *key = cv_own_key(index, &out->file.arena);
    const char *prefix = key ? "" : cv_arena_format(&file->arena, "%s_", group);
    const char *path = cv_arena_format(&file->arena, "obsp/%sdistances", prefix);
    cv_h5ad_locate(out, cv_distances_of(&out->dataset->results, index), path);
    cv_anndata_matrix(file, cv_h5ad_locate(out, index, path), &graphs->distances);
    wait_for(graphs);
    cv_merge_error(file->error, &graphs->error);
    path = cv_arena_format(&file->arena, "obsp/%sconnectivities", prefix);
    cv_anndata_matrix(file, cv_h5ad_derive(out, index, path), &graphs->connectivities);
    free_graphs(graphs);
    put_search_settings(out, index, key ? key : group, prefix);
}
