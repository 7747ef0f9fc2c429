/* One column of a table in a store. The table is a group with a member for each column, or a
 * dataset of records. A column is a vector, or is categorical or nullable in any of the encodings
 * that AnnData has had. */
#pragma once

#include "io/store/attributes.h"
#include "io/store/values.h"

typedef struct {
    cv_hdf5 *file;
    char path[CV_HDF5_MAX_PATH];
    int64_t entries;
    bool is_strict; /* a column of another length is a failure, not merely unusable */
} cv_stored_table;

/* The table at `path`, or at its `member` unless that is NULL. */
cv_stored_table cv_stored_table_at(cv_hdf5 *file, const char *path, const char *member,
                                   int64_t entries);

/* False if the column is missing, has no such form, or failed. It is left zeroed then. */
bool cv_read_annotation(const cv_stored_table *table, const char *name, cv_annotation *column);
