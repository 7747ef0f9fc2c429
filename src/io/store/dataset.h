/* A dataset of an input's tree. One field of a vector of records counts as a dataset too, at the
 * path of the records followed by its name. */
#pragma once

#include "io/store/objects.h"
#include "io/store/types.h"

typedef enum {
    CV_HOLDS_OTHER,
    CV_HOLDS_INTEGERS,
    CV_HOLDS_REALS,
    CV_HOLDS_ENUMERATION, /* which is how booleans are stored */
    CV_HOLDS_TEXT,
    CV_HOLDS_RECORDS,
} cv_element_kind;

typedef struct {
    cv_tree *file;
    char path[CV_TREE_MAX_PATH];
    hid_t id;
    hid_t type;
    hid_t creation; /* its layout and filters */
    hid_t record;   /* positive for a field: the type of the records */
    int field;      /* its number among their members */
    cv_element_kind kind;
    int rank;
    int64_t shape[2]; /* 1 on the axes that it lacks */
    int64_t count;
    bool is_number;    /* or boolean; set by cv_tree_describe */
    int64_t all_count; /* over every axis, where there are more than two */
    int64_t first_row; /* a band's place among the `stored_rows` of the whole */
    int64_t stored_rows;
    const struct cv_zarr_array *zarr; /* of an open one in a Zarr store, where its values are */
    struct cv_chunk_map *map;         /* if set, reads use only this, and not the library */
} cv_tree_dataset;

/* Opens `path`, or its `member` unless that is NULL; it may have up to two axes. Close the dataset
 * even after a failure. */
cv_status cv_tree_dataset_open(cv_tree *file, const char *path, const char *member,
                               cv_tree_dataset *dataset);

/* The same without a limit on its axes. With more than two, only cv_tree_dataset_read reads it. */
cv_status cv_tree_dataset_open_any_rank(cv_tree *file, const char *path, cv_tree_dataset *dataset);

/* Finds only the type and shape. Returns false, without a failure, if there is no such dataset. */
bool cv_tree_dataset_inspect(const cv_tree *file, const char *path, const char *member,
                             cv_tree_dataset *dataset);
void cv_tree_dataset_close(cv_tree_dataset *dataset);

/* Inspects and closes it: the identifiers are then void, and the rank is -1 if there is none. */
cv_tree_dataset cv_tree_describe(const cv_tree *file, const char *path, const char *member);

/* A view of some rows, which is not closed. Without a map it must start at the top of a chunk. */
cv_tree_dataset cv_tree_dataset_band(const cv_tree_dataset *dataset, int64_t first_row,
                                     int64_t rows);

/* The rows in each chunk; 1 if the dataset has no chunks. */
int64_t cv_tree_chunk_height(const cv_tree_dataset *dataset);

/* Whether the dataset holds an enumeration with a value of this name. */
bool cv_tree_enumerates(const cv_tree_dataset *dataset, const char *name);

/* Refuses any other number of elements. `reason` is what calls for that many elements. */
cv_status cv_tree_dataset_check_length(const cv_tree_dataset *dataset, int64_t expected,
                                       const char *reason);

/* Reads the dataset through the library, on one thread. The second reports no failure. */
cv_status cv_tree_dataset_read(const cv_tree_dataset *dataset, hid_t memory_type, void *data);
bool cv_tree_dataset_try_reading(const cv_tree_dataset *dataset, hid_t memory_type, void *data);

/* The rank of a dataset of numbers or booleans; -1 for any other object. */
int cv_tree_numeric_rank(const cv_tree *file, const char *path);

cv_status cv_tree_refuse_damaged(const cv_tree *file, const char *path);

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
cv_status cv_tree_dataset_read_numbers(const cv_tree_dataset *dataset, cv_type type,
                                       cv_bounds *bounds, void **data);

/* Likewise for the dataset at `path`. `*count` is 0 after a failure. */
void *cv_tree_read_numbers(cv_tree *file, const char *path, cv_type type, cv_bounds *bounds,
                           int64_t *count);

/* Notes in `map` how to read the dataset's numbers. False if only the library can, or with a
 * failure of the source. Free the map in either case. */
bool cv_map_numbers(const cv_tree_dataset *dataset, struct cv_chunk_map *map);

/* Strings of fixed or variable length. */
cv_status cv_tree_dataset_read_strings(const cv_tree_dataset *dataset, cv_names *names);

/* Reads the names for an axis of `count` (-1 for any), if `path` is a dataset of strings. */
cv_status cv_tree_read_names(cv_tree *file, const char *path, int64_t count, cv_names *names);
