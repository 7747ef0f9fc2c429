/* Marker genes: each group of rows against the rest or one other group, by the rank-sum test of
 * Wilcoxon (1945) and Mann and Whitney (1947), or the t-test of Welch (1947). */
#include "base/alignment.h"
#include "base/counted.h"
#include "base/spelling.h"
#include "methods/markers/options.h"
#include "methods/markers/ranked.h"
#include "methods/markers/statistics.h"
#include "methods/shared/groups/axis.h"
#include "methods/stage/lineage.h"
#include "methods/stage/rerun.h"
#include "methods/stage/summary.h"

static const char rest[] = "rest";

static const cv_option options[] = {
    [CV_MARKERS_BY] = {"--by", CV_OPTION_TEXT, "NAME", NULL,
                       "the annotation that makes the groups"},
    [CV_MARKERS_METHOD] = {"--method", CV_OPTION_CHOICE, "wilcoxon|t-test", "wilcoxon", "the test"},
    [CV_MARKERS_VERSUS] = {"--versus", CV_OPTION_TEXT, "rest|GROUP", rest,
                           "what each group is compared with"},
    [CV_MARKERS_TOP] = {"--top", CV_OPTION_COUNT, "N", NULL,
                        "genes for each group in the text table (default: all)"},
    [CV_MARKERS_NO_TIE_CORRECTION] = {"--no-tie-correction", CV_OPTION_FLAG, NULL, NULL,
                                      "ignore ties in the variance, as scanpy does"},
    [CV_MARKERS_GENES] = {"--genes", CV_OPTION_TEXT, "A[,B]", NULL,
                          "genes for the report to draw, beside the top markers"},
    {0},
};

static cv_status check(const cv_value *values, cv_error *error) {
    if (!values[CV_MARKERS_BY].given)
        return cv_fail(error, CV_USAGE,
                       "markers has no groups; name their annotation, as in --by leiden");
    if (values[CV_MARKERS_NO_TIE_CORRECTION].given && values[CV_MARKERS_METHOD].choice == CV_T_TEST)
        return cv_fail(error, CV_USAGE,
                       "--no-tie-correction is for ranks, but --method is t-test; leave one out");
    return cv_check_gene_list(values[CV_MARKERS_GENES].text, error);
}

static cv_groups find_groups(cv_step *step) {
    return cv_group_rows(step, step->values[CV_MARKERS_BY].text, options[CV_MARKERS_BY].name);
}

/* -1 for the rest. */
static int64_t find_reference(cv_step *step, const cv_axis *named) {
    const char *wanted = step->values[CV_MARKERS_VERSUS].text;
    if (strcmp(wanted, rest) == 0 || !cv_ok(step->backend))
        return -1;
    const char **names = (const char **)cv_arena_alloc(&step->arena, named->count, sizeof *names);
    if (!names)
        return -1;
    for (int64_t group = 0; group < named->count; group++) {
        names[group] = cv_axis_name(named, group);
        if (strcmp(names[group], wanted) == 0)
            return group;
    }
    cv_reject(step->backend,
              "--versus is '%.100s', but no row has that in '%.100s'; the nearest are %s", wanted,
              step->values[CV_MARKERS_BY].text,
              cv_nearest_names(wanted, names, named->count, &step->arena));
    return -1;
}

static void check_annotations(cv_step *step) {
    const char *by = step->values[CV_MARKERS_BY].text;
    cv_check_group_keys(step, by, options[CV_MARKERS_BY].name);
    if (!cv_ok(step->backend) || strcmp(step->values[CV_MARKERS_VERSUS].text, rest) == 0 ||
        strchr(by, ',') || cv_is_to_come(step, by))
        return;
    const cv_groups groups = find_groups(step);
    const cv_axis named = cv_group_axis(step, &groups);
    find_reference(step, &named);
}

