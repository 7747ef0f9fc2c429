/* Digests of a matrix's shape, pattern and value bits. Equal matrices have the same digest on every
 * back end, resident or lazy. Float16 values count as the float32 ones that they equal. */
#pragma once

#include "device/operations.h"

/* Computed where the matrix lies. All ranks take part if it is lazy. */
uint64_t cv_matrix_digest(cv_backend *backend, const cv_matrix *matrix);

/* The same, from the sums of cv_digest_term over the values, the row offsets and the columns. */
uint64_t cv_fold_digest(int64_t rows, int64_t columns, const uint64_t parts[3]);

/* Such a sum over words on the host. */
uint64_t cv_sum_digest_terms(cv_words words);
