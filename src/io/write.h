/* Writes a dataset in the forms other than the result file. */
#pragma once

#include "base/dataset.h"
#include "io/atomic/destination.h"

typedef enum {
    CV_TSV,
    CV_CSV,
    CV_MATRIX_MARKET,
} cv_text_form;

/* `name` is that of one of its tables, such as "pca/x" or "knn". */
cv_status cv_write_table(const cv_dataset *dataset, const char *name, cv_text_form form, bool gzip,
                         cv_destination destination, cv_error *error);

/* Asks `open_file` for a destination for each table, under a name such as "pca_x.tsv". */
cv_status cv_write_all_tables(const cv_dataset *dataset, cv_file_opener *open_file, void *folder,
                              cv_error *error);

cv_status cv_write_h5ad(const cv_dataset *dataset, cv_destination destination, cv_error *error);
