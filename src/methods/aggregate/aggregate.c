/* One row for each group of rows: pseudobulk counts, or the numbers behind a dot plot. */
#include "base/counted.h"
#include "device/compact.h"
#include "methods/aggregate/row_labels.h"
#include "methods/shared/matrix/matrix.h"
#include "methods/stage/lineage.h"

enum {
    BY,
    OPERATION,
};

enum {
    SUM,
    MEAN,
    FRACTION,
};

static const cv_option options[] = {
    [BY] = {"--by", CV_OPTION_TEXT, "A[,B]", NULL, "the annotations that make the groups"},
    [OPERATION] = {"--op", CV_OPTION_CHOICE, "sum|mean|fraction", "sum", "what to compute"},
    {0},
};

static cv_status check(const cv_value *values, cv_error *error) {
    if (!values[BY].given)
        return cv_fail(error, CV_USAGE,
                       "aggregate has no groups; name their annotations, as in --by "
                       "sample,cell_type");
    return CV_OK;
}

static void check_annotations(cv_step *step) {
    cv_check_group_keys(step, step->values[BY].text, options[BY].name);
}

static const char *reads(const cv_value *values) {
    return values[OPERATION].choice == SUM ? CV_COUNTS_KEY : CV_EXPRESSION_KEY;
}

/* Dense whole numbers are as likely to be measurements as counts, so their mean passes. */
static void warn_of_scale(cv_step *step, const cv_value_summary *summary) {
    const int operation = step->values[OPERATION].choice;
    const bool has_negative = summary->found[CV_FIRST_NEGATIVE] != CV_NOT_FOUND;
    const bool is_whole = summary->found[CV_FIRST_FRACTION] == CV_NOT_FOUND;
    const double largest = cv_largest_magnitude(summary);
    if (operation == SUM && cv_looks_normalised(summary))
        cv_warn(step,
                "the values look normalised (fractions, none above %.3g), but pseudobulk sums need "
                "raw counts; name those with --use, or take --op mean",
                largest);
    if (operation == MEAN && is_whole && !has_negative && largest > CV_LARGEST_LOGARITHM &&
        cv_is_sparse(step->matrix))
        cv_warn(step,
                "the values look like raw counts (whole numbers up to %.15g), whose means follow "
                "the depth of the cells; put normalize first",
                largest);
    if (operation == FRACTION && has_negative)
        cv_warn(step, "some values are negative, as after scaling, so a value that is not 0 need "
                      "not be a detected gene; name the unscaled matrix with --use");
}

/* Narrow counts need no pass: their bounds serve as well, except for the warning about a mean. */
static cv_value_summary summarize(cv_step *step) {
    if (step->values[OPERATION].choice == MEAN || !cv_is_narrow(step->matrix))
        return cv_summarize_values(step->backend, step->matrix);
    cv_value_summary bounds = cv_empty_summary();
    cv_add_to_summary(&bounds, 0, 1);
    cv_add_to_summary(&bounds, 0, UINT16_MAX);
    return bounds;
}

static void divide_by_sizes(cv_backend *backend, const cv_groups *groups, const cv_matrix *totals) {
    double *sizes = cv_host_scratch(backend, groups->count, sizeof *sizes);
    for (int64_t group = 0; sizes && group < groups->count; group++)
        sizes[group] = (double)groups->sizes[group];
    const cv_matrix divisors =
        cv_dense(cv_scratch_from(backend, sizes, groups->count, sizeof *sizes), groups->count, 1);
    CV_RUN(backend, operate, totals, CV_DIVIDE, &divisors, totals->values);
}

static void describe(cv_step *step, const cv_groups *groups) {
    cv_add_count(step, "groups", (double)groups->count);
    cv_add_count(step, "ungrouped_observations", (double)groups->left_out);
    const char *left_out = cv_arena_format(&step->arena, "; left out %s with a missing value",
                                           cv_counted(groups->left_out, "row").text);
    cv_set_outcome(step, "%s from %s%s", cv_counted(groups->count, "group").text,
                   cv_counted(step->rows.count - groups->left_out, "row").text,
                   groups->left_out ? left_out : "");
}

static void run(cv_step *step) {
    cv_backend *backend = step->backend;
    const int operation = step->values[OPERATION].choice;
    const cv_groups groups = cv_group_rows(step, step->values[BY].text, options[BY].name);
    step->next = cv_new_dense(backend, groups.count, step->columns.count, CV_FLOAT64,
                              "make fewer groups, or keep fewer columns with filter or subset");
    if (!cv_ok(backend))
        return;
    const cv_value_summary summary = summarize(step);
    warn_of_scale(step, &summary);
    step->next_rows = cv_label_groups(step, &groups);
    if (operation == FRACTION)
        cv_count_group_nonzeros(backend, step->matrix, &groups, &step->next);
    else
        cv_sum_groups(backend, step->matrix, &groups, &summary, &step->next);
    if (operation != SUM)
        divide_by_sizes(backend, &groups, &step->next);
    cv_require_finite(step, "the sum overflows float64, so scale the input down");
    describe(step, &groups);
}

static const cv_phrase methods[] = {
    {.text = "{cells} were aggregated by {by}, taking the {op} of each {gene}"},
    {0},
};

const cv_stage cv_aggregate_stage = {
    .name = "aggregate",
    .summary = "one row for each group of rows, such as pseudobulk sums",
    .description =
        "Makes a row for each combination of the annotations that occurs, named A_B. It\n"
        "holds the sum of the group's counts, the mean of its expression, or the fraction\n"
        "of its rows that are not 0. The rows keep n_cells, and each annotation that is\n"
        "constant within every group.",
    .options = options,
    .methods = methods,
    .reads = reads,
    .streams = true,
    .is_brief = true,
    .effect = CV_MAKES_VALUES,
    .changes_rows = cv_always,
    .check = check,
    .check_annotations = check_annotations,
    .run = run,
    .has_portable_bits = true,
};
