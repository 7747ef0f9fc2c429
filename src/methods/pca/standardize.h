/* Centring and scaling the columns for PCA, without touching the matrix. */
#pragma once

#include "methods/pca/solvers.h"

/* What the columns' statistics decide, on the host. */
typedef struct {
    bool centered; /* the caller sets these four; the arrays have an entry per column */
    bool scaled;
    double *center;
    double *scale;
    bool *full;     /* no implicit zeros */
    int exponent;   /* the solvers see the standardized matrix over 2^exponent */
    double squares; /* the sum of the squares of what they see */
} cv_column_plan;

/* Fills the plan from two passes over the step's matrix. */
void cv_plan_columns(cv_step *step, cv_column_plan *plan);

/* The plan in the solvers' form, in scratch. */
cv_standardized cv_apply_plan(cv_backend *backend, const cv_matrix *matrix,
                              const cv_column_plan *plan);

/* The scores, in the input's units: without the solvers' power of two. They go to an output
 * from cv_output_beside, and are returned as the next matrix. */
cv_matrix cv_project_rows(cv_backend *backend, const cv_matrix *matrix, cv_column_plan plan,
                          const double *rotation, int64_t components, double *scores);
