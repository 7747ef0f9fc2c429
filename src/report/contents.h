/* What a report needs of a result file. Arrays are read only when asked for. */
#pragma once

#include <jansson.h>

#include "io/formats/result/layout.h"

typedef struct {
    char *group;
    const char *name;
    int64_t position; /* in the order of making */
    int64_t columns;
    char word[24]; /* of a table's columns */
} found_array;

/* In the order of making. */
typedef struct {
    found_array *items;
    int count;
} array_list;

/* Must stay at one address while it is open. */
typedef struct {
    cv_read_options options;
    cv_source source;
    cv_hdf5 file;
    cv_error *error;
    int index_base;
    int64_t rows;
    int64_t features;
    json_t *provenance;
    cv_names paths;
    array_list embeddings; /* without any: the latest scores */
    array_list clusterings;
    array_list variances;
} result_contents;

/* Close it even after a failure. */
cv_status open_contents(const char *path, result_contents *contents, cv_error *error);
void close_contents(result_contents *contents);

/* The caller frees what these three return. They return NULL after a failure. */

/* Two values for each row: its first two columns, or its only one and 0. */
double *read_plane(result_contents *contents, const found_array *table);

/* As stored, so counted from the index base. */
int32_t *read_labels(result_contents *contents, const found_array *labels);

/* Also NULL, with a count of 0, if the group has no such array. */
double *read_reals(result_contents *contents, const char *group, const char *name, int64_t *count);

/* NaN if the group has no such scalar. */
double read_scalar(result_contents *contents, const char *group, const char *name);
