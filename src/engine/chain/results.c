#include "engine/chain/results.h"

#include <stdlib.h>

#include "engine/chain/held.h"

/* A list is an annotation too, and a table may be a later stage's matrix. */
static bool stays_in_memory(const cv_chain *chain, const cv_array *array) {
    bool stays = chain->kept.results || array->rank == 1;
    for (int i = 0; i < chain->request->call_count; i++)
        stays |= chain->request->calls[i].use &&
                 cv_is_in_group(array->path, chain->request->calls[i].use);
    return stays;
}

static void write_array(cv_chain *chain, cv_array *array, XXH3_state_t *checksum) {
    const bool stays = stays_in_memory(chain, array);
    cv_queue_job(chain->writer, (cv_write_job){CV_WRITE_ARRAY, .array = *array,
                                               .checksum = checksum, .frees_values = !stays});
    if (!stays)
        cv_array_point_at(array, &(cv_matrix){0});
}

/* A new list takes the name of an annotation, which becomes NAME_input as an input's own would. */
static void make_way_for(cv_chain *chain, const cv_array *list) {
    cv_dataset *dataset = &chain->dataset;
    const bool is_mask = cv_is_kind(list, CV_KEPT_COLUMNS) && list->output->anndata_key;
    const char *key = is_mask ? list->output->anndata_key : cv_key_of(list, &dataset->arena);
    for (int i = 0; i < dataset->annotations.count; i++) {
        cv_placed_annotation *added = &dataset->annotations.items[i];
        added->gives_way |=
            added->axis.labels == list->axes[0].labels && strcmp(added->column.name, key) == 0;
    }
}

void cv_save_array(cv_chain *chain, cv_array *array, XXH3_state_t *checksum) {
    if (checksum && array->rank == 1)
        make_way_for(chain, array);
    cv_array *listed = cv_arrays_add(&chain->dataset.results, chain->dataset.arena.error);
    if (!listed) {
        cv_array_free(array);
        return;
    }
    *listed = *array;
    *array = (cv_array){0};
    if (!chain->holds_back_results)
        write_array(chain, listed, checksum);
    else if (checksum)
        cv_add_to_checksum(checksum, listed);
}

void cv_write_waiting_arrays(cv_chain *chain) {
    chain->holds_back_results = false;
    for (int i = 0; i < chain->dataset.results.count; i++)
        write_array(chain, &chain->dataset.results.items[i], NULL);
}

static void save_names(cv_chain *chain, const char *path, cv_names *names, cv_names *kept) {
    if (!names->count)
        return;
    *kept = *names;
    *names = (cv_names){0};
    cv_queue_job(chain->writer, (cv_write_job){CV_WRITE_NAMES, .path = path, .names = kept});
}

void cv_save_input_features(cv_chain *chain, cv_names *ids, cv_names *symbols) {
    save_names(chain, "input_features", ids, &chain->dataset.input_features);
    save_names(chain, "input_feature_symbols", symbols, &chain->dataset.input_symbols);
}

/* Blocks come from the back end, which belongs to this thread. */
static void write_matrix(cv_chain *chain, const char *path, const cv_labelled_matrix *matrix,
                         bool frees_values) {
    const cv_write_job job = {CV_WRITE_MATRIX, .path = path, .matrix = *matrix,
                              .frees_values = frees_values};
    if (matrix->matrix.rows > 0 && (chain->file_count > 0 || frees_values))
        (matrix->source ? cv_do_job_now : cv_queue_job)(chain->writer, job);
}

void cv_save_pre_pca(cv_chain *chain, cv_labelled_matrix *stored) {
    const bool keep = chain->kept.pre_pca;
    chain->has_saved_pre_pca = true;
    if (!stored && !keep && chain->file_count == 0)
        return;
    const cv_labelled_matrix pre_pca =
        stored ? *stored : cv_lend_current(chain, keep ? CV_NEEDED_TO_END : CV_NOT_NEEDED);
    if (stored && keep && !cv_hold_matrix(chain, &stored->matrix))
        return;
    if (stored)
        stored->matrix = (cv_matrix){0};
    if (keep)
        chain->dataset.layers[CV_PRE_PCA] = pre_pca;
    write_matrix(chain, "pre_pca", &pre_pca, stored && !keep);
}

