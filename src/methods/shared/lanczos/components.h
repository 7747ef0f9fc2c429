/* The leading singular vectors of a standardized matrix Z, which is never formed whole. */
#pragma once

#include "methods/shared/matrix/passes.h"

typedef struct {
    cv_backend *backend;
    const cv_matrix *matrix;
    cv_standardization whole; /* gives Z from every entry, with magnitudes of about 1 or less */
    /* Z is also (`stored` applied to the stored entries) - (`remainder` in every row). Only columns
     * without implicit zeros are centred in `stored`: any other column's spread is at least its
     * mean over sqrt(rows), so subtracting the mean afterwards loses little. */
    cv_standardization stored;
    const double *remainder;
} cv_standardized;

/* An eigenvalue under this share of the first is rounding noise. */
#define CV_NULL_EIGENVALUE 1e-28

/* One round: the top eigenpairs of Z'Z (or ZZ') outside the span of the vectors already found. */
typedef struct {
    int64_t length;  /* of a vector */
    int64_t found;   /* vectors that are final */
    int64_t wanted;  /* eigenpairs to add after them */
    double *vectors; /* resident */
    double *values;  /* on the host */
} cv_round;

/* By the Gram matrix of the shorter side, formed in this precision. */
void cv_gram_round(const cv_standardized *z, cv_type precision, const cv_round *round);

/* What a round holds at once, at the least. */
double cv_gram_bytes(const cv_forecast *forecast, cv_type precision);
double cv_lanczos_bytes(const cv_round *round);

/* From `count` vectors over the rows to the matching directions over the columns, unnormalised. */
void cv_gram_to_columns(const cv_standardized *z, const double *over_rows, int64_t count,
                        double *over_columns);

typedef struct {
    int64_t products; /* passes over the matrix */
    double residual;  /* the largest, relative to the round's first eigenvalue */
} cv_lanczos_effort;

/* A positive semidefinite matrix, known by its products with `count` vectors. */
typedef struct {
    cv_backend *backend;
    void (*apply)(void *context, int64_t count, const double *vectors, double *images);
    void *context;
} cv_symmetric;

/* By block Lanczos; false if it has not converged after this many restarts. The last wanted
 * pair only bounds the gap and need not converge. */
bool cv_lanczos(const cv_symmetric *matrix, const cv_round *round, int max_restarts,
                cv_lanczos_effort *effort);
int64_t cv_lanczos_width(const cv_round *round);

/* The same on Z'Z. */
bool cv_lanczos_round(const cv_standardized *z, const cv_round *round, int max_restarts,
                      cv_lanczos_effort *effort);

/* Removes from each row of `rows` its part in the span of `count` orthonormal vectors. */
void cv_remove_span(cv_backend *backend, const cv_matrix *rows, const double *vectors,
                    int64_t count);
