/* Sums whose order of addition, and so whose bits, are the same on every back end. */
#pragma once

#include "methods/shared/graph/operations.h"

/* `totals` is back-end memory. */
static inline void cv_sum_columns(cv_backend *backend, const double *values, int64_t rows,
                                  int64_t columns, double *totals) {
    const int64_t values_per_part = 32;
    CV_SCRATCH_SCOPE(backend);
    cv_partial_sums job = {.values = values, .count = rows * columns};
    do {
        rows = cv_max(cv_divide_up(rows, values_per_part), 1);
        job.parts = rows * columns;
        job.sums = rows > 1 ? cv_scratch(backend, job.parts, sizeof *totals) : totals;
        CV_RUN_IN(backend, graph, sum_parts, job.parts, &job);
        job.values = job.sums;
        job.count = job.parts;
    } while (rows > 1);
}
