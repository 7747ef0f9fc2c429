#include "engine/chain/results.h"

#include <stdlib.h>

#include "device/transfer.h"

void cv_save_array(cv_chain *chain, cv_array *array, XXH3_state_t *checksum) {
    cv_array *listed = cv_arrays_add(&chain->dataset.results, chain->dataset.arena.error);
    if (!listed) {
        cv_array_free(array);
        return;
    }
    *listed = *array;
    if (!chain->kept.results)
        cv_array_point_at(listed, &(cv_matrix){0});
    cv_queue_job(chain->writer,
                 (cv_write_job){CV_WRITE_ARRAY, .array = *array, .checksum = checksum,
                                .frees_values = !chain->kept.results});
    *array = (cv_array){0};
}

void cv_save_input_features(cv_chain *chain, cv_names *ids) {
    if (!ids->count)
        return;
    chain->dataset.input_features = *ids;
    *ids = (cv_names){0};
    cv_queue_job(chain->writer, (cv_write_job){CV_WRITE_NAMES, .path = "input_features",
                                               .names = &chain->dataset.input_features});
}

static void free_matrix(void *matrix) {
    cv_matrix_free(matrix);
}

const cv_matrix *cv_hold_matrix(cv_chain *chain, cv_matrix *matrix) {
    cv_matrix *held = cv_arena_object(&chain->dataset.arena, sizeof *held, free_matrix);
    if (!held) {
        cv_matrix_free(matrix);
        return NULL;
    }
    *held = *matrix;
    *matrix = (cv_matrix){0};
    return held;
}

/* The current matrix on the host. It is the chain's `host_copy` if there is one or `keep` is set,
 * and else the caller's to free. */
static cv_labelled_matrix fetch_current(cv_chain *chain, bool keep) {
    cv_labelled_matrix host = chain->dataset.current;
    host.matrix = (cv_matrix){0};
    if (!chain->host_copy && !cv_matrix_download(chain->backend, &chain->matrix, &host.matrix) &&
        keep)
        chain->host_copy = cv_hold_matrix(chain, &host.matrix);
    if (chain->host_copy)
        host.matrix = *chain->host_copy;
    return host;
}

static void write_matrix(cv_chain *chain, const char *path, const cv_labelled_matrix *matrix,
                         bool is_held) {
    if (matrix->matrix.rows > 0)
        cv_queue_job(chain->writer, (cv_write_job){CV_WRITE_MATRIX, .path = path, .matrix = *matrix,
                                                   .frees_values = !is_held});
}

void cv_save_pre_pca(cv_chain *chain, cv_labelled_matrix *stored) {
    const bool keep = chain->kept.pre_pca;
    chain->has_saved_pre_pca = true;
    if (!stored && !keep && chain->file_count == 0)
        return;
    const cv_labelled_matrix pre_pca = stored ? *stored : fetch_current(chain, keep);
    if (stored && keep && !cv_hold_matrix(chain, &stored->matrix))
        return;
    if (stored)
        stored->matrix = (cv_matrix){0};
    if (keep)
        chain->dataset.layers[CV_PRE_PCA] = pre_pca;
    write_matrix(chain, "pre_pca", &pre_pca, keep || (!stored && chain->host_copy));
}

bool cv_keeps_input(const cv_chain *chain) {
    for (int i = 0; i < chain->request->call_count && chain->kept.layers; i++)
        if (cv_alters_matrix(chain->request->calls[i].stage))
            return chain->request->calls[i].stage->saves_input;
    return chain->kept.layers;
}

void cv_save_layers(cv_chain *chain, const cv_stage *stage) {
    cv_labelled_matrix *layers = chain->dataset.layers;
    /* Counts come before expression, so both are settled once expression is. */
    if (chain->kept.layers && !layers[CV_EXPRESSION].matrix.rows)
        for (cv_layer layer = CV_COUNTS; layer <= CV_EXPRESSION; layer++)
            if (cv_saves_layer(stage, layer) && !layers[layer].matrix.rows)
                layers[layer] = fetch_current(chain, true);
    if (cv_saves_layer(stage, CV_PRE_PCA) && chain->request->keep_matrix &&
        !chain->has_saved_pre_pca)
        cv_save_pre_pca(chain, NULL);
}

