/* Dense matrices: making room for them, and making them from sparse or lazy ones. */
#pragma once

#include "device/pass.h"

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
