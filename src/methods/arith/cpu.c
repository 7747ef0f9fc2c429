/* The operations of arith on the CPU. */
#include "methods/arith/operations.h"

static void unite(cv_backend *backend, const cv_matrix *first, const cv_matrix *second,
                  const cv_matrix *united) {
#pragma omp parallel for schedule(dynamic, 64)
    for (int64_t row = 0; row < first->rows; row++)
        cv_unite_row(first, second, row, united);
    if (!united->values)
        CV_RUN(backend, accumulate, united->row_offsets, united->rows);
}

const cv_arith_operations cv_arith_cpu = {unite};
