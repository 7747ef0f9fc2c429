/* The output "coordinates" of a stage that embeds the rows in a few dimensions. */
#pragma once

#include "methods/stage/step.h"

/* Its entry in the stage's table of outputs, with the titles of its plot and of that plot's axes.
 */
#define CV_COORDINATES_OUTPUT(plot, axes)                                                          \
    { "coordinates", CV_LAYOUT, .anndata_key = "X_*", .title = (plot), .axis_title = (axes) }

/* Its columns are numbered after `word`. Fails unless there are two more rows than dimensions. */
static inline double *cv_coordinates_output(cv_step *step, const char *word, int64_t dimensions) {
    const int64_t rows = step->rows.count;
    if (rows < 3)
        cv_reject(step->backend,
                  "an embedding needs at least 3 rows but the matrix has %" PRId64
                  "; check whether it needs --transpose",
                  rows);
    if (dimensions > rows - 2)
        cv_reject(step->backend,
                  "--components is %" PRId64 " but the matrix has %" PRId64 " rows; use %" PRId64
                  " or fewer",
                  dimensions, rows, rows - 2);
    return cv_resident_output(step, "coordinates",
                              cv_table_of(step->rows, cv_numbered_axis(word, dimensions)));
}

/* The size of that output; negative if it will be refused, so that no estimate hides the reason. */
static inline double cv_coordinates_bytes(const cv_forecast *forecast, int64_t dimensions) {
    return dimensions > forecast->rows - 2
               ? -INFINITY
               : (double)forecast->rows * (double)dimensions * sizeof(double);
}
