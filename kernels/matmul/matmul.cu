// The operation of matmul on the GPU.
#include "kernels/device/context.cuh"
#include "methods/matmul/operations.h"

static __global__ void mirror_kernel(double *matrix, int64_t size) {
    EACH_THREAD (at, size * size)
        if (at % size > at / size)
            matrix[at] = matrix[at % size * size + at / size];
}

static void mirror(cv_backend *backend, double *matrix, int64_t size) {
    launch(backend, mirror_kernel, thread_each(size * size), matrix, size);
}

const cv_matmul_operations cv_matmul_cuda = {mirror};
