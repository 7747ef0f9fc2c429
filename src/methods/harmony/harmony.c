/* Batch correction by Harmony (Korsunsky et al., Nature Methods 2019), with the defaults of its
 * version 2. Each round clusters the corrected rows softly, and corrects the input anew. */
#include "base/counted.h"
#include "methods/harmony/correction.h"
#include "methods/harmony/lisi.h"
#include "methods/shared/groups/groups.h"
#include "methods/shared/matrix/matrix.h"
#include "methods/stage/named_axis.h"

enum {
    BY,
    THETA,
    CLUSTERS,
    MAX_ITER,
};

static const cv_option options[] = {
    [BY] = {"--by", CV_OPTION_TEXT, "A[,B]", NULL, "the annotations whose values are the batches"},
    [THETA] = {"--theta", CV_OPTION_NUMBER, "X", "2", "how hard to push the batches to mix"},
    [CLUSTERS] = {"--clusters", CV_OPTION_COUNT, "N", NULL,
                  "soft clusters (default: 1 per 30 rows, 2 to 100)"},
    [MAX_ITER] = {"--max-iter", CV_OPTION_COUNT, "N", "10", "the most rounds of correction"},
    {0},
};

enum {
    ROWS_PER_CLUSTER = 30,
    MOST_DEFAULT_CLUSTERS = 100,
    LARGEST_THETA = 100,
    MANY_COLUMNS = 1024, /* more are genes, rather than scores or an embedding */
};

static const double least_fall = 0.01;     /* of the objective, for another round */
static const double largest_value = 1e100; /* so that no sum of squares overflows */

static cv_status check(const cv_value *values, cv_error *error) {
    if (!values[BY].given)
        return cv_fail(error, CV_USAGE,
                       "harmony has no batches; name their annotation, as in --by sample");
    if (values[THETA].number < 0 || values[THETA].number > LARGEST_THETA)
        return cv_fail(error, CV_USAGE, "--theta is %g; use a number from 0 to %d",
                       values[THETA].number, LARGEST_THETA);
    if (values[CLUSTERS].count > CV_MOST_SOFT_CLUSTERS)
        return cv_fail(error, CV_USAGE, "--clusters is %" PRId64 "; use %d or fewer",
                       values[CLUSTERS].count, CV_MOST_SOFT_CLUSTERS);
    return CV_OK;
}

static void check_annotations(cv_step *step) {
    cv_check_group_keys(step, step->values[BY].text, options[BY].name);
}

static int64_t cluster_count(const cv_value *values, int64_t rows) {
    const int64_t usual = (int64_t)rint((double)rows / ROWS_PER_CLUSTER);
    return values[CLUSTERS].given ? values[CLUSTERS].count
                                  : cv_min(cv_max(usual, 2), cv_min(MOST_DEFAULT_CLUSTERS, rows));
}

static cv_matrix dense_input(cv_step *step) {
    cv_backend *backend = step->backend;
    if (cv_is_sparse(step->matrix) || step->columns.count > MANY_COLUMNS)
        cv_warn_also(
            step,
            "the matrix has %s%s, but Harmony is made for scores; put pca before it, or name "
            "the scores with --use",
            cv_counted(step->columns.count, "column").text,
            cv_is_sparse(step->matrix) ? " and is sparse" : "");
    const cv_matrix input = cv_as_dense(backend, step->matrix, CV_FLOAT64, "put pca before it");
    const cv_value_summary summary = cv_summarize_values(backend, &input);
    if (cv_ok(backend) && cv_largest_magnitude(&summary) > largest_value)
        cv_reject(backend, "the matrix has values up to %g, past the limit of %g; scale it down",
                  cv_largest_magnitude(&summary), largest_value);
    return input;
}

typedef struct {
    int32_t rounds;
    bool has_converged;
    double objective;
} progress;

static progress harmonize(cv_step *step, const cv_batches *batches, const cv_matrix *input,
                          int64_t clusters) {
    cv_backend *backend = step->backend;
    const int64_t most = step->values[MAX_ITER].count;
    CV_SCRATCH_SCOPE(backend);
    cv_soft_clusters soft =
        cv_start_clusters(backend, input, step->next.values, &batches->resident, clusters,
                          step->values[THETA].number, cv_random(step->seed, 0));
    const cv_correction correction =
        cv_plan_correction(backend, batches, input, &soft, step->next.values);
    progress done = {0};
    for (; done.rounds < most && !done.has_converged && cv_ok(backend); done.rounds++) {
        const double start = cv_assign_softly(backend, &soft, done.rounds ? &step->next : input);
        const double before = done.rounds ? done.objective : start;
        done.objective = cv_diversify(backend, &soft);
        done.has_converged = before - done.objective < least_fall * fabs(before);
        cv_correct(backend, &correction, soft.centers);
        cv_progress(backend, "the rounds allowed", (double)(done.rounds + 1) / (double)most);
    }
    return done;
}

static cv_axis variable_axis(cv_step *step, const cv_batches *batches) {
    const int count = batches->host.variables;
    const char **names = (const char **)cv_arena_alloc(&step->arena, count, sizeof *names);
    for (int variable = 0; names && variable < count; variable++)
        names[variable] = batches->keys[variable]->name;
    return cv_named_axis(step, "annotation", names, count);
}

