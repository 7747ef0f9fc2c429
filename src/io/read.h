/* Reading matrices. HDF5 is not thread-safe: one of these calls at a time. */
#pragma once

#include "base/matrix.h"

typedef enum {
    CV_ORIENTATION_UNSTATED,
    CV_ORIENTATION_AS_STORED,
    CV_ORIENTATION_TRANSPOSED,
} cv_orientation;

typedef enum {
    CV_HEADER_UNSTATED,
    CV_HEADER_YES,
    CV_HEADER_NO,
} cv_header;

enum {
    CV_ID_COLUMN_UNSTATED = 0,
    CV_ID_COLUMN_NONE = -1,
};

enum {
    CV_MAX_COLUMN_RANGES = 32
};

/* Columns of a table's file, counted from 0; `end` is one past a range's last. */
typedef struct {
    int count;
    struct {
        int64_t begin;
        int64_t end;
    } ranges[CV_MAX_COLUMN_RANGES];
} cv_column_ranges;

typedef struct {
    const char *path;    /* a file, a pipe, a 10x folder, or "-" for standard input */
    const char *dataset; /* NULL for the one obvious choice */
    cv_orientation orientation;
    cv_header header;
    int64_t id_column;                /* counted from 1 */
    cv_column_ranges skipped_columns; /* ascending and apart */
    char decimal_mark;                /* '.' or ','; 0 to tell from the table */
    const char *row_names; /* files of names for the rows and columns as stored; may be NULL */
    const char *column_names;
    const char *feature_type; /* of 10x input; NULL for Gene Expression */
    bool wants_annotations;   /* an output will hand them on */
    /* If above 0, a matrix that would take more bytes stays in its file where the format allows. */
    int64_t most_bytes;
    bool skips_checksum;     /* another rank takes it */
    const char *flag_prefix; /* for messages: "--" for INPUT, "--centers-" for that file */
} cv_read_options;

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
