/* Selecting rows and columns. Rows take their matrices by value, so that no store can change them
 * and the compiler may take the tests of type out of the loops. */
#include <stdlib.h>

#include "device/cpu/cpu.h"
#include "device/half.h"

CV_VECTORISED static int64_t count_kept(cv_matrix matrix, const int32_t *map, int64_t row) {
    const int64_t start = matrix.row_offsets[row];
    const int64_t end = matrix.row_offsets[row + 1];
    int32_t dropped = 0;
    for (int64_t at = start; map && at < end; at++)
        dropped += map[matrix.column_indices[at]] < 0;
    return end - start - dropped;
}

static void measure_selection(cv_backend *backend, const cv_matrix *matrix, cv_selection selection,
                              const cv_matrix *selected) {
#pragma omp parallel for schedule(dynamic, 16)
    for (int64_t entry = 0; entry < selection.rows; entry++)
        selected->row_offsets[entry + 1] =
            count_kept(*matrix, selection.column_map, cv_index_at(selection.row_subset, entry));
    CV_RUN(backend, accumulate, selected->row_offsets, selected->rows);
}

/* Every entry is written, and a dropped one overwritten, since no branch on that can be foreseen.
 */
static inline void copy_kept(cv_matrix matrix, size_t size, const int32_t *map, int64_t from,
                             cv_matrix selected, int64_t entry) {
    const int64_t end = selected.row_offsets[entry + 1];
    for (int64_t to = selected.row_offsets[entry]; to < end; from++) {
        const int32_t column = (int32_t)cv_index_at(map, matrix.column_indices[from]);
        selected.column_indices[to] = column;
        memcpy((char *)selected.values + to * size, (char *)matrix.values + from * size, size);
        to += column >= 0;
    }
}

CV_VECTORISED static void renumber(const int32_t *restrict columns, int64_t count,
                                   const int32_t *restrict map, int32_t *restrict renumbered) {
    for (int64_t at = 0; at < count; at++)
        renumbered[at] = map[columns[at]];
}

/* Most rows lose no entry when only rarely seen columns are dropped. */
static void copy_row(cv_matrix matrix, const int32_t *map, int64_t from, cv_matrix selected,
                     int64_t entry) {
    const size_t size = cv_type_size(matrix.type);
    const int64_t to = selected.row_offsets[entry];
    const int64_t count = selected.row_offsets[entry + 1] - to;
    memcpy((char *)selected.values + to * size, (char *)matrix.values + from * size, count * size);
    if (map)
        renumber(matrix.column_indices + from, count, map, selected.column_indices + to);
    else
        memcpy(selected.column_indices + to, matrix.column_indices + from, count * sizeof(int32_t));
}

static int compare_columns(const void *left, const void *right) {
    return *(const int32_t *)left - *(const int32_t *)right;
}

static void select_sparse_row(cv_matrix matrix, cv_selection selection, int64_t entry,
                              cv_matrix selected) {
    const int64_t row = cv_index_at(selection.row_subset, entry);
    const int64_t start = matrix.row_offsets[row];
    const int64_t first = selected.row_offsets[entry];
    const int64_t end = selected.row_offsets[entry + 1];
    if (end - first == matrix.row_offsets[row + 1] - start)
        copy_row(matrix, selection.column_map, start, selected, entry);
    else if (matrix.type == CV_FLOAT64)
        copy_kept(matrix, sizeof(double), selection.column_map, start, selected, entry);
    else
        copy_kept(matrix, sizeof(float), selection.column_map, start, selected, entry);
    if (!selection.reorders_columns)
        return;
    int32_t *columns = selected.column_indices;
    qsort(columns + first, (size_t)(end - first), sizeof *columns, compare_columns);
    for (int64_t at = start; at < matrix.row_offsets[row + 1]; at++) {
        const int32_t column = selection.column_map[matrix.column_indices[at]];
        if (column >= 0)
            cv_store(selected.values, selected.type, cv_lower_bound(columns, first, end, column),
                     cv_value_at(&matrix, at));
    }
}

static void select_entries(cv_backend *backend, const cv_matrix *matrix, cv_selection selection,
                           const cv_matrix *selected) {
    if (!selected->values) {
        measure_selection(backend, matrix, selection, selected);
        return;
    }
#pragma omp parallel for schedule(dynamic, 16)
    for (int64_t entry = 0; entry < selection.rows; entry++)
        if (matrix->row_offsets)
            select_sparse_row(*matrix, selection, entry, *selected);
        else if (matrix->type == CV_FLOAT16)
            for (int64_t column = 0; column < selection.columns; column++)
                cv_select_half(matrix, selection, entry, column, selected);
        else
            for (int64_t column = 0; column < selection.columns; column++)
                cv_select_dense(matrix, selection, entry, column, selected);
}

void cv_cpu_selection_operations(cv_operations *operations) {
    operations->select = select_entries;
}
