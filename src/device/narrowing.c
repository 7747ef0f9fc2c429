#include "device/narrowing.h"

/* Adding 2^23 leaves a small whole number in the low bits of a float, and 2^52 in those of a
 * double. A value is a count if those bits give its own back, which -0 fails too. */
static inline bool narrow_floats(const float *values, int64_t count, uint16_t *counts) {
    uint32_t differences = 0;
    for (int64_t i = 0; i < count; i++) {
        const uint32_t low = cv_float_bits(values[i] + 0x1p23F) & UINT16_MAX;
        differences |= cv_float_bits((float)(int32_t)low) ^ cv_float_bits(values[i]);
        counts[i] = (uint16_t)low;
    }
    return differences == 0;
}

static inline bool narrow_doubles(const double *values, int64_t count, uint16_t *counts) {
    uint64_t differences = 0;
    for (int64_t i = 0; i < count; i++) {
        const uint32_t low = cv_bits(values[i] + 0x1p52) & UINT16_MAX;
        differences |= cv_bits((int32_t)low) ^ cv_bits(values[i]);
        counts[i] = (uint16_t)low;
    }
    return differences == 0;
}

CV_VECTORISED int64_t cv_narrow_rows(const cv_matrix *matrix, char *bytes, cv_compact_row *rows) {
    const size_t size = cv_type_size(matrix->type);
    char *to = bytes;
    for (int64_t row = 0; row < matrix->rows; row++) {
        const int64_t start = matrix->row_offsets[row];
        const int64_t count = matrix->row_offsets[row + 1] - start;
        const void *values = (const char *)matrix->values + start * size;
        const bool is_wide = matrix->type == CV_FLOAT64
                                 ? !narrow_doubles(values, count, (uint16_t *)to)
                                 : !narrow_floats(values, count, (uint16_t *)to);
        if (is_wide)
            memcpy(to, values, count * size);
        rows[row] = to + is_wide;

        const int32_t *from = matrix->column_indices + start;
        uint16_t *columns = (uint16_t *)cv_compact_columns(rows[row], count, size);
        if (cv_has_short_columns(matrix))
            for (int64_t i = 0; i < count; i++)
                columns[i] = (uint16_t)from[i];
        else
            memcpy(columns, from, count * sizeof *from);
        to += cv_compact_row_bytes(matrix, count, is_wide ? size : sizeof(uint16_t));
    }
    return to - bytes;
}
