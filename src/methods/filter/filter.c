/* Quality control for counts: drops poor rows, and then rarely seen columns. */
#include <stdlib.h>
#include <strings.h>

#include "methods/filter/operations.h"
#include "methods/shared/matrix/matrix.h"
#include "methods/shared/matrix/name_matching.h"
#include "methods/stage/model.h"

enum {
    MIN_FEATURES,
    MAX_FEATURES,
    MIN_COUNTS,
    MAX_COUNTS,
    MAX_SHARE,
    MIN_OBSERVATIONS,
};

static const cv_option options[] = {
    [MIN_FEATURES] = {"--min-features", CV_OPTION_WHOLE, "N", NULL,
                      "drop rows with fewer values above 0"},
    [MAX_FEATURES] = {"--max-features", CV_OPTION_WHOLE, "N", NULL, "drop rows with more of them"},
    [MIN_COUNTS] = {"--min-counts", CV_OPTION_NUMBER, "SUM", NULL, "drop rows with a smaller sum"},
    [MAX_COUNTS] = {"--max-counts", CV_OPTION_NUMBER, "SUM", NULL, "drop rows with a larger sum"},
    [MAX_SHARE] = {"--max-share", CV_OPTION_TEXT, "PREFIX=FRACTION", NULL,
                   "drop rows with more of their sum in such columns"},
    [MIN_OBSERVATIONS] = {"--min-observations", CV_OPTION_WHOLE, "N", NULL,
                          "then drop columns above 0 in fewer rows"},
    {0},
};

typedef struct {
    const char *prefix;
    int length;
    double fraction; /* NaN if the text is no rule */
} share_rule;

static share_rule read_share(const char *text) {
    const char *sign = strrchr(text, '=');
    share_rule rule = {text, sign ? (int)(sign - text) : 0, NAN};
    char *end = NULL;
    double fraction = sign ? strtod(sign + 1, &end) : NAN;
    if (rule.length > 0 && end > sign + 1 && !*end && fraction >= 0 && fraction <= 1)
        rule.fraction = fraction;
    return rule;
}

static double limit_of(const cv_value *values, int option, double otherwise) {
    if (!values[option].given)
        return otherwise;
    if (option == MAX_SHARE)
        return read_share(values[option].text).fraction;
    return options[option].kind == CV_OPTION_WHOLE ? (double)values[option].count
                                                   : values[option].number;
}

static cv_status check(const cv_value *values, cv_error *error) {
    if (isnan(limit_of(values, MAX_SHARE, 1)))
        return cv_fail(
            error, CV_USAGE,
            "--max-share is '%.200s'; use a prefix and a fraction from 0 to 1, such as MT-=0.2",
            values[MAX_SHARE].text);
    for (int least = MIN_FEATURES; least <= MIN_COUNTS; least += 2) {
        double low = limit_of(values, least, -INFINITY);
        double high = limit_of(values, least + 1, INFINITY);
        if (low > high)
            return cv_fail(error, CV_USAGE,
                           "%s is %.15g but %s is %.15g, so no row can pass; swap them",
                           options[least].name, low, options[least + 1].name, high);
    }
    return CV_OK;
}

static bool changes_rows(const cv_value *values) {
    bool any = false;
    for (int option = MIN_FEATURES; option <= MAX_SHARE; option++)
        any |= values[option].given;
    return any;
}

static bool keeps_columns(const cv_value *values) {
    return !values[MIN_OBSERVATIONS].given;
}

static cv_limits limits(const cv_value *values, const char *title) {
    if (strcmp(title, CV_COUNTS_TITLE) == 0)
        return (cv_limits){limit_of(values, MIN_COUNTS, NAN), limit_of(values, MAX_COUNTS, NAN)};
    if (strcmp(title, CV_GENES_TITLE) == 0)
        return (cv_limits){limit_of(values, MIN_FEATURES, NAN),
                           limit_of(values, MAX_FEATURES, NAN)};
    const char *share = values[MAX_SHARE].text;
    if (strcmp(title, CV_MITOCHONDRIAL_TITLE) == 0 && share && strncasecmp(share, "MT-=", 4) == 0)
        return (cv_limits){NAN, 100 * read_share(share).fraction};
    return (cv_limits){NAN, NAN};
}

