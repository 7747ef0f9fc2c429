/* Quality measures of counts, as scanpy's calculate_qc_metrics has them, and the rows that are
 * outliers among their sample (Heumos et al., 2023). */
#include "base/counted.h"
#include "methods/qc/operations.h"
#include "methods/qc/outliers.h"
#include "methods/qc/shares.h"
#include "methods/shared/matrix/matrix.h"
#include "methods/stage/lineage.h"
#include "methods/stage/summary.h"

enum {
    SHARE,
    BY,
    MADS,
};

static const cv_option options[] = {
    [SHARE] = {"--share", CV_OPTION_TEXTS, "NAME=PREFIX[,PREFIX]", NULL,
               "a percentage in such genes; may repeat"},
    [BY] = {"--by", CV_OPTION_TEXT, "A[,B]", NULL, "find outliers within these groups"},
    [MADS] = {"--mads", CV_OPTION_POSITIVE, "N", "5", "how far from the median an outlier lies"},
    {0},
};

enum {
    SMALL_GROUP = 10 /* rows, under which a MAD says little */
};

static cv_status check(const cv_value *values, cv_error *error) {
    return cv_check_shares(&values[SHARE], error);
}

static void check_annotations(cv_step *step) {
    if (step->values[BY].given)
        cv_check_group_keys(step, step->values[BY].text, options[BY].name);
}

/* On the host. */
typedef struct {
    double *sums;
    int32_t *detected;
    double **shares;
    int64_t *columns; /* their nonzeros, then their sums, then the values that are not counts */
} tallies;

static const uint8_t *mark_columns(cv_step *step, const cv_share_set *sets, int count) {
    uint8_t *marks = cv_host_scratch(step->backend, step->columns.count, 1);
    for (int set = 0; marks && set < count; set++)
        for (int64_t column = 0; column < step->columns.count; column++)
            marks[column] |= (uint8_t)(sets[set].members[column] << set);
    return cv_scratch_from(step->backend, marks, step->columns.count, 1);
}

static void fetch_rows(const cv_pass *pass, void *host, const void *resident, size_t size) {
    CV_RUN(pass->backend, download, host, resident, pass->matrix.rows * size);
    cv_gather_across(pass, host, size);
}

/* One pass, which takes the shares from `first` on, as many as it can. */
static void tally(cv_step *step, const cv_share_sets *sets, int first, const tallies *host) {
    cv_backend *backend = step->backend;
    const int64_t rows = step->rows.count;
    const int64_t columns = step->columns.count;
    const int count = (int)cv_min(sets->count - first, CV_QC_SHARES);
    CV_SCRATCH_SCOPE(backend);
    double *sums = cv_scratch(backend, (1 + count) * rows, sizeof *sums);
    int32_t *detected = cv_scratch(backend, rows, sizeof *detected);
    int64_t *totals = cv_scratch_filled(backend, 2 * columns + 1, sizeof *totals, 0);
    const uint8_t *marks = mark_columns(step, sets->sets + first, count);
    cv_pass pass = cv_plan_pass(backend, step->matrix, (cv_pass_plan){.is_shared = true});
    while (cv_next_block(&pass)) {
        const cv_qc_tally job = {.block = pass.block,
                                 .sums = sums + pass.first,
                                 .detected = detected + pass.first,
                                 .share_count = count,
                                 .marks = marks,
                                 .shares = count ? sums + rows + pass.first : NULL,
                                 .stride = rows,
                                 .column_detected = totals,
                                 .column_sums = totals + columns,
                                 .other_values = totals + 2 * columns};
        CV_RUN_IN(backend, qc, tally, &job);
    }
    fetch_rows(&pass, host->sums, sums, sizeof *sums);
    fetch_rows(&pass, host->detected, detected, sizeof *detected);
    for (int set = 0; set < count && cv_ok(backend); set++)
        fetch_rows(&pass, host->shares[first + set], sums + (1 + set) * rows, sizeof *sums);
    CV_RUN(backend, download, host->columns, totals, (2 * columns + 1) * sizeof *totals);
    cv_add_across(&pass, host->columns, 2 * columns + 1);
}

