/* The stages behind a dataset, read from its provenance. A run's provenance holds those of the
 * results that it read, so the history goes back through every earlier command. */
#pragma once

#include "methods/stage/stage.h"

typedef struct {
    cv_call call; /* its stage is NULL if this version has none of that name */
    const char *name;
    json_t *parameters;
    const json_t *details;
    const json_t *seed;
    const json_t *run;        /* the provenance of its command */
    const char *kept_columns; /* the path of its list of those among the results, or NULL */
} cv_past_call;

typedef struct {
    json_t *provenance;
    cv_past_call *calls; /* in the order that they ran */
    int count;
    const json_t *first_input; /* the entry of the first command's INPUT */
} cv_history;

/* It lasts as long as the arena. It is empty for NULL, and a text that is not JSON is a failure. */
cv_history cv_read_history(const char *provenance, cv_arena *arena);

/* Where the list of columns that the call at `position` kept goes once its group is replaced. */
const char *cv_replaced_list_path(const char *group, int position, cv_arena *arena);

/* Whether a past call changed the matrix and has no group of results to show for it. */
static inline bool cv_only_alters_matrix(const cv_call *call) {
    return !call->group && (!call->stage || cv_alters_matrix(call->stage));
}

/* Whether a call from `first` to before `end` made other rows, or may have, being unknown. */
static inline bool cv_rows_were_replaced(const cv_history *history, int first, int end) {
    for (int i = first; i < end; i++)
        if (!history->calls[i].call.stage || cv_replaces_rows(&history->calls[i].call))
            return true;
    return false;
}

/* The provenance of the result that a run read as its input number `position`, or NULL. */
const json_t *cv_run_behind(const json_t *run, size_t position);

/* A field of a provenance, to be shown: as text ("?" if it is none), or as an amount of memory. */
static inline const char *cv_recorded_text(const json_t *record, const char *key) {
    return json_is_string(json_object_get(record, key)) ? cv_text_at(record, key) : "?";
}

static inline cv_amount_text cv_recorded_size(const json_t *record, const char *key) {
    return cv_binary_amount(json_integer_value(json_object_get(record, key)));
}

/* The latest call that wrote this group, or NULL. */
const cv_past_call *cv_find_writer(const cv_history *history, const char *group);

/* The stage whose results a group holds, or NULL: its writer, else the stage of a model that
 * predict replayed into it, else the stage of that name. */
const cv_stage *cv_stage_of_group(const cv_history *history, const char *group);

/* Sets the `output` of each of the dataset's results, from its provenance. */
void cv_describe_results(cv_dataset *dataset);