static void refuse_prefix(const cv_step *step, share_rule rule) {
    char examples[512] = "";
    for (int64_t column = 0; column < step->columns.count; column++) {
        const char *name = cv_axis_symbol(&step->columns, column);
        if (column < 3)
            cv_extend_list(examples, sizeof examples, name, 100);
        if (strncasecmp(name, rule.prefix, rule.length) == 0)
            cv_reject(step->backend,
                      "no column's name starts with '%.*s', but there is \"%.100s\"; write the "
                      "prefix of --max-share as '%.*s'",
                      rule.length, rule.prefix, name, rule.length, name);
    }
    cv_reject(step->backend,
              "no column's name starts with '%.*s' (the first are %s); correct the prefix of "
              "--max-share, or leave that option out",
              rule.length, rule.prefix, examples);
}

static const uint8_t *mark_columns(cv_step *step) {
    cv_backend *backend = step->backend;
    share_rule rule = read_share(step->values[MAX_SHARE].text);
    if (!cv_axis_name(&step->columns, 0))
        cv_reject(backend,
                  "--max-share looks for names that start with '%.*s', but the columns have none; "
                  "supply them with --column-names FILE",
                  rule.length, rule.prefix);
    uint8_t *marked = cv_host_scratch(backend, step->columns.count, 1);
    if (!marked)
        return NULL;
    int64_t count = 0;
    for (int64_t column = 0; column < step->columns.count; column++) {
        marked[column] =
            strncmp(cv_axis_symbol(&step->columns, column), rule.prefix, rule.length) == 0;
        count += marked[column];
    }
    if (count == 0)
        refuse_prefix(step, rule);
    cv_add_count(step, "prefix_features", (double)count);
    return cv_scratch_from(backend, marked, step->columns.count, 1);
}

static void fetch_counts(const cv_pass *pass, const int32_t *resident, int64_t *counts) {
    const int64_t columns = pass->matrix.columns;
    const int32_t *own = cv_host_copy(pass->backend, resident, columns, sizeof *own);
    for (int64_t column = 0; column < columns && cv_ok(pass->backend); column++)
        counts[column] = own[column];
    cv_add_across(pass, counts, columns);
}

/* Returns the tally on the host, where it is also an output. The same pass counts each column's
 * values above 0, unless `observations` is NULL. */
static cv_row_tally tally_rows(cv_step *step, int64_t *observations) {
    cv_backend *backend = step->backend;
    int64_t rows = step->rows.count;
    cv_row_tally resident = {.sums = cv_scratch(backend, rows, sizeof(double)),
                             .detected = cv_scratch(backend, rows, sizeof(int32_t))};
    cv_row_tally host = {0};
    host.sums = cv_host_output(step, "counts", cv_list_of(step->rows));
    host.detected = cv_host_output(step, "detected", cv_as_counts(cv_list_of(step->rows)));
    if (step->values[MAX_SHARE].given) {
        resident.marked = mark_columns(step);
        resident.shares = cv_scratch(backend, rows, sizeof(double));
        host.shares = cv_host_output(step, "share", cv_list_of(step->rows));
    }
    cv_span span = cv_span_begin(backend);
    int32_t *counts =
        observations ? cv_scratch_filled(backend, step->columns.count, sizeof *counts, 0) : NULL;
    cv_pass pass = cv_plan_pass(backend, step->matrix, (cv_pass_plan){.is_shared = true});
    while (cv_next_block(&pass)) {
        const cv_row_tally part = {resident.marked, resident.sums + pass.first,
                                   resident.detected + pass.first,
                                   host.shares ? resident.shares + pass.first : NULL};
        CV_RUN_IN(backend, filter, tally_rows, &pass.block, part);
        if (observations)
            CV_RUN_IN(backend, filter, count_detected, &pass.block, counts);
    }
    if (observations)
        fetch_counts(&pass, counts, observations);
    CV_RUN(backend, download, host.sums, resident.sums, rows * sizeof(double));
    CV_RUN(backend, download, host.detected, resident.detected, rows * sizeof(int32_t));
    cv_gather_across(&pass, host.sums, sizeof(double));
    cv_gather_across(&pass, host.detected, sizeof(int32_t));
    if (host.shares) {
        CV_RUN(backend, download, host.shares, resident.shares, rows * sizeof(double));
        cv_gather_across(&pass, host.shares, sizeof(double));
    }
    cv_span_end(backend, span);
    for (int64_t row = 0; row < rows && cv_ok(backend); row++)
        if (!isfinite(host.sums[row]))
            cv_reject(backend, "the sum of %s overflows float64; scale the input down",
                      cv_row_place(step, row).text);
    return host;
}

