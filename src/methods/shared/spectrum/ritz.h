/* The Rayleigh-Ritz step for a narrow block X, without LAPACK, whose bits vary by processor. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Matrices are width x width, for the columns of X. */
typedef struct {
    int64_t width;
    double *gram;      /* X'X in the lower triangle; overwritten */
    double *projected; /* X'AX, likewise */
    double *transform; /* makes X orthonormal: its first column, then Ritz vectors */
    double *values;    /* 1, then the Ritz values, falling */
} cv_ritz;

/* False if X's columns were so nearly dependent that the step must be repeated on its result. */
bool cv_solve_ritz(const cv_ritz *step);
