/* A lazy matrix is one that is not resident: rows in a file, on the host, in compact form or in a
 * resident matrix, and the steps that stages have applied since. No step is carried out until a
 * pass (pass.h) asks for a block. */
#pragma once

#include "device/memory.h"

/* Work that is deferred until a pass asks for a block. */
typedef struct cv_lazy_step {
    /* Makes a lasting matrix from a resident block. NULL for a step that only drops rows. `first`
     * is the place of the block's first row while the source is compact and no later step has
     * dropped rows, and else -1. */
    cv_matrix (*apply)(cv_backend *backend, const struct cv_lazy_step *step, const cv_matrix *block,
                       int64_t first);
    const void *argument; /* host memory that only `apply` understands */
    size_t argument_bytes;
    void *resident;       /* memory from cv_alloc that `apply` needs; may be NULL */
    bool ignores_columns; /* given `first`, it maps each value whatever else the row holds */
    bool makes_dense;     /* its blocks are dense float64, and too large to be worth joining */
    /* So many bytes for each row, on the host. `apply` finds those of its block here, resident. */
    const void *row_data;
    size_t row_bytes;
} cv_lazy_step;

/* Every row of a sparse source, in back-end memory. The lists themselves are on the host. */
typedef struct {
    int64_t *offsets;     /* as in an ordinary matrix */
    cv_compact_row *rows; /* NULL if there are none, or no longer */
    void **slabs;         /* that hold them, and what steps keep for each row */
    int64_t slab_count;
    int64_t slab_room;
    int64_t bytes;
} cv_compact;

typedef struct cv_lazy {
    int owners;
    bool is_sparse;
    int64_t stored; /* negative until a pass has counted them */
    struct cv_lazy *parent;
    int64_t dense_columns; /* of the widest step so far that `makes_dense`, or 0 */

    /* Only the source, which has no parent, uses these. `held` are its rows in host memory. */
    cv_matrix shape;
    cv_row_reader *reader; /* reads the other rows; not owned */
    cv_compact compact;    /* see compact.h */
    cv_matrix resident;    /* shared; if it has rows, `compact.offsets` are a copy of its offsets */
    cv_matrix held;
    int64_t first_held;
    bool owns_held;
    const void *copy_of; /* the values of a stage's output that `held` duplicates, if any */

    /* The others are their parent after one step, and own these. */
    int32_t *source_rows;    /* ascending; NULL for the parent's rows */
    int64_t *source_offsets; /* of a sparse source's entries, if it had only those rows */
    cv_lazy_step step;
    /* If the step selects columns in a way that widening can: see widening.h. */
    int32_t *column_map;   /* from the source's columns to these, or -1 */
    int32_t *kept_lengths; /* by the source's rows */
    int64_t kept_columns;
} cv_lazy;

/* False if it is only a shape. */
static inline bool cv_has_contents(const cv_matrix *matrix) {
    return matrix->values || matrix->row_offsets || matrix->lazy;
}

static inline bool cv_is_sparse(const cv_matrix *matrix) {
    return matrix->lazy ? matrix->lazy->is_sparse : matrix->row_offsets != NULL;
}

/* With `owns`, it takes the host matrix over, also on failure. On failure, this and the next three
 * return an empty matrix. */
cv_matrix cv_lazy_from_host(cv_backend *backend, cv_matrix *host, bool owns);

/* Under MPI, a rank reads its even share of the rows at once, if that fits in `most_bytes`. */
cv_matrix cv_lazy_from_file(cv_backend *backend, const cv_matrix *shape, cv_row_reader *reader,
                            int64_t most_bytes);

/* For compact.c, which fills the lists. `reader` may be NULL. */
cv_matrix cv_lazy_from_compact(cv_backend *backend, const cv_matrix *shape, cv_row_reader *reader);

/* Back-end memory that is freed with the compact rows. */
void *cv_add_slab(cv_backend *backend, cv_compact *compact, int64_t bytes);
void cv_free_compact_rows(cv_backend *backend, cv_compact *compact);

/* The matrix after one more step, which keeps the ascending `rows` (NULL for all). It copies the
 * step's host memory and shares the rest. The caller sets the result's columns and type. A resident
 * matrix, which must be lasting, becomes the source. */
cv_matrix cv_lazy_after(cv_backend *backend, const cv_matrix *matrix, const int32_t *rows,
                        int64_t count, cv_lazy_step step);

/* These add and remove an owner of a matrix, resident or lazy. */
cv_matrix cv_share_matrix(cv_backend *backend, const cv_matrix *matrix);
void cv_matrix_release(cv_backend *backend, cv_matrix *matrix);

cv_lazy *cv_lazy_source(cv_lazy *lazy);

static inline bool cv_is_compact(const cv_matrix *matrix) {
    return matrix->lazy && cv_lazy_source(matrix->lazy)->compact.rows;
}

/* Whether it is resident, or its source is. */
static inline bool cv_has_resident_rows(const cv_matrix *matrix) {
    return !matrix->lazy || cv_lazy_source(matrix->lazy)->resident.rows;
}

/* Where the matrix's rows stand in the source; NULL if they are all of its rows. */
const int32_t *cv_source_rows(const cv_lazy *lazy);

static inline bool cv_has_same_rows(const cv_lazy *earlier, const cv_lazy *later) {
    return cv_source_rows(earlier) == cv_source_rows(later);
}

/* Offsets whose differences bound the entries that the matrix's rows have in a sparse source. They
 * are exact for a compact one. NULL for a dense source. */
const int64_t *cv_source_offsets(const cv_lazy *lazy);

/* An upper bound on the entries that these rows have in the source. */
int64_t cv_source_entries(cv_lazy *lazy, int64_t first, int64_t count);

/* The bytes of the matrix when resident; an upper bound until a pass has counted its entries. */
double cv_matrix_bytes(const cv_matrix *matrix);
