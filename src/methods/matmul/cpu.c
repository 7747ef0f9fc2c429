/* The operation of matmul on the CPU. */
#include "methods/matmul/operations.h"

static void mirror(CV_UNUSED cv_backend *backend, double *matrix, int64_t size) {
#pragma omp parallel for schedule(dynamic, 16)
    for (int64_t row = 0; row < size; row++)
        for (int64_t column = row + 1; column < size; column++)
            matrix[row * size + column] = matrix[column * size + row];
}

const cv_matmul_operations cv_matmul_cpu = {mirror};