/* A stage's clusters stay numbers, which follow --index-base as its labels do. */
static cv_axis number_clusters(cv_step *step, const cv_groups *groups, const cv_array *labels) {
    cv_axis axis = cv_numbered_axis(CV_CLUSTER_AXIS, groups->count);
    const int32_t *places = cv_align(&labels->axes[0], &step->rows, &step->arena).places;
    int32_t *numbers = cv_arena_alloc(&step->arena, groups->count, sizeof *numbers);
    for (int64_t group = 0; numbers && group < groups->count; group++)
        numbers[group] =
            ((const int32_t *)labels->data)[cv_index_at(places, groups->first_rows[group])] -
            step->dataset->index_base;
    axis.subset = numbers;
    return axis;
}

static cv_axis axis_of_groups(cv_step *step, const cv_groups *groups, const cv_axis *named) {
    const cv_frame frame = cv_step_frame(step, CV_ROWS);
    const cv_frame_column *column = cv_find_column(&frame, step->values[CV_MARKERS_BY].text);
    if (column && column->result && column->result->is_index && column->source.codes)
        return number_clusters(step, groups, column->result);
    return *named;
}

static void output_groups(cv_step *step, const cv_groups *groups, cv_axis axis, int64_t reference) {
    const cv_array layout = cv_as_counts(cv_list_of(axis));
    int32_t *sizes = cv_host_output(step, "n_cells", layout);
    int32_t *flags = reference < 0 ? NULL : cv_host_output(step, "is_reference", layout);
    for (int64_t group = 0; sizes && group < groups->count; group++) {
        sizes[group] = (int32_t)groups->sizes[group];
        if (flags)
            flags[group] = group == reference;
    }
}

static void warn_of_design(cv_step *step, const cv_groups *groups, const cv_axis *named) {
    int64_t lone_count = 0;
    const char *lone = NULL;
    for (int64_t group = 0; group < named->count; group++)
        if (groups->sizes[group] == 1 && lone_count++ == 0)
            lone = cv_axis_name(named, group);
    if (named->count == 1)
        cv_warn_also(
            step,
            "'%.100s' has the one group '%.100s', so there is nothing to compare it with, and "
            "every score is 0; make more groups, as a higher --resolution does",
            step->values[CV_MARKERS_BY].text, cv_axis_name(named, 0));
    else if (lone)
        cv_warn_also(step, "the group '%.100s' has only one row%s, %s", lone,
                     lone_count > 1
                         ? cv_arena_format(&step->arena, ", like %" PRId64 " more", lone_count - 1)
                         : "",
                     step->values[CV_MARKERS_METHOD].choice == CV_T_TEST
                         ? "and so no variance: its t-tests were skipped, and have score 0 and p 1"
                         : "so its tests say little");
}

static void describe(cv_step *step, const cv_groups *groups, int64_t reference) {
    cv_arena *arena = &step->arena;
    cv_add_count(step, "groups", (double)groups->count);
    cv_add_count(step, "ungrouped_observations", (double)groups->left_out);
    const char *left_out = cv_arena_format(arena, "; left out %s with a missing value",
                                           cv_counted(groups->left_out, "row").text);
    cv_set_outcome(
        step, "ranked %s in %s against %s%s", cv_counted(step->columns.count, "gene").text,
        cv_counted(groups->count - (reference >= 0), "group").text,
        reference < 0 ? "the rest"
                      : cv_arena_format(arena, "'%.40s'", step->values[CV_MARKERS_VERSUS].text),
        groups->left_out ? left_out : "");
}

static void run(cv_step *step) {
    const cv_groups groups = find_groups(step);
    if (groups.count * step->columns.count > CV_MAX_DIMENSION)
        cv_reject(step->backend,
                  "--by is '%.100s', whose %s of %s each make more tests than %s; name an "
                  "annotation with fewer values",
                  step->values[CV_MARKERS_BY].text, cv_counted(groups.count, "group").text,
                  cv_counted(step->columns.count, "gene").text,
                  cv_with_commas(CV_MAX_DIMENSION).text);
    const cv_axis named = cv_group_axis(step, &groups);
    const int64_t reference = find_reference(step, &named);
    if (!cv_ok(step->backend))
        return;
    const cv_axis axis = axis_of_groups(step, &groups, &named);
    warn_of_design(step, &groups, &named);
    cv_test_markers(step, &groups, axis, reference);
    output_groups(step, &groups, axis, reference);
    describe(step, &groups, reference);
}

