/* Scales each row or column to a common sum. */
#include <stdio.h>

#include "stages/step.h"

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

/* log1p of any plausible scale factor stays under this; counts rarely have fractions. */
static const double largest_logarithm = 20;

static void refuse_negative(cv_step *step, int64_t position) {
    cv_backend *backend = step->backend;
    const cv_matrix *matrix = step->matrix;
    int64_t row = position / matrix->columns;
    int32_t column = (int32_t)(position % matrix->columns);
    if (matrix->row_offsets) {
        int64_t *offsets = cv_host_scratch(backend, matrix->rows + 1, sizeof *offsets);
        CV_RUN(backend, download, offsets, matrix->row_offsets,
               (matrix->rows + 1) * sizeof *offsets);
        CV_RUN(backend, download, &column, matrix->column_indices + position, sizeof column);
        if (cv_ok(backend))
            row = cv_row_holding(&(cv_matrix){.rows = matrix->rows, .row_offsets = offsets},
                                 position);
    }
    union {
        double wide;
        float narrow;
    } value = {0};
    size_t size = cv_type_size(matrix->type);
    CV_RUN(backend, download, &value, (char *)matrix->values + position * size, size);
    cv_fail(&backend->error, CV_BAD_INPUT,
            "%s, %s holds %g, but normalize needs values of 0 or more; give it the raw counts, or "
            "leave it out if the data is already scaled",
            cv_row_place(step, row).text, cv_column_place(step, column).text,
            matrix->type == CV_FLOAT64 ? value.wide : value.narrow);
}

static double *margin_sums(cv_backend *backend, const cv_matrix *matrix, bool by_row) {
    if (by_row) {
        double *sums = cv_scratch(backend, matrix->rows, sizeof *sums);
        CV_RUN(backend, row_sums, matrix, sums);
        return sums;
    }
    cv_moments *moments = cv_column_moments(backend, matrix, (cv_standardization){0});
    double *sums = cv_host_scratch(backend, matrix->columns, sizeof *sums);
    for (int64_t column = 0; cv_ok(backend) && column < matrix->columns; column++)
        sums[column] = moments[column].sum;
    return cv_scratch_from(backend, sums, matrix->columns, sizeof *sums);
}

static void check_sums(cv_step *step, double *sums, bool by_row) {
    cv_backend *backend = step->backend;
    cv_matrix list = cv_dense(sums, by_row ? step->matrix->rows : step->matrix->columns, 1);
    uint64_t flawed = cv_survey_matrix(backend, &list).found[CV_FIRST_ZERO_OR_INFINITE];
    if (flawed == CV_NOT_FOUND)
        return;
    double sum = 0;
    CV_RUN(backend, download, &sum, sums + flawed, sizeof sum);
    cv_place place = (by_row ? cv_row_place : cv_column_place)(step, (int64_t)flawed);
    if (sum == 0)
        cv_fail(&backend->error, CV_BAD_INPUT,
                "%s sums to 0, so it cannot be normalised; remove the empty %s, or check whether "
                "the input needs --transpose",
                place.text, by_row ? "rows" : "columns");
    else
        cv_fail(&backend->error, CV_BAD_INPUT,
                "the sum of %s overflows float64; scale the input down", place.text);
}

static void *duplicate(cv_backend *backend, const void *from, int64_t count, size_t size) {
    void *to = cv_alloc(backend, count, size);
    CV_RUN(backend, copy, to, from, count * size);
    return to;
}

static void run(cv_step *step) {
    cv_backend *backend = step->backend;
    const cv_matrix *matrix = step->matrix;
    bool by_row = step->values[MARGIN].choice == 0;

    cv_survey survey = cv_survey_matrix(backend, matrix);
    if (survey.found[CV_FIRST_NEGATIVE] != CV_NOT_FOUND)
        refuse_negative(step, (int64_t)survey.found[CV_FIRST_NEGATIVE]);
    double largest = cv_largest_magnitude(&survey);
    if (survey.found[CV_FIRST_FRACTION] != CV_NOT_FOUND && largest < largest_logarithm)
        snprintf(step->warning, sizeof step->warning,
                 "the values look normalised already (fractions, none above %.3g); normalize "
                 "expects raw counts",
                 largest);

    double *sums = margin_sums(backend, matrix, by_row);
    check_sums(step, sums, by_row);

    cv_matrix next = *matrix;
    next.type = CV_FLOAT64;
    next.values = cv_alloc(backend, matrix->stored, sizeof(double));
    if (matrix->row_offsets) {
        next.row_offsets =
            duplicate(backend, matrix->row_offsets, matrix->rows + 1, sizeof(int64_t));
        next.column_indices =
            duplicate(backend, matrix->column_indices, matrix->stored, sizeof(int32_t));
    }
    cv_normalization how = {sums, by_row, step->values[SCALE_FACTOR].number,
                            step->values[LOG1P].given};
    CV_RUN(backend, normalize, matrix, how, next.values);
    step->next = next;
}

const cv_stage cv_normalize_stage = {
    .name = "normalize",
    .summary = "scale each row to a common sum",
    .description =
        "Divides each value by the sum of its row (or column), multiplies it by the scale\n"
        "factor and, if asked, takes log(1 + value). A sparse matrix stays sparse.\n"
        "Negative values and sums of zero are errors.",
    .options = options,
    .replaces_matrix = true,
    .run = run,
};
