/* What lets the engine refuse a chain that cannot fit, before the long work. */
#pragma once

#include "base/matrix.h"

/* What is known of a stage's input before the earlier stages have run. Sizes are lower bounds, and
 * 0 while unknown. */
typedef struct {
    int64_t rows;
    int64_t columns;
    cv_type type;
    bool is_sparse;
    double bytes;       /* of the whole matrix */
    double block_bytes; /* of all its blocks, which have room for every entry that a file lists */
    int64_t k;          /* of the cached search */
    bool cosine;
    bool has_graph;
    double graph_entries;
    bool is_last; /* the stage will have `take_rows` */
} cv_forecast;

/* The least memory in which a stage can run, on any back end. */
typedef struct {
    double bytes;
    const char *what;   /* for the message: the thing that takes most of it */
    const char *remedy; /* other than more memory */
} cv_memory_need;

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
