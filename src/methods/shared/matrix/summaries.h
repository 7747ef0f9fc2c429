/* Summaries of a matrix, resident or lazy: its range, moments, sums and single entries. */
#pragma once

#include "methods/shared/matrix/memory_need.h"

cv_value_summary cv_summarize_values(cv_backend *backend, const cv_matrix *matrix);

/* The moments of each column's stored values, as host scratch. */
cv_moments *cv_column_moments(cv_backend *backend, const cv_matrix *matrix, cv_measure measure);

/* The least memory that cv_column_moments needs. */
cv_memory_need cv_moments_need(const cv_forecast *forecast);

/* The sum of each row or of each column, in scratch. */
double *cv_margin_sums(cv_backend *backend, const cv_matrix *matrix, bool by_row);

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
