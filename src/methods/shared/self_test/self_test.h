/* Opening a GPU, which counts as usable only once it has passed a self-test. */
#pragma once

#include "device/cuda.h"

/* Starts GPU `ordinal`, loads what `needs` names and self-tests it; NULL, with the cause in the
 * report, if any of that fails. Takes some 0.3 s and may run on another thread than later calls. */
cv_backend *cv_cuda_open(int ordinal, unsigned needs, cv_cuda_report *report);

/* Checks the back end's arithmetic against direct float64 loops, and zeroes its counters. */
cv_status cv_self_test(cv_backend *backend, unsigned needs);
