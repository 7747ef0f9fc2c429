/* Small passes that several stages share. A matrix that they read may be a lazy matrix. */
#pragma once

#include "methods/shared/matrix/memory_need.h"

cv_value_summary cv_summarize_values(cv_backend *backend, const cv_matrix *matrix);

/* The moments of each column's stored values, as host scratch. */
cv_moments *cv_column_moments(cv_backend *backend, const cv_matrix *matrix, cv_measure measure);

/* What cv_column_moments holds at the least. */
cv_memory_need cv_moments_need(const cv_forecast *forecast);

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
