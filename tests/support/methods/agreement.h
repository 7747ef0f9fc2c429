/* Checks operations against the CPU's, on awkward shapes, into poisoned and guarded memory. */
#pragma once

#include "support/methods/harness.h"

enum {
    GUARD = 64, /* doubles on either side of an output */
    WIDTH = 67, /* of the basis that rows are projected on */
};

typedef struct {
    cv_backend *backend;
    cv_matrix matrix;
    cv_standardization how;
    double *noise; /* enough for any other operand */
    double *out;
} bench;

typedef struct {
    const char *name;
    int64_t (*run)(const bench *at); /* returns how many doubles it wrote; 0 if it does not apply */
    double tolerance;                /* relative to the largest output */
} operation;

/* Also checks that each gives the same bits twice. */
void check_operations(cv_backend *backend, const operation *operations, int count);
