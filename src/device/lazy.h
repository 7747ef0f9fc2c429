/* A matrix that is not resident: rows on the host or in a file, and the steps that stages have
 * taken since. No step is carried out until a pass (pass.h) asks for a block. cv_share_matrix,
 * cv_matrix_release, cv_matrix_download and cv_matrix_digest take such a matrix like any other. */
#pragma once

#include "device/memory.h"

/* Work that is deferred until a pass asks for a block. */
typedef struct cv_lazy_step {
    /* Makes a lasting matrix from a resident block. NULL for a step that only drops rows. */
    cv_matrix (*apply)(cv_backend *backend, const struct cv_lazy_step *step,
                       const cv_matrix *block);
    const void *argument; /* host memory that only `apply` understands */
    size_t argument_bytes;
    void *resident; /* memory from cv_alloc that `apply` needs; may be NULL */
} cv_lazy_step;

typedef struct cv_lazy {
    int owners;
    bool is_sparse;
    int64_t stored; /* negative until a pass has counted them */
    struct cv_lazy *parent;

    /* Without a parent, it is the source. */
    cv_matrix shape;
    cv_row_reader *reader; /* for the rows that are not held; stays its input's */
    cv_matrix held;
    int64_t first_held;
    bool owns_held;
    const void *copy_of; /* the values of a stage's output that holds the same */

    /* The rest belongs to the step, and is freed with it. */
    int32_t *source_rows; /* ascending; NULL for the parent's rows */
    cv_lazy_step step;
} cv_lazy;

static inline bool cv_is_sparse(const cv_matrix *matrix) {
    return matrix->lazy ? matrix->lazy->is_sparse : matrix->row_offsets != NULL;
}

/* With `owns`, it takes the host matrix over, also on failure. All return an empty matrix then. */
cv_matrix cv_lazy_from_host(cv_backend *backend, cv_matrix *host, bool owns);

/* A rank holds its even share of the rows on the host, if that takes at most `most_bytes`. */
cv_matrix cv_lazy_from_file(cv_backend *backend, const cv_matrix *shape, cv_row_reader *reader,
                            int64_t most_bytes);

/* The matrix after one more step. `rows` are ascending, or NULL for all. The caller then sets what
 * the step needs, and the columns and the type that it gives. */
cv_matrix cv_lazy_after(cv_backend *backend, const cv_matrix *matrix, const int32_t *rows,
                        int64_t count, cv_lazy_step step);

/* These add and remove an owner of a matrix, resident or lazy. */
cv_matrix cv_share_matrix(cv_backend *backend, const cv_matrix *matrix);
void cv_matrix_release(cv_backend *backend, cv_matrix *matrix);

const cv_lazy *cv_lazy_source(const cv_lazy *lazy);

/* Where the matrix's rows stand in the source; NULL if they are all of its rows. */
const int32_t *cv_source_rows(const cv_lazy *lazy);

/* No fewer than these rows have in the source. */
int64_t cv_source_entries(const cv_lazy *lazy, int64_t first, int64_t count);

/* The memory that the matrix takes, or would take whole; for a lazy matrix not yet counted, at
 * most. */
double cv_matrix_bytes(const cv_matrix *matrix);
