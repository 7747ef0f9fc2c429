#include "engine/chain/revise.h"

#include <stdlib.h>

#include "base/alignment.h"
#include "engine/chain/results.h"
#include "engine/plan/plan.h"

static bool has_stored_group(const cv_chain *chain, const char *group) {
    const cv_dataset *stored = chain->inputs[0].contents.stored;
    return stored && group && cv_has_group(&stored->results, group);
}

static void check_against_input(const cv_chain *chain, int position, const cv_stage *describer,
                                cv_error *error) {
    const cv_request *request = chain->request;
    const cv_call *call = &request->calls[position];
    const cv_past_call *writer = NULL;
    if (has_stored_group(chain, call->group)) {
        cv_history past = chain->history;
        past.count = chain->past_count;
        writer = cv_find_writer(&past, call->group);
        if (!request->replaces_groups &&
            !(writer && cv_is_dropped_before(request, writer->call.stage, 0, position)))
            cv_fail(error, CV_USAGE,
                    "%s already has /%s; give %s its own --name GROUP, or add --replace",
                    request->input.path, call->group, call->stage->name);
    }
    if (describer && cv_loses_results(call))
        cv_fail(error, CV_USAGE,
                "%s changes the rows that the results of %s in %s describe; run %s before %s",
                call->stage->name, describer->name, request->input.path, call->stage->name,
                describer->name);
}

int cv_plan_revisions(const cv_chain *chain, cv_error *error) {
    const cv_stage *describer = NULL; /* the first stage whose results describe the rows */
    int last = -1;
    for (int i = 0; i < chain->history.count; i++) {
        const cv_call *call = &chain->history.calls[i].call;
        const int position = i - chain->past_count;
        if (position >= 0) {
            cv_history before = chain->history;
            before.count = i;
            check_against_input(chain, position, describer, error);
            const bool may_replace =
                call->group ? has_stored_group(chain, call->group) ||
                                  cv_find_writer(&before, call->group) ||
                                  (describer && chain->request->replaces_groups)
                            : call->stage->describes_rows && chain->request->replaces_groups;
            if (may_replace || (cv_changes_rows(call) && (describer || cv_key_used_by(call))))
                last = position;
        }
        if (call->stage && cv_replaces_rows(call))
            describer = NULL;
        else if (!describer && call->stage && call->stage->describes_rows)
            describer = call->stage;
    }
    return last;
}

/* An annotation that stood in for the list goes with it. */
static void remove_array(cv_chain *chain, int position) {
    cv_arrays *results = &chain->dataset.results;
    cv_placed_annotations *added = &chain->dataset.annotations;
    cv_array *array = &results->items[position];
    const char *key = array->rank == 1 ? cv_key_of(array, &chain->dataset.arena) : NULL;
    int kept = 0;
    for (int i = 0; i < added->count; i++)
        if (key && !added->items[i].gives_way && strcmp(added->items[i].column.name, key) == 0 &&
            added->items[i].axis.labels == array->axes[0].labels)
            cv_annotation_free(&added->items[i].column);
        else
            added->items[kept++] = added->items[i];
    added->count = kept;
    cv_array_free(array);
    memmove(array, array + 1, (--results->count - position) * sizeof *array);
    for (int i = 0; i < chain->request->call_count; i++) {
        chain->stages[i].first_array -= chain->stages[i].first_array > position;
        chain->stages[i].end_array -= chain->stages[i].end_array > position;
    }
}

/* A list of kept columns moves out of the group, since the matrices may have to be made again. */
static bool set_list_aside(cv_chain *chain, int position, cv_array *array) {
    for (int i = 0; i < chain->past_count + position; i++) {
        cv_past_call *past = &chain->history.calls[i];
        if (!past->kept_columns || strcmp(past->kept_columns, array->path) != 0)
            continue;
        past->kept_columns = cv_replaced_list_path(past->call.group, i, &chain->dataset.arena);
        char *path = strdup(past->kept_columns);
        if (!path)
            cv_fail_allocating(&chain->backend->error);
        free(path ? array->path : NULL);
        array->path = path ? path : array->path;
        array->output = NULL;
        return true;
    }
    return false;
}

