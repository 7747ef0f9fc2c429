/* Reading matrices. HDF5 is not thread-safe: one of these calls at a time. */
#pragma once

#include "base/matrix.h"
#include "io/source/options.h"

typedef struct {
    const char *format;    /* "matrix-market", "hdf5", "h5ad", "cudaverse-result", ... */
    char *dataset;         /* the HDF5 path or the 10x folder's sample that was read, or NULL */
    cv_matrix matrix;      /* validated, observations in rows; float64 unless stored as float32 */
    cv_row_reader *reader; /* if set, `matrix` has its shape, type and `stored` but no memory */
    bool transposed;       /* its rows are the columns of the file */
    cv_labels rows;
    cv_labels columns;
    char note[512];          /* what was left out or taken for granted; may be empty */
    cv_names other_datasets; /* the other matrices in the file */
    int64_t bytes;           /* of every file that was read, as it lies on disk */
    uint64_t checksum;       /* XXH3-64 of those bytes; of several files, of their checksums */
    struct {
        int64_t bytes;
        uint64_t checksum;
    } names_files[2];           /* row_names and column_names alone; the two above include them */
    struct cv_carried *carried; /* NULL unless this is a result file read at its current matrix */
} cv_input;

/* Recognises the format by content and reads on OpenMP's current thread count. */
cv_status cv_read(const cv_read_options *options, cv_input *input, cv_error *error);
void cv_input_free(cv_input *input);

/* Whether reading with these options would open the file at `path`, under any name: the input, a
 * member of a 10x folder, or a file of names. */
bool cv_reads_file(const cv_read_options *options, const char *path);

/* A text file with one name on each line. They go to input->rows.names; the matrix stays empty. */
cv_status cv_read_names(const char *path, cv_input *input, cv_error *error);
