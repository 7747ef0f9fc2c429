/* What the user says about how to read an input. */
#pragma once

#include "base/dataset.h"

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
    CV_MAX_COLUMN_RANGES = 32,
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
    cv_samples samples;  /* if it names any, `path` is the sheet or the first of them */
    const char *dataset; /* NULL for the one obvious choice */
    cv_orientation orientation;
    cv_header header;
    int64_t id_column;                /* counted from 1 */
    cv_column_ranges skipped_columns; /* ascending and disjoint */
    char decimal_mark;                /* '.' or ','; 0 to tell from the table */
    const char *row_names; /* files of names for the rows and columns as stored; may be NULL */
    const char *column_names;
    const char *feature_type; /* of 10x input; NULL for Gene Expression */
    bool wants_annotations;   /* read them too */
    bool skips_matrix;   /* read only what a store's header tells: the shape, labels and matrices */
    bool wants_results;  /* of a whole dataset that we wrote, its clusterings too */
    bool prefers_scores; /* of a whole dataset that we wrote, its last scores in place of X */
    /* If above 0, a matrix that would take more bytes stays in its file where the format allows. */
    int64_t most_bytes;
    /* So does a sparse matrix with from [0] to [1] entries, which is to be read into compact form.
     */
    int64_t compact_entries[2];
    bool keeps_half;     /* a dense float16 matrix may stay so, and not become float32 */
    bool reopens_file;   /* its reader keeps no file open between reads, as one of many samples */
    bool skips_checksum; /* because another MPI rank computes it */
    /* If set, and the matrix stays in its file, the reader may return before the file is hashed.
     * It then leaves the work here, for cv_finish_checksum. */
    struct cv_file_hash **unfinished_checksum;
    const char *flag_prefix; /* for messages: "--" for INPUT, "--centers-" for that file */
} cv_read_options;
