/* The operation that Lanczos needs besides the shared linear algebra. */
#pragma once

#include "device/method_table.h"

typedef struct {
    /* Adds uniform draws from (-amplitude, amplitude). */
    void (*add_noise)(cv_backend *backend, double *values, int64_t count, double amplitude,
                      uint64_t key);
} cv_lanczos_operations;
CV_DECLARE_TABLES(lanczos);
