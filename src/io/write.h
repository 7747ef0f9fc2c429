/* Everything that a run produced, on the host, and the forms other than the result file in which
 * it can be written. */
#pragma once

#include "base/matrix.h"
#include "io/atomic/destination.h"

/* Absent when `matrix.rows` is 0. */
typedef struct {
    cv_matrix matrix;
    cv_axis axes[2];
} cv_labelled_matrix;

/* A view: it owns nothing. */
typedef struct {
    int index_base;
    cv_axis observations;   /* the rows of the current matrix */
    cv_axis features;       /* the latest columns that came from a file */
    const cv_array *arrays; /* with full paths, carried ones first; indices count from the base */
    int array_count;
    cv_labelled_matrix matrix;  /* the table "matrix": the current one, unless an array holds it */
    cv_labelled_matrix pre_pca; /* the table "pre_pca" */
    /* For AnnData: the matrix before hvg and pca, and the one before normalize. Either may have
     * entries that were dropped later. */
    cv_labelled_matrix expression;
    cv_labelled_matrix counts;
    const char *table;      /* the one that a text output holds, such as "pca/x" or "knn" */
    const char *provenance; /* JSON text */
} cv_outcome;

typedef enum {
    CV_TSV,
    CV_CSV,
    CV_MATRIX_MARKET,
} cv_text_form;

cv_status cv_write_table(const cv_outcome *outcome, cv_text_form form, bool gzip,
                         cv_destination destination, cv_error *error);

/* Asks `open_file` for a destination for each table, under a name such as "pca_x.tsv". */
cv_status cv_write_all_tables(const cv_outcome *outcome, cv_file_opener *open_file, void *folder,
                              cv_error *error);

cv_status cv_write_h5ad(const cv_outcome *outcome, cv_destination destination, cv_error *error);
