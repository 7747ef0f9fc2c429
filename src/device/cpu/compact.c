/* Widening compact rows on the CPU. */
#include "device/cpu/cpu.h"

CV_VECTORISED static void widen_row(const cv_compact_rows *rows, int64_t row,
                                    const cv_matrix *block) {
    const cv_listed_row from = rows->rows[row];
    const int64_t start = block->row_offsets[row];
    const size_t size = cv_type_size(block->type);
    const uint16_t *counts = cv_compact_values(from.row);
    if (cv_is_wide_row(from.row))
        memcpy((char *)block->values + start * size, counts, from.length * size);
    else
        for (int64_t i = 0; i < from.length; i++)
            cv_store(block->values, block->type, start + i, counts[i]);

    const uint16_t *columns = cv_compact_columns(from.row, from.length, size);
    int32_t *to = block->column_indices + start;
    if (cv_has_short_columns(&rows->shape))
        for (int64_t i = 0; i < from.length; i++)
            to[i] = columns[i];
    else
        memcpy(to, columns, from.length * sizeof *to);
}

static void select_from_row(cv_compact_rows rows, int64_t row, cv_matrix block) {
    const cv_listed_row from = rows.rows[row];
    for (int64_t i = 0, to = block.row_offsets[row]; i < from.length; i++) {
        const int32_t column = rows.column_map[cv_compact_column(&rows, from, i)];
        if (column < 0)
            continue;
        block.column_indices[to] = column;
        cv_store(block.values, block.type, to++, cv_compact_value(&rows, from, i));
    }
}

static void widen(CV_UNUSED cv_backend *backend, cv_compact_rows rows, const cv_matrix *block) {
#pragma omp parallel for schedule(dynamic, 64) if (cv_worth_threads(block->stored))
    for (int64_t row = 0; row < block->rows; row++)
        if (rows.column_map)
            select_from_row(rows, row, *block);
        else
            widen_row(&rows, row, block);
}

static void count_kept(CV_UNUSED cv_backend *backend, cv_compact_rows rows, const uint32_t *bits,
                       int32_t *lengths) {
#pragma omp parallel for schedule(dynamic, 64)
    for (int64_t row = 0; row < rows.shape.rows; row++) {
        const cv_listed_row from = rows.rows[row];
        int32_t length = 0;
        for (int64_t i = 0; i < from.length; i++)
            length += cv_bit_at(bits, cv_compact_column(&rows, from, i));
        lengths[row] = length;
    }
}

void cv_cpu_compact_operations(cv_operations *operations) {
    operations->widen = widen;
    operations->count_kept = count_kept;
}
