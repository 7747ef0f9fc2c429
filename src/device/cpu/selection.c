/* Choosing rows, columns and entries. */
#include <stdlib.h>

#include "device/cpu/cpu.h"

static void tally_rows(cv_backend *backend, const cv_matrix *matrix, cv_row_tally tally) {
    (void)backend;
#pragma omp parallel for schedule(dynamic, 64)
    for (int64_t row = 0; row < matrix->rows; row++) {
        cv_tally own = {0};
        int64_t start = cv_row_start(matrix, row);
        for (int64_t at = start, end = cv_row_start(matrix, row + 1); at < end; at++)
            cv_tally_value(&own, matrix, tally.marked, start, at);
        cv_store_tally(tally, row, own);
    }
}

static void count_detected(cv_backend *backend, const cv_matrix *matrix, cv_selection selection,
                           int32_t *counts) {
    int64_t columns = matrix->columns;
    int64_t parts = cv_max(cv_min(omp_get_max_threads(), matrix->stored / columns), 1);
    cv_span span = cv_span_begin(backend);
    int32_t *partial = cv_host_scratch(backend, parts * columns, sizeof *partial);
    if (!partial)
        return;
#pragma omp parallel for
    for (int64_t part = 0; part < parts; part++)
        for (int64_t entry = selection.rows * part / parts;
             entry < selection.rows * (part + 1) / parts; entry++) {
            int64_t row = cv_index_at(selection.row_subset, entry);
            int64_t start = cv_row_start(matrix, row);
            for (int64_t at = start, end = cv_row_start(matrix, row + 1); at < end; at++)
                partial[part * columns + cv_column_at(matrix, start, at)] +=
                    cv_value_at(matrix, at) > 0;
        }
    for (int64_t part = 0; part < parts; part++)
        for (int64_t column = 0; column < columns; column++)
            counts[column] += partial[part * columns + column];
    cv_span_end(backend, span);
}

static void measure_selection(cv_backend *backend, const cv_matrix *matrix, cv_selection selection,
                              const cv_matrix *selected) {
#pragma omp parallel for schedule(dynamic, 64)
    for (int64_t entry = 0; entry < selection.rows; entry++) {
        int64_t row = cv_index_at(selection.row_subset, entry);
        int64_t count = 0;
        for (int64_t at = matrix->row_offsets[row]; at < matrix->row_offsets[row + 1]; at++)
            count += cv_index_at(selection.column_map, matrix->column_indices[at]) >= 0;
        selected->row_offsets[entry + 1] = count;
    }
    CV_RUN(backend, accumulate, selected->row_offsets, selected->rows);
}

static int compare_columns(const void *left, const void *right) {
    return *(const int32_t *)left - *(const int32_t *)right;
}

static void select_sparse_row(const cv_matrix *matrix, cv_selection selection, int64_t entry,
                              const cv_matrix *selected) {
    int64_t row = cv_index_at(selection.row_subset, entry);
    int64_t first = selected->row_offsets[entry];
    int64_t end = first;
    int32_t *columns = selected->column_indices;
    for (int64_t at = matrix->row_offsets[row]; at < matrix->row_offsets[row + 1]; at++) {
        int64_t column = cv_index_at(selection.column_map, matrix->column_indices[at]);
        if (column < 0)
            continue;
        columns[end] = (int32_t)column;
        cv_store(selected->values, selected->type, end++, cv_value_at(matrix, at));
    }
    if (!selection.reorders_columns)
        return;
    qsort(columns + first, (size_t)(end - first), sizeof *columns, compare_columns);
    for (int64_t at = matrix->row_offsets[row]; at < matrix->row_offsets[row + 1]; at++) {
        int32_t column = selection.column_map[matrix->column_indices[at]];
        if (column >= 0)
            cv_store(selected->values, selected->type, cv_lower_bound(columns, first, end, column),
                     cv_value_at(matrix, at));
    }
}

static void select_entries(cv_backend *backend, const cv_matrix *matrix, cv_selection selection,
                           const cv_matrix *selected) {
    (void)backend;
    if (!selected->values) {
        measure_selection(backend, matrix, selection, selected);
        return;
    }
#pragma omp parallel for schedule(dynamic, 64)
    for (int64_t entry = 0; entry < selection.rows; entry++)
        if (matrix->row_offsets)
            select_sparse_row(matrix, selection, entry, selected);
        else
            for (int64_t column = 0; column < selection.columns; column++)
                cv_select_dense(matrix, selection, entry, column, selected);
}

static void unite(cv_backend *backend, const cv_matrix *first, const cv_matrix *second,
                  const cv_matrix *united) {
#pragma omp parallel for schedule(dynamic, 64)
    for (int64_t row = 0; row < first->rows; row++)
        cv_unite_row(first, second, row, united);
    if (!united->values)
        CV_RUN(backend, accumulate, united->row_offsets, united->rows);
}

void cv_cpu_selection_operations(cv_operations *operations) {
    operations->tally_rows = tally_rows;
    operations->count_detected = count_detected;
    operations->select = select_entries;
    operations->unite = unite;
}
