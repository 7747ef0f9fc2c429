/* The decomposition itself, by LAPACK or cuSOLVER. */
#pragma once

#include "device/method_table.h"

typedef struct {
    /* A backward stable SVD of a float64 matrix with no more rows than columns, which it
     * overwrites. Both sets of vectors, one for each row, may be NULL together. */
    void (*decompose)(cv_backend *backend, const cv_matrix *wide, double *host_values,
                      double *short_vectors, double *long_vectors);
} cv_svd_operations;
CV_DECLARE_TABLES(svd);