/* Values that are not counts take a second pass, which adds them in a fixed order. */
static void output_columns(cv_step *step, const int64_t *totals) {
    cv_backend *backend = step->backend;
    const int64_t columns = step->columns.count;
    double *sums = cv_host_output(step, "feature_counts", cv_list_of(step->columns));
    int32_t *detected =
        cv_host_output(step, "feature_detected", cv_as_counts(cv_list_of(step->columns)));
    const cv_moments *moments = cv_ok(backend) && totals[2 * columns] > 0
                                    ? cv_column_moments(backend, step->matrix, (cv_measure){0})
                                    : NULL;
    for (int64_t column = 0; column < columns && cv_ok(backend); column++) {
        detected[column] = (int32_t)totals[column];
        sums[column] = moments ? moments[column].sum : (double)totals[columns + column];
    }
}

static void check_sums(cv_step *step, const double *sums) {
    const int64_t rows = cv_ok(step->backend) ? step->rows.count : 0;
    int64_t row = 0;
    while (row < rows && sums[row] >= 0 && sums[row] < INFINITY)
        row++;
    if (row < rows)
        cv_reject(step->backend,
                  "%s sums to %g, but qc needs counts; start from those, or name their layer with "
                  "--use",
                  cv_row_place(step, row).text, sums[row]);
}

static tallies measure(cv_step *step, const cv_share_sets *sets) {
    cv_backend *backend = step->backend;
    tallies host = {0};
    host.sums = cv_host_output(step, "counts", cv_list_of(step->rows));
    host.detected = cv_host_output(step, "detected", cv_as_counts(cv_list_of(step->rows)));
    host.shares = (double **)cv_host_scratch(backend, sets->count + 1, sizeof(double *));
    host.columns = cv_host_scratch(backend, 2 * step->columns.count + 1, sizeof *host.columns);
    for (int set = 0; set < sets->count && cv_ok(backend); set++)
        host.shares[set] =
            cv_host_output(step, cv_arena_format(&step->arena, "share_%s", sets->sets[set].name),
                           cv_list_of(step->rows));
    for (int first = 0; first < cv_max(sets->count, 1) && cv_ok(backend); first += CV_QC_SHARES)
        tally(step, sets, first, &host);
    check_sums(step, host.sums);
    output_columns(step, host.columns);
    return host;
}

static void warn_of_groups(cv_step *step, const cv_groups *groups) {
    int64_t small = 0;
    int64_t example = 0;
    for (int64_t group = groups->count - 1; groups->codes && group >= 0; group--)
        if (groups->sizes[group] < SMALL_GROUP) {
            small++;
            example = group;
        }
    if (groups->left_out > 0)
        cv_warn_also(step, "%s with a missing value in --by went unjudged, and passed",
                     cv_counted(groups->left_out, "row").text);
    if (small > 0)
        cv_warn_also(step, "the cut-offs are rough in %s of under %d rows, such as '%.60s'",
                     cv_counted(small, "group").text, SMALL_GROUP,
                     cv_group_name(groups, example, &step->arena));
}

static void run(cv_step *step) {
    const cv_value *values = step->values;
    const cv_groups groups = values[BY].given
                                 ? cv_group_rows(step, values[BY].text, options[BY].name)
                                 : (cv_groups){.count = 1};
    const cv_share_sets sets = cv_find_shares(step, &values[SHARE]);
    const tallies host = measure(step, &sets);
    if (!cv_ok(step->backend))
        return;
    const bool has_share = sets.mitochondrial >= 0;
    const cv_qc_measures measures = {host.sums, host.detected,
                                     has_share ? host.shares[sets.mitochondrial] : NULL};
    const int64_t outliers = cv_flag_outliers(step, measures, &groups, values[MADS].number);
    warn_of_groups(step, &groups);
    cv_add_count(step, "groups", (double)groups.count);
    cv_add_count(step, "outliers", (double)outliers);
    cv_add_count(step, "has_mitochondrial_genes", has_share);
    const char *within =
        cv_arena_format(&step->arena, " in %s", cv_counted(groups.count, "group").text);
    cv_set_outcome(step, "%s among %s%s%s", cv_counted(outliers, "outlier").text,
                   cv_counted(step->rows.count, "row").text, groups.codes ? within : "",
                   has_share ? "" : "; no mitochondrial genes");
}

