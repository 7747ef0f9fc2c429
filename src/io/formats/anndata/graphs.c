/* Searches and graphs in an AnnData file, and the settings of what was made from them. */
#include <inttypes.h>

#include "io/formats/anndata/alignment.h"
#include "io/formats/anndata/h5ad.h"
#include "methods/shared/graph/connectivities.h"

bool cv_h5ad_is_self_search(cv_h5ad *out, const cv_array *index) {
    if (!index || !cv_distances_of(out->outcome, index))
        return false;
    const cv_axis *rows = &out->frames[OBS].axis;
    const cv_alignment queries = cv_align(&out->file, &index->axes[0], rows);
    const cv_alignment targets = cv_align(&out->file, &index->refers_to, rows);
    return queries.related && !queries.places && targets.related && !targets.places;
}

static void put_search_settings(cv_h5ad *out, const cv_array *index, const char *key,
                                const char *prefix) {
    cv_anndata *file = &out->file;
    const char *settings = cv_h5ad_free_path(out, "uns", key);
    cv_anndata_group(file, settings, "dict");
    cv_anndata_text(file, settings, "connectivities_key",
                    cv_anndata_format(file, "%sconnectivities", prefix));
    cv_anndata_text(file, settings, "distances_key",
                    cv_anndata_format(file, "%sdistances", prefix));
    const char *params = cv_anndata_format(file, "%s/params", settings);
    const char *metric = json_string_value(
        json_object_get(cv_history_parameters(&out->history, cv_h5ad_group(out, index)), "metric"));
    const char *searched = "X";
    for (const cv_array *array = out->outcome->arrays; array < index; array++)
        if (array->rank == 2 && !array->row_offsets && cv_has_leaf(array, "x"))
            searched = cv_h5ad_key(out, array);
    cv_anndata_group(file, params, "dict");
    cv_anndata_text(file, params, "method", "umap");
    cv_anndata_text(file, params, "metric", metric ? metric : "euclidean");
    if (!cv_history_changed_scores(&out->history, cv_h5ad_group(out, index)))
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
        .values = cv_distances_of(out->outcome, index)->data,
        .row_offsets = cv_anndata_scratch(file, rows + 1, sizeof(int64_t)),
        .column_indices = cv_anndata_scratch(file, stored, sizeof(int32_t)),
    };
    if (!distances.row_offsets || !distances.column_indices)
        return;
    for (int64_t row = 0; row <= rows; row++)
        distances.row_offsets[row] = row * index->shape[1];
    for (int64_t i = 0; i < stored; i++) {
        const int64_t row = ((const int32_t *)index->data)[i] - (int64_t)out->outcome->index_base;
        if (row < 0 || row >= rows) {
            cv_fail(file->error, CV_BAD_INPUT,
                    "%s: %s points outside its %" PRId64 " rows; run the search again",
                    file->store.hdf5.name, index->path, rows);
            return;
        }
        distances.column_indices[i] = (int32_t)row;
    }
    const char *group = cv_h5ad_group(out, index);
    const bool renamed = strcmp(group, "knn") != 0;
    const char *prefix = renamed ? cv_anndata_format(file, "%s_", group) : "";
    cv_matrix graph;
    cv_connectivities(&distances, &graph, file->error);
    cv_anndata_matrix(file, cv_anndata_format(file, "obsp/%sdistances", prefix), &distances);
    cv_anndata_matrix(file, cv_anndata_format(file, "obsp/%sconnectivities", prefix), &graph);
    cv_matrix_free(&graph);
    put_search_settings(out, index, renamed ? group : "neighbors", prefix);
}

static void put_parameter(cv_anndata *file, const char *params, const char *key,
                          const json_t *value) {
    const double number = json_number_value(value);
    if (json_is_string(value))
        cv_anndata_text(file, params, key, json_string_value(value));
    else if (json_is_integer(value))
        cv_anndata_integer(file, params, key, json_integer_value(value));
    else if (json_is_real(value))
        cv_anndata_array(file, cv_anndata_format(file, "%s/%s", params, key), H5T_NATIVE_DOUBLE, 0,
                         NULL, &number);
}

static void put_parameters(cv_h5ad *out, const char *group) {
    cv_anndata *file = &out->file;
    const char *params = cv_h5ad_free_path(out, cv_h5ad_uns(out, group), "params");
    cv_anndata_group(file, params, "dict");
    json_t *parameters = cv_history_parameters(&out->history, group);
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach(parameters, key, value) {
        put_parameter(file, params, strcmp(key, "iterations") == 0 ? "n_iterations" : key, value);
    }
    put_parameter(file, params, "random_state", cv_history_seed(&out->history, group));
}

/* scanpy's own diffusion map starts with the trivial component, yet pl.diffmap draws the first two
 * columns, and tl.dpt needs only that values and columns pair up. So none is put in front. */
static void put_eigenvalues(cv_h5ad *out, const cv_array *eigenvalues) {
    const char *key = cv_anndata_format(&out->file, "%s_evals", cv_h5ad_group(out, eigenvalues));
    cv_anndata_array(&out->file, cv_h5ad_free_path(out, "uns", key), H5T_NATIVE_DOUBLE, 1,
                     eigenvalues->shape, eigenvalues->data);
}

void cv_h5ad_put_extras(cv_h5ad *out, const cv_array *array) {
    if (array->row_offsets) {
        const cv_matrix graph = cv_array_matrix(array);
        cv_anndata_matrix(&out->file, cv_h5ad_free_path(out, "obsp", array->path), &graph);
    }
    if (array->row_offsets || cv_has_leaf(array, "membership") || cv_has_leaf(array, "coordinates"))
        put_parameters(out, cv_h5ad_group(out, array));
    else if (cv_has_leaf(array, "eigenvalues") && array->type == CV_FLOAT64 && array->rank == 1)
        put_eigenvalues(out, array);
}
