/* Lloyd's k-means iteration (Lloyd, 1982) with exact assignments and exact sums. The rows may be a
 * lazy matrix, but their labels are always resident. */
#pragma once

#include "device/pass.h"
#include "methods/shared/lloyd/operations.h"
#include "methods/shared/screen/workspace.h"

/* An iteration's largest move of a centre, and its counts of rows, so that one copy brings all. */
typedef struct {
    double change;
    int32_t doubtful;
    int32_t failed;
} cv_lloyd_counters;

typedef struct {
    cv_search search; /* rows, centres and labels */
    cv_pass pass;
    cv_cluster_sums sums;   /* of this rank's rows */
    cv_cluster_sums totals; /* of all; the same memory without other ranks */
    int64_t iterations;     /* of the latest run */
    bool converged;
    int64_t refined_rows; /* over all runs: assignments that the screen left in doubt */
    int64_t direct_rows;  /* and those that it could not narrow down at all */

    cv_scaling scaling; /* the screen: of all rows if they are resident, else of one block */
    cv_packed rows;
    cv_packed centers;
    float *scores;
    cv_row_set doubtful;
    cv_row_set failed;
    cv_batch batch;
    cv_lloyd_counters *counters;
} cv_lloyd;

/* All in scratch. The caller then fills search.references.values with the starting centres. */
cv_lloyd cv_lloyd_prepare(cv_backend *backend, const cv_matrix *matrix, int64_t clusters);

/* The search among the centres for the rows of the pass's current block. */
cv_search cv_lloyd_block(cv_backend *backend, const cv_lloyd *lloyd);

/* Ends with every row assigned to its nearest centre. */
void cv_lloyd_run(cv_backend *backend, cv_lloyd *lloyd, int64_t max_iterations, double tolerance);

/* Empty sums, in scratch, that can hold any rows of this matrix. */
cv_cluster_sums cv_new_cluster_sums(cv_backend *backend, const cv_matrix *matrix, int64_t clusters);

/* Copies the rows that the low 32 bits of the resident `ids` name. */
void cv_gather_rows(cv_backend *backend, const cv_matrix *matrix, const uint64_t *ids,
                    int64_t count, double *rows);

/* Copies `count` different rows, drawn uniformly, into `rows`. */
void cv_sample_rows(cv_backend *backend, const cv_matrix *matrix, int64_t count, uint64_t key,
                    double *rows);
