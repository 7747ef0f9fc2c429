/* What the user says about how to read an input. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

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
    const char *dataset; /* NULL for the one obvious choice */
    cv_orientation orientation;
    cv_header header;
    int64_t id_column;                /* counted from 1 */
    cv_column_ranges skipped_columns; /* ascending and disjoint */
    char decimal_mark;                /* '.' or ','; 0 to tell from the table */
    const char *row_names; /* files of names for the rows and columns as stored; may be NULL */
    const char *column_names;
    const char *feature_type; /* of 10x input; NULL for Gene Expression */
    bool wants_annotations;   /* read them too, because an output stores them */
    /* If above 0, a matrix that would take more bytes stays in its file where the format allows. */
    int64_t most_bytes;
    bool skips_checksum;     /* because another MPI rank computes it */
    const char *flag_prefix; /* for messages: "--" for INPUT, "--centers-" for that file */
} cv_read_options;
