// The operations of arith on the GPU.
#include "kernels/device/context.cuh"
#include "methods/arith/operations.h"

static __global__ void unite_kernel(cv_matrix first, cv_matrix second, cv_matrix united) {
    EACH_THREAD (row, first.rows)
        cv_unite_row(&first, &second, row, &united);
}

static void unite(cv_backend *backend, const cv_matrix *first, const cv_matrix *second,
                  const cv_matrix *united) {
    launch(backend, unite_kernel, thread_each(first->rows), *first, *second, *united);
    if (!united->values)
        CV_RUN(backend, accumulate, united->row_offsets, united->rows);
}

const cv_arith_operations cv_arith_cuda = {unite};
