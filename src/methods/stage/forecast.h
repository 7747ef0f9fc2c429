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
