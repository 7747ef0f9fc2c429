/* A search and its vote, which a lazy matrix takes in blocks. */
#pragma once

#include "methods/shared/search/neighbours.h"
#include "methods/stage/step.h"

/* `search` gives k, `skip_self` and the metric. For a lazy matrix its `index` and `distance` are on
 * the host, like the winners and shares of the vote. */
typedef struct {
    cv_search search;
    const cv_value *reference;
    const int32_t *labels; /* resident; NULL for no vote */
    int32_t *winners;
    double *shares;

    /* For a search that probes; without `cells` it is exact. */
    cv_probing probing;   /* but for the rows' cells */
    const int32_t *cells; /* of the references, on the host */
    double longest;       /* the length that places all references for inner products, or 0 */
} cv_block_search;

static inline const cv_matrix *cv_references_of(const cv_step *step, const cv_block_search *job) {
    return job->reference->file ? &step->operand : step->matrix;
}

/* A pass over the references, in blocks that can be searched, and its block as points. */
cv_pass cv_plan_references(cv_step *step, const cv_block_search *job);
cv_points cv_block_points(cv_step *step, const cv_block_search *job, const cv_pass *references);

/* Fills the resident `index` and `distance` of `answers`, whose queries are the rows from
 * `first_query` on, from every block of the references. */
cv_search_effort cv_search_references(cv_step *step, const cv_block_search *job,
                                      const cv_search *answers, int64_t first_query,
                                      cv_pass *references);

/* The whole job. In blocks, the effort is this rank's, over all pairs of blocks. */
cv_search_effort cv_run_search(cv_step *step, const cv_block_search *job);
