/* Scales each row or column to a common sum. */
#include <stdio.h>

#include "base/counted.h"
#include "methods/normalize/operations.h"
#include "methods/shared/matrix/matrix.h"
#include "methods/stage/model.h"

enum {
    MARGIN,
    SCALE_FACTOR,
    LOG1P,
};

static const cv_option options[] = {
    [MARGIN] = {"--margin", CV_OPTION_CHOICE, "rows|columns", "rows", "what is scaled to a sum"},
    [SCALE_FACTOR] = {"--scale-factor", CV_OPTION_POSITIVE, "SUM", "1", "the sum to scale to"},
    [LOG1P] = {"--log1p", CV_OPTION_FLAG, NULL, NULL, "then take log(1 + value)"},
    {0},
};

static void refuse_negative(cv_step *step, int64_t position) {
    cv_entry entry = cv_entry_at(step->backend, step->matrix, position);
    cv_reject(
        step->backend,
        "%s, %s holds %g, but normalize needs values of 0 or more; give it the raw counts, or "
        "leave it out if the data is already scaled",
        cv_row_place(step, entry.row).text, cv_column_place(step, entry.column).text, entry.value);
}

static void check_sums(cv_step *step, double *sums, bool by_row, const char *if_empty) {
    cv_backend *backend = step->backend;
    cv_matrix list = cv_dense(sums, by_row ? step->matrix->rows : step->matrix->columns, 1);
    uint64_t flawed = cv_summarize_values(backend, &list).found[CV_FIRST_ZERO_OR_INFINITE];
    if (flawed == CV_NOT_FOUND)
        return;
    double sum = 0;
    CV_RUN(backend, download, &sum, sums + flawed, sizeof sum);
    cv_place place = (by_row ? cv_row_place : cv_column_place)(step, (int64_t)flawed);
    if (sum == 0)
        cv_reject(backend, "%s sums to 0, so it cannot be normalised; %s", place.text, if_empty);
    else
        cv_reject(backend, "the sum of %s overflows float64; scale the input down", place.text);
}

static cv_matrix normalize_resident(cv_backend *backend, const cv_matrix *matrix,
                                    cv_normalization how) {
    cv_matrix next = cv_new_values(backend, matrix);
    CV_RUN_IN(backend, normalize, normalize, matrix, how, next.values);
    return next;
}

static cv_matrix normalize_block(cv_backend *backend, const cv_lazy_step *step,
                                 const cv_matrix *block, int64_t first) {
    cv_normalization how = *(const cv_normalization *)step->argument;
    if (how.by_row)
        how.sums = first >= 0 ? how.sums + first : cv_margin_sums(backend, block, true);
    return normalize_resident(backend, block, how);
}

/* A block can find the sums of its own rows, so those are kept only beside compact rows. */
static cv_matrix normalize_lazy(cv_backend *backend, const cv_matrix *matrix,
                                cv_normalization how) {
    const size_t bytes = (how.by_row ? matrix->rows : matrix->columns) * sizeof(double);
    double *own = how.by_row ? NULL : cv_alloc(backend, 1, bytes);
    double *kept =
        how.by_row && cv_is_compact(matrix)
            ? cv_add_slab(backend, &cv_lazy_source(matrix->lazy)->compact, (int64_t)bytes)
            : own;
    if (kept)
        CV_RUN(backend, copy, kept, how.sums, bytes);
    how.sums = kept;
    const cv_lazy_step step = {normalize_block, &how, sizeof how, own,
                               .ignores_columns = how.by_row};
    cv_matrix next = cv_lazy_after(backend, matrix, NULL, 0, step);
    cv_free(backend, own);
    next.type = CV_FLOAT64;
    return next;
}

