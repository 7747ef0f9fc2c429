/* The operation that matmul needs besides the shared products. */
#pragma once

#include "device/method_table.h"

typedef struct {
    /* Copies the lower triangle over the upper. */
    void (*mirror)(cv_backend *backend, double *matrix, int64_t size);
} cv_matmul_operations;
CV_DECLARE_TABLES(matmul);