static cv_memory_need estimate_memory(const cv_value *values, cv_forecast *forecast) {
    const int64_t lists = 1 + cv_min(values[SHARE].count, CV_QC_SHARES);
    return (cv_memory_need){(double)forecast->rows * (double)(lists * 8 + 4) +
                                (double)forecast->columns * 2 * sizeof(int64_t),
                            "the lists of measures", "keep fewer rows"};
}

static const cv_distribution counts_bins = {
    .is_log10 = true, .end = 8, .bins = 200, .lower_cutoff = 1, .upper_cutoff = 2, .median = 1};
static const cv_distribution detected_bins = {
    .is_log10 = true, .end = 6, .bins = 240, .lower_cutoff = 3, .upper_cutoff = 4, .median = 2};
static const cv_distribution share_bins = {.end = 100, .bins = 400, .upper_cutoff = 5, .median = 3};

static const cv_output outputs[] = {
    {.name = "counts", .anndata_key = "total_counts"},
    {.name = "detected", .anndata_key = "n_genes_by_counts"},
    {.name = "share_" CV_ANY_NAME, .anndata_key = "pct_counts_" CV_ANY_NAME},
    {.name = "outlier", .is_boolean = true},
    {.name = "cutoffs", .kind = CV_CUTOFFS},
    {.name = "medians", .kind = CV_MEDIANS},
    {.name = "n_cells", .kind = CV_GROUP_SIZES},
    {.name = "n_outliers", .kind = CV_FLAGGED_ROWS, .title = "Outliers"},
    {.name = "histogram_counts",
     .kind = CV_HISTOGRAMS,
     .title = CV_COUNTS_TITLE,
     .distribution = &counts_bins},
    {.name = "histogram_detected",
     .kind = CV_HISTOGRAMS,
     .title = CV_GENES_TITLE,
     .distribution = &detected_bins},
    {.name = "histogram_share_mt",
     .kind = CV_HISTOGRAMS,
     .title = CV_MITOCHONDRIAL_TITLE,
     .distribution = &share_bins},
    {.name = "feature_counts", .anndata_key = "total_counts"},
    {.name = "feature_detected", .anndata_key = "n_cells_by_counts"},
    {0},
};

static const char *main_table(CV_UNUSED const cv_value *values) {
    return "obs";
}

static const cv_phrase methods[] = {
    {.text = "{cells} were flagged as outliers if their log total counts or log number of detected "
             "genes lay more than {mads} median absolute deviations from the median"},
    {.text = " of their {by}", .when = "by"},
    {.text = ", or their mitochondrial share that far above it",
     .when = "has_mitochondrial_genes=1"},
    {.text = "",
     .authors = "Heumos et al., 2023",
     .reference = "Heumos L, et al. (2023). Best practices for single-cell analysis across "
                  "modalities. Nature Reviews Genetics 24, 550–572."},
    {0},
};

const cv_stage cv_qc_stage = {
    .name = "qc",
    .summary = "measure each row's counts, and flag the outliers",
    .description =
        "Finds each row's sum, its number of genes, and the percentage of its counts in\n"
        "mitochondrial genes (MT- or mt-) and in those of each --share. A row is an\n"
        "outlier if the logarithm of either of the first two lies over --mads median\n"
        "absolute deviations from its group's median, or its mitochondrial share that far\n"
        "above. It drops nothing: follow it with subset --where 'qc_outlier == false'.",
    .options = options,
    .methods = methods,
    .reads = cv_reads_counts,
    .expects = cv_expects_counts,
    .streams = true,
    .is_brief = true,
    .outputs = outputs,
    .main_table = main_table,
    .describes_rows = true,
    .check = check,
    .check_annotations = check_annotations,
    .estimate_memory = estimate_memory,
    .run = run,
};
