/* A pass over a matrix, by blocks of rows. A resident matrix gives views of itself; a lazy matrix's
 * blocks are uploaded while the work on the last one goes on, or widened from compact rows, and
 * then taken through its steps.
 *
 *     cv_pass pass = cv_plan_pass(backend, matrix, (cv_pass_plan){.is_shared = true});
 *     while (cv_next_block(&pass))
 *         work on pass.block, whose first row is pass.first
 *
 * The loop must run to its end, and can then be run again. Scratch taken within it lasts for one
 * block; the pass's own lasts with the caller's span. */
#pragma once

#include "device/lazy.h"

typedef struct {
    /* Rows in a block, for work whose bits depend on it. With 0, a resident matrix is one block,
     * and a lazy one is cut to fit the memory, given that the work takes `row_bytes` for each
     * row. */
    int64_t step;
    int64_t row_bytes;
    bool wants_few_blocks; /* as large as fits, rather than large enough to copy quickly */
    /* Each rank gets a run of whole blocks of a lazy matrix. The results must then be combined. */
    bool is_shared;
    int64_t first; /* with `count`, only these rows */
    int64_t count;
} cv_pass_plan;

typedef struct {
    cv_matrix block;
    int64_t first;

    cv_backend *backend;
    cv_matrix matrix;
    cv_team *team; /* NULL unless ranks share it */
    bool is_whole; /* covers a whole lazy matrix, so the provenance counts it */
    int64_t unit;  /* the bounds of the ranks' shares are multiples of this */
    int64_t step;
    int64_t begin; /* this rank's rows */
    int64_t end;
    bool is_under_way;
    cv_span span;
    cv_matrix buffers[2]; /* the second is only for double buffering */
    int turn;
    int64_t arrived;           /* the first row of the latest upload */
    cv_matrix gathered;        /* host staging; it has values only if a step dropped rows */
    const int32_t *column_map; /* resident, for widening.h */
} cv_pass;

cv_pass cv_plan_pass(cv_backend *backend, const cv_matrix *matrix, cv_pass_plan plan);
bool cv_next_block(cv_pass *pass);

/* The first row of a rank's share; that of the rank past the last is the count of rows. */
int64_t cv_share_start(const cv_pass *pass, int rank);

/* Runs the pass, and returns the number of stored values in this rank's blocks. */
int64_t cv_count_stored(cv_pass *pass);

/* Downloads the sparse block's row offsets, plus `start`. */
void cv_fetch_offsets(const cv_pass *pass, int64_t start, int64_t *offsets);

/* pass_blocks.c: fills the buffer with the pass's next `count` rows, before any step but the
 * selections that widening makes. */
cv_matrix cv_fetch_block(const cv_pass *pass, int64_t count, cv_matrix buffer);

/* pass_ranks.c: these combine what the ranks found in a pass, so that all have the same. They do
 * nothing unless it was shared. */

void cv_broadcast(const cv_pass *pass, void *host, size_t bytes, int root);
void cv_add_across(const cv_pass *pass, int64_t *host, int64_t count);
void cv_least_across(const cv_pass *pass, uint64_t *host, int64_t count);

/* For an array with so many bytes for each row of the matrix, on the host or resident. */
void cv_gather_across(const cv_pass *pass, void *host, size_t row_bytes);
void cv_gather_resident(const cv_pass *pass, void *resident, size_t row_bytes);
