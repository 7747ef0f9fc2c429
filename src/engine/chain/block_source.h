/* Hands a resident or lazy matrix to a writer in blocks (base/blocks.h). Its rows and columns are
 * chosen on the back end, and each block is downloaded while the writer works on the last. */
#pragma once

#include "base/blocks.h"
#include "device/backend.h"

typedef struct {
    cv_block_source source;
    cv_backend *backend;
    const cv_matrix *matrix; /* may change its form between two readings */
    int64_t block_values;    /* the most in a block, unless one row has more */
} cv_backend_source;

cv_backend_source cv_source_on(cv_backend *backend, const cv_matrix *matrix);

/* The matrix as a dataset has it. The source must stay at one address from here on. */
cv_labelled_matrix cv_in_blocks(const cv_backend_source *source, const cv_axis axes[2]);
