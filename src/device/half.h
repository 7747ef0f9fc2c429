/* Dense float16 matrices. They can be moved, passed over, selected from, expanded, summarized and
 * digested. No other shared operation reads them, so all other code gets them as float32. */
#pragma once

#include "device/lazy.h"

/* The type that a matrix has for code that does not take float16. */
static inline cv_type cv_type_without_half(cv_type type) {
    return type == CV_FLOAT16 ? CV_FLOAT32 : type;
}

/* Turns a lasting float16 matrix into a lazy float32 one, and leaves any other as it is. */
void cv_promote_half(cv_backend *backend, cv_matrix *matrix);

/* On the host. */
void cv_promote_values(const uint16_t *halves, int64_t count, float *values);

/* What a float16 value counts as in a digest, which is thus that of the float32 matrix. */
CV_INLINE uint32_t cv_half_digest_word(uint16_t bits) {
    return cv_float_bits(cv_half_value(bits));
}

/* As cv_select_dense, between two float16 matrices. */
CV_INLINE void cv_select_half(const cv_matrix *matrix, cv_selection selection, int64_t row,
                              int64_t column, const cv_matrix *selected) {
    const int64_t old = cv_index_at(selection.column_map, column);
    const uint16_t *from =
        (const uint16_t *)matrix->values + cv_index_at(selection.row_subset, row) * matrix->columns;
    ((uint16_t *)selected->values)[row * selection.columns + column] = old < 0 ? 0 : from[old];
}

/* One entry of the expand operation on a float16 matrix. A float16 block gets the bits as they
 * are, since nothing is ever rounded to that type. */
CV_INLINE void cv_expand_half(const cv_matrix *matrix, int64_t first_column, cv_standardization how,
                              const cv_matrix *block, int64_t row, int64_t column) {
    const int64_t old = first_column + column;
    const int64_t at = row * block->columns + column;
    const uint16_t bits = ((const uint16_t *)matrix->values)[row * matrix->columns + old];
    if (block->type == CV_FLOAT16)
        ((uint16_t *)block->values)[at] = bits;
    else
        cv_store(block->values, block->type, at,
                 cv_standardize(how, row, old, cv_half_value(bits)));
}
