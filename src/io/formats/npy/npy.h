/* NumPy's .npy files, versions 1 to 3: what the files of this folder share. */
#pragma once

#include "io/formats/format.h"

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
cv_status cv_read_npy_header(cv_stream *stream, cv_npy_header *header);

/* Refuses a file that holds more or fewer values than its header declares. */
cv_status cv_refuse_npy_length(const cv_source *source, const cv_npy_header *header, bool longer);

/* Fills a dense matrix with the file's values from its stored row `first_row` on, and refuses any
 * that is not finite. They come from `stream` if that is set, and else from the source's file. */
cv_status cv_read_npy_values(const cv_source *source, cv_stream *stream,
                             const cv_npy_header *header, int64_t first_row,
                             const cv_matrix *matrix);

/* For a plain file whose stored rows are those of a matrix of this shape. NULL after a failure. */
cv_row_reader *cv_open_npy_rows(const cv_source *source, const cv_npy_header *header,
                                const cv_matrix *shape);

void cv_write_npy(const cv_output_table *table, const cv_text_writer *writer);
