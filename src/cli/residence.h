/* Whether the current matrix is resident or streams in blocks. It is resident while that works. */
#pragma once

#include "cli/chain.h"

/* The host memory that INPUT may take before it is left in its file. */
int64_t host_allowance(const cli_request *request);

/* Makes a host matrix the current one. With `owns`, it is taken over. */
void place_matrix(running_chain *chain, cv_matrix *host, bool owns);

/* Gives the current matrix the form that this stage can work on, or works on best. */
void settle_matrix(running_chain *chain, const cv_stage *stage);

/* If a stage ran out of memory and can do without a resident matrix, undoes it and makes the
 * matrix a lazy matrix. */
bool retreat_to_blocks(running_chain *chain, stage_record *record, const cv_step *fresh);

/* A stage whose results no other rank needs, and whose work they cannot share. */
static inline bool runs_on_one_rank(const cv_stage *stage) {
    return !stage->streams && !stage->replaces_matrix;
}
