/* The operations of filter on the CPU. */
#include "device/cpu/cpu.h"
#include "methods/filter/operations.h"

static void tally_rows(CV_UNUSED cv_backend *backend, const cv_matrix *matrix, cv_row_tally tally) {
#pragma omp parallel for schedule(dynamic, 64)
    for (int64_t row = 0; row < matrix->rows; row++) {
        cv_tally own = {0};
        int64_t start = cv_row_start(matrix, row);
        for (int64_t at = start, end = cv_row_start(matrix, row + 1); at < end; at++)
            cv_tally_value(&own, matrix, tally.marked, start, at);
        cv_store_tally(tally, row, own);
    }
}

static void count_detected(cv_backend *backend, const cv_matrix *matrix, int32_t *counts) {
    int64_t columns = matrix->columns;
    int64_t parts = cv_max(cv_min(omp_get_max_threads(), matrix->stored / columns), 1);
    CV_SCRATCH_SCOPE(backend);
    int32_t *partial = cv_host_scratch(backend, parts * columns, sizeof *partial);
    if (!partial)
        return;
#pragma omp parallel for
    for (int64_t part = 0; part < parts; part++)
        for (int64_t row = matrix->rows * part / parts; row < matrix->rows * (part + 1) / parts;
             row++) {
            int64_t start = cv_row_start(matrix, row);
            for (int64_t at = start, end = cv_row_start(matrix, row + 1); at < end; at++)
                partial[part * columns + cv_column_at(matrix, start, at)] +=
                    cv_value_at(matrix, at) > 0;
        }
    for (int64_t part = 0; part < parts; part++)
        for (int64_t column = 0; column < columns; column++)
            counts[column] += partial[part * columns + column];
}

const cv_filter_operations cv_filter_cpu = {tally_rows, count_detected};