static cv_choice choose_rows(cv_step *step, cv_row_tally tally) {
    const cv_value *values = step->values;
    const double fewest = limit_of(values, MIN_FEATURES, 0);
    const double most = limit_of(values, MAX_FEATURES, INFINITY);
    const double smallest = limit_of(values, MIN_COUNTS, -INFINITY);
    const double largest = limit_of(values, MAX_COUNTS, INFINITY);
    const double share = limit_of(values, MAX_SHARE, 1);
    cv_choice kept = cv_new_choice(step->backend, step->rows.count);
    if (!kept.places)
        return kept;
    for (int64_t row = 0; row < step->rows.count; row++)
        if (tally.detected[row] >= fewest && tally.detected[row] <= most &&
            !(tally.sums[row] < smallest || tally.sums[row] > largest) &&
            !(tally.shares && tally.shares[row] > share))
            kept.places[kept.count++] = (int32_t)row;
    if (kept.count > 0)
        return kept;
    cv_moments detected = cv_no_moments();
    cv_moments sums = cv_no_moments();
    for (int64_t row = 0; row < step->rows.count; row++) {
        cv_add_moment(&detected, tally.detected[row]);
        cv_add_moment(&sums, tally.sums[row]);
    }
    cv_reject(step->backend,
              "none of the %" PRId64 " rows passes; they have %.0f to %.0f features and %.15g to "
              "%.15g counts, so loosen the limits",
              step->rows.count, detected.low, detected.high, sums.low, sums.high);
    return kept;
}

static void count_among(cv_step *step, cv_choice rows, int64_t *counts) {
    cv_backend *backend = step->backend;
    cv_span span = cv_span_begin(backend);
    int32_t *resident = cv_scratch_filled(backend, step->columns.count, sizeof *resident, 0);
    cv_matrix part = cv_select(backend, step->matrix, rows, (cv_choice){0});
    cv_pass pass = cv_plan_pass(backend, &part, (cv_pass_plan){.is_shared = true});
    while (cv_next_block(&pass))
        CV_RUN_IN(backend, filter, count_detected, &pass.block, resident);
    fetch_counts(&pass, resident, counts);
    cv_span_end(backend, span);
    cv_matrix_release(backend, &part);
}

/* Turns the counts among all rows into those among the kept ones. It goes over those or over the
 * dropped ones, whichever are fewer. */
