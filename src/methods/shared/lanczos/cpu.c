/* The operations of Lanczos on the CPU. */
#include "methods/shared/lanczos/operations.h"

static void add_noise(CV_UNUSED cv_backend *backend, double *values, int64_t count,
                      double amplitude, uint64_t key) {
#pragma omp parallel for
    for (int64_t position = 0; position < count; position++)
        values[position] += amplitude * (2 * cv_uniform(key, (uint64_t)position) - 1);
}

const cv_lanczos_operations cv_lanczos_cpu = {add_noise};
