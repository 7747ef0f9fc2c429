/* Where a dataset's chunks lie and how their numbers are encoded. With this map any band of rows
 * can be read without the library: after the file is closed, and while another thread uses the
 * library, which is not thread-safe. */
#pragma once

#include "io/source/binary.h"
#include "io/store/grid.h"
#include "io/store/values.h"

typedef struct {
    cv_widener *widen;
    size_t size;
    bool is_float;
} cv_encoding;

typedef struct cv_chunk_map {
    cv_grid grid; /* of the whole dataset, with every chunk located */
    bool swaps;   /* the file has the other byte order */
    cv_encoding encoding;
    cv_type type; /* for a matrix's values: their type in memory, and the allowed range */
    cv_bounds bounds;
    /* Where a band ends inside a row of filtered chunks, those are kept decoded for the next. */
    char **kept; /* a place for each chunk; NULL without filters */
    int64_t kept_row;
    _Atomic int64_t bytes_read;
} cv_chunk_map;

/* Fills in the grid. False if only the library can yield elements of `type`, or with a failure. */
bool cv_map_elements(const cv_hdf5_dataset *dataset, hid_t type, cv_chunk_map *map);
void cv_chunk_map_free(cv_chunk_map *map);
