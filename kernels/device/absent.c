/* Stands in for the kernels in a build without nvcc. */
#include "device/cuda.h"

int cv_cuda_count(void) {
    return 0;
}

void cv_cuda_preload(CV_UNUSED const char *folder) {
}

cv_backend *cv_cuda_start(CV_UNUSED int ordinal, CV_UNUSED unsigned needs, cv_cuda_report *report) {
    return cv_cuda_refuse(report, "unsupported_platform",
                          "install the CUDA toolkit (12 or 13) and build again",
                          "this cudaverse was built without CUDA");
}
