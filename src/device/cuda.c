#include "device/cuda.h"

#include <stdarg.h>
#include <stdio.h>

cv_backend *cv_cuda_refuse(cv_cuda_report *report, const char *reason, const char *remedy,
                           const char *problem_format, ...) {
    va_list arguments;
    va_start(arguments, problem_format);
    vsnprintf(report->problem, sizeof report->problem, problem_format, arguments);
    va_end(arguments);
    snprintf(report->remedy, sizeof report->remedy, "%s", remedy);
    report->reason = reason;
    return NULL;
}
