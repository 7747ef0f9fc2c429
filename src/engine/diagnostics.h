/* What this machine can run, and what to do if CUDA is not ready. */
#pragma once

#include "engine/plan/request.h"

/* Tests the request's device and the CPU. The caller releases the report, which there is even if a
 * test failed; it is NULL only for want of memory. */
json_t *cv_diagnose(const cv_request *request, cv_error *error);
