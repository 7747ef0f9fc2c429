/* Which tables a dataset has. */
#pragma once

#include "io/tables/table.h"

typedef struct {
    cv_output_table *tables; /* the caller frees them */
    int count;
    int index_base;
} cv_table_list;

cv_table_list cv_list_tables(const cv_dataset *dataset, cv_error *error);

/* The table with a name such as "pca/x" or "knn". If there is none, fails with the names that
 * there are, in a message about the output `file`. */
const cv_output_table *cv_find_table(const cv_table_list *list, const char *wanted,
                                     const char *file, cv_error *error);