static void replace_group(cv_chain *chain, int position, const char *group) {
    cv_dataset *dataset = &chain->dataset;
    const cv_stage *stage = chain->request->calls[position].stage;
    if (!cv_has_group(&dataset->results, group))
        return;
    if (dataset->current_path && cv_is_in_group(dataset->current_path, group)) {
        if (position > chain->last_change)
            cv_fail(&chain->backend->error, CV_USAGE,
                    "/%s holds the current matrix; give %s its own --name GROUP", group,
                    stage->name);
        dataset->current_path = "matrix";
    }
    CV_NOTIFY(&chain->request->events, note,
              cv_arena_format(&dataset->arena, "%s: replaces the earlier /%s", stage->name, group));
    for (int i = dataset->results.count - 1; i >= 0; i--)
        if (cv_is_in_group(dataset->results.items[i].path, group) &&
            !set_list_aside(chain, position, &dataset->results.items[i]))
            remove_array(chain, i);
}

static const cv_stage *stage_of(const cv_array *array) {
    for (const cv_stage *const *stage = cv_stages; *stage && array->output; stage++)
        if (cv_find_output(*stage, array->output->name) == array->output)
            return *stage;
    return NULL;
}

static void cut_rows(cv_array *array, const int32_t *places, const cv_axis *rows, cv_error *error) {
    const size_t width = (array->rank > 1 ? array->shape[1] : 1) * cv_type_size(array->type);
    char *kept = places ? cv_host_alloc(rows->count, width, error) : NULL;
    if (kept) {
#pragma omp parallel for
        for (int64_t row = 0; row < rows->count; row++)
            memcpy(kept + row * width, (char *)array->data + places[row] * width, width);
        free(array->data);
        array->data = kept;
        array->shape[0] = rows->count;
    }
    if (!error->status)
        array->axes[0] = *rows;
}

/* Whether the array can stay once the step has changed the rows. If so, it follows them. */
static bool follow_rows(cv_chain *chain, const cv_stage_record *record, cv_array *array) {
    const cv_step *step = &record->step;
    const cv_stage *stage = stage_of(array);
    const bool describes_rows = stage && stage->describes_rows;
    cv_arena scratch = {.error = &chain->backend->error};
    const bool is_along_rows =
        array->rank > 0 && cv_align(&array->axes[0], &step->rows, &scratch).related;
    const cv_alignment kept = cv_align(&array->axes[0], &step->next_rows, &scratch);
    bool stays = true;
    if (cv_replaces_rows(&record->call))
        stays = !describes_rows && !(is_along_rows && cv_key_used_by(&record->call));
    else if (describes_rows && cv_relates_rows(stage))
        stays = is_along_rows && array->rank == 1;
    if (stays && describes_rows && is_along_rows && kept.complete && !array->row_offsets)
        cut_rows(array, kept.places, &step->next_rows, scratch.error);
    cv_arena_free(&scratch);
    return stays;
}

static void change_rows(cv_chain *chain, const cv_stage_record *record) {
    cv_arena *arena = &chain->dataset.arena;
    cv_arrays *results = &chain->dataset.results;
    const char *dropped = "";
    const char *latest = "";
    for (int i = 0; i < results->count && cv_ok(chain->backend);) {
        if (follow_rows(chain, record, &results->items[i])) {
            i++;
            continue;
        }
        const char *group = cv_group_of(&results->items[i], arena);
        if (strcmp(group, latest) != 0)
            dropped = cv_arena_format(arena, "%s%s/%s", dropped, *dropped ? ", " : "", group);
        latest = group;
        remove_array(chain, i);
    }
    if (*dropped)
        CV_NOTIFY(&chain->request->events, note,
                  cv_arena_format(arena, "%s: dropped what no longer fits the rows in %s",
                                  record->call.stage->name, dropped));
}

void cv_revise_results(cv_chain *chain, int position) {
    const cv_stage_record *record = &chain->stages[position];
    const cv_arrays *outputs = &record->step.outputs;
    if (position > chain->last_revision)
        return;
    if (cv_changes_rows(&record->call))
        change_rows(chain, record);
    for (int i = 0; i < outputs->count && (record->call.group || chain->request->replaces_groups);
         i++)
        replace_group(chain, position, cv_group_of(&outputs->items[i], &chain->dataset.arena));
    if (position == chain->last_revision)
        cv_write_waiting_arrays(chain);
}
