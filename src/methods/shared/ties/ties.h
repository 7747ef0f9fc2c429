/* For verify: the vectors of singular values or eigenvalues that are as good as equal are defined
 * only up to a rotation among themselves, which another device may choose differently. */
#pragma once

#include "methods/stage/rerun.h"

typedef struct {
    cv_array_pair spectrum; /* falling */
    cv_array_pair basis;    /* orthonormal columns */
    cv_array_pair partner;  /* must rotate with the basis, and is no wider; may be absent */
    bool has_scores;        /* the partner is scaled by the spectrum, and not orthonormal */
} cv_factors;

/* Whether the stored factors are the fresh ones, rotated only among ties. The basis is arbitrary
 * where its singular value ties with 0. */
bool cv_turns_among_ties(const cv_rerun *rerun, cv_factors of);

/* The end of the run of values from `first` on that each lie within `width` of the one before. */
int64_t cv_end_of_tie(const double *falling, int64_t first, int64_t count, double width);

/* The inner product of column i of a and column j of b. */
double cv_column_product(const cv_array *a, int64_t i, const cv_array *b, int64_t j);

/* Whether stored column `column` is this mixture of the `count` fresh columns from `first` on. */
bool cv_is_mixture(cv_array_pair table, int64_t column, int64_t first, const double *weights,
                   int64_t count, double tolerance);
