/* A dataset's numbers or strings, in our own types. */
#pragma once

#include "io/store/dataset.h"

/* The values allowed, and the first one found that is not. NaN is always outside, and so is a
 * fraction where integers are wanted. */
typedef struct {
    double low;
    double high;
    double excluded;  /* one value between them that is not allowed; 0 for none */
    double fill;      /* what marks a missing value, for messages; 0 for nothing */
    int64_t position; /* row-major; -1 when all are inside */
    double value;
} cv_bounds;

/* Reads the numbers into `*data`, which the caller frees even after a failure. A value outside the
 * bounds (NULL for none) is not a failure: the caller knows what it means. */
cv_status cv_hdf5_dataset_read_numbers(const cv_hdf5_dataset *dataset, cv_type type,
                                       cv_bounds *bounds, void **data);

/* Notes in `map` how to read the dataset's numbers. False if only the library can, or with a
 * failure of the source. Free the map in either case. */
bool cv_map_numbers(const cv_hdf5_dataset *dataset, struct cv_chunk_map *map);

/* Strings of fixed or variable length. */
cv_status cv_hdf5_dataset_read_strings(const cv_hdf5_dataset *dataset, cv_names *names);

/* Reads the names for an axis of `count` (-1 for any), if `path` is a dataset of strings. */
cv_status cv_hdf5_read_names(cv_hdf5 *file, const char *path, int64_t count, cv_names *names);
