/* What the stages found of each sample: their checks of its rows, and how well the samples mix. */
#include "methods/stage/lineage.h"
#include "methods/stage/summary.h"
#include "report/chart_data.h"
#include "report/methods.h"

/* How many of each group's rows the result still has; null if its annotations no longer tell. */
static json_t *count_kept(cv_contents *contents, const char *by, const cv_axis *groups) {
    if (!*by)
        return cv_json_counts(&contents->rows, 1);
    const int64_t *kept = cv_count_groups(contents, by, groups);
    return kept && !kept[groups->count] ? cv_json_counts(kept, groups->count) : json_null();
}

/* Each histogram is the number of its first bin that has rows, and then the counts up to its last.
 */
static json_t *list_histograms(const cv_array *table) {
    json_t *histograms = json_array();
    const int64_t bins = table->shape[1];
    for (int64_t start = 0; start < table->shape[0] * bins; start += bins) {
        int64_t first = 0;
        int64_t end = bins;
        while (end > 0 && cv_number_in(table, start + end - 1) == 0)
            end--;
        while (first < end && cv_number_in(table, start + first) == 0)
            first++;
        json_t *list = json_pack("[I]", (json_int_t)first);
        for (; first < end; first++)
            json_array_append_new(list, cv_json_number(cv_number_in(table, start + first)));
        json_array_append_new(histograms, list);
    }
    return histograms;
}

static bool drops_columns(const cv_past_call *past) {
    const cv_stage *stage = past->call.stage;
    return past->kept_columns && !(stage->keeps_columns && stage->keeps_columns(past->call.values));
}

/* Whether `matrix` was made from `ancestor` by nothing but dropping rows. */
static bool has_rows_of(const cv_lineage *lineage, cv_matrix_ref matrix, cv_matrix_ref ancestor) {
    if (!cv_is_only_selected(lineage, matrix, ancestor))
        return false;
    for (; !cv_same_matrix(matrix, ancestor); matrix = lineage->links[matrix.after].input)
        if (drops_columns(&lineage->history->calls[matrix.after]))
            return false;
    return true;
}

/* The tightest limits that any call put on this measure of the values that `check` saw. */
static cv_limits find_limits(const cv_history *history, const cv_past_call *check,
                             const char *title) {
    cv_arena arena = {.error = &(cv_error){0}};
    const cv_lineage lineage = cv_read_lineage(history, &arena);
    cv_limits tightest = {NAN, NAN};
    for (int i = 0; i < history->count && !arena.error->status; i++) {
        const cv_call *call = &history->calls[i].call;
        const cv_matrix_ref limited = lineage.links[i].input;
        const cv_matrix_ref checked = lineage.links[check - history->calls].input;
        if (!call->stage || !call->stage->limits ||
            !(has_rows_of(&lineage, limited, checked) || has_rows_of(&lineage, checked, limited)))
            continue;
        const cv_limits own = call->stage->limits(call->values, title);
        tightest = (cv_limits){fmax(tightest.lower, own.lower), fmin(tightest.upper, own.upper)};
    }
    cv_arena_free(&arena);
    return tightest;
}

/* A measure that the stage did not take has only its name. */
static json_t *list_measures(const cv_chart_data *data, const cv_past_call *past, int64_t groups) {
    const cv_array *cutoffs = cv_find_summary(data, past, CV_CUTOFFS, -1, groups);
    const cv_array *medians = cv_find_summary(data, past, CV_MEDIANS, 2, groups);
    json_t *measures = json_array();
    for (const cv_output *output = past->call.stage->outputs; output->name; output++) {
        const cv_distribution *form = output->distribution;
        const cv_array *table =
            cv_find_array(&data->contents->dataset.results, past->call.group, output->name);
        if (form && !table)
            json_array_append_new(measures, json_pack("{s:s}", "name", output->title));
        if (!form || !table || table->rank != 2 || table->shape[0] != groups)
            continue;
        const cv_limits limits = find_limits(&data->contents->history, past, output->title);
        json_array_append_new(
            measures, json_pack("{s:s, s:b, s:i, s:f, s:o, s:o, s:o, s:o, s:[o, o]}", "name",
                                output->title, "isLog", form->is_log10, "bins", form->bins, "step",
                                form->end / form->bins, "histograms", list_histograms(table),
                                "lower", cv_json_column(cutoffs, form->lower_cutoff - 1), "upper",
                                cv_json_column(cutoffs, form->upper_cutoff - 1), "medians",
                                cv_json_column(medians, form->median - 1), "limits",
                                cv_json_number(limits.lower), cv_json_number(limits.upper)));
    }
    return measures;
}

