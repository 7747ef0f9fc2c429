/* Tables about a matrix's rows or columns: a group with a member for each column, or a dataset of
 * records. A column is a vector, or is categorical or nullable in any of AnnData's encodings. */
#pragma once

#include "io/store/values.h"

typedef struct {
    cv_hdf5 *file;
    char path[CV_HDF5_MAX_PATH];
    int64_t entries;
    bool is_strict; /* a column of another length is a failure, not merely unusable */
} cv_table;

/* The table at `path`, or at its `member` unless that is NULL. */
cv_table cv_table_at(cv_hdf5 *file, const char *path, const char *member, int64_t entries);

/* False if the column is missing, has no such form, or failed. It is left zeroed then. */
bool cv_table_read_column(const cv_table *table, const char *name, cv_annotation *column);
void cv_annotation_clear(cv_annotation *column);

/* Reads the first usable one of the `candidates`, which end in NULL, with numbers spelled out.
 * Returns that candidate, or NULL. */
const char *cv_table_read_names(const cv_table *table, const char *const *candidates,
                                cv_names *names);

/* Reads gene ids and symbols from the columns that hold them by custom. */
cv_status cv_table_read_gene_labels(const cv_table *table, cv_labels *labels);

/* If an output wants them, adds the `columns` (NULL for every member) to `labels`, and notes those
 * that cannot be represented. `skipped` ends in NULL. */
cv_status cv_table_annotate(const cv_table *table, const cv_names *columns,
                            const char *const *skipped, cv_labels *labels, cv_input *input);
