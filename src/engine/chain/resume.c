#include "engine/chain/resume.h"

#include "engine/chain/cache.h"
#include "engine/chain/results.h"

cv_status cv_trace_chain(cv_chain *chain, const cv_input *input, cv_error *error) {
    const cv_request *request = chain->request;
    cv_error refusal = {0};
    cv_arena *arena = &chain->dataset.arena;
    cv_history *history = &chain->history;
    *history = cv_read_history(input->stored ? input->stored->provenance : NULL, arena);
    cv_past_call *calls =
        cv_arena_alloc(arena, history->count + request->call_count, sizeof *calls);
    if (!calls)
        return error->status;
    chain->past_count = history->count;
    for (int i = 0; i < chain->past_count; i++)
        calls[i] = history->calls[i];
    history->calls = calls;
    for (const cv_call *call = request->calls; call < request->calls + request->call_count; call++)
        calls[history->count++] = (cv_past_call){*call, .name = call->stage->name};
    arena->error = &refusal;
    chain->lineage = chain->past_count > 0
                         ? cv_read_lineage(history, arena)
                         : cv_trace_lineage(history, input->dataset, &input->other_datasets, arena);
    arena->error = error;
    if (refusal.status)
        cv_fail(error, refusal.status, "%s: %s", cv_subject_of(request), refusal.message);
    return error->status;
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
    replace_among(&stored->genes, 1, &old, named);
    for (int i = 0; i < stored->annotations.count; i++)
        replace_among(&stored->annotations.items[i].axis, 1, &old, named);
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
    for (int side = 0; side < 2; side++) {
        if (!(side ? options->column_names : options->row_names))
            continue;
        /* The new labels have copies of the annotations and lists, which would show twice. */
        cv_input *input = &chain->inputs[0].contents;
        cv_labels *labels = side ? &input->columns : &input->rows;
        while (labels->annotation_count > 0)
            cv_annotation_free(&labels->annotations[--labels->annotation_count]);
        replace_axis(stored, stored->current.axes[side], &dataset->current.axes[side]);
    }
    dataset->current = stored->current;
    dataset->current_path = stored->current_path;
    dataset->features = stored->features;
    dataset->genes = stored->genes.count ? stored->genes : stored->features;
    dataset->annotations = stored->annotations;
    stored->annotations = (cv_placed_annotations){0};

    const int shift = chain->dataset.index_base - stored->index_base;
    for (int i = 0; i < stored->results.count; i++) {
        cv_array *array = &stored->results.items[i];
        array->is_renumbered = array->is_index && shift;
        const int64_t shifted = array->is_renumbered ? cv_array_length(array) : 0;
        for (int64_t k = 0; k < shifted; k++)
            ((int32_t *)array->data)[k] += shift;
        cv_save_array(chain, array, NULL);
    }
}

cv_status cv_resume(cv_chain *chain, cv_dataset *stored, cv_error *error) {
    if (!cv_load_cache(chain, error))
        take_dataset(chain, stored);
    return error->status;
}

/* The matrix that went into scores belongs with them, so it goes when they are replaced. */
static bool replaces_scores(const cv_chain *chain) {
    const cv_request *request = chain->request;
    for (int i = 0; i < request->call_count; i++)
        if (cv_saves_layer(request->calls[i].stage, CV_PRE_PCA) &&
            cv_has_group(&chain->dataset.results, request->calls[i].group))
            return true;
    return false;
}

void cv_save_stored_parts(cv_chain *chain, cv_dataset *stored) {
    cv_save_input_features(chain, &stored->input_features, &stored->input_symbols);
    if (stored->layers[CV_PRE_PCA].matrix.rows > 0 && !replaces_scores(chain))
        cv_save_pre_pca(chain, &stored->layers[CV_PRE_PCA]);
}
