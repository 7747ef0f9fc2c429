/* Arithmetic for the stages' estimates of the memory that they need. */
#pragma once

#include "methods/stage/step.h"

/* The mean size of the matrix's blocks of `step` rows. */
static inline double cv_block_bytes(const cv_forecast *forecast, int64_t step) {
    return forecast->block_bytes / (double)cv_divide_up(forecast->rows, step);
}

static inline cv_forecast cv_dense_forecast(int64_t rows, int64_t columns, cv_type type) {
    const double bytes = (double)rows * (double)columns * (double)cv_type_size(type);
    return (cv_forecast){rows, columns, type, .bytes = bytes, .block_bytes = bytes};
}

static inline cv_memory_need cv_greater_need(cv_memory_need a, cv_memory_need b) {
    return a.bytes >= b.bytes ? a : b;
}
