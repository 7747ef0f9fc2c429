/* --recall: how far each query must probe for a given share of its true neighbours. */
#pragma once

#include "methods/knn/blocks.h"

/* Rows whose true neighbours took no part in the tuning. All on the host. */
typedef struct {
    int64_t count;
    const uint64_t *rows;
    const int32_t *neighbours; /* count x k */
} cv_recall_sample;

/* Sets up the job's probing, in scratch, and returns rows to measure it by. Where probing would not
 * pay, it leaves the job exact and returns no rows. */
cv_recall_sample cv_tune_search(cv_step *step, cv_block_search *job, double recall);

/* The share of the sample's true neighbours that the finished job found. */
double cv_measure_recall(cv_step *step, const cv_block_search *job, const cv_recall_sample *sample);
