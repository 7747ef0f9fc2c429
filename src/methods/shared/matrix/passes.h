/* Small passes that several stages share. A matrix that they read may be a lazy matrix. */
#pragma once

#include "methods/stage/step.h"

cv_survey cv_survey_matrix(cv_backend *backend, const cv_matrix *matrix);

/* The moments of each column's stored values, as host scratch. */
cv_moments *cv_column_moments(cv_backend *backend, const cv_matrix *matrix, cv_measure measure);

/* What cv_column_moments holds at the least. */
cv_memory_need cv_moments_need(const cv_forecast *forecast);

/* The mean size of the matrix's blocks of `step` rows. */
static inline double cv_block_bytes(const cv_forecast *forecast, int64_t step) {
    return forecast->block_bytes / (double)cv_divide_up(forecast->rows, step);
}

static inline cv_forecast cv_dense_forecast(int64_t rows, int64_t columns, cv_type type) {
    const double bytes = (double)rows * (double)columns * (double)cv_type_size(type);
    return (cv_forecast){rows, columns, type, .bytes = bytes, .block_bytes = bytes};
}

static inline cv_memory_need cv_greater_need(cv_memory_need a, cv_memory_need b) {
    return a.bytes >= b.bytes ? a : b;
}

/* The sum of each row or of each column, in scratch. */
double *cv_margin_sums(cv_backend *backend, const cv_matrix *matrix, bool by_row);

typedef struct {
    int64_t row;
    int64_t column;
    double value;
} cv_entry;

/* Fetches a stored value with its place. */
cv_entry cv_entry_at(cv_backend *backend, const cv_matrix *matrix, int64_t position);

/* Its position among the stored values, or CV_NOT_FOUND. */
uint64_t cv_first_non_finite(cv_backend *backend, const cv_matrix *matrix);

/* Fails at the first NaN or infinity in step->next, so that no later stage meets one. */
void cv_require_finite(cv_step *step, const char *remedy);

/* A dense matrix without memory yet. Fails with `remedy` if there is no room for it. */
cv_matrix cv_plan_dense(cv_backend *backend, int64_t rows, int64_t columns, cv_type type,
                        const char *remedy);

/* The same with lasting memory. */
cv_matrix cv_new_dense(cv_backend *backend, int64_t rows, int64_t columns, cv_type type,
                       const char *remedy);

/* Fills resident `dense` from the columns that start at `first_column`. */
void cv_expand(cv_backend *backend, const cv_matrix *matrix, int64_t first_column,
               cv_standardization how, const cv_matrix *dense);

/* The matrix itself if it is resident, dense and of this type; else such a copy in scratch. */
cv_matrix cv_as_dense(cv_backend *backend, const cv_matrix *matrix, cv_type type,
                      const char *remedy);

/* As a search needs it: dense, in its own type. */
cv_matrix cv_densify(cv_backend *backend, const cv_matrix *matrix);

/* A number as an operand: a 1 x 1 matrix in scratch. */
cv_matrix cv_resident_number(cv_backend *backend, double number);

/* A float64 matrix with the same pattern, which it shares, and values yet to be written. */
cv_matrix cv_new_values(cv_backend *backend, const cv_matrix *pattern);

/* Writes the transpose of a dense float64 matrix to `out`. */
void cv_transpose_into(cv_backend *backend, cv_matrix matrix, double *out);
