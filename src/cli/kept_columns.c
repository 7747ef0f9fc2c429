/* What a result records so that predict can choose the same columns of another file by name. */
#include "base/names.h"
#include "cli/calls.h"
#include "cli/chain.h"
#include "cli/process.h"

static bool picks_columns(const cv_step *step) {
    for (int i = 0; i < step->pick_count; i++)
        if (step->picks[i] == step->next_columns.subset)
            return true;
    return false;
}

/* The first selection is the last moment at which all columns are there. */
static void note_input_features(running_chain *chain, const cv_axis *columns) {
    const cv_carried *carried = chain->record.inputs[0].contents.carried;
    if (!columns->labels || cv_axis_is_selected(columns) || !cv_axis_id(columns, 0) ||
        chain->input_features.count || (carried && carried->input_features.count))
        return;
    cv_name_list ids = {0};
    cv_error *error = &chain->backend->error;
    for (int64_t i = 0; i < columns->count && !error->status; i++)
        cv_append_name(&ids, cv_axis_id(columns, i), strlen(cv_axis_id(columns, i)), error);
    chain->input_features = ids.names;
    add_job(chain->writer,
            (write_job){JOB_NAMES, .path = "input_features", .names = &chain->input_features});
}

static void note_selection(running_chain *chain, const cv_axis *kept) {
    int number = 1;
    for (int i = 0; i < chain->outcome.array_count; i++)
        number += is_in_group(chain->arrays[i].path, CV_FEATURE_SELECTIONS,
                              strlen(CV_FEATURE_SELECTIONS));
    int32_t *origins = cv_host_alloc(kept->count, sizeof *origins, &chain->backend->error);
    if (!origins)
        return;
    for (int64_t i = 0; i < kept->count; i++)
        origins[i] = (int32_t)cv_axis_origin(kept, i) + chain->outcome.index_base;
    harvest_array(chain,
                  &(cv_array){.path = format_text(CV_FEATURE_SELECTIONS "/%d", number),
                              .type = CV_INT32,
                              .rank = 1,
                              .shape = {kept->count},
                              .is_index = true,
                              .data = origins,
                              .axes = {*kept}},
                  NULL);
}

void note_kept_columns(running_chain *chain, const stage_record *stage) {
    if (!picks_columns(&stage->step))
        return;
    note_input_features(chain, &stage->step.columns);
    if (!stage->call->group)
        note_selection(chain, &stage->step.next_columns);
}
