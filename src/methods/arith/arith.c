/* Element-wise arithmetic with a number, or with a matrix that broadcasts. */
#include "methods/arith/operations.h"
#include "methods/shared/matrix/matrix.h"
#include "methods/shared/matrix/name_matching.h"

static const cv_option options[] = {
    [CV_ADD] = {"--add", CV_OPTION_OPERAND, "NUMBER|FILE", NULL, "add this"},
    [CV_SUBTRACT] = {"--subtract", CV_OPTION_OPERAND, "NUMBER|FILE", NULL, "subtract this"},
    [CV_MULTIPLY] = {"--multiply", CV_OPTION_OPERAND, "NUMBER|FILE", NULL, "multiply by this"},
    [CV_DIVIDE] = {"--divide", CV_OPTION_OPERAND, "NUMBER|FILE", NULL, "divide by this"},
    [CV_POWER] = {"--power", CV_OPTION_OPERAND, "NUMBER|FILE", NULL, "raise to this power"},
    {0},
};

static cv_status check(const cv_value *values, cv_error *error) {
    int given = 0;
    for (cv_operator kind = CV_ADD; kind <= CV_POWER; kind++)
        given += values[kind].given;
    if (given != 1)
        return cv_fail(error, CV_USAGE,
                       "arith has %d operations; give it exactly one of --add, --subtract, "
                       "--multiply, --divide and --power, and chain more with 'then arith'",
                       given);
    return CV_OK;
}

static bool spreads_over(int64_t rows, int64_t columns, const cv_matrix *matrix) {
    return (rows == 1 || rows == matrix->rows) && (columns == 1 || columns == matrix->columns);
}

static void check_operand(const cv_step *step, cv_operator kind) {
    const cv_value *value = &step->values[kind];
    const cv_matrix *matrix = step->matrix;
    cv_axis rows = cv_rows_of(value->file);
    cv_axis columns = cv_columns_of(value->file);
    bool fits_turned = spreads_over(columns.count, rows.count, matrix);
    if (!spreads_over(rows.count, columns.count, matrix))
        cv_reject(step->backend,
                  "the matrix is %" PRId64 " x %" PRId64 " but %s is %" PRId64 " x %" PRId64
                  "; each of its sides must be the same or 1%s%s%s",
                  matrix->rows, matrix->columns, value->path, rows.count, columns.count,
                  fits_turned ? ", so add " : "", fits_turned ? options[kind].name : "",
                  fits_turned ? cv_turning_flag(value->file) : "");
    if (rows.count > 1)
        cv_require_same_names(step->backend, (cv_side){&step->rows, "row", "the matrix"},
                              (cv_side){&rows, "row", value->path});
    if (columns.count > 1)
        cv_require_same_names(step->backend, (cv_side){&step->columns, "column", "the matrix"},
                              (cv_side){&columns, "column", value->path});
}

/* Whether the operation leaves every implicit zero a zero. The operand is on the host. */
static bool keeps_zeros(cv_operator kind, const cv_matrix *operand) {
    if (kind == CV_MULTIPLY)
        return true;
    bool keeps = operand->stored == operand->rows * operand->columns || cv_operate(kind, 0, 0) == 0;
    for (int64_t at = 0; keeps && at < operand->stored; at++)
        keeps = cv_operate(kind, 0, cv_value_at(operand, at)) == 0;
    return keeps;
}

static cv_matrix unite_patterns(cv_backend *backend, const cv_matrix *matrix,
                                const cv_matrix *operand) {
    cv_matrix united = {.rows = matrix->rows, .columns = matrix->columns, .type = CV_FLOAT64};
    united.row_offsets = cv_alloc(backend, united.rows + 1, sizeof(int64_t));
    CV_RUN_IN(backend, arith, unite, matrix, operand, &united);
    cv_allocate_entries(backend, &united);
    CV_RUN_IN(backend, arith, unite, matrix, operand, &united);
    return united;
}

static void run(cv_step *step) {
    cv_backend *backend = step->backend;
    cv_operator kind = CV_ADD;
    while (!step->values[kind].given)
        kind++;
    const cv_input *file = step->values[kind].file;
    double number = step->values[kind].number;
    cv_matrix on_host = file ? file->matrix : cv_dense(&number, 1, 1);
    cv_matrix operand = file ? step->operand : cv_resident_number(backend, number);
    if (file)
        check_operand(step, kind);

    const cv_matrix *source = step->matrix;
    if (!source->row_offsets || keeps_zeros(kind, &on_host)) {
        step->next = cv_new_values(backend, source);
    } else if (kind <= CV_SUBTRACT && operand.row_offsets && operand.rows == source->rows &&
               operand.columns == source->columns) {
        step->next = unite_patterns(backend, source, &operand);
        source = &step->next;
    } else {
        step->next = cv_new_dense(backend, source->rows, source->columns, CV_FLOAT64,
                                  "this operation fills in the zeros of a sparse matrix, so make "
                                  "that smaller first, as subset or hvg does");
        CV_RUN(backend, expand, source, 0, (cv_standardization){0}, &step->next);
        source = &step->next;
    }
    CV_RUN(backend, operate, source, kind, &operand, step->next.values);
    cv_require_finite(
        step, kind == CV_DIVIDE ? "check the divisor for zeros"
              : kind == CV_POWER
                  ? "check for overflow, a root of a negative value, or a negative power of 0"
                  : "scale the values down");
    cv_add_text(step, "layout", step->next.row_offsets ? "csr" : "dense");
    cv_tell_shape(step, cv_is_sparse(&step->next));
}

const cv_stage cv_arith_stage = {
    .name = "arith",
    .summary = "add, subtract, multiply, divide or raise each value",
    .description =
        "Combines each value with a number, or with a file that has the same shape, one\n"
        "row or one column. A sparse matrix stays sparse if its zeros stay zeros, or if a\n"
        "sparse one is added or subtracted. A result that is not finite is an error.",
    .options = options,
    .effect = CV_MAKES_VALUES,
    .check = check,
    .run = run,
};
