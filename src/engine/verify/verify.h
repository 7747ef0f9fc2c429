/* Verifies a result: is it intact, are its inputs the same, and does it recompute? */
#pragma once

#include "engine/plan/request.h"

/* `settings` names the result as its input, and gives the parser, device, threads, memory limit and
 * events for the new run. Returns the report, for the caller to release, or NULL if the checks
 * could not be made. A result that is not verified has both a report and a failure. */
json_t *cv_verify(const cv_request *settings, cv_error *error);
