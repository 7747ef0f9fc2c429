/* Looks into result files with HDF5 alone, so that the program's own reader vouches for nothing. */
#pragma once

#include "support/cli/harness.h"

typedef struct {
    int rank;
    int64_t shape[2];
    int64_t length;
    double *values; /* NULL for text */
    char *bytes;    /* as stored; texts each end with a newline */
    size_t size;
} stored_array;

stored_array read_array(const char *path, const char *dataset);
double sum_of(stored_array array);

/* The paths of all datasets, sorted and each followed by a blank. */
const char *list_datasets(const char *path);

/* The same datasets, bit for bit, apart from the provenance. */
void assert_same_datasets(const char *path, const char *other_path);

/* From PATH.provenance.json. */
json_t *read_provenance(const char *path);

/* The value at a path such as "stages/0/device", which must exist. */
json_t *value_at(json_t *root, const char *path);
double number_at(json_t *root, const char *path);
const char *text_at(json_t *root, const char *path);

/* The value at `path` equals this JSON, written with ' for ". */
void assert_json(json_t *root, const char *path, const char *expected);

/* On CUDA, the first stage uploads the input once and little else moves but the stages' arrays;
 * on the CPU, nothing moves. */
void assert_resident(const char *path, bool on_cuda, int64_t input_bytes);
