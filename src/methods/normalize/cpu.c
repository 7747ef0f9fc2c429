/* The operations of normalize on the CPU. */
#include "methods/normalize/operations.h"

static void normalize(CV_UNUSED cv_backend *backend, const cv_matrix *matrix, cv_normalization how,
                      double *values) {
#pragma omp parallel for schedule(dynamic, 64)
    for (int64_t row = 0; row < matrix->rows; row++) {
        int64_t start = cv_row_start(matrix, row);
        int64_t end = cv_row_start(matrix, row + 1);
        for (int64_t position = start; position < end; position++)
            values[position] = cv_normalize(how, row, cv_column_at(matrix, start, position),
                                            cv_value_at(matrix, position));
    }
}

const cv_normalize_operations cv_normalize_cpu = {normalize};
