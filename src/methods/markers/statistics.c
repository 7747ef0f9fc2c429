#include "methods/markers/statistics.h"

#include "methods/markers/options.h"
#include "methods/markers/preview.h"
#include "methods/markers/ranks.h"
#include "methods/shared/graph/edge_items.h"

enum {
    PVALUE_BITS = 62 /* a float64 from 0 to 1 has no higher one set */
};

static void adjust(cv_backend *backend, int64_t groups, cv_adjustment job) {
    CV_SCRATCH_SCOPE(backend);
    const int64_t cells = groups * job.columns;
    job.keys = cv_scratch(backend, cells, sizeof *job.keys);
    job.cells = cv_scratch(backend, cells, sizeof *job.cells);
    job.group_bits = cv_bits_for(groups);
    job.run_length = (int64_t)ceil(sqrt((double)job.columns));
    job.runs = cv_divide_up(job.columns, job.run_length);
    job.least = cv_scratch(backend, groups * job.runs, sizeof *job.least);
    CV_RUN_IN(backend, markers, list_pvalue, cells, &job);
    CV_RUN(backend, sort_pairs, job.keys, job.cells, cells, PVALUE_BITS);
    CV_RUN(backend, sort_pairs, job.cells, NULL, cells, job.group_bits);
    CV_RUN_IN(backend, markers, scan_run, groups * job.runs, &job);
    CV_RUN_IN(backend, markers, adjust_run, groups * job.runs, &job);
}

static void check_values(cv_step *step, const cv_group_moments *moments) {
    if (moments->overflows)
        cv_reject(step->backend,
                  "values up to %.3g are too large to be squared; give markers the result of "
                  "'normalize --scale-factor 1e4 --log1p'",
                  cv_largest_magnitude(&moments->summary));
    if (moments->summary.found[CV_FIRST_NEGATIVE] != CV_NOT_FOUND)
        cv_warn_also(step,
                     "some values are negative, as after scaling, so log2fc and the fractions "
                     "mean little; name the unscaled logarithms with --use");
}

/* Fills the job up to its outputs, in scratch. */
static void measure(cv_step *step, const cv_groups *groups, bool takes_ranks,
                    cv_marker_tests *job) {
    cv_backend *backend = step->backend;
    cv_rank_sums *ranks = &job->ranks;
    ranks->sizes = cv_scratch_from(backend, groups->sizes, groups->count, sizeof *ranks->sizes);
    job->all_nonzeros = cv_scratch(backend, ranks->columns, sizeof *job->all_nonzeros);
    job->all_sums = cv_scratch(backend, ranks->columns, sizeof *job->all_sums);
    job->all_squares = cv_scratch(backend, ranks->columns, sizeof *job->all_squares);
    cv_ranker ranker =
        takes_ranks ? cv_start_ranking(backend, step->matrix, groups) : (cv_ranker){0};
    const cv_group_moments moments = cv_measure_groups(
        backend, step->matrix, groups,
        takes_ranks ? cv_noting_values(&ranker) : (cv_value_transform){0}, CV_USUAL_LOGARITHM);
    check_values(step, &moments);
    ranks->nonzeros = moments.nonzeros;
    job->sums = moments.sums;
    job->squares = moments.squares;
    CV_RUN_IN(backend, markers, total_column, ranks->columns, job);
    if (!takes_ranks)
        return;
    const int64_t tied_groups = ranks->reference < 0 ? 1 : groups->count;
    ranks->leads = cv_scratch_filled(backend, groups->count * ranks->columns, sizeof(int64_t), 0);
    ranks->ties = cv_scratch_filled(backend, 2 * tied_groups * ranks->columns, sizeof(int64_t), 0);
    cv_sum_ranks(&ranker, ranks, job->all_nonzeros);
}

void cv_test_markers(cv_step *step, const cv_groups *groups, cv_axis axis, int64_t reference) {
    cv_backend *backend = step->backend;
    const bool is_wilcoxon = step->values[CV_MARKERS_METHOD].choice == CV_WILCOXON;
    const cv_array layout = cv_table_of(axis, step->columns);
    cv_marker_tests job = {{groups->count, step->columns.count, reference,
                            .rows = step->rows.count - groups->left_out},
                           .corrects_ties = !step->values[CV_MARKERS_NO_TIE_CORRECTION].given,
                           .log_unit = cv_log_unit(step)};
    cv_span span = cv_span_begin(backend);
    measure(step, groups, is_wilcoxon && groups->count > 1, &job);
    job.score = cv_resident_output(step, "score", layout);
    job.log2fc = cv_resident_output(step, "log2fc", layout);
    job.pvalue = cv_resident_output(step, "pvalue", layout);
    double *padj = cv_resident_output(step, "padj", layout);
    job.auc = is_wilcoxon ? cv_resident_output(step, "auc", layout) : NULL;
    job.fraction_in = cv_resident_output(step, "fraction_in", layout);
    job.fraction_out = cv_resident_output(step, "fraction_out", layout);
    job.mean = cv_resident_output(step, "mean", layout);
    CV_RUN_IN(backend, markers, test_marker, cv_array_length(&layout), &job);
    cv_span_end(backend, span);
    adjust(backend, groups->count, (cv_adjustment){step->columns.count, job.pvalue, .padj = padj});
    cv_output_preview(step, groups, job.score);
}

/* The groups are not known yet, so this is for one. */
cv_memory_need cv_markers_need(CV_UNUSED const cv_value *values, cv_forecast *forecast) {
    return (cv_memory_need){cv_group_moments_bytes(1, forecast->columns),
                            "the statistics of a group", "keep fewer columns with filter"};
}
