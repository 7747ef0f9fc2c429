/* Names and annotations for a matrix's rows or columns, from the columns of a table in a store. */
#pragma once

#include "io/store_input/column.h"

/* Reads the first usable one of the `candidates`, which end in NULL, with numbers spelled out.
 * Returns that candidate, or NULL. */
const char *cv_read_name_column(const cv_stored_table *table, const char *const *candidates,
                                cv_names *names);

/* Reads gene ids and symbols from the columns that hold them by custom. */
void cv_read_gene_labels(const cv_stored_table *table, cv_labels *labels);

/* If the options ask for annotations, adds the `columns` (NULL for every member) to `labels`, and
 * notes those that cannot be represented. `skipped` ends in NULL. */
void cv_read_annotations(const cv_stored_table *table, const cv_names *columns,
                         const char *const *skipped, cv_labels *labels, cv_input *input);
