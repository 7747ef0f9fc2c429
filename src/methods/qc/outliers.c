#include "methods/qc/outliers.h"

#include "base/median.h"
#include "methods/shared/groups/axis.h"
#include "methods/stage/named_axis.h"
#include "methods/stage/summary.h"

enum {
    COUNTS,
    DETECTED,
    SHARE,
    MEASURES,
    ROWS_WORTH_THREADS = 1 << 13,
};

/* The lower and upper bound of each measure, but for the share, which has only the upper. */
static const char *const cutoff_names[] = {"min_counts", "max_counts", "min_detected",
                                           "max_detected", "max_share_mt"};
enum {
    CUTOFFS = sizeof cutoff_names / sizeof *cutoff_names
};

typedef struct {
    double median;
    double reach; /* how far from it a row may lie; NaN if the measure flags nothing */
    double least; /* the bounds that this gives, in the units of the measure itself */
    double most;
} usual_range;

static int measure_count(const cv_qc_measures *measures) {
    return measures->share ? MEASURES : SHARE;
}

static double measure_of(const cv_qc_measures *measures, int measure, int64_t row) {
    return measure == SHARE    ? measures->share[row]
           : measure == COUNTS ? measures->counts[row]
                               : measures->detected[row];
}

static double on_scale(int measure, double value) {
    return measure == SHARE ? value : log1p(value);
}

static usual_range range_of(int measure, double *values, int64_t count, double mads) {
    const double median = cv_median(values, count);
    for (int64_t at = 0; at < count; at++)
        values[at] = fabs(values[at] - median);
    const double deviation = cv_median(values, count);
    const double reach = deviation > 0 ? mads * deviation : NAN;
    return measure == SHARE
               ? (usual_range){median, reach, -INFINITY, median + reach}
               : (usual_range){median, reach, expm1(median - reach), expm1(median + reach)};
}

/* Each group's rows one after another, from starts[group]. NULL if they are all one group. */
static const int32_t *list_members(cv_backend *backend, const cv_groups *groups, int64_t rows,
                                   int64_t *starts) {
    if (!groups->codes) {
        starts[1] = rows;
        return NULL;
    }
    int32_t *members = cv_host_scratch(backend, rows, sizeof *members);
    for (int64_t group = 1; group < groups->count; group++)
        starts[group + 1] = starts[group] + groups->sizes[group - 1];
    for (int32_t row = 0; members && row < rows; row++)
        if (groups->codes[row] >= 0)
            members[starts[groups->codes[row] + 1]++] = row;
    return members;
}

/* Fills groups x MEASURES ranges. */
static void find_ranges(cv_step *step, const cv_qc_measures *measures, const cv_groups *groups,
                        double mads, usual_range *ranges) {
    cv_backend *backend = step->backend;
    const int64_t rows = step->rows.count;
    const int count = measure_count(measures);
    CV_SCRATCH_SCOPE(backend);
    int64_t *starts = cv_host_scratch(backend, groups->count + 1, sizeof *starts);
    double *values = cv_host_scratch(backend, count * rows, sizeof *values);
    const int32_t *members = starts ? list_members(backend, groups, rows, starts) : NULL;
    if (!starts || !cv_ok(backend))
        return;
#pragma omp parallel if (rows > ROWS_WORTH_THREADS)
    {
#pragma omp for
        for (int64_t at = 0; at < starts[groups->count]; at++)
            for (int measure = 0; measure < count; measure++)
                values[measure * rows + at] =
                    on_scale(measure, measure_of(measures, measure, cv_index_at(members, at)));
#pragma omp for schedule(dynamic)
        for (int64_t task = 0; task < groups->count * MEASURES; task++) {
            const int64_t *own = starts + task / MEASURES;
            const int measure = (int)(task % MEASURES);
            ranges[task] = measure < count ? range_of(measure, values + measure * rows + own[0],
                                                      own[1] - own[0], mads)
                                           : (usual_range){NAN, NAN, NAN, NAN};
        }
    }
}

