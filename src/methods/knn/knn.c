/* Exact nearest neighbours, and labels voted on by them. */
#include "methods/knn/knn.h"
#include "base/counted.h"
#include "methods/knn/operations.h"
#include "methods/knn/transfer.h"
#include "methods/shared/ranking/metric.h"

enum {
    NEIGHBOURS,
    METRIC,
    REFERENCE,
    TRANSFER,
};

static const cv_option options[] = {
    [NEIGHBOURS] = {"-k", CV_OPTION_COUNT, "N", "15", "neighbours of each row"},
    [METRIC] = CV_METRIC_OPTION,
    [REFERENCE] = {"--reference", CV_OPTION_MATRIX, "FILE", NULL,
                   "search among the rows of this matrix"},
    [TRANSFER] = {"--transfer", CV_OPTION_TEXT, "NAME", NULL,
                  "vote on these clusters or categories of the reference"},
    {0},
};

static cv_status check(const cv_value *values, cv_error *error) {
    if (values[TRANSFER].given && !values[REFERENCE].given)
        return cv_fail(error, CV_USAGE,
                       "--transfer takes its labels from another file; add --reference FILE");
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

static cv_search_effort search_whole(cv_step *step, const cv_block_search *job) {
    cv_backend *backend = step->backend;
    cv_search search = job->search;
    cv_prepare_search(step, job->reference, &search);
    if (!cv_ok(backend))
        return (cv_search_effort){0};
    const cv_search_effort effort = cv_find_neighbours(backend, &search);
    if (job->labels)
        CV_RUN_IN(backend, knn, vote, &search, job->labels, job->winners, job->shares);
    if (search.skip_self && step->cache && cv_ok(backend))
        step->cache->neighbours =
            (cv_neighbours){step->rows.count, search.k, search.cosine,
                            cv_share(backend, search.index), cv_share(backend, search.distance)};
    return effort;
}

static void run(cv_step *step) {
    const cv_value *reference = &step->values[REFERENCE];
    check_count(step);
    const cv_value *name = &step->values[TRANSFER];
    const cv_transfer transfer =
        name->given ? cv_find_transfer(step, reference, name->text) : (cv_transfer){0};
    if (reference->file)
        cv_check_columns(step, reference, "reference");
    else if (step->cache)
        cv_trim_cache(step->backend, step->cache, 0);
    if (!cv_ok(step->backend))
        return;

    cv_block_search job = {.search = {.k = step->values[NEIGHBOURS].count,
                                      .skip_self = !reference->file,
                                      .cosine = step->values[METRIC].choice == 1},
                           .reference = reference};
    cv_array distances = cv_table_of(step->rows, cv_numbered_axis("rank", job.search.k));
    cv_array indices = cv_as_indices(distances);
    indices.refers_to = reference->file ? cv_rows_of(reference->file) : step->rows;
    job.search.index = cv_output_beside(step, step->matrix, "index", indices);
    job.search.distance = cv_output_beside(step, step->matrix, "distance", distances);
    if (name->given)
        cv_prepare_vote(step, &transfer, &job);
    const cv_search_effort effort =
        (step->matrix->lazy ? cv_search_in_blocks : search_whole)(step, &job);
    cv_add_count(step, "cells", (double)effort.cells);
    cv_add_count(step, "reframed_rows", (double)effort.recentered_rows);
    cv_add_count(step, "retried_rows", (double)effort.retried_rows);
    cv_add_count(step, "float64_rows", (double)effort.direct_rows);
    if (transfer.column)
        cv_name_winners(step, transfer.column, &job);
    cv_set_outcome(step, "%s for each of %s%s%.60s", cv_counted(job.search.k, "neighbour").text,
                   cv_counted(step->rows.count, "row").text, name->given ? ", voting on " : "",
                   name->given ? name->text : "");
}

/* No least amount of memory: the blocks shrink to fit. */
static cv_memory_need estimate_memory(const cv_value *values, cv_forecast *forecast) {
    if (!values[REFERENCE].given) {
        forecast->k = values[NEIGHBOURS].count;
        forecast->cosine = values[METRIC].choice == 1;
        forecast->has_graph = false;
    }
    return (cv_memory_need){0};
}

static unsigned fills_cache(const cv_value *values) {
    return values[REFERENCE].given ? 0 : CV_CACHED_NEIGHBOURS;
}

/* Only a stage with a group of its own fits new components; without one, it reuses a model's. */
static const char *advise(const cv_call *chain, int position, CV_UNUSED int length,
                          cv_arena *arena) {
    for (int i = 0; i < position && chain[position].values[REFERENCE].given; i++)
        if (chain[i].stage->effect == CV_MAKES_SCORES && chain[i].group)
            return cv_arena_format(arena,
                                   "knn compares scores from a new %s with the reference, whose "
                                   "components are others; use predict --model in place of %s",
                                   chain[i].stage->name, chain[i].stage->name);
    return NULL;
}

static const cv_output outputs[] = {
    {.name = "index", .kind = CV_NEIGHBOURS, .anndata_key = "neighbors"},
    {.name = "distance", .kind = CV_DISTANCES},
    {.name = "label", .kind = CV_LABELS, .title = "transferred label", .may_be_codes = true},
    {.name = "vote"},
    {0},
};

const cv_stage cv_knn_stage = {
    .name = "knn",
    .summary = "exact nearest neighbours of every row",
    .description =
        "Finds the k nearest other rows of each row, exactly as a direct float64 search\n"
        "would: nearest first, with ties going to the lower row. With --reference it\n"
        "searches that file's rows instead, and --transfer then gives each row the\n"
        "commonest label of its neighbours and that label's share of the vote.",
    .options = options,
    .needs = CV_NEEDS_SEARCH,
    .streams = true,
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
