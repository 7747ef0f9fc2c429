/* Selecting rows and columns. */
#include <stdlib.h>

#include "device/cpu/cpu.h"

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

void cv_cpu_selection_operations(cv_operations *operations) {
    operations->select = select_entries;
}
