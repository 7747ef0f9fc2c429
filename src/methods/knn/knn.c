/* Nearest neighbours, and labels voted on by them. */
#include "methods/knn/knn.h"
#include "base/counted.h"
#include "methods/knn/recall.h"
#include "methods/knn/transfer.h"
#include "methods/shared/ranking/metric.h"

enum {
    NEIGHBOURS,
    METRIC,
    REFERENCE,
    TRANSFER,
    RECALL,
};

static const cv_option options[] = {
    [NEIGHBOURS] = {"-k", CV_OPTION_COUNT, "N", "15", "neighbours of each row"},
    [METRIC] = {"--metric", CV_OPTION_CHOICE, "euclidean|cosine|dot", "euclidean",
                "the distance, or the inner product"},
    [REFERENCE] = {"--reference", CV_OPTION_MATRIX, "FILE", NULL,
                   "search among the rows of this matrix"},
    [TRANSFER] = {"--transfer", CV_OPTION_TEXT, "NAME", NULL,
                  "vote on these clusters or categories of the reference"},
    [RECALL] = {"--recall", CV_OPTION_POSITIVE, "FRACTION", "1",
                "find at least this share of the true neighbours"},
    {0},
};

static cv_status check(const cv_value *values, cv_error *error) {
    if (values[TRANSFER].given && !values[REFERENCE].given)
        return cv_fail(error, CV_USAGE,
                       "--transfer takes its labels from another file; add --reference FILE");
    if (values[RECALL].number > 1)
        return cv_fail(error, CV_USAGE,
                       "--recall is %g; give a fraction such as 0.99, or 1 for the exact search",
                       values[RECALL].number);
    return CV_OK;
}

static void check_count(const cv_step *step) {
    const cv_value *reference = &step->values[REFERENCE];
    int64_t k = step->values[NEIGHBOURS].count;
    int64_t rows = reference->file ? reference->file->matrix.rows : step->matrix->rows;
    int64_t most = reference->file ? rows : rows - 1;
    if (most < 1)
        cv_reject(step->backend, "knn needs at least 2 rows but the matrix has %" PRId64, rows);
    if (k > most)
        cv_reject(step->backend,
                  "-k is %" PRId64 " but %s has %" PRId64 " rows; use %" PRId64 " or fewer", k,
                  reference->file ? reference->path : "the matrix", rows, most);
}

/* So that a wrong name fails before the earlier stages have run. */
static void check_annotations(cv_step *step) {
    if (step->values[TRANSFER].given && step->values[REFERENCE].file)
        cv_find_transfer(step, &step->values[REFERENCE], step->values[TRANSFER].text);
}

/* Results from before the option have no value for it. */
static bool is_approximate(const cv_value *values) {
    return values[RECALL].number > 0 && values[RECALL].number < 1;
}

/* Only distances among the rows themselves make a graph. */
static unsigned fills_cache(const cv_value *values) {
    return values[REFERENCE].given || values[METRIC].choice == CV_DOT ? 0 : CV_CACHED_NEIGHBOURS;
}

/* Returns the recall. */
static double search_rows(cv_step *step, cv_block_search *job) {
    const bool may_miss = is_approximate(step->values);
    const cv_recall_sample sample =
        may_miss ? cv_tune_search(step, job, step->values[RECALL].number) : (cv_recall_sample){0};
    if (!job->cells)
        cv_announce_search(step->backend, step->matrix->rows, cv_references_of(step, job)->rows,
                           step->matrix->columns,
                           may_miss ? "no shortcut is sure to reach this --recall on these rows"
                                    : "--recall 0.99 is usually much quicker");
    const cv_search_effort effort = cv_run_search(step, job);
    cv_add_count(step, "cells", (double)effort.cells);
    cv_add_count(step, "reframed_rows", (double)effort.recentered_rows);
    cv_add_count(step, "retried_rows", (double)effort.retried_rows);
    cv_add_count(step, "float64_rows", (double)effort.direct_rows);
    return cv_measure_recall(step, job, &sample);
}

static void describe(cv_step *step, double recall) {
    const cv_value *name = &step->values[TRANSFER];
    char measured[32] = "";
    if (is_approximate(step->values)) {
        cv_number_output(step, "recall", recall);
        snprintf(measured, sizeof measured, ", recall %.4f", recall);
    }
    cv_set_outcome(step, "%s for each of %s%s%s%.60s",
                   cv_counted(step->values[NEIGHBOURS].count, "neighbour").text,
                   cv_counted(step->rows.count, "row").text, measured,
                   name->given ? ", voting on " : "", name->given ? name->text : "");
}

