/* The one door into kernels/. */
#pragma once

#include "device/device.h"

/* cv_cuda_open without the self-test; the report must start zeroed. */
cv_backend *cv_cuda_start(int ordinal, unsigned needs, cv_cuda_report *report);

/* Puts a cause in the report and returns NULL. */
cv_backend *cv_cuda_refuse(cv_cuda_report *report, const char *reason, const char *remedy,
                           const char *problem_format, ...) __attribute__((format(printf, 4, 5)));