/* Checks the step's matrix and returns it normalised. `if_empty` is the remedy for a sum of 0. */
static cv_matrix normalize(cv_step *step, cv_normalization how, const char *if_empty) {
    cv_backend *backend = step->backend;
    const cv_matrix *matrix = step->matrix;
    double *sums = how.by_row ? cv_scratch(backend, matrix->rows, sizeof *sums) : NULL;
    cv_value_summary summary = cv_summarize_and_sum(backend, matrix, sums);
    if (summary.found[CV_FIRST_NEGATIVE] != CV_NOT_FOUND)
        refuse_negative(step, (int64_t)summary.found[CV_FIRST_NEGATIVE]);
    if (cv_looks_normalised(&summary))
        cv_warn(step,
                "the values look normalised already (fractions, none above %.3g); normalize "
                "expects raw counts",
                cv_largest_magnitude(&summary));

    if (!how.by_row)
        sums = cv_margin_sums(backend, matrix, false);
    check_sums(step, sums, how.by_row, if_empty);
    how.sums = sums;
    return (matrix->lazy ? normalize_lazy : normalize_resident)(backend, matrix, how);
}

static cv_normalization normalization_of(const cv_value *values) {
    return (cv_normalization){.by_row = values[MARGIN].choice == 0,
                              .factor = values[SCALE_FACTOR].number,
                              .take_log1p = values[LOG1P].given};
}

static void run(cv_step *step) {
    const cv_normalization how = normalization_of(step->values);
    char if_empty[128];
    snprintf(if_empty, sizeof if_empty,
             "drop the empty ones first with 'filter %s 1', or check whether the input needs "
             "--transpose",
             how.by_row ? "--min-features" : "--min-observations");
    step->next = normalize(step, how, if_empty);
    cv_set_outcome(step, "scaled %s to a sum of %.15g%s",
                   cv_counted(how.by_row ? step->rows.count : step->columns.count,
                              how.by_row ? "row" : "column")
                       .text,
                   how.factor, how.take_log1p ? ", then log1p" : "");
}

static cv_memory_need estimate_memory(const cv_value *values, cv_forecast *forecast) {
    const cv_memory_need sums = {(double)forecast->rows * sizeof(double), "the list of sums",
                                 "keep fewer rows"};
    const cv_memory_need need = values[MARGIN].choice == 0 ? sums : cv_moments_need(forecast);
    *forecast = (cv_forecast){
        forecast->rows,      forecast->columns,        CV_FLOAT64,
        forecast->is_sparse, .bytes = forecast->bytes, .block_bytes = forecast->block_bytes};
    return need;
}

static bool mixes_rows(const cv_value *values) {
    return values[MARGIN].choice != 0;
}

static bool takes_log(const cv_value *values) {
    return values[LOG1P].given;
}

static void normalize_new_rows(cv_step *step, const void *how) {
    step->next = normalize(step, *(const cv_normalization *)how,
                           "it has no counts in the columns that the model keeps, so drop it first "
                           "with filter or subset");
}

static void replay(cv_model *model, const cv_call *call) {
    const cv_normalization asked = normalization_of(call->values);
    if (!asked.by_row || asked.factor <= 0)
        cv_reject(
            model->backend,
            "%s normalised its columns, whose sums say nothing of new rows; make a model with "
            "normalize --margin rows",
            model->path);
    cv_normalization *how = cv_model_add(model, call, normalize_new_rows, sizeof *how);
    if (how)
        *how = asked;
}

const cv_stage cv_normalize_stage = {
    .name = "normalize",
    .summary = "scale each row to a common sum",
    .description =
        "Divides each value by the sum of its row (or column), multiplies it by the scale\n"
        "factor and, if asked, takes log(1 + value). A sparse matrix stays sparse.\n"
        "Negative values and sums of zero are errors.",
    .options = options,
    .streams = true,
    .is_brief = true,
    .effect = CV_MAKES_VALUES,
    .saves_input = 1 << CV_COUNTS,
    .mixes_rows = mixes_rows,
    .takes_log = takes_log,
    .estimate_memory = estimate_memory,
    .run = run,
    .replay = replay,
};