/* Most rows lie well within the bounds, and need no logarithm. */
static bool is_outlier(const cv_qc_measures *measures, const usual_range *ranges, int64_t row) {
    for (int measure = 0; measure < measure_count(measures); measure++) {
        const double value = measure_of(measures, measure, row);
        const double margin = (1 + fabs(value)) * 1e-9;
        if (value - margin > ranges[measure].least && value + margin < ranges[measure].most)
            continue;
        const double offset = on_scale(measure, value) - ranges[measure].median;
        if ((measure == SHARE ? offset : fabs(offset)) > ranges[measure].reach)
            return true;
    }
    return false;
}

/* In the units of the measures themselves, and NaN where there is none. */
static void output_cutoffs(cv_step *step, cv_axis axis, const usual_range *ranges) {
    const cv_axis kinds = cv_named_axis(step, "cutoff", cutoff_names, CUTOFFS);
    double *cutoffs = cv_host_output(step, "cutoffs", cv_table_of(axis, kinds));
    for (int64_t task = 0; cutoffs && task < axis.count * MEASURES; task++) {
        const usual_range range = ranges[task];
        const bool applies = !isnan(range.reach);
        if (task % MEASURES != SHARE)
            *cutoffs++ = applies ? fmax(range.least, 0) : NAN;
        *cutoffs++ = applies ? range.most : NAN;
    }
}

/* These outlast the rows that a later selection drops. */
static void output_summaries(cv_step *step, const cv_qc_measures *measures, const cv_groups *groups,
                             const usual_range *ranges, const int32_t *flags) {
    static const char *const names[MEASURES] = {"counts", "detected", "share_mt"};
    const cv_axis axis = groups->codes ? cv_group_axis(step, groups) : cv_numbered_axis("group", 1);
    output_cutoffs(step, axis, ranges);
    double *medians = cv_host_output(
        step, "medians", cv_table_of(axis, cv_named_axis(step, "measure", names, MEASURES)));
    for (int64_t task = 0; medians && task < axis.count * MEASURES; task++)
        medians[task] = task % MEASURES == SHARE ? ranges[task].median : expm1(ranges[task].median);
    int32_t *sizes = cv_host_output(step, "n_cells", cv_as_counts(cv_list_of(axis)));
    for (int64_t group = 0; sizes && group < axis.count; group++)
        sizes[group] = (int32_t)(groups->codes ? groups->sizes[group] : step->rows.count);
    cv_output_flagged(step, "n_outliers", axis, groups->codes, flags);
    cv_output_histograms(step, "histogram_counts", axis, groups->codes, measures->counts,
                         CV_FLOAT64);
    cv_output_histograms(step, "histogram_detected", axis, groups->codes, measures->detected,
                         CV_INT32);
    if (measures->share)
        cv_output_histograms(step, "histogram_share_mt", axis, groups->codes, measures->share,
                             CV_FLOAT64);
}

int64_t cv_flag_outliers(cv_step *step, cv_qc_measures measures, const cv_groups *groups,
                         double mads) {
    const int64_t rows = step->rows.count;
    usual_range *ranges = cv_host_scratch(step->backend, groups->count * MEASURES, sizeof *ranges);
    int32_t *flags = cv_host_output(step, "outlier", cv_as_counts(cv_list_of(step->rows)));
    find_ranges(step, &measures, groups, mads, ranges);
    if (!cv_ok(step->backend))
        return 0;
    int64_t count = 0;
#pragma omp parallel for reduction(+ : count) if (rows > ROWS_WORTH_THREADS)
    for (int64_t row = 0; row < rows; row++) {
        const int64_t group = groups->codes ? groups->codes[row] : 0;
        flags[row] = group >= 0 && is_outlier(&measures, ranges + group * MEASURES, row);
        count += flags[row];
    }
    output_summaries(step, &measures, groups, ranges, flags);
    return count;
}
