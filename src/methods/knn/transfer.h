/* The labels that knn --transfer takes from the reference to the rows. */
#pragma once

#include "methods/knn/blocks.h"

typedef struct {
    const int32_t *labels;       /* of the reference's rows, from 0, in host scratch */
    const cv_annotation *column; /* the categories that those count; NULL for cluster numbers */
} cv_transfer;

/* `name` is a group of the reference that has cluster labels, or else one of its annotations. */
cv_transfer cv_find_transfer(cv_step *step, const cv_value *reference, const char *name);

/* Adds the outputs of the vote, and has the search fill them. */
void cv_prepare_vote(cv_step *step, const cv_transfer *transfer, cv_block_search *job);

/* Gives the rows the winning categories as an annotation. */
void cv_name_winners(cv_step *step, const cv_annotation *categories, const cv_block_search *job);