static void run(cv_step *step) {
    const cv_value *reference = &step->values[REFERENCE];
    check_count(step);
    const cv_value *name = &step->values[TRANSFER];
    const cv_transfer transfer =
        name->given ? cv_find_transfer(step, reference, name->text) : (cv_transfer){0};
    if (reference->file)
        cv_check_columns(step, reference, "reference");
    const bool caches = step->cache && fills_cache(step->values);
    if (caches)
        cv_trim_cache(step->backend, step->cache, 0);
    if (!cv_ok(step->backend))
        return;

    cv_block_search job = {.search = {.k = step->values[NEIGHBOURS].count,
                                      .skip_self = !reference->file,
                                      .metric = (cv_metric)step->values[METRIC].choice},
                           .reference = reference};
    cv_array distances = cv_table_of(step->rows, cv_numbered_axis("rank", job.search.k));
    cv_array indices = cv_as_indices(distances);
    indices.refers_to = reference->file ? cv_rows_of(reference->file) : step->rows;
    job.search.index = cv_output_beside(step, step->matrix, "index", indices);
    job.search.distance = cv_output_beside(step, step->matrix, "distance", distances);
    if (name->given)
        cv_prepare_vote(step, &transfer, &job);
    const double recall = search_rows(step, &job);
    if (caches && !step->matrix->lazy && cv_ok(step->backend))
        step->cache->neighbours =
            (cv_neighbours){step->rows.count, job.search.k, job.search.metric == CV_COSINE,
                            cv_share(step->backend, job.search.index),
                            cv_share(step->backend, job.search.distance)};
    if (transfer.column)
        cv_name_winners(step, transfer.column, &job);
    describe(step, recall);
}

/* No least amount of memory: the blocks shrink to fit. */
static cv_memory_need estimate_memory(const cv_value *values, cv_forecast *forecast) {
    if (fills_cache(values)) {
        forecast->k = values[NEIGHBOURS].count;
        forecast->cosine = values[METRIC].choice == CV_COSINE;
        forecast->has_graph = false;
    }
    return (cv_memory_need){0};
}

/* Only a stage with a group of its own fits new components; without one, it reuses a model's. */
static const char *advise_on_reference(const cv_call *chain, int position, cv_arena *arena) {
    for (int i = 0; i < position && chain[position].values[REFERENCE].given; i++)
        if (chain[i].stage->effect == CV_MAKES_SCORES && chain[i].group)
            return cv_arena_format(arena,
                                   "knn compares scores from a new %s with the reference, whose "
                                   "components are others; use predict --model in place of %s",
                                   chain[i].stage->name, chain[i].stage->name);
    return NULL;
}

static const char *advise(const cv_call *chain, int position, int length, cv_arena *arena) {
    const cv_value *values = chain[position].values;
    const bool is_by_dot = values[METRIC].choice == CV_DOT && !values[REFERENCE].given;
    for (int i = position + 1; is_by_dot && i < length && chain[i].stage != chain[position].stage;
         i++)
        if (chain[i].stage->uses & CV_CACHED_NEIGHBOURS)
            return cv_arena_format(arena,
                                   "%s needs distances, so it will not use this search by inner "
                                   "products; for it to do so, use --metric cosine",
                                   chain[i].stage->name);
    return advise_on_reference(chain, position, arena);
}

static const cv_output outputs[] = {
    {.name = "index", .kind = CV_NEIGHBOURS, .anndata_key = "neighbors"},
    {.name = "distance", .kind = CV_DISTANCES},
    {.name = "label", .kind = CV_LABELS, .title = "transferred label", .may_be_codes = true},
    {.name = "vote"},
    {.name = "recall"},
    {0},
};

static const cv_phrase methods[] = {
    {.text = "The {k} nearest neighbours of each {cell} were found by "},
    {.text = "Euclidean distance", .when = "metric=euclidean"},
    {.text = "cosine distance", .when = "metric=cosine"},
    {.text = "inner product", .when = "metric=dot"},
    {.text = " among those of a reference", .when = "reference"},
    {.text = ", in an exact search", .when = "recall=1"},
    {.text = ", with a target recall of {recall}", .when = "!recall=1"},
    {.text = ", and the reference's {transfer} was transferred by their vote", .when = "transfer"},
    {0},
};

const cv_stage cv_knn_stage = {
    .name = "knn",
    .summary = "nearest neighbours of every row, exact by default",
    .description =
        "Finds the k nearest other rows of each row, exactly as a direct float64 search\n"
        "would: nearest first, with ties going to the lower row. With --reference it\n"
        "searches that file's rows instead, and --transfer then gives each row the\n"
        "commonest label of its neighbours and that label's share of the vote. With\n"
        "--recall under 1 it may miss neighbours, and records the share that it found.",
    .options = options,
    .methods = methods,
    .needs = CV_NEEDS_SEARCH,
    .streams = true,
    .reads_half = true,
    .outputs = outputs,
    .main_output = "",
    .describes_rows = true,
    .fills_cache = fills_cache,
    .check = check,
    .advise = advise,
    .check_annotations = check_annotations,
    .estimate_memory = estimate_memory,
    .run = run,
    .is_equivalent = cv_knn_is_equivalent,
};
