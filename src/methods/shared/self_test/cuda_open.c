/* A GPU counts as usable only once it has passed the self-test. */
#include "device/cuda_start.h"

cv_backend *cv_cuda_open(int ordinal, unsigned needs, cv_cuda_report *report) {
    *report = (cv_cuda_report){0};
    cv_backend *backend = cv_cuda_start(ordinal, needs, report);
    if (!backend || cv_self_test(backend, needs) == CV_OK)
        return backend;
    cv_cuda_refuse(report, "native_self_test_failed",
                   "check the GPU's health and free memory with nvidia-smi", "%s",
                   backend->error.message);
    cv_backend_close(backend);
    return NULL;
}
