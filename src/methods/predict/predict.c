/* New rows through the steps of an earlier result. */
#include <stdio.h>

#include "methods/normalize/normalize.h"
#include "methods/pca/standardize.h"
#include "methods/shared/lloyd/lloyd.h"
#include "methods/shared/matrix/name_matching.h"
#include "methods/shared/matrix/selection.h"
#include "methods/stage/model.h"

enum {
    MODEL
};

static const cv_option options[] = {
    [MODEL] = {"--model", CV_OPTION_RESULT, "RESULT", NULL, "the result of the chain to replay"},
    {0},
};

static cv_status check(const cv_value *values, cv_error *error) {
    if (!values[MODEL].given)
        return cv_fail(error, CV_USAGE, "predict has no model; add --model RESULT");
    return CV_OK;
}

/* Each step works on step->next, and this replaces that. */
static void advance(cv_step *step, cv_matrix matrix) {
    cv_matrix_release(step->backend, &step->next);
    step->next = matrix;
}

static void select_columns(cv_step *step, cv_choice columns) {
    if (!cv_ok(step->backend))
        return;
    advance(step, cv_select(step->backend, &step->next, (cv_choice){0}, columns));
    step->next_columns = cv_narrow_axis(step, step->next_columns, columns);
}

/* Where the matrix has the `needed` ones among the columns of the model's input. */
static cv_choice find_columns(cv_step *step, const cv_model *model, cv_choice needed) {
    const char *path = step->values[MODEL].path;
    if (!model->labels.names.count) {
        if (model->columns != step->columns.count)
            cv_fail(&step->backend->error, CV_BAD_INPUT,
                    "the matrix has %" PRId64 " columns but %s was made from %" PRId64
                    ", and has no names to match them by; give the same columns in the same order",
                    step->columns.count, path, model->columns);
        return needed;
    }
    cv_axis named = cv_file_axis("feature", model->columns, &model->labels);
    needed.places = cv_match_names(
        step->backend, (cv_side){&named, "column", path}, needed.places, needed.count,
        (cv_side){&step->columns, "column", "the matrix"},
        "use data with those columns, or make the model from the shared ones with subset");
    return needed;
}

static void normalize_rows(cv_step *step, const cv_replay *replay) {
    cv_step inner = {.backend = step->backend,
                     .matrix = &step->next,
                     .rows = step->rows,
                     .columns = step->next_columns};
    advance(step, cv_normalized(&inner, replay->how,
                                "it has no counts in the columns that the model keeps, so drop it "
                                "first with filter or subset"));
    if (!*step->warning)
        memcpy(step->warning, inner.warning, sizeof step->warning);
}

/* Scores are resident only if the matrix is. */
static void *add_output(cv_step *step, const cv_replay *replay, const char *name, cv_array layout) {
    char path[sizeof replay->group + 16];
    snprintf(path, sizeof path, "%s/%s", replay->group, name);
    return layout.rank == 2 ? cv_output_beside(step, &step->next, path, layout)
                            : cv_resident_output(step, path, layout);
}

static void project_rows(cv_step *step, const cv_replay *replay) {
    cv_backend *backend = step->backend;
    const cv_matrix *matrix = &step->next;
    cv_column_plan plan = {.center = replay->center, .scale = replay->scale};
    const cv_moments *moments =
        cv_is_sparse(matrix) ? cv_column_moments(backend, matrix, (cv_measure){0}) : NULL;
    plan.full = cv_host_scratch(backend, matrix->columns, sizeof *plan.full);
    for (int64_t column = 0; column < matrix->columns && cv_ok(backend); column++)
        plan.full[column] = !moments || moments[column].count == (double)matrix->rows;

    step->next_columns = cv_numbered_axis("PC", replay->count);
    double *scores = add_output(step, replay, "x", cv_table_of(step->rows, step->next_columns));
    const double *rotation =
        cv_scratch_from(backend, replay->table, matrix->columns * replay->count, sizeof *rotation);
    advance(step, cv_project_rows(backend, matrix, plan, rotation, replay->count, scores));
    cv_require_finite(step,
                      "the new rows are far off the scale of the model's, so check their units");
}

static void assign_rows(cv_step *step, const cv_replay *replay) {
    cv_backend *backend = step->backend;
    int32_t *labels = add_output(step, replay, "cluster", cv_as_indices(cv_list_of(step->rows)));
    cv_lloyd lloyd = cv_lloyd_prepare(backend, &step->next, replay->count);
    const cv_matrix *centers = &lloyd.search.references;
    CV_RUN(backend, upload, centers->values, replay->table, centers->stored * sizeof(double));
    cv_lloyd_run(backend, &lloyd, 0, 0);
    CV_RUN(backend, copy, labels, lloyd.search.index, step->next.rows * sizeof *labels);
}

static void run(cv_step *step) {
    cv_backend *backend = step->backend;
    cv_model model;
    cv_load_model(backend, &step->values[MODEL], &model);
    if (!cv_ok(backend))
        return;
    const cv_replay *replay = model.steps;
    cv_choice needed = {.count = model.columns};
    if (replay->kind == CV_REPLAY_SELECTION) {
        needed = (cv_choice){replay->count, replay->kept};
        replay++;
    }
    step->next = cv_share_matrix(backend, step->matrix);
    select_columns(step, find_columns(step, &model, needed));
    cv_add_count(step, "dropped_features", (double)(step->columns.count - needed.count));
    for (; replay < model.steps + model.count && cv_ok(backend); replay++) {
        cv_span span = cv_span_begin(backend);
        if (replay->kind == CV_REPLAY_SELECTION)
            select_columns(step, (cv_choice){replay->count, replay->kept});
        else if (replay->kind == CV_REPLAY_NORMALIZE)
            normalize_rows(step, replay);
        else if (replay->kind == CV_REPLAY_PCA)
            project_rows(step, replay);
        else
            assign_rows(step, replay);
        cv_span_end(backend, span);
    }
}

const cv_stage cv_predict_stage = {
    .name = "predict",
    .summary = "take new rows through an earlier result's steps",
    .description =
        "Matches the columns to the model's by name, and replays its column selections,\n"
        "normalize, pca and kmeans in order. Extra columns are dropped; no row is. It\n"
        "writes /pca/x and /kmeans/cluster, and the scores become the matrix.",
    .options = options,
    .describes_rows = true,
    .replaces_matrix = true,
    .needs = CV_NEEDS_SEARCH | CV_NEEDS_ALGEBRA,
    .check = check,
    .streams = true,
    .run = run,
};