void cv_save_last_matrix(cv_chain *chain) {
    cv_dataset *dataset = &chain->dataset;
    const bool is_own_dataset =
        dataset->current_path && strcmp(dataset->current_path, "matrix") == 0;
    cv_queue_job(chain->writer,
                 (cv_write_job){CV_WRITE_SIDES,
                                .matrix.axes = {dataset->current.axes[0], dataset->features}});
    /* A matrix that went through the row sink is in the result files already, and not resident. */
    const bool is_unwritten = chain->file_count > 0 && chain->matrix.rows > 0;
    const bool keep = cv_keeps_last_matrix(chain);
    if (!is_own_dataset || (!keep && !is_unwritten))
        return;
    const cv_labelled_matrix last = cv_lend_current(chain, keep ? CV_NEEDED_TO_END : CV_NOT_NEEDED);
    if (keep)
        dataset->current = last;
    if (is_unwritten)
        write_matrix(chain, "matrix", &last, false);
}

/* The first selection is the last moment at which the ids of all columns are known. */
static void save_all_ids(cv_chain *chain, const cv_axis *columns, cv_error *error) {
    if (!columns->labels || cv_axis_is_selected(columns) || !cv_axis_id(columns, 0) ||
        chain->dataset.input_features.count)
        return;
    cv_name_list ids = {0};
    cv_name_list symbols = {0};
    const bool has_symbols = columns->labels->ids.count || columns->labels->symbols.count;
    for (int64_t i = 0; i < columns->count && !error->status; i++) {
        const char *symbol = has_symbols ? cv_axis_symbol(columns, i) : NULL;
        cv_append_name(&ids, cv_axis_id(columns, i), strlen(cv_axis_id(columns, i)), error);
        if (symbol)
            cv_append_name(&symbols, symbol, strlen(symbol), error);
    }
    cv_save_input_features(chain, &ids.names, &symbols.names);
    cv_names_free(&symbols.names);
    cv_names_free(&ids.names);
}

/* A stage with a group lists its kept columns there. The others' lists are numbered. */
static void save_numbered_list(cv_chain *chain, const cv_axis *kept, cv_past_call *call,
                               cv_error *error) {
    int number = 1;
    for (const cv_past_call *past = chain->history.calls; past < call; past++)
        number += past->kept_columns && !past->call.group;
    cv_array list = cv_as_indices(cv_list_of(*kept));
    int32_t *origins = list.data = cv_list_origins(kept, chain->dataset.index_base, error);
    if (!origins || asprintf(&list.path, CV_FEATURE_SELECTIONS "/%d", number) < 0) {
        free(origins);
        cv_fail_allocating(error);
        return;
    }
    call->kept_columns = cv_arena_format(&chain->dataset.arena, "%s", list.path);
    cv_save_array(chain, &list, NULL);
}

void cv_save_kept_columns(cv_chain *chain, int position) {
    const cv_step *step = &chain->stages[position].step;
    cv_past_call *call = &chain->history.calls[chain->past_count + position];
    const int32_t *subset = step->next_columns.subset;
    if (!subset || subset == step->columns.subset || subset == step->rows.subset)
        return;
    save_all_ids(chain, &step->columns, &chain->backend->error);
    const cv_output *list = cv_output_of_kind(step->stage, CV_KEPT_COLUMNS);
    if (list)
        call->kept_columns =
            cv_arena_format(&chain->dataset.arena, "%s/%s", step->group, list->name);
    else if (!step->group)
        save_numbered_list(chain, &step->next_columns, call, &chain->backend->error);
}
