/* Lloyd's k-means iteration (Lloyd, 1982) with exact assignments and exact sums. The rows may be a
 * lazy matrix, but their labels are always resident. */
#pragma once

#include "device/pass.h"
#include "methods/shared/lloyd/assign.h"
#include "methods/shared/lloyd/operations.h"

typedef struct {
    cv_search search; /* rows, centres and labels */
    cv_pass pass;
    cv_cluster_sums sums;   /* of this rank's rows */
    cv_cluster_sums totals; /* of all; the same memory without other ranks */
    int64_t iterations;     /* of the latest run */
    bool converged;
    cv_assigner assigner; /* of all rows if they are resident, else of one block */
} cv_lloyd;

/* All in scratch. The caller then fills in the starting centres. */
cv_lloyd cv_lloyd_prepare(cv_backend *backend, const cv_matrix *matrix, int64_t clusters);

static inline double *cv_centers_of(const cv_lloyd *lloyd) {
    return lloyd->search.references.stored.values;
}

/* The search among the centres for the rows of the pass's current block. With `packs`, the
 * assigner then has those rows. */
cv_search cv_lloyd_block(cv_backend *backend, cv_lloyd *lloyd, bool packs);

/* Ends with every row assigned to its nearest centre. */
void cv_lloyd_run(cv_backend *backend, cv_lloyd *lloyd, int64_t max_iterations, double tolerance);

/* Empty sums, in scratch, that can hold any rows of this matrix. */
cv_cluster_sums cv_new_cluster_sums(cv_backend *backend, const cv_matrix *matrix, int64_t clusters);

/* Copies the rows that the low 32 bits of the resident `ids` name. */
void cv_gather_rows(cv_backend *backend, const cv_matrix *matrix, const uint64_t *ids,
                    int64_t count, double *rows);

/* The numbers of `count` different rows, drawn uniformly, in host scratch. */
uint64_t *cv_draw_rows(cv_backend *backend, int64_t rows, int64_t count, uint64_t key);

/* Copies such rows into `rows`. */
void cv_sample_rows(cv_backend *backend, const cv_matrix *matrix, int64_t count, uint64_t key,
                    double *rows);
