/* Sums and means. */
#include "base/counted.h"
#include "methods/shared/matrix/matrix.h"

enum {
    MARGIN,
    OPERATION,
};

enum {
    ALL,
    ROWS,
    COLUMNS,
};

static const cv_option options[] = {
    [MARGIN] = {"--margin", CV_OPTION_CHOICE, "all|rows|columns", "all",
                "one value in all, or for each row or column"},
    [OPERATION] = {"--op", CV_OPTION_CHOICE, "sum|mean", "sum", "what to compute"},
    {0},
};

/* The name of the one row or column that is left. */
static const cv_labels totals[] = {
    {.names = {1, (int64_t[]){0}, "sum"}},
    {.names = {1, (int64_t[]){0}, "mean"}},
};

static bool changes_rows(const cv_value *values) {
    return values[MARGIN].choice != ROWS;
}

static void run(cv_step *step) {
    cv_backend *backend = step->backend;
    const cv_matrix *matrix = step->matrix;
    int margin = step->values[MARGIN].choice;
    int operation = step->values[OPERATION].choice;
    if (margin != ROWS)
        step->next_rows = cv_file_axis("observation", 1, &totals[operation]);
    if (margin != COLUMNS)
        step->next_columns = cv_file_axis("feature", 1, &totals[operation]);

    double *sums = cv_margin_sums(backend, matrix, margin != COLUMNS);
    if (margin == ALL) {
        cv_matrix by_row = cv_dense(sums, matrix->rows, 1);
        sums = cv_margin_sums(backend, &by_row, false);
    }
    cv_matrix total = cv_dense(sums, step->next_rows.count, step->next_columns.count);
    int64_t terms = matrix->rows * matrix->columns / total.stored;
    double divisor = operation == 0 ? 1 : (double)terms;
    cv_matrix operand = cv_resident_number(backend, divisor);
    step->next = cv_new_values(backend, &total);
    CV_RUN(backend, operate, &total, CV_DIVIDE, &operand, step->next.values);
    cv_require_finite(step, "the sum overflows float64, so scale the input down");
    cv_set_outcome(step, "%s of %s", cv_counted(total.stored, operation == 0 ? "sum" : "mean").text,
                   cv_counted(terms, "value").text);
}

const cv_stage cv_reduce_stage = {
    .name = "reduce",
    .summary = "sums or means of the rows, the columns or everything",
    .description = "Leaves one column with a value for each row, one row with a value for each\n"
                   "column, or a single value. The zeros of a sparse matrix count in a mean.",
    .options = options,
    .effect = CV_MAKES_VALUES,
    .changes_rows = changes_rows,
    .run = run,
};
