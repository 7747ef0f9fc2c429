/* The engine's main entries: running a request, and testing the devices that it could run on. */
#pragma once

#include "engine/plan/request.h"

typedef struct cv_run cv_run;

/* Plans the request, reads its inputs, runs its stages and publishes its outputs. Free the run even
 * after a failure, which also removes unfinished outputs. The request and the error must outlast
 * it. One run at a time, since HDF5 is not thread-safe. */
cv_status cv_run_request(cv_request *request, cv_run **run, cv_error *error);

/* The results have their values only if the request asked with `returns_dataset`. */
const cv_dataset *cv_run_dataset(const cv_run *run);

/* The most memory that the run had on the GPU; negative if it did not run there. */
int64_t cv_run_peak_gpu_bytes(const cv_run *run);

/* Accepts NULL. */
void cv_run_free(cv_run *run);

/* diagnostics.c: tests the request's device and the CPU. The caller releases the report, which
 * there is even if a test failed; it is NULL only for want of memory. */
json_t *cv_diagnose(const cv_request *request, cv_error *error);
