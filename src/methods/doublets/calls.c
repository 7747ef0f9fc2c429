/* Turns the tallies into scores and calls, and says what came of each group. */
#include "base/counted.h"
#include "base/name_tally.h"
#include "methods/doublets/by_group.h"
#include "methods/doublets/threshold.h"
#include "methods/stage/summary.h"

enum {
    PLAUSIBLE_RATES = 5, /* calling more than so many times --rate is a sign of a false valley */
    FEWEST_TRUSTED_ROWS = 200, /* a smaller group takes that sign for proof, and calls none */
};

/* What kept a group from an ordinary result. */
typedef enum {
    NO_TROUBLE,
    FEW_ROWS,
    NO_GENES,
    NO_THRESHOLD,
    MANY_CALLS,
    FEW_GENES,
    TROUBLES,
} trouble;

typedef struct {
    double *scores;
    int32_t *predicted;
    double *thresholds;
    trouble *troubles;
} calls;

static double score_of(int64_t simulated, int64_t k, double rate) {
    const double q = (double)(simulated + 1) / (double)(k + 2);
    const double scaled = rate / CV_SIMULATED_PER_ROW;
    return q * scaled / (1 - rate - q * (1 - rate - scaled));
}

/* `simulated` takes the scores of the group's simulated rows. */
static trouble call_group(const cv_doublet_group *group, double rate, double *threshold,
                          double *simulated, const calls *out) {
    const int64_t count = CV_SIMULATED_PER_ROW * group->rows;
    if (!cv_is_scored(group)) {
        for (int64_t row = 0; row < count; row++)
            simulated[row] = NAN;
        *threshold = NAN;
        return cv_has_enough_rows(group) ? NO_GENES : FEW_ROWS;
    }
    const int64_t k = cv_doublet_neighbours(group->rows);
    for (int64_t row = 0; row < count; row++)
        simulated[row] = score_of(group->tallies[group->rows + row], k, rate);
    const bool is_automatic = isnan(*threshold);
    if (is_automatic)
        *threshold = cv_valley_threshold(simulated, count);
    int64_t above = 0;
    for (int64_t member = 0; member < group->rows; member++) {
        const double score = score_of(group->tallies[member], k, rate);
        out->scores[group->members[member]] = score;
        above += score > *threshold;
    }
    const bool is_doubtful =
        is_automatic && (double)above > PLAUSIBLE_RATES * rate * (double)group->rows;
    if (is_doubtful && group->rows < FEWEST_TRUSTED_ROWS)
        *threshold = NAN;
    for (int64_t member = 0; member < group->rows; member++)
        out->predicted[group->members[member]] = out->scores[group->members[member]] > *threshold;
    if (isnan(*threshold))
        return NO_THRESHOLD;
    if (is_doubtful)
        return MANY_CALLS;
    return *group->genes < CV_DOUBLET_COMPONENTS ? FEW_GENES : NO_TROUBLE;
}

/* NULL if no group has this trouble. */
static const char *name_troubled(cv_step *step, const cv_doublet_study *study, const calls *out,
                                 trouble kind) {
    cv_name_tally groups = {0};
    if (!study->is_grouped)
        return out->troubles[0] == kind ? "the input" : NULL;
    for (int64_t group = 0; group < study->axis.count; group++)
        if (out->troubles[group] == kind)
            cv_tally_name(&groups, cv_axis_name(&study->axis, group), &step->arena);
    return groups.count ? cv_tallied_names(groups, "group", &step->arena) : NULL;
}

