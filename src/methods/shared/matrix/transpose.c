/* Transposing a resident matrix. */
#include "methods/shared/matrix/matrix.h"

/* Transposes some neighbouring columns into their rows of `transposed`, from entry `first` on. */
static void transpose_part(cv_backend *backend, const cv_matrix *matrix, cv_choice columns,
                           int64_t first, const cv_matrix *transposed) {
    cv_matrix part = cv_select(backend, matrix, (cv_choice){0}, columns);
    cv_matrix flipped = {0};
    size_t size = cv_type_size(matrix->type);
    CV_RUN(backend, transpose, &part, &flipped);
    CV_RUN(backend, copy, (char *)transposed->values + first * size, flipped.values,
           flipped.stored * size);
    CV_RUN(backend, copy, transposed->column_indices + first, flipped.column_indices,
           flipped.stored * sizeof(int32_t));
    cv_matrix_release(backend, &part);
    cv_matrix_release(backend, &flipped);
}

cv_matrix cv_transpose_in_parts(cv_backend *backend, const cv_matrix *matrix, int64_t most_stored) {
    cv_matrix transposed = {0};
    if (!matrix->row_offsets || matrix->stored <= most_stored) {
        CV_RUN(backend, transpose, matrix, &transposed);
        return transposed;
    }
    int64_t columns = matrix->columns;
    transposed = (cv_matrix){columns, matrix->rows, matrix->stored, .type = matrix->type};
    transposed.values = cv_alloc(backend, matrix->stored, cv_type_size(matrix->type));
    transposed.row_offsets = cv_alloc(backend, columns + 1, sizeof(int64_t));
    transposed.column_indices = cv_alloc(backend, matrix->stored, sizeof(int32_t));
    CV_SCRATCH_SCOPE(backend);
    const cv_moments *moments = cv_column_moments(backend, matrix, (cv_measure){0});
    int64_t *offsets = cv_host_scratch(backend, columns + 1, sizeof *offsets);
    cv_choice part = cv_new_choice(backend, columns);
    /* Quarters, so that a part, its transpose and the workspace fit beside both matrices. */
    for (int64_t column = 0; column < columns && cv_ok(backend); column++) {
        offsets[column + 1] = offsets[column] + (int64_t)moments[column].count;
        part.places[part.count++] = (int32_t)column;
        int64_t first = offsets[part.places[0]];
        if (column + 1 == columns ||
            offsets[column + 1] + (int64_t)moments[column + 1].count - first > most_stored / 4) {
            transpose_part(backend, matrix, part, first, &transposed);
            part.count = 0;
        }
    }
    CV_RUN(backend, upload, transposed.row_offsets, offsets, (columns + 1) * sizeof *offsets);
    return transposed;
}

void cv_transpose_into(cv_backend *backend, cv_matrix matrix, double *out) {
    cv_matrix transposed = {0};
    CV_RUN(backend, transpose, &matrix, &transposed);
    CV_RUN(backend, copy, out, transposed.values, matrix.stored * sizeof *out);
    cv_matrix_release(backend, &transposed);
}
