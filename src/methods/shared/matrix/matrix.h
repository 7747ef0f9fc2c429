/* What stages do to a whole matrix, resident or lazy. */
#pragma once

#include "methods/stage/step.h"

/* dense.c: making room for dense matrices, and making them from sparse or lazy ones. */

/* An uninitialised dense matrix in lasting memory. Fails with `remedy` if there is no room. */
cv_matrix cv_new_dense(cv_backend *backend, int64_t rows, int64_t columns, cv_type type,
                       const char *remedy);

/* Fills resident `dense` from the columns that start at `first_column`. */
void cv_expand(cv_backend *backend, const cv_matrix *matrix, int64_t first_column,
               cv_standardization how, const cv_matrix *dense);

/* The matrix itself if it is resident, dense and of this type; else such a copy in scratch. */
cv_matrix cv_as_dense(cv_backend *backend, const cv_matrix *matrix, cv_type type,
                      const char *remedy);

/* cv_as_dense in the matrix's own type, with the remedy that suits a search. */
cv_matrix cv_densify(cv_backend *backend, const cv_matrix *matrix);

/* A number as an operand: a 1 x 1 matrix in scratch. */
cv_matrix cv_resident_number(cv_backend *backend, double number);

/* A float64 matrix with the same pattern, which it shares, and values yet to be written. */
cv_matrix cv_new_values(cv_backend *backend, const cv_matrix *pattern);

/* summaries.c: a matrix's range, moments, sums and single entries. */

/* The same pass fills the resident `row_sums`, unless that is NULL. */
cv_value_summary cv_summarize_and_sum(cv_backend *backend, const cv_matrix *matrix,
                                      double *row_sums);

static inline cv_value_summary cv_summarize_values(cv_backend *backend, const cv_matrix *matrix) {
    return cv_summarize_and_sum(backend, matrix, NULL);
}

/* Counts rarely have fractions. */
static inline bool cv_looks_normalised(const cv_value_summary *summary) {
    return summary->found[CV_FIRST_FRACTION] != CV_NOT_FOUND &&
           cv_largest_magnitude(summary) < CV_LARGEST_LOGARITHM;
}

/* The moments of each column's stored values, as host scratch. */
cv_moments *cv_column_moments(cv_backend *backend, const cv_matrix *matrix, cv_measure measure);

/* The least memory that cv_column_moments needs. */
cv_memory_need cv_moments_need(const cv_forecast *forecast);

/* The sum of each row or of each column, in scratch. */
double *cv_margin_sums(cv_backend *backend, const cv_matrix *matrix, bool by_row);

/* Sets the step's outcome to the shape of its next matrix. */
void cv_tell_shape(cv_step *step, bool is_sparse);

typedef struct {
    int64_t row;
    int64_t column;
    double value;
} cv_entry;

/* Fetches the stored value at a position, with its row and column. */
cv_entry cv_entry_at(cv_backend *backend, const cv_matrix *matrix, int64_t position);

/* The position of the first NaN or infinity among the stored values, or CV_NOT_FOUND. */
uint64_t cv_first_non_finite(cv_backend *backend, const cv_matrix *matrix);

/* Fails at the first NaN or infinity in step->next, so that no later stage meets one. */
void cv_require_finite(cv_step *step, const char *remedy);

/* selection.c: selecting rows and columns, along with the axes. */

/* Distinct places on an axis, on the host. Without `places`, the axis stays as it is. */
typedef struct {
    int64_t count;
    int32_t *places;
} cv_choice;

/* Room for up to `most` places, in host scratch. */
cv_choice cv_new_choice(cv_backend *backend, int64_t most);

/* The chosen part as a lasting matrix, which shares the memory if that is all of it. A lazy matrix
 * stays lazy unless its rows change their order. Here, a column at place -1 is one of zeros. */
cv_matrix cv_select(cv_backend *backend, const cv_matrix *matrix, cv_choice rows,
                    cv_choice columns);

/* The axis of the chosen entries, whose subset lies in the step's arena. */
cv_axis cv_narrow_axis(cv_step *step, cv_axis axis, cv_choice choice);

/* Sets the step's next matrix and its axes to the chosen part of its input. */
void cv_select_next(cv_step *step, cv_choice rows, cv_choice columns);

/* Sets the step's outcome to how many rows and columns its next matrix has kept. */
void cv_tell_kept(cv_step *step);

/* Outputs where each entry of the axis stood in the original input. */
void cv_output_origins(cv_step *step, const char *name, cv_axis axis);

/* Allocates a sparse matrix's values and columns, once an operation has set its row offsets. */
void cv_allocate_entries(cv_backend *backend, cv_matrix *sparse);

/* transpose.c: for resident matrices only. */

/* A lasting transpose, made in parts of at most `most_stored` entries or one column, since the
 * transpose operation counts entries in 32 bits. */
cv_matrix cv_transpose_in_parts(cv_backend *backend, const cv_matrix *matrix, int64_t most_stored);

static inline cv_matrix cv_transposed(cv_backend *backend, const cv_matrix *matrix) {
    return cv_transpose_in_parts(backend, matrix, INT32_MAX);
}

/* Writes the transpose of a dense float64 matrix to `out`. */
void cv_transpose_into(cv_backend *backend, cv_matrix matrix, double *out);
