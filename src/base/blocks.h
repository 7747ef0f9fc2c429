/* Reads a matrix in blocks of rows, so that a writer never needs it whole on the host. */
#pragma once

#include "base/arena.h"
#include "base/matrix.h"

/* Consecutive rows of a matrix on the host. They last until their visitor returns. */
typedef struct {
    cv_matrix matrix; /* not a view: its offsets start at 0, and `stored` counts its own values */
    int64_t first_row;
    int64_t first_entry;
} cv_block;

/* A visitor gets the blocks in the order of the rows, on the caller's thread. */
typedef void cv_block_visitor(void *visitor, const cv_block *block, cv_error *error);

struct cv_matrix_part;

/* What a source calls for each block, which may be a view. False if the reading is to stop. */
typedef bool cv_rows_taker(void *taker, const cv_matrix *rows);

/* Has the values of a matrix that is not on the host. Only its own failures go to `error`. */
typedef struct cv_block_source {
    bool is_sparse;
    void (*read)(const struct cv_matrix_part *part, cv_rows_taker *take, void *taker,
                 cv_error *error);
    int64_t (*count_stored)(const struct cv_matrix_part *part, cv_error *error);
} cv_block_source;

/* Absent when `matrix.rows` is 0. The names and annotations are behind the axes. */
typedef struct {
    cv_matrix matrix;
    cv_axis axes[2];
    const cv_block_source *source; /* if set, `matrix` has just its shape and its type */
} cv_labelled_matrix;

static inline bool cv_have_same_values(const cv_labelled_matrix *a, const cv_labelled_matrix *b) {
    return a->matrix.values == b->matrix.values && a->source == b->source;
}

/* Some rows and columns of a matrix, in any order. */
typedef struct cv_matrix_part {
    cv_matrix whole; /* a dense one on the host may be of any type */
    const cv_block_source *source;
    int64_t rows;
    int64_t columns;
    /* Of its rows and its columns in the whole; NULL for all. On the host, -1 stands for zeros. */
    const int32_t *places[2];
} cv_matrix_part;

static inline cv_matrix_part cv_all_of(const cv_matrix *matrix, const cv_block_source *source) {
    const cv_matrix_part all = {*matrix, source, matrix->rows, matrix->columns, {NULL, NULL}};
    return all;
}

/* The part along these axes. It has no rows unless the matrix has all of their entries. */
cv_matrix_part cv_part_along(const cv_labelled_matrix *matrix, const cv_axis *rows,
                             const cv_axis *columns, cv_arena *arena);

static inline bool cv_part_is_sparse(const cv_matrix_part *part) {
    return part->source ? part->source->is_sparse : part->whole.row_offsets != NULL;
}

/* The values that its blocks will have. Counting them may take a pass over the matrix. */
int64_t cv_count_part(const cv_matrix_part *part, cv_error *error);

/* Stops at the first failure, and does nothing after an earlier one. */
cv_status cv_visit_blocks(const cv_matrix_part *part, cv_block_visitor *visit, void *visitor,
                          cv_error *error);

/* Fills in a sparse block's share of the offsets of all the rows. */
void cv_gather_offsets(const cv_block *block, int64_t *offsets);
