#include "engine/chain/resume.h"

#include "engine/chain/cache.h"
#include "engine/chain/results.h"

static cv_status check_conflicts(const cv_request *request, const cv_dataset *stored,
                                 const cv_history *history, cv_error *error) {
    const cv_stage *describer = NULL; /* the first past stage whose results describe the rows */
    for (int i = 0; i < history->count && !describer; i++)
        if (history->calls[i].call.stage && history->calls[i].call.stage->describes_rows)
            describer = history->calls[i].call.stage;
    for (int i = 0; i < request->call_count; i++) {
        const cv_call *call = &request->calls[i];
        if (call->group && cv_has_group(&stored->results, call->group))
            return cv_fail(error, CV_USAGE, "%s already has /%s; give %s its own --name GROUP",
                           request->input.path, call->group, call->stage->name);
        if (describer && cv_changes_rows(call))
            return cv_fail(error, CV_USAGE,
                           "%s changes the rows that the results of %s in %s describe; run %s "
                           "before %s",
                           call->stage->name, describer->name, request->input.path,
                           call->stage->name, describer->name);
    }
    return CV_OK;
}

static void replace_among(cv_axis *axes, int count, const cv_axis *old, const cv_axis *named) {
    for (int i = 0; i < count; i++)
        if (cv_same_axis(&axes[i], old))
            axes[i] = *named;
}

/* --row-names and --column-names rename an axis wherever the stored dataset has it. */
static void replace_axis(cv_dataset *stored, cv_axis old, const cv_axis *named) {
    replace_among(stored->current.axes, 2, &old, named);
    replace_among(&stored->features, 1, &old, named);
    for (int layer = 0; layer < CV_LAYER_COUNT; layer++)
        replace_among(stored->layers[layer].axes, 2, &old, named);
    for (int i = 0; i < stored->results.count; i++) {
        replace_among(stored->results.items[i].axes, 2, &old, named);
        replace_among(&stored->results.items[i].refers_to, 1, &old, named);
    }
}

static void take_dataset(cv_chain *chain, cv_dataset *stored) {
    const cv_read_options *options = &chain->request->input;
    cv_dataset *dataset = &chain->dataset;
    for (int side = 0; side < 2; side++)
        if (side ? options->column_names : options->row_names)
            replace_axis(stored, stored->current.axes[side], &dataset->current.axes[side]);
    dataset->current = stored->current;
    dataset->current_path = stored->current_path;
    dataset->features = stored->features;

    cv_save_input_features(chain, &stored->input_features);
    if (stored->layers[CV_PRE_PCA].matrix.rows > 0)
        cv_save_pre_pca(chain, &stored->layers[CV_PRE_PCA]);
    const int shift = chain->dataset.index_base - stored->index_base;
    for (int i = 0; i < stored->results.count; i++) {
        cv_array *array = &stored->results.items[i];
        const int64_t shifted = array->is_index && shift ? cv_array_length(array) : 0;
        for (int64_t k = 0; k < shifted; k++)
            ((int32_t *)array->data)[k] += shift;
        cv_save_array(chain, array, NULL);
    }
}

cv_status cv_resume(cv_chain *chain, cv_dataset *stored, cv_error *error) {
    const cv_history history = cv_read_history(stored->provenance, &chain->dataset.arena);
    if (error->status || check_conflicts(chain->request, stored, &history, error) ||
        cv_load_cache(chain, &history, error))
        return error->status;
    take_dataset(chain, stored);
    return error->status;
}
