// The operations of normalize on the GPU.
#include "kernels/device/context.cuh"
#include "methods/normalize/operations.h"

// A warp owns a row.
static __global__ void normalize_kernel(cv_matrix matrix, cv_normalization how, double *values) {
    EACH_WARP (row, matrix.rows) {
        int64_t start = cv_row_start(&matrix, row);
        int64_t end = cv_row_start(&matrix, row + 1);
        for (int64_t at = start + lane_index(); at < end; at += WARP)
            values[at] =
                cv_normalize(how, row, cv_column_at(&matrix, start, at), cv_value_at(&matrix, at));
    }
}

static void normalize(cv_backend *backend, const cv_matrix *matrix, cv_normalization how,
                      double *values) {
    launch(backend, normalize_kernel, warp_each(matrix->rows), *matrix, how, values);
}

const cv_normalize_operations cv_normalize_cuda = {normalize};
