/* A search and its vote, which a lazy matrix takes in blocks. */
#pragma once

#include "methods/shared/search/neighbours.h"
#include "methods/stage/step.h"

/* `search` gives k, `skip_self` and `cosine`. For a lazy matrix its `index` and `distance` are on
 * the host, like the winners and shares of the vote. */
typedef struct {
    cv_search search;
    const cv_value *reference;
    const int32_t *labels; /* resident; NULL for no vote */
    int32_t *winners;
    double *shares;
} cv_block_search;

/* Searches a lazy matrix. The effort is this rank's, over all pairs of blocks. */
cv_search_effort cv_search_in_blocks(cv_step *step, const cv_block_search *job);