/* If no stage saved the expression, the last matrix stands for it. A layer is also given up once
 * a stage has put other entries in the place of its own, as a transpose does. */
static void settle_layers(cv_chain *chain, bool is_among_results) {
    cv_labelled_matrix *layers = chain->dataset.layers;
    cv_labelled_matrix *expression = &layers[CV_EXPRESSION];
    if (!expression->matrix.rows ||
        expression->axes[0].labels != chain->dataset.current.axes[0].labels)
        *expression = is_among_results ? layers[CV_PRE_PCA] : fetch_current(chain, true);
    for (int side = 0; side < 2; side++)
        if (layers[CV_COUNTS].axes[side].labels != expression->axes[side].labels)
            layers[CV_COUNTS] = (cv_labelled_matrix){0};
}

void cv_save_last_matrix(cv_chain *chain) {
    cv_dataset *dataset = &chain->dataset;
    const bool is_own_dataset =
        dataset->current_path && strcmp(dataset->current_path, "matrix") == 0;
    cv_queue_job(chain->writer,
                 (cv_write_job){CV_WRITE_SIDES,
                                .matrix.axes = {dataset->current.axes[0], dataset->features}});
    if (chain->kept.layers && !cv_lacks_matrix(&chain->inputs[0].contents))
        settle_layers(chain, dataset->current_path && !is_own_dataset);
    /* A matrix that went through the row sink is in the result files already, and not resident. */
    const bool is_unwritten = chain->file_count > 0 && chain->matrix.rows > 0;
    const bool keep = cv_keeps_last_matrix(chain);
    if (!is_own_dataset || (!keep && !is_unwritten))
        return;
    const cv_labelled_matrix last = fetch_current(chain, keep);
    if (keep)
        dataset->current = last;
    if (is_unwritten)
        write_matrix(chain, "matrix", &last, chain->host_copy);
}

/* The first selection is the last moment at which the ids of all columns are known. */
static void save_all_ids(cv_chain *chain, const cv_axis *columns, cv_error *error) {
    if (!columns->labels || cv_axis_is_selected(columns) || !cv_axis_id(columns, 0) ||
        chain->dataset.input_features.count)
        return;
    cv_name_list ids = {0};
    for (int64_t i = 0; i < columns->count && !error->status; i++)
        cv_append_name(&ids, cv_axis_id(columns, i), strlen(cv_axis_id(columns, i)), error);
    cv_save_input_features(chain, &ids.names);
    cv_names_free(&ids.names);
}

/* A stage with a group lists its kept columns there. The others' lists are numbered. */
static void save_numbered_list(cv_chain *chain, const cv_axis *kept, cv_error *error) {
    const cv_arrays *results = &chain->dataset.results;
    int number = 1;
    for (int i = 0; i < results->count; i++)
        number += cv_is_in_group(results->items[i].path, CV_FEATURE_SELECTIONS);
    cv_array list = cv_as_indices(cv_list_of(*kept));
    int32_t *origins = list.data = cv_host_alloc(kept->count, sizeof *origins, error);
    if (!origins || asprintf(&list.path, CV_FEATURE_SELECTIONS "/%d", number) < 0) {
        free(origins);
        cv_fail_allocating(error);
        return;
    }
    for (int64_t i = 0; i < kept->count; i++)
        origins[i] = (int32_t)cv_axis_origin(kept, i) + chain->dataset.index_base;
    cv_save_array(chain, &list, NULL);
}

void cv_save_kept_columns(cv_chain *chain, const cv_step *step) {
    const int32_t *subset = step->next_columns.subset;
    if (!subset || subset == step->columns.subset || subset == step->rows.subset)
        return;
    save_all_ids(chain, &step->columns, &chain->backend->error);
    if (!step->group)
        save_numbered_list(chain, &step->next_columns, &chain->backend->error);
}
