/* A sparse row in few bytes, without loss: its values, and then its columns.
 *
 * The values take 2 bytes each if all are whole numbers from 0 to 65,535, as counts nearly always
 * are. Any other row is "wide", and keeps the matrix's own type. The columns take 2 bytes each if
 * the matrix has at most 65,536, and else 4. */
#pragma once

#include "base/matrix.h"

enum {
    CV_COMPACT_ALIGNMENT = 8
};

/* The row's address in back-end memory, plus 1 if it is wide. */
typedef const char *cv_compact_row;

CV_INLINE bool cv_is_wide_row(cv_compact_row row) {
    return (uintptr_t)row & 1;
}

CV_INLINE const void *cv_compact_values(cv_compact_row row) {
    return row - cv_is_wide_row(row);
}

CV_INLINE bool cv_has_short_columns(const cv_matrix *matrix) {
    return matrix->columns <= UINT16_MAX + 1;
}

/* Where the columns start in a row of `count` values of this size. */
CV_INLINE int64_t cv_compact_value_bytes(int64_t count, size_t size) {
    return cv_round_up(count * (int64_t)size, sizeof(int32_t));
}

CV_INLINE const void *cv_compact_columns(cv_compact_row row, int64_t count, size_t wide_size) {
    return (const char *)cv_compact_values(row) +
           cv_compact_value_bytes(count, cv_is_wide_row(row) ? wide_size : sizeof(uint16_t));
}

CV_INLINE int64_t cv_compact_row_bytes(const cv_matrix *matrix, int64_t count, size_t value_size) {
    const int64_t column_size = cv_has_short_columns(matrix) ? 2 : 4;
    return cv_round_up(cv_compact_value_bytes(count, value_size) + count * column_size,
                       CV_COMPACT_ALIGNMENT);
}

typedef struct {
    cv_compact_row row;
    int64_t length;
} cv_listed_row;

/* Some compact rows, as the operations take them. */
typedef struct {
    cv_matrix shape; /* their number, and the source's columns and type */
    const cv_listed_row *rows;
    const int32_t *column_map; /* each column's new place, in order, or -1; NULL keeps them all */
} cv_compact_rows;

CV_INLINE double cv_compact_value(const cv_compact_rows *rows, cv_listed_row from, int64_t entry) {
    const void *values = cv_compact_values(from.row);
    if (!cv_is_wide_row(from.row))
        return ((const uint16_t *)values)[entry];
    return rows->shape.type == CV_FLOAT64 ? ((const double *)values)[entry]
                                          : ((const float *)values)[entry];
}

CV_INLINE int32_t cv_compact_column(const cv_compact_rows *rows, cv_listed_row from,
                                    int64_t entry) {
    const size_t wide_size = rows->shape.type == CV_FLOAT64 ? sizeof(double) : sizeof(float);
    const void *columns = cv_compact_columns(from.row, from.length, wide_size);
    return cv_has_short_columns(&rows->shape) ? ((const uint16_t *)columns)[entry]
                                              : ((const int32_t *)columns)[entry];
}

CV_INLINE int32_t cv_bit_at(const uint32_t *bits, uint32_t place) {
    return (int32_t)(bits[place / 32] >> place % 32 & 1);
}