void cv_add_checks(cv_chart_data *data) {
    cv_contents *contents = data->contents;
    json_t *checks = json_array();
    cv_json_put(data->root, "checks", checks);
    for (int i = 0; i < contents->history.count && !contents->error->status; i++) {
        const cv_past_call *past = &contents->history.calls[i];
        const cv_array *flagged = cv_find_summary(data, past, CV_FLAGGED_ROWS, 1, -1);
        if (!flagged)
            continue;
        const cv_axis *groups = &flagged->axes[0];
        const cv_array *sizes = cv_find_summary(data, past, CV_GROUP_SIZES, 1, groups->count);
        const char *by = cv_text_at(past->parameters, "by");
        if (groups->count > CV_MAX_HISTOGRAMS)
            cv_add_warning(data, "the page leaves out the checks of %s, which has over %d groups",
                           past->call.group, CV_MAX_HISTOGRAMS);
        if (!sizes || groups->count > CV_MAX_HISTOGRAMS)
            continue;
        json_t *names = json_array();
        for (int64_t group = 0; group < groups->count; group++)
            json_array_append_new(names,
                                  *by ? cv_json_entry_name(groups, group, 1) : json_string("All"));
        data->samples = *data->samples ? data->samples : by;
        json_array_append_new(
            checks,
            json_pack("{s:o, s:o, s:o, s:o, s:s, s:o, s:o}", "by", cv_json_name(by), "names", names,
                      "sizes", cv_json_column(sizes, 0), "kept", count_kept(contents, by, groups),
                      "flag", cv_output_of_kind(past->call.stage, CV_FLAGGED_ROWS)->title,
                      "flagged", cv_json_column(flagged, 0), "measures",
                      list_measures(data, past, groups->count)));
    }
}

/* The inverse Simpson's index of all rows, which a neighbourhood nears if they mix at random. */
static double mixing_of_all(cv_contents *contents, const char *name) {
    const cv_annotation *column = cv_load_categories(contents, name, contents->rows);
    const int64_t *sizes = column ? cv_count_categories(contents, column) : NULL;
    double sum = 0;
    double squares = 0;
    for (int64_t i = 0; sizes && i < column->values.count; i++) {
        sum += (double)sizes[i];
        squares += (double)sizes[i] * (double)sizes[i];
    }
    return sum * sum / squares;
}

void cv_add_mixing(cv_chart_data *data) {
    cv_contents *contents = data->contents;
    json_t *mixing = json_array();
    cv_json_put(data->root, "mixing", mixing);
    for (int i = 0; i < contents->history.count && !contents->error->status; i++) {
        const cv_past_call *past = &contents->history.calls[i];
        const cv_array *before = cv_find_summary(data, past, CV_MIXING_BEFORE, 1, -1);
        const cv_array *after =
            before ? cv_find_summary(data, past, CV_MIXING_AFTER, 1, before->shape[0]) : NULL;
        const bool is_earlier = cv_may_change_rows(past + 1, cv_end_of(&contents->history));
        for (int64_t at = 0; after && at < after->shape[0] && cv_axis_name(after->axes, 0); at++) {
            const char *name = cv_axis_name(after->axes, at);
            data->samples = *data->samples ? data->samples : name;
            json_array_append_new(
                mixing,
                json_pack("{s:o, s:s, s:o, s:o, s:o, s:b}", "name", cv_json_name(name), "method",
                          cv_output_of_kind(past->call.stage, CV_MIXING_AFTER)->title, "before",
                          cv_json_number(cv_number_in(before, at)), "after",
                          cv_json_number(cv_number_in(after, at)), "whole",
                          cv_json_number(mixing_of_all(contents, name)), "isOfOtherRows",
                          is_earlier));
        }
    }
}
