/* The result file or AnnData file that a report draws. Its arrays are found by what their stages
 * say of them, and go by their paths in a result file. */
#pragma once

#include "io/formats/anndata/record_read.h"
#include "io/formats/result/layout.h"
#include "methods/stage/history.h"

typedef struct {
    const char *path;
    const char *group;
    const cv_stage *stage;
    const cv_output *output;
    int64_t columns;
} cv_found_array;

/* In the order in which the stages made them. */
typedef struct {
    cv_found_array *items;
    int count;
} cv_found_arrays;

/* Must stay at one address while it is open. */
typedef struct {
    cv_read_options options;
    cv_source source;
    cv_tree file;
    cv_error *error;
    cv_arena arena; /* freed when the file is closed */
    int index_base;
    int64_t rows;
    int64_t features;
    cv_history history;
    cv_names paths;
    bool is_anndata;
    cv_record record; /* of an AnnData file */
    /* The results that are drawn. Of a result file, only the summaries, and nothing without any. */
    cv_dataset dataset;
    cv_found_arrays embeddings; /* the layouts or, without any, the latest table that has a title */
    cv_found_arrays clusterings;
    cv_found_arrays variances;
} cv_contents;

static inline cv_found_arrays cv_latest_arrays(cv_found_arrays all, int64_t most) {
    return all.count > most ? (cv_found_arrays){all.items + all.count - most, (int)most} : all;
}

/* Close it even after a failure. With `wants_genes`, the dataset has its axes in any case. */
cv_status cv_contents_open(const char *path, bool wants_genes, cv_contents *contents,
                           cv_error *error);
void cv_contents_close(cv_contents *contents);

cv_status cv_refuse_invalid(const cv_contents *contents, const char *path);

/* contents_values.c */

/* A value of a dense array of any type. */
double cv_number_in(const cv_array *array, int64_t position);

/* The caller frees what the next three return, and uses it only if nothing has
 * failed. */

/* Two values for each row of the table: its first two columns, or its only one and 0. */
double *cv_contents_plane(cv_contents *contents, const cv_found_array *table);

/* As stored, so counted from the index base. */
int32_t *cv_contents_labels(cv_contents *contents, const cv_found_array *labels);

/* The output of this kind in the group of `array`. NULL, with a count of 0, if there is none. */
double *cv_contents_reals(cv_contents *contents, const cv_found_array *array, cv_output_kind kind,
                          int64_t *count);

/* Likewise for a scalar; NaN if there is none. */
double cv_contents_scalar(cv_contents *contents, const cv_found_array *array, cv_output_kind kind);
