/* What a result file as INPUT hands on to the next result. */
#include "cli/calls.h"
#include "cli/chain.h"
#include "cli/commands.h"
#include "cli/process.h"

static bool has_group(const cv_carried *carried, const char *group) {
    for (int i = 0; i < carried->array_count; i++)
        if (is_in_group(carried->arrays[i].path, group, strlen(group)))
            return true;
    return false;
}

/* A stage of this run, or of those that it carried on from, whose results describe the rows. */
static const cv_stage *find_row_describer(const json_t *run) {
    if (!run)
        return NULL;
    const json_t *stages = json_object_get(run, "stages");
    for (size_t i = 0; i < json_array_size(stages); i++) {
        const char *name = json_string_value(json_object_get(json_array_get(stages, i), "stage"));
        const cv_stage *stage = name ? find_stage(name) : NULL;
        if (stage && stage->describes_rows)
            return stage;
    }
    return find_row_describer(
        json_object_get(json_array_get(json_object_get(run, "inputs"), 0), "provenance"));
}

cv_status check_carried(const running_chain *chain, cv_error *error) {
    const cli_request *request = chain->record.request;
    const cv_carried *carried = chain->record.inputs[0].contents.carried;
    if (!carried)
        return CV_OK;
    json_t *run = json_loads(carried->provenance, 0, NULL);
    const cv_stage *describer = find_row_describer(run);
    json_decref(run);
    for (int i = 0; i < request->call_count; i++) {
        const stage_call *call = &request->calls[i];
        if (call->group && has_group(carried, call->group))
            return cv_fail(error, CV_USAGE, "%s already has /%s; give %s its own --name GROUP",
                           request->input.path, call->group, call->stage->name);
        if (describer && changes_rows(call))
            return cv_fail(error, CV_USAGE,
                           "%s changes the rows that the results of %s in %s describe; run %s "
                           "before %s",
                           call->stage->name, describer->name, request->input.path,
                           call->stage->name, describer->name);
    }
    return CV_OK;
}

static void swap_if_same(cv_axis *axes, int count, const cv_axis *old, const cv_axis *named) {
    for (int i = 0; i < count; i++)
        if (cv_same_axis(&axes[i], old))
            axes[i] = *named;
}

static void replace_axis(running_chain *chain, cv_carried *carried, cv_axis old, cv_axis named) {
    swap_if_same(chain->axes, 2, &old, &named);
    swap_if_same(&chain->features, 1, &old, &named);
    swap_if_same(carried->pre_pca_axes, 2, &old, &named);
    for (int i = 0; i < carried->array_count; i++) {
        swap_if_same(carried->arrays[i].axes, 2, &old, &named);
        swap_if_same(&carried->arrays[i].refers_to, 1, &old, &named);
    }
}

static void carry_axes(running_chain *chain, const cv_input *input) {
    const cv_read_options *options = &chain->record.request->input;
    cv_carried *carried = input->carried;
    const cv_axis named[2] = {chain->axes[0], chain->axes[1]};
    const bool is_renamed[2] = {options->row_names, options->column_names};
    memcpy(chain->axes, carried->matrix_axes, sizeof chain->axes);
    chain->features = carried->feature_axis;
    for (int side = 0; side < 2; side++)
        if (is_renamed[side])
            replace_axis(chain, carried, chain->axes[side], named[side]);
}

void carry_forward(running_chain *chain) {
    const cv_input *input = &chain->record.inputs[0].contents;
    cv_carried *carried = input->carried;
    if (!carried)
        return;
    carry_axes(chain, input);
    if (carried->matrix_path)
        chain->matrix_path = format_text("%s", carried->matrix_path);
    add_job(chain->writer,
            (write_job){JOB_NAMES, .path = "input_features", .names = &carried->input_features});
    if (carried->pre_pca.rows > 0) {
        harvest_pre_pca(
            chain, &(cv_labelled_matrix){carried->pre_pca,
                                         {carried->pre_pca_axes[0], carried->pre_pca_axes[1]}});
        carried->pre_pca = (cv_matrix){0};
    }
    const int shift = chain->record.request->index_base - carried->index_base;
    for (int i = 0; i < carried->array_count; i++) {
        cv_array *array = &carried->arrays[i];
        const int64_t shifted = array->is_index && shift ? cv_array_length(array) : 0;
        for (int64_t k = 0; k < shifted; k++)
            ((int32_t *)array->data)[k] += shift;
        harvest_array(chain, array, NULL);
    }
}
