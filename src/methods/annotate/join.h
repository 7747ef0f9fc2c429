/* Finds the table's row for each of the dataset's rows or columns. */
#pragma once

#include "methods/stage/step.h"

typedef struct {
    cv_step *step;
    const char *path;
    const cv_labels *table;  /* its origins are the rows' lines */
    const cv_frame *frame;   /* the entries, and what is known of them */
    const char *word;        /* "row" or "column" */
    const cv_annotation *on; /* what the keys are compared with; NULL for the entries' names */
} cv_join;

typedef struct {
    const cv_annotation *key;
    int32_t *places;  /* each entry's row of the table, or -1 */
    int64_t matched;  /* entries */
    int64_t used;     /* rows of the table */
    int64_t repeat;   /* the first row whose key an earlier one has, or 0 */
    int64_t repeated; /* that earlier one */
} cv_matches;

/* Use the result only if the step has not failed. */
cv_matches cv_match_keys(const cv_join *join, const cv_annotation *key);

/* What the keys are compared with, or NULL if that is missing. */
const char *cv_entry_key(const cv_join *join, int64_t entry, cv_cell_buffer *spare);

/* mismatch.c */

/* Shows a key and an entry that look meant for each other but found no match. NULL if none do. */
const char *cv_describe_near_miss(const cv_join *join, const cv_matches *found);

/* Fails, with a key from each side and the likeliest remedy. */
void cv_refuse_unmatched(const cv_join *join, const cv_matches *found);
