/* Writes a matrix block by block: a dense one as an array, and a sparse one as AnnData's CSR group.
 */
#pragma once

#include "base/blocks.h"
#include "io/store_output/writer.h"

typedef struct {
    /* The path of a sparse matrix in the store with as many rows and values. If the checksums show
     * that it has the same pattern, its indices and offsets are linked and not written again. */
    const char *twin;
    cv_block_visitor *watch; /* also gets each block */
    void *watcher;
} cv_matrix_extras;

/* `stored` is from cv_count_part. */
cv_status cv_store_matrix(cv_output_store *store, const char *path, const cv_matrix_part *part,
                          int64_t stored, cv_matrix_extras extras, cv_error *error);
