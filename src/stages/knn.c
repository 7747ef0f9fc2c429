#include "stages/neighbours.h"

enum {
    NEIGHBOURS,
    METRIC,
};

static const cv_option options[] = {
    [NEIGHBOURS] = {"-k", CV_OPTION_COUNT, "N", "15", "neighbours of each row"},
    [METRIC] = {"--metric", CV_OPTION_CHOICE, "euclidean|cosine", "euclidean", "the distance"},
    {0},
};

static cv_matrix unit_rows(cv_step *step, const cv_matrix *matrix) {
    cv_backend *backend = step->backend;
    int64_t rows = matrix->rows;
    cv_matrix unit =
        cv_dense(cv_scratch(backend, matrix->stored, sizeof(double)), rows, matrix->columns);
    cv_matrix fractions = cv_dense(cv_scratch(backend, rows, sizeof(double)), rows, 1);
    CV_RUN(backend, unit_rows, matrix, unit.values, fractions.values);
    uint64_t empty = cv_survey_matrix(backend, &fractions).found[CV_FIRST_ZERO_OR_INFINITE];
    if (empty != CV_NOT_FOUND)
        cv_fail(&backend->error, CV_BAD_INPUT,
                "%s is all zeros, so it has no cosine distance; remove it, or use --metric "
                "euclidean",
                cv_row_place(step, (int64_t)empty).text);
    return unit;
}

static void run(cv_step *step) {
    cv_backend *backend = step->backend;
    int64_t rows = step->matrix->rows;
    cv_search search = {.k = step->values[NEIGHBOURS].count,
                        .skip_self = true,
                        .cosine = step->values[METRIC].choice == 1};
    if (rows < 2)
        cv_fail(&backend->error, CV_BAD_INPUT,
                "knn needs at least 2 rows but the matrix has %" PRId64, rows);
    if (search.k >= rows)
        cv_fail(&backend->error, CV_BAD_INPUT,
                "-k is %" PRId64 " but the matrix has %" PRId64 " rows; use %" PRId64 " or fewer",
                search.k, rows, rows - 1);
    if (!cv_ok(backend))
        return;

    search.queries = cv_densify(backend, step->matrix);
    if (search.cosine)
        search.queries = unit_rows(step, &search.queries);
    search.references = search.queries;
    cv_array distances = cv_table_of(step->rows, cv_numbered_axis("rank", search.k));
    cv_array indices = cv_as_indices(distances);
    indices.refers_to = step->rows;
    search.index = cv_resident_output(step, "index", indices);
    search.distance = cv_resident_output(step, "distance", distances);
    cv_search_effort effort = cv_find_neighbours(backend, &search);
    cv_add_count(step, "cells", (double)effort.cells);
    cv_add_count(step, "reframed_rows", (double)effort.reframed_rows);
    cv_add_count(step, "retried_rows", (double)effort.retried_rows);
    cv_add_count(step, "float64_rows", (double)effort.direct_rows);
}

const cv_stage cv_knn_stage = {
    .name = "knn",
    .summary = "exact nearest neighbours of every row",
    .description =
        "Finds the k nearest other rows of each row, exactly as a direct float64 search\n"
        "would: nearest first, with ties going to the lower row.",
    .options = options,
    .outputs = "index, distance",
    .main_output = "",
    .describes_rows = true,
    .needs = CV_NEEDS_SEARCH,
    .run = run,
};
