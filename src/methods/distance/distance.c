/* The distance between every pair of rows, with the same bits that knn reports. */
#include "methods/shared/matrix/matrix.h"
#include "methods/shared/ranking/metric.h"

enum {
    WITH,
    METRIC,
};

static const cv_option options[] = {
    [WITH] = {"--with", CV_OPTION_MATRIX, "FILE", NULL, "measure to this matrix's rows instead"},
    [METRIC] = CV_METRIC_OPTION,
    {0},
};

static const int64_t block_bytes = INT64_C(128) << 20;
static const char too_large[] =
    "make distance the last stage, which writes it in blocks, or use knn";

static void stream_blocks(cv_step *step, cv_search search) {
    cv_backend *backend = step->backend;
    const cv_points queries = search.queries;
    int64_t columns = search.references.rows;
    int64_t fitting = cv_tile_budget(backend, block_bytes) / (columns * (int64_t)sizeof(double));
    int64_t lines = cv_min(queries.rows, cv_max(fitting, 1));
    search.distance = cv_scratch(backend, lines * columns, sizeof(double));
    for (int64_t first = 0; first < queries.rows && cv_ok(backend); first += lines) {
        search.queries = cv_some_points(&queries, first, cv_min(lines, queries.rows - first));
        cv_matrix block = cv_dense(search.distance, search.queries.rows, columns);
        CV_RUN_IN(backend, ranking, all_distances, &search);
        if (cv_ok(backend))
            step->take_rows(step->taker, first, &block);
        cv_progress(backend, "the rows", (double)(first + block.rows) / (double)queries.rows);
    }
}

static void run(cv_step *step) {
    const cv_value *with = &step->values[WITH];
    cv_search search = {.metric = (cv_metric)step->values[METRIC].choice};
    if (with->file)
        cv_check_columns(step, with, "with");
    cv_prepare_search(step, with, &search);
    step->next_columns = cv_in_role(with->file ? cv_rows_of(with->file) : step->rows, "feature");
    cv_tell_shape(step, false);
    if (step->take_rows) {
        stream_blocks(step, search);
        return;
    }
    step->next = cv_new_dense(step->backend, step->rows.count, step->next_columns.count, CV_FLOAT64,
                              too_large);
    search.distance = step->next.values;
    CV_RUN_IN(step->backend, ranking, all_distances, &search);
    cv_require_finite(step, "scale the input down, or make distance the last stage");
}

static cv_memory_need estimate_memory(const cv_value *values, cv_forecast *forecast) {
    const cv_forecast input = *forecast;
    const cv_input *with = values[WITH].file;
    *forecast = cv_dense_forecast(input.rows, with ? with->matrix.rows : input.rows, CV_FLOAT64);
    if (input.is_last)
        return (cv_memory_need){input.bytes, "the whole matrix", "put pca before it"};
    return (cv_memory_need){input.bytes + forecast->bytes, "the table of distances", too_large};
}

const cv_stage cv_distance_stage = {
    .name = "distance",
    .summary = "the distance between every pair of rows",
    .description =
        "Replaces the matrix with the distances from each of its rows to each of its rows,\n"
        "or to those of another file. As the last stage it is written in blocks, so the\n"
        "result may exceed the GPU's memory.",
    .options = options,
    .effect = CV_MAKES_VALUES,
    .estimate_memory = estimate_memory,
    .run = run,
};
