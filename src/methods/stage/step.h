/* What stages use to describe their results. */
#pragma once

#include <inttypes.h>

#include "device/pass.h"
#include "methods/stage/stage.h"

/* Each returns memory for a new output, or NULL once the back end has failed. `layout` gives the
 * type, rank, shape and is_index. */
void *cv_resident_output(cv_step *step, const char *name, cv_array layout);
void *cv_host_output(cv_step *step, const char *name, cv_array layout);

/* For an output that is too large to be resident unless this matrix is. */
void *cv_output_beside(cv_step *step, const cv_matrix *matrix, const char *name, cv_array layout);

void cv_number_output(cv_step *step, const char *name, double number);

/* Takes over a resident sparse matrix. */
void cv_sparse_output(cv_step *step, const char *name, const cv_matrix *matrix, cv_axis rows,
                      cv_axis columns);

/* Records the value that an option took from the data or from an earlier stage. */
void cv_resolve(cv_step *step, int option, cv_value value);

/* Float64 layouts. */
static inline cv_array cv_list_of(cv_axis axis) {
    return (cv_array){.rank = 1, .shape = {axis.count}, .axes = {axis}};
}

static inline cv_array cv_table_of(cv_axis rows, cv_axis columns) {
    return (cv_array){.rank = 2, .shape = {rows.count, columns.count}, .axes = {rows, columns}};
}

static inline cv_array cv_as_counts(cv_array layout) {
    layout.type = CV_INT32;
    return layout;
}

static inline cv_array cv_as_indices(cv_array layout) {
    layout.is_index = true;
    return cv_as_counts(layout);
}

static inline cv_axis cv_rows_of(const cv_input *file) {
    return cv_file_axis("observation", file->matrix.rows, &file->rows);
}

static inline cv_axis cv_columns_of(const cv_input *file) {
    return cv_file_axis("feature", file->matrix.columns, &file->columns);
}

/* The end of the flag that would read a second file the other way round. */
static inline const char *cv_turning_flag(const cv_input *file) {
    return file->transposed ? "-no-transpose" : "-transpose";
}

/* For an axis that moves to the other side of the matrix. Numbered entries keep their word. */
static inline cv_axis cv_in_role(cv_axis axis, const char *word) {
    cv_axis turned = cv_file_axis(axis.labels ? word : axis.word, axis.count, axis.labels);
    turned.subset = axis.subset;
    return turned;
}

/* For a stage that changes the rows whatever its options. */
bool cv_always(const cv_value *values);

void cv_add_count(cv_step *step, const char *key, double number);
void cv_add_text(cv_step *step, const char *key, const char *text);

/* Such as `row 12 ("AAACCTG-1")`, counted from 1. */
typedef struct {
    char text[160];
} cv_place;
cv_place cv_place_on(const char *side, const cv_axis *axis, int64_t entry);
cv_place cv_row_place(const cv_step *step, int64_t row);
cv_place cv_column_place(const cv_step *step, int64_t column);
