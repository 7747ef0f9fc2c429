// The operations of Lanczos on the GPU.
#include "kernels/device/context.cuh"
#include "methods/shared/lanczos/operations.h"

static __global__ void noise_kernel(double *values, int64_t count, double amplitude, uint64_t key) {
    EACH_THREAD (at, count)
        values[at] += amplitude * (2 * cv_uniform(key, static_cast<uint64_t>(at)) - 1);
}

static void add_noise(cv_backend *backend, double *values, int64_t count, double amplitude,
                      uint64_t key) {
    launch(backend, noise_kernel, thread_each(count), values, count, amplitude, key);
}

const cv_lanczos_operations cv_lanczos_cuda = {add_noise};
