/* All that the library has to say about a dataset of numbers. With it any band can be read after
 * the file is closed, and while another thread uses the library, which is not thread-safe. */
#pragma once

#include "io/store/grid.h"
#include "io/store/values.h"

typedef void cv_widener(const void *from, int64_t count, double *to);

typedef struct {
    cv_widener *widen;
    size_t size;
    bool is_float;
} cv_encoding;

typedef struct cv_chunk_map {
    cv_grid grid; /* of the whole dataset, with every chunk located */
    bool swaps;   /* the file has the other byte order */
    cv_encoding encoding;
    cv_type type; /* these two are for the values of a matrix */
    cv_bounds bounds;
    /* Where a band ends inside a row of filtered chunks, those are kept decoded for the next. */
    char **kept; /* a place for each chunk; NULL without filters */
    int64_t kept_row;
    _Atomic int64_t bytes_read;
} cv_chunk_map;

/* Fills in the grid. False if only the library can yield elements of `type`, or with a failure. */
bool cv_map_elements(const cv_hdf5_dataset *dataset, hid_t type, cv_chunk_map *map);
void cv_chunk_map_free(cv_chunk_map *map);
