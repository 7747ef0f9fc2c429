/* Rows in groups by their annotations, and sums of the columns over each group. */
#pragma once

#include "methods/stage/step.h"

/* A group for each combination of categories that occurs, in their order with the first key
 * slowest. Its memory is on the host, and lasts as long as the step. */
typedef struct {
    int key_count;
    cv_annotation **keys; /* categorical, with a value for each row */
    int64_t count;
    int32_t *codes;      /* each row's group, or -1 if it lacks one of the keys */
    int64_t *sizes;      /* of each group */
    int32_t *first_rows; /* likewise */
    int64_t left_out;    /* the rows in no group */
} cv_groups;

/* grouping.c. `by` names annotations, parted by commas; `flag` is the option that gave it. */

/* For `check_annotations`. */
void cv_check_group_keys(cv_step *step, const char *by, const char *flag);

/* Fails if no row has all the keys. */
cv_groups cv_group_rows(cv_step *step, const char *by, const char *flag);

/* The group's categories, joined by underscores. Two groups may spell the same name. */
const char *cv_group_name(const cv_groups *groups, int64_t group, cv_arena *arena);

/* sums.c. These fill a resident float64 matrix of groups x columns, with the same bits on every
 * device. They stream, and ranks share their passes. */

/* Accurate to float64 rounding. `summary` is the matrix's, from cv_summarize_values. */
void cv_sum_groups(cv_backend *backend, const cv_matrix *matrix, const cv_groups *groups,
                   const cv_value_summary *summary, const cv_matrix *sums);

void cv_count_group_nonzeros(cv_backend *backend, const cv_matrix *matrix, const cv_groups *groups,
                             const cv_matrix *counts);
