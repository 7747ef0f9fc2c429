/* Widening compact rows on the CPU. */
#include "device/cpu/cpu.h"

CV_VECTORISED static void widen_row(cv_compact_row row, int64_t start, int64_t count,
                                    const cv_matrix *block) {
    const size_t size = cv_type_size(block->type);
    const uint16_t *counts = cv_compact_values(row);
    if (cv_is_wide_row(row))
        memcpy((char *)block->values + start * size, counts, count * size);
    else
        for (int64_t i = 0; i < count; i++)
            cv_store(block->values, block->type, start + i, counts[i]);

    const uint16_t *columns = cv_compact_columns(row, count, size);
    int32_t *to = block->column_indices + start;
    if (cv_has_short_columns(block))
        for (int64_t i = 0; i < count; i++)
            to[i] = columns[i];
    else
        memcpy(to, columns, count * sizeof *to);
}

static void widen(CV_UNUSED cv_backend *backend, const cv_compact_row *rows,
                  const cv_matrix *block) {
    const int64_t *offsets = block->row_offsets;
#pragma omp parallel for schedule(dynamic, 64) if (cv_worth_threads(block->stored))
    for (int64_t row = 0; row < block->rows; row++)
        widen_row(rows[row], offsets[row], offsets[row + 1] - offsets[row], block);
}

void cv_cpu_compact_operations(cv_operations *operations) {
    operations->widen = widen;
}