static bool agrees(const cv_rerun *rerun, cv_array_pair pair, bool *is_same) {
    const double tolerance = cv_tolerance_for(rerun, pair.stored);
    const double *stored = pair.stored->data;
    const double *fresh = pair.fresh->data;
    for (int64_t at = 0; at < cv_array_length(pair.fresh); at++) {
        if (cv_bits(stored[at]) == cv_bits(fresh[at]) || (isnan(stored[at]) && isnan(fresh[at])))
            continue;
        *is_same = false;
        if (!isfinite(stored[at] - fresh[at]) || fabs(stored[at] - fresh[at]) > tolerance)
            return false;
    }
    return true;
}

/* AnnData's lists are in the order of the scores, which a last bit can change. */
static bool is_equivalent(const cv_rerun *rerun, const cv_array *fresh) {
    static const char *const listed[] = {"score", "log2fc", "pvalue", "padj"};
    bool is_same = true;
    bool all_agree = strcmp(cv_leaf_name(fresh->path), listed[0]) == 0;
    for (size_t i = 0; all_agree && i < sizeof listed / sizeof *listed; i++) {
        const cv_array_pair pair = cv_find_pair(rerun, listed[i]);
        all_agree = pair.stored && agrees(rerun, pair, &is_same);
    }
    return all_agree && !is_same;
}

static const cv_output outputs[] = {
    {.name = "score", .kind = CV_MARKER_SCORES, .add_to_uns = cv_add_ranked_genes},
    {.name = "log2fc", .kind = CV_LOG_FOLD_CHANGES},
    {.name = "pvalue"},
    {.name = "padj", .kind = CV_ADJUSTED_PVALUES},
    {.name = "auc"},
    {.name = "fraction_in", .kind = CV_FRACTIONS_INSIDE},
    {.name = "fraction_out", .kind = CV_FRACTIONS_OUTSIDE},
    {.name = "mean", .kind = CV_GROUP_MEANS},
    {.name = "preview", .kind = CV_PREVIEW},
    {.name = "preview_rows", .kind = CV_PREVIEW_ROWS},
    {.name = "n_cells", .kind = CV_GROUP_SIZES},
    {.name = "is_reference"},
    {0},
};

static const cv_phrase methods[] = {
    {.text = "Marker genes of each {by} group were ranked against "},
    {.text = "all other {cells}", .when = "versus=rest"},
    {.text = "the group {versus}", .when = "!versus=rest"},
    {.text = " by the Wilcoxon rank-sum test",
     .when = "method=wilcoxon",
     .authors = "Wilcoxon, 1945",
     .reference = "Wilcoxon F (1945). Individual comparisons by ranking methods. Biometrics "
                  "Bulletin 1, 80–83."},
    {.text = " by Welch's t-test",
     .when = "method=t-test",
     .authors = "Welch, 1947",
     .reference = "Welch BL (1947). The generalization of ‘Student’s’ problem when several "
                  "different population variances are involved. Biometrika 34, 28–35."},
    {.text = " without tie correction", .when = "no_tie_correction"},
    {.text = ", with p-values adjusted for the false discovery rate",
     .authors = "Benjamini and Hochberg, 1995",
     .reference = "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a "
                  "practical and powerful approach to multiple testing. Journal of the Royal "
                  "Statistical Society B 57, 289–300."},
    {0},
};

const cv_stage cv_markers_stage = {
    .name = "markers",
    .summary = "the genes that mark each group of rows",
    .description =
        "Tests each gene's expression in each group against the rest, or against one\n"
        "group, and ranks the genes by falling score. The p-values treat cells as\n"
        "replicates; to compare conditions, aggregate the counts of each sample instead.",
    .options = options,
    .methods = methods,
    .reads = cv_reads_expression,
    .expects = cv_expects_logarithms,
    .streams = true,
    .is_brief = true,
    .outputs = outputs,
    .main_output = "",
    .tabulate = cv_tabulate_markers,
    .check = check,
    .check_annotations = check_annotations,
    .estimate_memory = cv_markers_need,
    .run = run,
    .is_equivalent = is_equivalent,
};
