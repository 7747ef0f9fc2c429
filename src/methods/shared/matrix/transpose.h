/* Transposing a resident matrix. */
#pragma once

#include "device/backend.h"

/* A lasting transpose, made in parts of at most `most_stored` entries or one column, since the
 * transpose operation counts entries in 32 bits. */
cv_matrix cv_transpose_in_parts(cv_backend *backend, const cv_matrix *matrix, int64_t most_stored);

static inline cv_matrix cv_transposed(cv_backend *backend, const cv_matrix *matrix) {
    return cv_transpose_in_parts(backend, matrix, INT32_MAX);
}

/* Writes the transpose of a dense float64 matrix to `out`. */
void cv_transpose_into(cv_backend *backend, cv_matrix matrix, double *out);
