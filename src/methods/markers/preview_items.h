/* From a block of the sampled rows and genes to the preview's dense, rounded values. */
#pragma once

#include "device/items.h"

enum {
    CV_PREVIEW_BITS = 10
};

typedef struct {
    cv_matrix block;
    float *values; /* its rows x columns, which start as zeros */
} cv_preview_block;

/* Devices differ in a logarithm's last bit. That would now and then change a whole float32, by more
 * than verify allows, but all but never one with so few bits. */
CV_INLINE float cv_rounded_for_preview(double value) {
    int exponent = 0;
    const double fraction = frexp(value, &exponent);
    return (float)ldexp(rint(fraction * (1 << CV_PREVIEW_BITS)), exponent - CV_PREVIEW_BITS);
}

CV_INLINE void cv_preview_row(const cv_preview_block *job, int64_t row) {
    const cv_matrix *block = &job->block;
    const int64_t start = cv_row_start(block, row);
    const int64_t end = cv_row_start(block, row + 1);
    for (int64_t at = start; at < end; at++)
        job->values[row * block->columns + cv_column_at(block, start, at)] +=
            cv_rounded_for_preview(cv_value_at(block, at));
}
