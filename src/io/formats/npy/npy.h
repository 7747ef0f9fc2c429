/* NumPy's .npy files, versions 1 to 3. */
#pragma once

#include "io/source/stream.h"

#define CV_NPY_MAGIC "\x93NUMPY"

typedef struct {
    char kind; /* 'b', 'i', 'u' or 'f' */
    int size;  /* bytes of one value */
    bool is_big_endian;
    bool is_fortran;
    int64_t rows;
    int64_t columns;
    int64_t data_offset;
} cv_npy_header;

/* Leaves the stream at the first value. */
cv_status cv_npy_read_header(cv_stream *stream, cv_npy_header *header);
