/* Runs a job for each of several samples at once, and divides the threads among the jobs. */
#pragma once

#include <stdint.h>

#include "base/status.h"

typedef void cv_sample_job(void *context, int position, cv_error *error);

/* A job's share of the threads follows its weight. After a failure no later job starts, and the
 * failure that is reported is the first in their order. */
cv_status cv_run_side_by_side(int count, const int64_t *weights, cv_sample_job *job, void *context,
                              cv_error *error);