static void recount(cv_step *step, cv_choice kept, int64_t *counts) {
    cv_backend *backend = step->backend;
    if (2 * kept.count < step->rows.count) {
        count_among(step, kept, counts);
        return;
    }
    CV_SCRATCH_SCOPE(backend);
    cv_choice dropped = cv_new_choice(backend, step->rows.count - kept.count);
    int64_t *lost = cv_host_scratch(backend, step->columns.count, sizeof *lost);
    for (int64_t row = 0; dropped.places && row < step->rows.count; row++)
        if (row - dropped.count == kept.count || kept.places[row - dropped.count] != row)
            dropped.places[dropped.count++] = (int32_t)row;
    count_among(step, dropped, lost);
    for (int64_t column = 0; column < step->columns.count && cv_ok(backend); column++)
        counts[column] -= lost[column];
}

static cv_choice choose_columns(cv_step *step, cv_choice rows, int64_t fewest, int64_t *counts) {
    cv_backend *backend = step->backend;
    int64_t columns = step->columns.count;
    if (fewest > 0 && rows.count < step->rows.count && cv_ok(backend))
        recount(step, rows, counts);
    cv_choice kept = cv_new_choice(backend, columns);
    int64_t best = 0;
    for (int64_t column = 0; column < columns && cv_ok(backend); column++) {
        best = cv_max(best, counts[column]);
        if (counts[column] >= fewest)
            kept.places[kept.count++] = (int32_t)column;
    }
    if (kept.count == 0)
        cv_reject(backend,
                  "--min-observations is %" PRId64 " but no column is above 0 in more than %" PRId64
                  " of the %" PRId64 " rows kept; lower it",
                  fewest, best, rows.count);
    return kept;
}

static void run(cv_step *step) {
    const int64_t fewest = (int64_t)limit_of(step->values, MIN_OBSERVATIONS, 0);
    int64_t *observations = cv_host_scratch(step->backend, step->columns.count, sizeof(int64_t));
    cv_choice rows = choose_rows(step, tally_rows(step, fewest > 0 ? observations : NULL));
    cv_choice columns = choose_columns(step, rows, fewest, observations);
    cv_select_next(step, changes_rows(step->values) ? rows : (cv_choice){0}, columns);
    cv_output_origins(step, "observations", step->next_rows);
    cv_output_origins(step, "features", step->next_columns);
    cv_add_count(step, "kept_observations", (double)rows.count);
    cv_add_count(step, "kept_features", (double)columns.count);
    cv_tell_kept(step);
}

static const cv_output outputs[] = {
    {.name = "observations"},
    {.name = "features", .kind = CV_KEPT_COLUMNS},
    {.name = "counts", .anndata_key = "total_counts"},
    {.name = "detected", .anndata_key = "n_genes_by_counts"},
    {.name = "share"},
    {0},
};

static const cv_phrase methods[] = {
    {.text = "Filtering kept {kept_observations} {cells}"},
    {.text = " with {min_features} or more detected {genes},", .when = "min_features"},
    {.text = " with at most {max_features} detected {genes},", .when = "max_features"},
    {.text = " with a total count of at least {min_counts},", .when = "min_counts"},
    {.text = " with a total count of at most {max_counts},", .when = "max_counts"},
    {.text = " within the limit {max_share} on their share of counts,", .when = "max_share"},
    {.text = " and {kept_features} {genes}"},
    {.text = " detected in {min_observations} or more {cells}", .when = "min_observations"},
    {0},
};

const cv_stage cv_filter_stage = {
    .name = "filter",
    .summary = "drop poor rows and rarely seen columns",
    .description =
        "Drops the rows outside the limits, and then the columns that too few of the\n"
        "remaining rows have. A value at a limit passes. --max-share MT-=0.2 drops cells\n"
        "with over 20% of their counts in genes whose symbol starts with MT-.",
    .options = options,
    .methods = methods,
    .limits = limits,
    .expects = cv_expects_counts,
    .streams = true,
    .is_brief = true,
    .outputs = outputs,
    .effect = CV_DROPS_ENTRIES,
    .changes_rows = changes_rows,
    .keeps_columns = keeps_columns,
    .check = check,
    .run = run,
    .replay = cv_replay_selection,
};
