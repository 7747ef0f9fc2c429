#include "base/matrix.h"

#include <stdlib.h>

size_t cv_type_size(cv_type type) {
    return type == CV_FLOAT64 || type == CV_INT64 ? 8 : type == CV_FLOAT16 ? 2 : 4;
}

void cv_matrix_free(cv_matrix *matrix) {
    free(matrix->values);
    free(matrix->row_offsets);
    free(matrix->column_indices);
    *matrix = (cv_matrix){0};
}

cv_matrix cv_matrix_rows(const cv_matrix *matrix, int64_t first, int64_t count) {
    cv_matrix view = *matrix;
    view.rows = count;
    if (matrix->row_offsets) {
        view.row_offsets += first;
    } else {
        view.values = (char *)matrix->values + first * matrix->columns * cv_type_size(matrix->type);
        view.stored = count * matrix->columns;
    }
    return view;
}

int64_t cv_row_holding(const cv_matrix *matrix, int64_t entry) {
    int64_t low = 0;
    for (int64_t high = matrix->rows; high - low > 1;) {
        int64_t middle = (low + high) / 2;
        if (matrix->row_offsets[middle] <= entry)
            low = middle;
        else
            high = middle;
    }
    return low;
}
