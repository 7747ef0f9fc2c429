#include "stages/passes.h"

/* Rows whose column moments are taken together; blocks merge in order. */
enum {
    MOMENT_BLOCK = 1 << 20
};

cv_survey cv_survey_matrix(cv_backend *backend, const cv_matrix *matrix) {
    cv_span span = cv_span_begin(backend);
    cv_survey survey = cv_empty_survey();
    cv_survey *resident = cv_scratch_filled(backend, 1, sizeof survey, 0xff);
    CV_RUN(backend, survey, matrix, resident);
    CV_RUN(backend, download, &survey, resident, sizeof survey);
    cv_span_end(backend, span);
    return survey;
}

cv_moments *cv_column_moments(cv_backend *backend, const cv_matrix *matrix, cv_measure measure) {
    int64_t columns = matrix->columns;
    cv_moments *totals = cv_host_scratch(backend, columns, sizeof *totals);
    cv_span span = cv_span_begin(backend);
    cv_moments *parts = cv_host_scratch(backend, columns, sizeof *parts);
    cv_moments *resident = cv_scratch(backend, columns, sizeof *resident);
    for (int64_t first = 0; first < matrix->rows && cv_ok(backend); first += MOMENT_BLOCK) {
        cv_matrix block = cv_matrix_rows(matrix, first, cv_min(MOMENT_BLOCK, matrix->rows - first));
        CV_RUN(backend, column_moments, &block, measure, resident);
        CV_RUN(backend, download, first ? parts : totals, resident, columns * sizeof *parts);
        for (int64_t column = 0; first && column < columns; column++)
            cv_merge_moments(&totals[column], parts[column]);
    }
    cv_span_end(backend, span);
    return totals;
}

double *cv_margin_sums(cv_backend *backend, const cv_matrix *matrix, bool by_row) {
    if (by_row) {
        double *sums = cv_scratch(backend, matrix->rows, sizeof *sums);
        CV_RUN(backend, row_sums, matrix, sums);
        return sums;
    }
    cv_moments *moments = cv_column_moments(backend, matrix, (cv_measure){0});
    double *sums = cv_host_scratch(backend, matrix->columns, sizeof *sums);
    for (int64_t column = 0; cv_ok(backend) && column < matrix->columns; column++)
        sums[column] = moments[column].sum;
    return cv_scratch_from(backend, sums, matrix->columns, sizeof *sums);
}

cv_entry cv_entry_at(cv_backend *backend, const cv_matrix *matrix, int64_t position) {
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
    return (cv_entry){row, column, matrix->type == CV_FLOAT64 ? value.wide : value.narrow};
}

uint64_t cv_first_non_finite(cv_backend *backend, const cv_matrix *matrix) {
    uint64_t position = CV_NOT_FOUND;
    uint64_t *resident = cv_scratch_filled(backend, 1, sizeof position, 0xff);
    CV_RUN(backend, find_non_finite, matrix, resident);
    CV_RUN(backend, download, &position, resident, sizeof position);
    return position;
}

void cv_require_finite(cv_step *step, const char *remedy) {
    cv_backend *backend = step->backend;
    uint64_t position = cv_first_non_finite(backend, &step->next);
    if (position == CV_NOT_FOUND)
        return;
    cv_entry entry = cv_entry_at(backend, &step->next, (int64_t)position);
    if (cv_ok(backend))
        cv_fail(&backend->error, CV_BAD_INPUT, "%s, %s of the result is %s; %s",
                cv_place_on("row", &step->next_rows, entry.row).text,
                cv_place_on("column", &step->next_columns, entry.column).text,
                isnan(entry.value) ? "not a number" : "infinite", remedy);
}

cv_matrix cv_plan_dense(cv_backend *backend, int64_t rows, int64_t columns, cv_type type,
                        const char *remedy) {
    cv_matrix dense = cv_dense(NULL, rows, columns);
    dense.type = type;
    double bytes = (double)dense.stored * (double)cv_type_size(type);
    double room = (double)cv_max(cv_room(backend), 0);
    if (bytes > room)
        cv_fail(&backend->error, CV_NO_MEMORY,
                "a dense %" PRId64 " x %" PRId64
                " matrix needs %.3g GB, but only %.3g GB is left%s; %s",
                rows, columns, bytes / 1e9, room / 1e9,
                backend->memory_limit ? " under --memory-limit" : "", remedy);
    return dense;
}

cv_matrix cv_new_dense(cv_backend *backend, int64_t rows, int64_t columns, cv_type type,
                       const char *remedy) {
    cv_matrix dense = cv_plan_dense(backend, rows, columns, type, remedy);
    dense.values = cv_alloc(backend, dense.stored, cv_type_size(type));
    return dense;
}

cv_matrix cv_as_dense(cv_backend *backend, const cv_matrix *matrix, cv_type type,
                      const char *remedy) {
    if (!matrix->row_offsets && matrix->type == type)
        return *matrix;
    cv_matrix dense = cv_plan_dense(backend, matrix->rows, matrix->columns, type, remedy);
    dense.values = cv_scratch(backend, dense.stored, cv_type_size(type));
    CV_RUN(backend, expand, matrix, 0, (cv_standardization){0}, &dense);
    return dense;
}

cv_matrix cv_densify(cv_backend *backend, const cv_matrix *matrix) {
    return cv_as_dense(backend, matrix, matrix->type,
                       "this stage works on a dense copy of sparse rows, so put pca before it");
}

cv_matrix cv_resident_number(cv_backend *backend, double number) {
    return cv_dense(cv_scratch_from(backend, &number, 1, sizeof number), 1, 1);
}

cv_matrix cv_new_values(cv_backend *backend, const cv_matrix *pattern) {
    cv_matrix matrix = *pattern;
    matrix.type = CV_FLOAT64;
    matrix.values = cv_alloc(backend, pattern->stored, sizeof(double));
    cv_share(backend, matrix.row_offsets);
    cv_share(backend, matrix.column_indices);
    return matrix;
}

void cv_transpose_into(cv_backend *backend, cv_matrix matrix, double *out) {
    cv_matrix transposed = {0};
    CV_RUN(backend, transpose, &matrix, &transposed);
    CV_RUN(backend, copy, out, transposed.values, matrix.stored * sizeof *out);
    cv_matrix_release(backend, &transposed);
}