static void warn(cv_step *step, const cv_doublet_study *study, const calls *out) {
    static const char *const sentences[TROUBLES][2] = {
        [FEW_ROWS] = {"skipped", "for having 30 rows or fewer"},
        [NO_GENES] = {"skipped", "for having under 2 variable genes"},
        [NO_THRESHOLD] =
            {"found no threshold for",
             "and called no doublets there, so look at the scores and set --threshold"},
        [MANY_CALLS] = {"called over 5 times --rate in",
                        "by a doubtful threshold, so look at the scores and set --threshold"},
        [FEW_GENES] = {"the scores of", "rest on under 30 variable genes"},
    };
    if (study->ungrouped)
        cv_warn_also(step, "skipped %s with a missing value in --by",
                     cv_counted(study->ungrouped, "row").text);
    for (trouble kind = FEW_ROWS; kind < TROUBLES; kind++) {
        const char *names = name_troubled(step, study, out, kind);
        if (names)
            cv_warn_also(step, "%s %s %s", sentences[kind][0], names, sentences[kind][1]);
    }
}

static void describe(cv_step *step, const cv_doublet_study *study, const calls *out) {
    int64_t doublets = 0;
    int64_t scored = 0;
    int64_t troubled[TROUBLES] = {0};
    int64_t fewest_genes = INT64_MAX;
    for (int64_t row = 0; row < step->rows.count; row++) {
        doublets += out->predicted[row];
        scored += !isnan(out->scores[row]);
    }
    for (int64_t index = 0; index < study->axis.count; index++) {
        const cv_doublet_group *group = &study->groups[index];
        troubled[out->troubles[index]]++;
        fewest_genes = cv_min(fewest_genes, cv_has_enough_rows(group) ? *group->genes : INT64_MAX);
    }
    cv_add_count(step, "doublets", (double)doublets);
    cv_add_count(step, "skipped_observations", (double)(step->rows.count - scored));
    cv_add_count(step, "groups", (double)study->axis.count);
    cv_add_count(step, "skipped_groups", (double)(troubled[FEW_ROWS] + troubled[NO_GENES]));
    cv_add_count(step, "groups_without_threshold", (double)troubled[NO_THRESHOLD]);
    if (fewest_genes < INT64_MAX)
        cv_add_count(step, "fewest_variable_features", (double)fewest_genes);
    const char *skipped = cv_arena_format(&step->arena, "; skipped %s",
                                          cv_counted(step->rows.count - scored, "row").text);
    cv_set_outcome(step, "%s among %s%s", cv_counted(doublets, "doublet").text,
                   cv_counted(scored, "row").text, scored < step->rows.count ? skipped : "");
}

void cv_call_doublets(cv_step *step, const cv_doublet_study *study, double rate, double threshold) {
    cv_backend *backend = step->backend;
    calls out;
    out.scores = cv_host_output(step, "score", cv_list_of(step->rows));
    out.predicted = cv_host_output(step, "predicted", cv_as_counts(cv_list_of(step->rows)));
    out.thresholds = cv_host_output(step, "threshold", cv_list_of(study->axis));
    out.troubles = cv_host_scratch(backend, study->axis.count, sizeof *out.troubles);
    int32_t *sizes = cv_host_output(step, "n_cells", cv_as_counts(cv_list_of(study->axis)));
    const int64_t pairs = CV_SIMULATED_PER_ROW * (step->rows.count - study->ungrouped);
    double *simulated =
        cv_host_output(step, "simulated", cv_list_of(cv_numbered_axis("pair", pairs)));
    if (!cv_ok(backend))
        return;
    for (int64_t row = 0; row < step->rows.count; row++) {
        out.scores[row] = NAN;
        out.predicted[row] = false;
    }
#pragma omp parallel for schedule(dynamic) if (study->axis.count > 1)
    for (int64_t index = 0; index < study->axis.count; index++) {
        const cv_doublet_group *group = &study->groups[index];
        double *own = simulated + CV_SIMULATED_PER_ROW * (group->members - study->groups->members);
        sizes[index] = (int32_t)group->rows;
        out.thresholds[index] = threshold;
        out.troubles[index] = call_group(group, rate, &out.thresholds[index], own, &out);
    }
    cv_output_flagged(step, "n_predicted", study->axis, study->codes, out.predicted);
    cv_output_histograms(step, "histogram", study->axis, study->codes, out.scores, CV_FLOAT64);
    warn(step, study, &out);
    describe(step, study, &out);
}
