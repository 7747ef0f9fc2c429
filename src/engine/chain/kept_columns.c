#include "engine/chain/kept_columns.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/labels.h"
#include "engine/chain/results.h"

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
