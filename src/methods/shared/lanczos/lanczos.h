/* The largest eigenpairs of a symmetric matrix that is known only by its products. */
#pragma once

#include "device/memory.h"

/* An eigenvalue under this share of the first is rounding noise. */
#define CV_NULL_EIGENVALUE 1e-28

/* One round of a solver: the top eigenpairs outside the span of the vectors already found. */
typedef struct {
    int64_t length;  /* of a vector */
    int64_t found;   /* vectors that are final */
    int64_t wanted;  /* eigenpairs to add after them */
    double *vectors; /* resident */
    double *values;  /* on the host */
} cv_eigen_round;

/* The least memory that cv_lanczos holds at once. */
double cv_lanczos_bytes(const cv_eigen_round *round);

typedef struct {
    int64_t products; /* passes over the matrix */
    double residual;  /* the largest, relative to the round's first eigenvalue */
} cv_lanczos_effort;

/* Multiplies `count` vectors by a positive semidefinite matrix. */
typedef void cv_symmetric_product(void *matrix, int64_t count, const double *vectors,
                                  double *images);

/* Solves the round by block Lanczos; false if it has not converged after this many restarts. The
 * last wanted pair only bounds the gap and need not converge. */
bool cv_lanczos(cv_backend *backend, cv_symmetric_product *multiply, void *matrix,
                const cv_eigen_round *round, int max_restarts, cv_lanczos_effort *effort);
int64_t cv_lanczos_width(const cv_eigen_round *round);

/* Removes from each row of `rows` its part in the span of `count` orthonormal vectors. */
void cv_remove_span(cv_backend *backend, const cv_matrix *rows, const double *vectors,
                    int64_t count);