static void describe(cv_step *step, const cv_batches *batches, progress done, const double *before,
                     const double *after) {
    const char *mixing = "";
    for (int variable = 0; variable < batches->host.variables; variable++)
        mixing = cv_arena_format(&step->arena, "%s, of %.30s from %.2f to %.2f", mixing,
                                 batches->keys[variable]->name, before[variable], after[variable]);
    cv_add_count(step, "batches", (double)batches->host.batches);
    if (done.rounds == 0) {
        cv_set_outcome(step, "one batch, so the matrix is unchanged");
        return;
    }
    cv_add_count(step, "objective", done.objective);
    cv_set_outcome(step, "%s batches, %s after %s; LISI%s",
                   cv_with_commas(batches->host.batches).text,
                   done.has_converged ? "converged" : "stopped",
                   cv_counted(done.rounds, "round").text, mixing + (*mixing == ','));
    if (!done.has_converged)
        cv_warn_also(step, "the objective was still falling after %s; raise --max-iter to go on",
                     cv_counted(done.rounds, "round").text);
}

static void run(cv_step *step) {
    cv_backend *backend = step->backend;
    const int64_t rows = step->rows.count;
    const int64_t clusters = cluster_count(step->values, rows);
    if (clusters > rows)
        cv_reject(backend,
                  "--clusters is %" PRId64 " but the matrix has %s; use that many or fewer",
                  clusters, cv_counted(rows, "row").text);
    cv_resolve(step, CLUSTERS, (cv_value){.count = clusters});
    const cv_matrix input = dense_input(step);
    const cv_batches batches = cv_find_batches(step, step->values[BY].text, options[BY].name);
    if (!cv_ok(backend))
        return;

    double *corrected = cv_resident_output(step, "x", cv_table_of(step->rows, step->columns));
    int32_t *iterations = cv_host_output(step, "iterations", (cv_array){.type = CV_INT32});
    int32_t *converged = cv_host_output(step, "converged", (cv_array){.type = CV_INT32});
    const cv_array per_variable = cv_list_of(variable_axis(step, &batches));
    double *before = cv_host_output(step, "lisi_before", per_variable);
    double *after = cv_host_output(step, "lisi_after", per_variable);
    if (!cv_ok(backend))
        return;
    step->next = cv_dense(cv_share(backend, corrected), rows, input.columns);

    const uint64_t sample = cv_random(step->seed, 1);
    progress done = {.has_converged = true};
    cv_mean_lisi(backend, &input, &batches.resident, sample, before);
    if (batches.host.groups > 1)
        done = harmonize(step, &batches, &input, clusters);
    else
        CV_RUN(backend, copy, corrected, input.values, input.stored * sizeof *corrected);
    cv_mean_lisi(backend, &step->next, &batches.resident, sample, after);
    *iterations = done.rounds;
    *converged = done.has_converged;
    describe(step, &batches, done, before, after);
}

/* One batch needs no memberships, but the forecast does not know the batches. */
static cv_memory_need estimate_memory(CV_UNUSED const cv_value *values, cv_forecast *forecast) {
    *forecast = cv_dense_forecast(forecast->rows, forecast->columns, CV_FLOAT64);
    return (cv_memory_need){2 * forecast->bytes, "the dense matrix and its correction",
                            "keep fewer columns, as with pca --components"};
}

static const cv_output outputs[] = {
    {.name = "x",
     .kind = CV_SCORES,
     .anndata_key = "X_pca_*",
     .title = "Scores after Harmony",
     .axis_title = "PC"},
    {.name = "iterations"},
    {.name = "converged"},
    {.name = "lisi_before", .kind = CV_MIXING_BEFORE},
    {.name = "lisi_after", .kind = CV_MIXING_AFTER, .title = "Harmony"},
    {0},
};

static const cv_phrase methods[] = {
    {.text = "Batch effects of {by} were corrected with an implementation of Harmony",
     .authors = "Korsunsky et al., 2019",
     .reference = "Korsunsky I, et al. (2019). Fast, sensitive and accurate integration of "
                  "single-cell data with Harmony. Nature Methods 16, 1289–1296."},
    {.text = ", using θ = {theta}, {clusters} soft clusters and at most {max_iter} rounds"},
    {0},
};

const cv_stage cv_harmony_stage = {
    .name = "harmony",
    .summary = "remove batch effects; the corrected scores become the matrix",
    .description = "Moves the rows of different batches together where they are of one kind, by\n"
                   "Harmony. Give it the scores of pca. It reports LISI before and after: the\n"
                   "effective number of batches among a row's neighbours.",
    .options = options,
    .methods = methods,
    .needs = CV_NEEDS_SEARCH,
    .outputs = outputs,
    .describes_rows = true,
    .effect = CV_MAKES_SCORES,
    .saves_input = 1 << CV_EXPRESSION,
    .check = check,
    .check_annotations = check_annotations,
    .estimate_memory = estimate_memory,
    .run = run,
    .has_portable_bits = true,
};
